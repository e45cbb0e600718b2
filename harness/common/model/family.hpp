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
  int usual_ranks = 0;          // at most, unless the user asks for more
  int wide_ranks = 0;           // at most, in the few wide cases, which have more than that
  bool is_simulated = false;    // otherwise a rank is a process, and a case that ends one costs a new launch
  bool is_repeatable = false;   // a case runs the same way each time
  bool shares_scratch = false;  // scratch=shared
  bool fails_communications = false;
  bool takes_asan = false;
  bool gives_coverage = false;
  bool has_large_counts = false;  // the functions that end in _c
  std::string_view unchecked;     // what it cannot see

  [[nodiscard]] constexpr bool is_wide(int ranks) const { return wide_ranks > 0 && ranks > usual_ranks; }
};

inline constexpr auto engines = [] {
  constexpr std::string_view by_processes =
      "on real ranks: blocks lost only once, open handles and unreceived messages";
  return std::to_array<EngineRow>({
      {.name = "simgrid",
       .title = "SimGrid",
       .usual_ranks = 64,
       .is_simulated = true,
       .is_repeatable = true,
       .shares_scratch = true,
       .fails_communications = true,
       .takes_asan = true,
       .gives_coverage = true},
      {.name = "mpich",
       .title = "MPICH",
       .usual_ranks = 8,
       .wide_ranks = 16,
       .has_large_counts = true,
       .unchecked = by_processes},
      {.name = "openmpi", .title = "Open MPI", .usual_ranks = 8, .wide_ranks = 16, .unchecked = by_processes},
  });
}();

inline constexpr const EngineRow& simulator = engines[0];

// How much is done for a target, unless the user says otherwise.
struct Effort {
  std::uint64_t simulated_cases = 0;
  std::uint64_t real_cases = 0;
  std::uint64_t real_cases_of_default = 0;  // the algorithm that every user of a library gets
  std::uint64_t traced_cases = 0;           // by `paths`, as are the rest
  bool fails_allocations = false;
  bool fails_communications = false;
  int failed_cases_a_profile = 1;
};

struct Family {
  std::string_view name;
  const EngineRow* engine =
      nullptr;                     // the library that the code is a part of; null if collcheck loads it, on any engine
  std::string_view function_name;  // a format for the operation and the algorithm
  bool is_users = false;           // the command line says where the code is
  bool has_binding = false;        // calls pass through SimGrid's MPI functions, which can select any algorithm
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
