// A real MPI library that collcheck was built with, and how its ranks are started.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"
#include "driver/engine/engine.hpp"

namespace collcheck {

// What differs between libraries in the way that they are started.
struct MpiDialect {
  const EngineRow* engine = nullptr;
  std::string mpicc;
  std::string mpiexec;
  std::string includes;
  std::string control_prefix;                // of a control variable's name in the environment
  std::vector<std::string> one_machine;      // settings that keep it from looking for hardware
  std::string hosts_option;                  // takes HOST:RANKS,...
  std::vector<std::string> imitation;        // options under which all hosts are this machine
  std::vector<std::string> loopback;         // options under which its daemons call back on loopback
  std::string agent_variable;                // names the stand-in for ssh, if it needs one
  std::vector<std::string> as_root;          // options that it needs for that
  std::vector<std::string> oversubscribing;  // likewise
  bool has_cliques = false;                  // it can deal the ranks of one machine out to nodes
  int tmpdir_mib_a_node = 0;                 // for the files of its daemons

  // Null if it gives notice when a forced algorithm hands a call to another.
  bool (*falls_back)(const Case&, const std::vector<Control>&) = nullptr;
};

struct MpiLibrary : MpiDialect {
  // Asks the library what it has. Throws InputError, naming the package, if it is missing.
  explicit MpiLibrary(const EngineRow& row);

  // Those that force the target's algorithm and set the case's parameters; none for `default` and for loaded code.
  [[nodiscard]] std::vector<Control> controls_of(const Case& c) const;

  [[nodiscard]] std::shared_ptr<const Parameters> parameters_of(const TargetName& target) const;

  // The keys of those that only a new job can change.
  [[nodiscard]] std::vector<std::string> launch_parameters_of(const TargetName& target) const;

  // None unless the target is a component.
  [[nodiscard]] Demands demands_of(const TargetName& target) const;

  std::filesystem::path worker;
  std::vector<std::string> compiler_flags;
  Greeting greeting;
};

// How many ranks each node has, fullest first.
using NodeSizes = std::vector<int>;
NodeSizes node_sizes(const std::vector<int>& nodes);
NodeSizes sizes_in_order(const std::vector<int>& nodes);  // of the nodes' numbers instead

struct MpiLaunch {
  std::vector<std::string> command;  // the program follows
  std::vector<std::string> environment;
  std::vector<std::string> settings;  // NAME=VALUE, which each rank sets for itself
  bool is_local = true;
  int ranks = 0;                  // that the command seems to ask for
  std::vector<std::string> tool;  // the words ahead of the program
};

// Keeps the library from looking for hardware, which is most of a launch. It leaves out what the user has set.
std::vector<std::string> one_machine_environment(const MpiLibrary& library);

// Options of the library's own mpiexec that make this machine stand for several nodes, with consecutive ranks on each.
// For Open MPI, `agent` is a file that holds open_mpi_agent.
std::vector<std::string> imitation_options(const MpiLibrary& library, const NodeSizes& sizes, const std::string& agent);
extern const char* const open_mpi_agent;

// On this machine. All files of the job go into `directory`.
MpiLaunch local_launch(const MpiLibrary& library, const NodeSizes& sizes, const std::filesystem::path& directory);

// Whether the user's launcher line says how many ranks to start.
bool gives_rank_count(const std::vector<std::string>& launcher);

// With `cliques` above 1, MPICH deals the ranks of one machine out to that many nodes.
MpiLaunch launch_with(const std::vector<std::string>& launcher, int ranks, int cliques);

// For the calling thread. Without a launcher's words, the ranks run on this machine.
std::unique_ptr<Engine> make_mpi_engine(const MpiLibrary& library, const std::vector<std::string>& launcher,
                                        Tool tool = Tool::native);

}  // namespace collcheck
