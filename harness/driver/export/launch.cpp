#include "driver/export/launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/project/glue.hpp"
#include "driver/real_mpi/mpi_launch.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

// ASan starts far sooner, but it sees no unset value and none of the library's own loops, and under it the ranks would
// share the globals of the checked code.
std::string memory_checker_options(const Reproducer& reproducer) {
  const bool misuses_blocks = reproducer.shows(KindFact::is_of_blocks);
  if (reproducer.shows(KindFact::is_access) || (misuses_blocks && reproducer.c.target.family->is_loaded())) {
    return " -wrapper 'valgrind -q --error-exitcode=9 --leak-check=full --keep-debuginfo=yes --redzone-size=1024'";
  }
  if (!misuses_blocks) return "";
  return " -no-privatize --cfg=contexts/factory:thread -wrapper \"env LD_PRELOAD=$(gcc -print-file-name=libasan.so)\"";
}

std::string simulator_options(const Reproducer& reproducer) {
  const Case& c = reproducer.c;
  std::string options = " --cfg=network/model:Constant --log=root.thres:warning";
  if (reproducer.shows(KindFact::leaves_handle)) options += " --cfg=smpi/list-leaks:10 --log=smpi_utils.thres:info";
  if (c.send == SendMode::sync) options += " --cfg=smpi/send-is-detached-thresh:0";
  if (!c.selector().empty()) options += " --cfg=smpi/coll-selector:" + one_line_word(c.selector());
  for (const InnerChoice& choice : reproducer.algorithms)
    options += fmt::format(" --cfg=smpi/{}:{}", choice.collective->name, one_line_word(choice.algorithm));
  return options;
}

// A collective that has lost a message to the application may poll for it for ever.
bool may_never_end(const Reproducer& reproducer) {
  return reproducer.shows(Kind::hang) ||
         (reproducer.shows(Kind::stray_message) && reproducer.c.traffic != Traffic::none);
}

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

std::string build_command(const Reproducer& reproducer, const std::string& compiler) {
  std::string command;
  for (const auto& [name, text] : reproducer.unwritten_files)
    command += fmt::format("{} >{} && ", printf_command(text), name);
  for (const std::string& words : reproducer.code.own_compilations)
    command += fmt::format("{} {} && ", compiler, words);
  command += fmt::format("{} -o {} {}", compiler, reproducer.stem, one_line_word("./" + reproducer.file_name));
  for (const std::string& word : reproducer.code.compiler_words) command += " " + word;
  return command;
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

// The same world as worker/simgrid/platform.cpp makes.
std::string platform_file(const Case& c) {
  std::string hosts;
  for (const int node : std::set<int>(c.nodes.begin(), c.nodes.end()))
    hosts += fmt::format("    <host id=\"node{}\" speed=\"1Gf\" core=\"{}\"/>\n", node, c.world_size());
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- For network/model:Constant. Times are powers of two, since a rounding error stalls that model. -->
  <config>
    <prop id="network/latency-factor" value="0.00000095367431640625"/>
    <prop id="smpi/test" value="0.00006103515625"/>
    <prop id="smpi/iprobe" value="0.00006103515625"/>
    <prop id="smpi/wtime" value="0"/>
    <prop id="smpi/grow-injected-times" value="no"/>
    <prop id="smpi/simulate-computation" value="no"/>
    <prop id="smpi/host-speed" value="1Gf"/>
  </config>
  <zone id="all" routing="None">
{}  </zone>
</platform>
)",
                     hosts);
}

}  // namespace

bool scans_output(const Reproducer& reproducer) {
  return !reproducer.is_real() && reproducer.shows(KindFact::leaves_handle) && !may_never_end(reproducer);
}

std::vector<std::string> launch_commands(const Reproducer& reproducer) {
  if (reproducer.is_real()) return real_launch_commands(reproducer);
  const Case& c = reproducer.c;

  const std::string build = build_command(reproducer, "smpicc -g -DSMPI_NO_OVERRIDE_MALLOC");
  std::string run = fmt::format("smpirun -np {0} -platform {1}.xml -hostfile {1}.hosts{2}{3} ./{1}", c.world_size(),
                                reproducer.stem, memory_checker_options(reproducer), simulator_options(reproducer));
  if (may_never_end(reproducer)) return {build, "timeout 30 " + run};
  if (scans_output(reproducer))
    run += " 2>&1 | awk '1; /unfreed MPI handles|Deadlock|Execution failed/ {bad=1} END {exit bad}'";
  return {build, run};
}

std::map<std::string, std::string> files_beside(const Reproducer& reproducer) {
  std::map<std::string, std::string> files;
  if (!reproducer.is_real()) {
    files[reproducer.stem + ".xml"] = platform_file(reproducer.c);
    for (const int node : reproducer.c.nodes) files[reproducer.stem + ".hosts"] += fmt::format("node{}\n", node);
  } else if (!reproducer.real_library->agent_variable.empty() && sizes_in_order(reproducer.c).size() > 1) {
    // Open MPI imitates nodes with a script.
    files[reproducer.stem + ".agent"] = open_mpi_agent;
  }
  if (!reproducer.code.glue_file.empty()) files[reproducer.code.glue_file] = reproducer.code.glue_text;
  return files;
}

void protect_files_beside(const std::filesystem::path& program, const std::string& stem, const Case& c,
                          const Catalog& catalog) {
  const auto protect = [&](const char* ending, auto is_exported) {
    const std::filesystem::path file = program.parent_path() / (stem + ending);
    require_writable(file);
    if (!is_same_file(file, program) && (!std::filesystem::is_regular_file(file) || std::filesystem::is_empty(file) ||
                                         is_exported(read_text_file(file))))
      return;
    throw InputError("{} would also replace {}, which export has not written; give another name",
                     option_words("-o", program.string()), readable_word(file.string()));
  };
  const auto holds = [](const std::string& mark) {
    return [mark](std::string_view text) { return text.find(mark) != std::string_view::npos; };
  };
  if (const MpiLibrary* library = catalog.real_library_of(c.target); library == nullptr) {
    protect(".xml", holds("<!-- For network/model:Constant. "));
    protect(".hosts", [](std::string_view text) { return text.find_first_not_of("node0123456789\n") >= text.size(); });
  } else if (!library->agent_variable.empty()) {
    protect(".agent", holds("# Stands in for ssh: "));
  }
  if (c.target.family->is_users && needs_glue(catalog.project()))
    protect(is_glue_cxx(catalog.project()) ? ".statements.cpp" : ".statements.c",
            holds("\n#line 1 \"" + stem + ".statements."));
}

}  // namespace collcheck
