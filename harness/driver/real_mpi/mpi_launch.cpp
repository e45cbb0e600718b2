#include "driver/real_mpi/mpi_launch.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>

#include "common/basics/ranges.hpp"

namespace collcheck {
namespace {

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

NodeSizes node_sizes(const std::vector<int>& nodes) {
  std::map<int, int> ranks;
  for (const int node : nodes) ++ranks[node];
  NodeSizes sizes;
  for (const auto& [node, size] : ranks) sizes.push_back(size);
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
  std::vector<std::string> options = imitation_options(library, sizes, "agent");
  append(options, library.loopback);
  if (!library.agent_variable.empty()) {
    // The library would split a path at its blanks, but bash looks for a script in the PATH.
    std::ofstream(directory / "agent") << open_mpi_agent;
    const char* path = std::getenv("PATH");
    launch.environment.push_back(fmt::format("PATH={}:{}", directory.string(), path == nullptr ? "/bin" : path));
  }
  append(launch.command, options);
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
