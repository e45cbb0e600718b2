// What each engine, and each family of targets, can do. Code asks these rows, and does not branch on their names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collcheck {

// What runs the cases: the simulator, or the processes of a real MPI library.
struct EngineRow {
  std::string_view name;
  std::string_view title;
  bool is_simulated = false;  // only for the code that picks or starts an engine

  // What it costs. The unit is one of its small cases, in a process that is there already.
  int process_cost = 0;  // of a fresh process, which is also what a case that ends its process costs
  int fresh_tries = 0;   // the fresh processes that are spent to learn how steadily a fault shows
  int usual_ranks = 0;   // at most, unless the user asks for more
  int wide_ranks = 0;    // at most, in the few wide cases, which have more than that

  // What it can do.
  bool is_repeatable = false;     // a case runs the same way each time, whatever has run before it
  bool has_whole_mpi = false;     // Fortran's types, intercommunicators, neighbourhoods and messages of any size
  bool has_large_counts = false;  // the functions that end in _c
  bool has_stand_ins = false;     // loaded code calls the library's collectives, unless plain ones are asked for

  bool shares_scratch = false;  // scratch=shared
  bool fails_communications = false;
  bool takes_asan = false;
  bool takes_debugger = false;

  bool gives_flow = false;

  // A run that costs this much is avoided where that can be done.
  static constexpr int dear = 100;

  [[nodiscard]] constexpr bool has_dear_processes() const { return process_cost >= dear; }
  [[nodiscard]] constexpr bool is_wide(int ranks) const { return wide_ranks > 0 && ranks > usual_ranks; }
};

inline constexpr auto engines = [] {
  const auto real = [](std::string_view name, std::string_view title, bool has_large_counts) {
    return EngineRow{.name = name,
                     .title = title,
                     .process_cost = 100,
                     .fresh_tries = 6,
                     .usual_ranks = 8,
                     .wide_ranks = 16,
                     .has_whole_mpi = true,
                     .has_large_counts = has_large_counts,
                     .has_stand_ins = true};
  };
  return std::to_array<EngineRow>({
      {.name = "simgrid",
       .title = "SimGrid",
       .is_simulated = true,
       .process_cost = 10,
       .fresh_tries = 20,
       .usual_ranks = 64,
       .is_repeatable = true,

       .shares_scratch = true,
       .fails_communications = true,
       .takes_asan = true,
       .takes_debugger = true,

       .gives_flow = true},
      real("mpich", "MPICH", true),
      real("openmpi", "Open MPI", false),
  });
}();

inline constexpr const EngineRow& simulator = engines[0];

// How much is done for a target, unless the user says otherwise.
struct Effort {
  std::uint64_t cases = 0;
  std::uint64_t dear_cases = 0;             // on an engine whose processes are dear
  std::uint64_t dear_cases_of_default = 0;  // the algorithm that every user of a library gets
  std::uint64_t traced_cases = 0;           // by `paths`, as are the rest
  bool fails_allocations = false;
  bool fails_communications = false;
  int failed_cases_a_profile = 1;
};

struct Family {
  std::string_view name;
  const EngineRow* engine = nullptr;  // whose library has the code; null if collcheck loads it, on any engine
  std::string_view function_name;     // a format for the operation and the algorithm
  bool is_users = false;              // the command line says where the code is
  bool is_real_library = false;       // it has pools, parameters and plug-ins, and names few of its places
  bool has_binding = false;           // calls pass through SimGrid's MPI functions, which can select any algorithm
  bool takes_sync_sends = true;
  bool has_checked_siblings = false;  // its other collectives keep out of the application's messages, or are repaired
  Effort effort;

  [[nodiscard]] constexpr bool is_loaded() const { return engine == nullptr; }

  // `chosen` is what --engine says.
  [[nodiscard]] constexpr const EngineRow& engine_or(const EngineRow& chosen) const {
    return is_loaded() ? chosen : *engine;
  }
};

// A default run of everything takes about a minute on two cores, and one of the user's functions a few seconds.
// SimGrid does not claim to survive a failed allocation.
inline constexpr auto families = [] {
  const auto real_library = [](const EngineRow& engine) {
    return Family{.name = engine.name,
                  .engine = &engine,
                  .function_name = "{0}__{1}",
                  .is_real_library = true,
                  .takes_sync_sends = false,
                  .effort = {0, 100, 300, 40, true}};
  };
  return std::to_array<Family>({
      {.name = "simgrid",
       .engine = &simulator,
       .function_name = "{0}__{1}",
       .has_binding = true,
       .has_checked_siblings = true,
       .effort = {200, 0, 0, 100}},
      {.name = "bundled",
       .function_name = "{0}_{1}",
       .has_checked_siblings = true,
       .effort = {500, 200, 200, 300, true, true}},
      {.name = "user",
       .function_name = "{1}",
       .is_users = true,
       .has_checked_siblings = true,
       .effort = {3000, 1000, 1000, 1000, true, true, 4}},
      real_library(engines[1]),
      real_library(engines[2]),
  });
}();

// Both throw InputError.
const EngineRow& engine_named(std::string_view name);
const Family& family_named(std::string_view name);

}  // namespace collcheck
