#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "common/keys/keys.hpp"
#include "common/model/layout.hpp"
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
  void price_like(const Case& c, const Fault& fault) {
    const bool ends_its_process =
        has(signature_.kind, KindFact::ends_case) || c.fail || fault.symptom.detector != Tool::native;
    takes_a_launch_ |= ends_its_process && target_.engine->has_dear_processes();
    if (ends_its_process) price_ = std::max(price_, target_.engine->process_cost);
    // Each of these is as much work as dozens of cases. Wrong ops are cheap, but come by the dozen.
    const bool needs_growth = target_.name.family->is_real_library && has(signature_.kind, KindFact::accumulates);
    if (target_.name.runs_siblings() || needs_growth || fault.symptom.is_of_op)
      price_ = std::max(price_, EngineRow::dear);
    if (fault.symptom.timed_out || (is_heavy(c) && !c.call.huge)) price_ = 3 * EngineRow::dear;
  }

  // Real ranks must be started again after each case that shows the fault.
  [[nodiscard]] bool takes_a_launch() const { return takes_a_launch_; }

  // How many cases like this one the budget pays for, if all of them show the fault.
  [[nodiscard]] std::size_t affordable(const Case& c) const {
    return c.call.huge ? huge_budget / EngineRow::dear : budget / price_;
  }

  [[nodiscard]] bool knows(const Case& c) const { return outcomes_.contains(case_line(c)); }

  // The caller keeps to what is affordable.
  std::vector<Outcome> outcomes_of(std::span<const Case> cases) {
    run(cases, {});
    return transformed(cases, [&](const Case& c) { return outcomes_.at(case_line(c)); });
  }

  // The simplest admissible case that shows the fault, as far as the budget goes.
  Case shrink(const Case& failing, const Admissible& admissible) {
    int left = budget;
    return collcheck::shrink(
        failing, [&](std::span<const Case> cases) { return first_showing(cases, left); }, admissible);
  }

 private:
  static constexpr int budget = 25 * EngineRow::dear;
  static constexpr int huge_budget = budget / 2;  // the rest is for the smaller cases that may come of huge ones

  // Those that have no outcome yet.
  void run(std::span<const Case> cases, const RunOptions& options) {
    std::vector<Case> untried;
    std::set<std::string> lines;
    for (const Case& c : cases) {
      if (const std::string line = case_line(c); !outcomes_.contains(line) && lines.insert(line).second)
        untried.push_back(c);
    }
    // Of most kinds, a case reports only the first fault.
    const auto hides = [&](const Fault& fault) {
      const Kind kind = fault.signature.kind;
      return has(kind, KindFact::hides_others) || (kind == signature_.kind && !has(kind, KindFact::accumulates));
    };
    for (auto c = untried.begin(); const Verdict& verdict : checker_.check(target_, untried, options)) {
      outcomes_[case_line(*c++)] = verdict.find(signature_) != nullptr          ? Outcome::shows
                                   : !verdict.refusal.empty()                   ? Outcome::is_refused
                                   : std::ranges::any_of(verdict.faults, hides) ? Outcome::is_cut_short
                                                                                : Outcome::passes;
    }
  }

  std::optional<std::size_t> first_showing(std::span<const Case> cases, int& left) {
    // No batch goes past a case that must be paid for first, or that would make the rest needless.
    const auto ends_batch = [&](const Case& c) {
      const auto known = outcomes_.find(case_line(c));
      return c.call.huge || (known != outcomes_.end() && known->second == Outcome::shows);
    };
    for (auto c = cases.begin(); c != cases.end() && left > 0; ++c) {
      const std::string line = case_line(*c);
      if (!outcomes_.contains(line)) {
        if (c->call.huge && left <= budget - huge_budget) continue;
        if (c->call.huge) left -= EngineRow::dear;
        run({c, c->call.huge ? c + 1 : std::find_if(c, cases.end(), ends_batch)}, {.stop_at = signature_.kind});
      }
      if (outcomes_.at(line) != Outcome::shows) continue;
      if (!c->call.huge) left -= price_;
      return c - cases.begin();
    }
    return std::nullopt;
  }

  Checker& checker_;
  const Target& target_;
  Signature signature_;
  int price_ = 10;  // at least, since each showing takes an order of its own
  bool takes_a_launch_ = false;
  std::map<std::string, Outcome> outcomes_;  // by case line
};

}  // namespace collcheck
