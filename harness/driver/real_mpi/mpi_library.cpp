#include "driver/real_mpi/mpi_library.hpp"

#include <charconv>
#include <map>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/processes.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/real_mpi/mpi_launch.hpp"
#include "driver/real_mpi/open_mpi_fallbacks.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {

namespace {

const MpiDialect& dialect_of(const EngineRow& engine) {
  static const std::vector<MpiDialect> dialects = {
      {.engine = &engine_named("mpich"),
       .mpicc = build_paths::mpich.mpicc,
       .mpiexec = build_paths::mpich.mpiexec,
       .includes = build_paths::mpich.includes,
       // System V segments vanish with their last user, and do not fill a container's small /dev/shm.
       .one_machine = {"UCX_TLS=self,sysv", "UCX_MODULES="},
       .hosts_option = "-hosts",
       .imitation = {"-launcher", "fork"},
       .loopback = {"-localhost", "127.0.0.1"},
       .has_cliques = true},
      {.engine = &engine_named("openmpi"),
       .mpicc = build_paths::openmpi.mpicc,
       .mpiexec = build_paths::openmpi.mpiexec,
       .includes = build_paths::openmpi.includes,
       .control_prefix = "OMPI_MCA_",
       // Containers forbid the system call of a single copy. PMIx would map two large files for each node.
       .one_machine = {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader,tcp", "OMPI_MCA_mtl=^ofi,psm,psm2",
                       "OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_btl_tcp_if_include=lo",
                       "OMPI_MCA_oob_tcp_if_include=lo", "PMIX_MCA_gds=hash", "OMPI_ALLOW_RUN_AS_ROOT=1",
                       "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"},
       .hosts_option = "--host",
       .imitation = split_words("--bind-to none --leave-session-attached --mca plm_rsh_no_tree_spawn 1 --mca routed "
                                "direct --mca rtc ^hwloc --mca btl_tcp_if_include lo"),
       .agent_variable = "plm_rsh_agent",
       .as_root = {"--allow-run-as-root"},
       .oversubscribing = {"--oversubscribe"},
       .tmpdir_mib_a_node = 10,
       .falls_back = &open_mpi_falls_back}};
  return *std::ranges::find_if(dialects, [&](const MpiDialect& each) { return each.engine == &engine; });
}

// Empty if there is none.
template <class Value>
Value entry_in(const std::map<std::string, Value>& by_target, const TargetName& target) {
  const auto found = by_target.find(target.text());
  return found == by_target.end() ? Value() : found->second;
}

std::string key_of(const Control& control) { return std::string(parameter_prefix) + control.variable; }

}  // namespace

MpiLibrary::MpiLibrary(const EngineRow& row)
    : MpiDialect(dialect_of(row)),
      worker(worker_path(fmt::format("collcheck-{}", row.name))),
      compiler_flags{"-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX"} {
  if (!std::filesystem::exists(mpiexec) || !std::filesystem::exists(worker)) {
    throw InputError("{} is missing; install the package lib{}-dev and build again, as ci/collcheck does by itself",
                     row.title, row.name);
  }
  for (const std::string_view directory : split(includes, ';'))
    append(compiler_flags, {"-isystem", std::string(directory)});

  if (const std::string why = obstacle_to_ranks(1, 1, 0); !why.empty())
    throw HarnessError("for {}, {}", row.title, why);
  for (int tries = 1;; ++tries) {
    ChildProcess describer({worker, "describe"}, {channel_descriptor}, one_machine_environment(*this));
    const std::optional<std::string> line = LineChannel(describer.socket()).receive();
    throw_if_interrupted();
    if (line) {
      greeting = std::get<Greeting>(decode_event(*line));
      return;
    }
    if (const int status = describer.wait(); !was_killed(status) || tries == tries_if_killed)
      throw HarnessError("cannot ask {} for its algorithms (wait status {})", row.title, status);
  }
}

std::vector<Control> MpiLibrary::controls_of(const Case& c) const {
  std::vector<Control> controls = entry_in(greeting.controls, c.target);
  for (Control control : entry_in(greeting.parameters, c.target)) {
    const auto given = c.words.find(key_of(control));
    if (given == c.words.end()) continue;
    control.word = given->second;
    std::from_chars(control.word.data(), control.word.data() + control.word.size(), control.value);
    std::erase_if(controls, [&](const Control& other) { return other.variable == control.variable; });
    controls.push_back(control);
  }
  return controls;
}

std::shared_ptr<const Parameters> MpiLibrary::parameters_of(const TargetName& target) const {
  auto parameters = std::make_shared<Parameters>();
  for (const Control& value : entry_in(greeting.parameters, target)) (*parameters)[key_of(value)].push_back(value.word);
  return parameters;
}

std::vector<std::string> MpiLibrary::launch_parameters_of(const TargetName& target) const {
  std::vector<std::string> keys;
  for (const Control& value : entry_in(greeting.parameters, target)) {
    if (value.is_constant && (keys.empty() || keys.back() != key_of(value))) keys.push_back(key_of(value));
  }
  return keys;
}

Demands MpiLibrary::demands_of(const TargetName& target) const { return entry_in(greeting.components, target); }

}  // namespace collcheck
