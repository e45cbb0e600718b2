// What a finding shows of the mistake behind it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/results/results.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {

// A spot is a source line, or a code address where lines are unknown.
struct Clues {
  Clues(const Finding& of, Symbolizer& symbolizer);

  const Finding& finding;
  std::string target_function;
  Topics topics;
  std::vector<Frame> frames;      // of the place where it shows, if any
  std::string spot;               // where it goes wrong, if that is known
  std::string block_spot;         // where the block concerned comes from, if there is one
  std::set<std::string> spots;    // all that it involves
  std::string function;           // the identity of the code that it shows in; empty if unknown
  std::set<std::string> callers;  // that, and the functions that it was called from
  bool is_in_wrapper = false;     // that code only passes its arguments on
};

}  // namespace collcheck
