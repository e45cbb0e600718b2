#include "driver/export/real_launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <numeric>

#include "driver/export/launch.hpp"
#include "driver/real_mpi/mpi_launch.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

NodeSizes sizes_in_order(const Case& c) {
  std::map<int, int> ranks;
  for (const int node : c.nodes) ++ranks[node];
  NodeSizes sizes;
  for (const auto& [node, size] : ranks) sizes.push_back(size);
  return sizes;
}

std::string program_word(const std::filesystem::path& path) {
  return one_line_word((path.parent_path() == "/usr/bin" ? path.filename() : path).string());
}

std::vector<std::string> environment_for(const Reproducer& reproducer) {
  const MpiLibrary& library = *reproducer.real_library;
  std::vector<std::string> settings;
  for (const Control& control : library.controls_of(reproducer.c)) {
    if (settings.empty() && control.variable.starts_with("coll_tuned"))
      settings.emplace_back("OMPI_MCA_coll_tuned_use_dynamic_rules=1");
    settings.push_back(fmt::format("{}{}={}", library.control_prefix, control.variable, control.word));
  }
  // The C library fills fresh blocks with the complement of the low byte, but not those from its cache.
  if (reproducer.shows(Kind::uninitialized)) {
    settings.push_back(fmt::format("GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb={}",
                                   std::max(1, 0xFF - reproducer.c.poison)));
  } else if (reproducer.c.free_early) {
    // And freed ones with the byte itself, as collcheck does.
    settings.emplace_back("GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=235");
  }
  return settings;
}

}  // namespace

Case with_consecutive_nodes(const Case& c) {
  if (std::is_sorted(c.nodes.begin(), c.nodes.end())) return c;
  std::vector<int> old_ranks(c.nodes.size());
  std::iota(old_ranks.begin(), old_ranks.end(), 0);
  const auto node_of = [&](int world_rank) { return c.nodes[static_cast<std::size_t>(world_rank)]; };
  std::stable_sort(old_ranks.begin(), old_ranks.end(), [&](int a, int b) { return node_of(a) < node_of(b); });
  Case sorted = c;
  std::sort(sorted.nodes.begin(), sorted.nodes.end());
  sorted.comm = CommKind::listed;
  sorted.members.clear();
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    const auto place = std::find(old_ranks.begin(), old_ranks.end(), c.world_rank_of(rank));
    sorted.members.push_back(static_cast<int>(place - old_ranks.begin()));
  }
  return sorted;
}

bool needs_agent(const Reproducer& reproducer) {
  return !reproducer.real_library->agent_variable.empty() && sizes_in_order(reproducer.c).size() > 1;
}

std::vector<std::string> real_launch_commands(const Reproducer& reproducer) {
  const MpiLibrary& library = *reproducer.real_library;
  std::string compiler = program_word(library.mpicc) + " -g";
  // Not every wrapper records where the library is, and the system may have one of the same name.
  if (const std::string folder = std::filesystem::path(library.greeting.library).parent_path();
      !folder.starts_with("/usr/lib"))
    compiler += " -Xlinker " + one_line_word("-rpath=" + folder);
  const std::string build = build_command(reproducer, compiler);

  std::vector<std::string> run = environment_for(reproducer);
  if (reproducer.shows(KindFact::may_stall)) run.insert(run.end(), {"timeout", "20"});
  run.push_back(program_word(library.mpiexec));
  if (geteuid() == 0) run.insert(run.end(), library.as_root.begin(), library.as_root.end());
  if (const NodeSizes sizes = sizes_in_order(reproducer.c); sizes.size() > 1) {
    for (const std::string& word : imitation_options(library, sizes, "./" + reproducer.stem + ".agent"))
      run.push_back(one_line_word(word));
  } else {
    run.insert(run.end(), library.oversubscribing.begin(), library.oversubscribing.end());
  }
  run.push_back(fmt::format("-n {}", reproducer.c.world_size()));
  if (reproducer.shows(KindFact::needs_memcheck))
    run.emplace_back("valgrind -q --error-exitcode=9 --undef-value-errors=no --redzone-size=1024");
  run.push_back("./" + reproducer.stem);
  return {build, fmt::to_string(fmt::join(run, " "))};
}

}  // namespace collcheck
