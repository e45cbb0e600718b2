#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "common/keys/case_line.hpp"
#include "driver/run/checker.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {

// Answers one question about many cases: does the case show this fault?
//
// There is one cache. A case is run once, and every later question about it gets the same answer. So whatever repeats
// a case on purpose, to confirm a fault or to learn how steady it is, must go to the checker instead.
//
// There is one budget, in the engine's units of cost, and each step of an investigation gets all of it. A case that
// shows the fault is charged the fault's price. One that passes shares its process with many others and is free,
// unless it is huge. Once the budget is spent, no further case is found to show the fault.
class Trials {
 public:
  enum class Outcome {
    shows,
    passes,
    is_cut_short,  // by another fault, which may hide this one
    is_refused,
  };

  Trials(Checker& checker, const Target& target, Signature signature)
      : checker_(checker), target_(target), signature_(std::move(signature)) {}

  // The price rises to what a case costs that fails like this one.
  void price_like(const Case& c, const Fault& fault);

  // Real ranks must be started again after each case that shows the fault.
  [[nodiscard]] bool takes_a_launch() const { return takes_a_launch_; }

  // How many cases like this one the budget pays for, if all of them show the fault.
  [[nodiscard]] std::size_t affordable(const Case& c) const;

  [[nodiscard]] bool knows(const Case& c) const { return outcomes_.contains(case_line(c)); }

  // The caller keeps to what is affordable.
  std::vector<Outcome> outcomes_of(std::span<const Case> cases);

  // The simplest admissible case that shows the fault, as far as the budget goes.
  Case shrink(const Case& failing, const Admissible& admissible);

 private:
  static constexpr int budget = 25 * EngineRow::dear;
  static constexpr int huge_budget = budget / 2;  // the rest is for the smaller cases that may come of huge ones

  void run(std::span<const Case> cases, const RunOptions& options);
  std::optional<std::size_t> first_showing(std::span<const Case> cases, int& left);

  Checker& checker_;
  const Target& target_;
  Signature signature_;
  int price_ = 10;  // at least, since each showing takes an order of its own
  bool takes_a_launch_ = false;
  std::map<std::string, Outcome> outcomes_;  // by case line
};

}  // namespace collcheck
