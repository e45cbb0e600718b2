// One function to check, and what it takes to run it.
#pragma once

#include <string>
#include <vector>

#include "common/basics/ranges.hpp"
#include "common/protocol/protocol.hpp"
#include "driver/generate/generator.hpp"
#include "driver/suppress/restrictions.hpp"

namespace collcheck {

struct Target {
  TargetName name;
  CodeLocation code;  // empty for a library's own algorithm
  std::vector<Restriction> restrictions;
  InnerOptions inner;
  bool named = false;  // asked for without a pattern, or made by the user
  const EngineRow* engine = &simulator;
  bool is_compiled = false;  // by collcheck, so that its lines, loads and stores are known
  bool has_prebuilt_code = true;
  bool allows_kept = false;  // what it makes once and keeps is no leak
  Conditions to_keep;        // without these, a component hands the call to another; most of its cases meet them
  std::vector<std::string> launch_parameters;  // keys whose change takes a new job
  std::vector<std::string> unknown;            // the library's variables and components that no row has
  std::int64_t most_work = 3'000'000;  // of one edge, and of its large steered cases together; the unit is work_of's
  bool has_large_counts = false;       // the user's function has the signature of the one that ends in _c
  std::string obstacle;                // why its engine can run none of its cases
  std::vector<std::string> doubts;     // why the code that was built may not be the project's

  [[nodiscard]] Generator generator(const Settings& settings, std::uint64_t seed) const {
    Conditions wanted;
    for (const Restriction& each : restrictions) append(wanted, each.conditions);
    return {name, settings, seed, inner, wanted, to_keep};
  }
};

}  // namespace collcheck
