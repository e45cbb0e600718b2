// Needs that rest on few cases include accidents of those cases. Then the same fault looks new under another seed.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "driver/shrink/needs.hpp"
#include "driver/shrink/neighbours.hpp"

namespace collcheck {

// Runs cases. One that says nothing of this fault is neither failing nor passing.
using Trial = std::function<Evidence(std::span<const Case>)>;

struct Widening {
  Trial trial;
  std::size_t cases_a_question = 0;
  bool is_one_fault = false;  // whatever fails with this signature is the same fault

  // Of that many cases in all, those for one question.
  static std::size_t share_of(std::size_t cases);

  // Tries to refute each need with cases that meet all the others, and adds the failures that do so to the evidence.
  // Passes that may be luck are taken out of it.
  void run(Evidence& evidence, const Variants& variants) const;
};

}  // namespace collcheck
