#include "driver/real_mpi/mpi_library.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <numeric>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

// `segment` is in bytes.
bool is_too_short_for_segments(const Call& call, int ranks, std::int64_t segment) {
  const std::int64_t size = call.type.map().size();
  if (size == 0 || segment < size || segment >= size * call.count) return true;
  return call.count < ranks * (segment / size + (segment % size > size / 2 ? 1 : 0));
}

std::int64_t segment_size(const std::vector<Control>& controls) {
  const auto found =
      std::ranges::find_if(controls, [](const Control& control) { return control.variable.ends_with("_segmentsize"); });
  return found == controls.end() ? 0 : found->value;
}

bool falls_back(const Call& call, int ranks, const std::string& algorithm, const std::vector<Control>& controls) {
  const std::string_view name = call.operation->name;
  const bool blocks = call.operation.form == Form::blocking;
  const bool commutes = call.op != Op::user_noncommutative;
  const auto power_of_two = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)));
  // A component's other demands are conditions, which its row has.
  if (controls.front().variable.ends_with("_priority")) {
    constexpr int sm_control_size = 4096;
    return algorithm == "sm" && call.operation->reduces() && call.type.map().size() > sm_control_size;
  }
  if (algorithm == "rabenseifner")
    return !commutes || call.count < power_of_two || (!blocks && name == "reduce" && ranks == 2);
  if (name == "allgather" && algorithm == "recursive_doubling") return ranks != power_of_two;
  if (!blocks) return false;
  // One rank is served by the `self` component, and an exchange in place by one algorithm of its own.
  if (ranks == 1 || (name.starts_with("alltoall") && call.in_place)) return true;
  // It answers other sizes with an error, which would cost a launch.
  if (algorithm == "two_proc") return ranks != 2;
  if (algorithm == "neighbor") return ranks % 2 == 1;
  if (algorithm == "split_binary_tree")
    return call.count < 2 || segment_size(controls) > call.count / 2 * call.type.map().size();
  if (algorithm == "segmented_ring") return is_too_short_for_segments(call, ranks, segment_size(controls));
  if (algorithm.starts_with("scatter_allgather") || (name == "allreduce" && algorithm == "ring"))
    return call.count < ranks;
  return name == "reduce_scatter_block" && algorithm == "recursive_halving" && !commutes;
}

// Open MPI gives no sign when a forced algorithm hands a call to another. This is when it does so in 4.1, from
// ompi/mca/coll/base and ompi/mca/coll/libnbc.
bool open_mpi_falls_back(const Case& c, const std::vector<Control>& controls) {
  const auto is_handed_on = [&](const Call& call) {
    return call.operation == c.target.operation && falls_back(call, c.comm_size(), c.target.algorithm, controls);
  };
  return is_handed_on(c.call) || std::ranges::any_of(c.after, is_handed_on);
}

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
  return *find_by(dialects, &engine, &MpiDialect::engine);
}

// Empty if there is none.
template <class Value>
Value entry_in(const std::map<std::string, Value>& by_target, const TargetName& target) {
  const auto found = by_target.find(target.text());
  return found == by_target.end() ? Value() : found->second;
}

std::string key_of(const Control& control) { return std::string(parameter_prefix) + control.variable; }

// Without them Open MPI spins, and ignores a forced algorithm.
const std::vector<std::string> rank_settings = {"OMPI_MCA_mpi_yield_when_idle=1",
                                                "OMPI_MCA_coll_tuned_use_dynamic_rules=1"};

// Loopback addresses, which need no name server. Open MPI would take 127.0.0.1 for its own node.
std::string host_list(const NodeSizes& sizes) {
  constexpr std::size_t hosts_a_net = 200;
  std::vector<std::string> hosts;
  for (std::size_t node = 0; node < sizes.size(); ++node)
    hosts.push_back(fmt::format("127.0.{}.{}:{}", node / hosts_a_net, 2 + node % hosts_a_net, sizes[node]));
  return fmt::to_string(fmt::join(hosts, ","));
}

bool is_rank_count_option(const std::string& word) {
  const bool is_joined =
      word.size() > 2 && word.starts_with("-n") && std::isdigit(static_cast<unsigned char>(word[2])) != 0;
  return word == "-n" || word == "-np" || word == "--np" || word == "--n" || word == "--ntasks" ||
         word.starts_with("--ntasks=") || is_joined;
}

// By the last such option, whose number ends it or follows it.
int rank_count_in(const std::vector<std::string>& command) {
  const auto option = std::find_if(command.rbegin(), command.rend(), is_rank_count_option);
  const std::size_t digits = option->find_first_of("0123456789");
  if (digits != std::string::npos) return std::atoi(&option->at(digits));
  return option.base() == command.end() ? 0 : std::atoi(option.base()->c_str());
}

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

const char* const open_mpi_agent =
    R"(# Stands in for ssh: starts a node's daemon on this machine, with files of its own.
TMPDIR=$(mktemp -d) || exit
export TMPDIR OMPI_MCA_btl_vader_backing_directory="$TMPDIR" OMPI_MCA_osc_sm_backing_directory="$TMPDIR"
command=${*:2}
if [[ $command == *prted* ]]; then
  # Version 5 tells nodes apart by host name. Only its Slurm module lets a daemon be given one.
  export SLURMD_NODENAME=$1 SLURM_NODEID=0 SLURM_JOBID=1
  command=${command/ess \"env\"/ess slurm}
fi
sh -c "$command"
rm -r "$TMPDIR"
)";

NodeSizes sizes_in_order(const std::vector<int>& nodes) {
  std::map<int, int> ranks;
  for (const int node : nodes) ++ranks[node];
  return transformed(ranks, [](const auto& node) { return node.second; });
}

NodeSizes node_sizes(const std::vector<int>& nodes) {
  NodeSizes sizes = sizes_in_order(nodes);
  std::ranges::sort(sizes, std::greater());
  return sizes;
}

std::vector<std::string> one_machine_environment(const MpiLibrary& library) {
  // Open MPI crashes if it finds no name for a home directory. UCX needs memory events only for a network, and newer
  // versions wait 0.4 s while they patch the C library for them.
  std::vector<std::string> settings = {"HOME=/nonexistent", "HWLOC_PLUGINS_PATH=/dev/null",
                                       "HWLOC_COMPONENTS=-linuxio,-pci,-x86", "UCX_MEM_EVENTS=no"};
  append(settings, library.one_machine);
  std::erase_if(settings, [](const std::string& setting) {
    return std::getenv(setting.substr(0, setting.find('=')).c_str()) != nullptr;
  });
  return settings;
}

std::vector<std::string> imitation_options(const MpiLibrary& library, const NodeSizes& sizes,
                                           const std::string& agent) {
  std::vector<std::string> options = library.imitation;
  append(options, {library.hosts_option, host_list(sizes)});
  if (!library.agent_variable.empty()) append(options, {"--mca", library.agent_variable, "bash " + agent});
  return options;
}

MpiLaunch local_launch(const MpiLibrary& library, const NodeSizes& sizes, const std::filesystem::path& directory) {
  MpiLaunch launch{{library.mpiexec}, one_machine_environment(library), rank_settings};
  launch.environment.push_back("TMPDIR=" + directory.string());
  // Unless this names a file, MPICH 5 writes one to /tmp for each node, which a job that is killed leaves behind.
  if (std::getenv("HWLOC_XMLFILE") == nullptr) launch.environment.emplace_back("HWLOC_XMLFILE=/nonexistent");
  append(launch.command, imitation_options(library, sizes, "agent"));
  append(launch.command, library.loopback);
  if (!library.agent_variable.empty()) {
    // The library would split a path at its blanks, but bash looks for a script in the PATH.
    std::ofstream(directory / "agent") << open_mpi_agent;
    const char* path = std::getenv("PATH");
    launch.environment.push_back(fmt::format("PATH={}:{}", directory.string(), path == nullptr ? "/bin" : path));
  }
  append(launch.command, {"-n", std::to_string(std::accumulate(sizes.begin(), sizes.end(), 0))});
  launch.ranks = rank_count_in(launch.command);
  return launch;
}

bool gives_rank_count(const std::vector<std::string>& launcher) {
  return std::ranges::any_of(launcher, is_rank_count_option);
}

MpiLaunch launch_with(const std::vector<std::string>& launcher, int ranks, int cliques) {
  MpiLaunch launch{launcher, {}, rank_settings, false};
  if (!gives_rank_count(launcher)) append(launch.command, {"-n", std::to_string(ranks)});
  launch.ranks = rank_count_in(launch.command);
  if (cliques > 1) launch.settings.push_back(fmt::format("MPIR_CVAR_NUM_CLIQUES={}", cliques));
  return launch;
}

}  // namespace collcheck
