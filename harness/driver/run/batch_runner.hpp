// Runs a search's cases on one target, and keeps the costly ends among them few.
//
// A hang costs its time limit, and on real ranks any fault that ends a case costs a launch. Until the target has shown
// a new hang, its cases get the long time limits. So a slow case simply passes, and a hang that never comes again is
// still believed. A case is left out only if enough cases like it have ended at such a cost, and none in another way.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "common/keys/keys.hpp"
#include "driver/run/checker.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/suppress/suppressions.hpp"

namespace collcheck {

// Threads may share one.
class BatchRunner {
 public:
  BatchRunner(const Target& target, const SuppressionSet& known, PassHistory& history, bool has_tool)
      : target_(target), known_(known), history_(history), has_tool_(has_tool) {}

  // A result for each case, in the order given.
  std::vector<Attributed> run(Checker& checker, std::span<const Case> given, const RunOptions& options) {
    const std::vector<const Way*> foreseen = transformed(given, [&](const Case& c) { return foreseen_end_of(c); });
    const std::vector<std::size_t> order = running_order(given);
    std::vector<Attributed> results(given.size());
    std::vector<std::size_t> open =
        filtered(order, [&](std::size_t position) { return foreseen[position] == nullptr; });
    while (!open.empty()) run_some(checker, given, options, open, results);
    // These are the batch's own, so that the same cases are left out with any number of threads.
    std::map<std::pair<const Way*, bool>, Ends> known_ends;
    for (const std::size_t position : order) {
      const Case& c = given[position];
      if (const Way* way = foreseen[position])
        results[position] = run_foreseen(checker, c, *way, known_ends[{way, moves_no_data(c)}], options);
    }
    return results;
  }

 private:
  // Fewer would say too little of what a new hang needs.
  static constexpr std::size_t hangs_to_learn_from = 12;
  static constexpr std::size_t most_ended_cases_kept = 400;
  static constexpr std::size_t cases_between_lessons = 16;
  // The run has its finding by then, and no conditions tell the cases that hang from the others.
  static constexpr std::size_t most_new_hangs = 200;

  // How the cases of one sort have ended.
  struct Ends {
    static constexpr int enough = 4;
    int costly = 0;
    int others = 0;

    [[nodiscard]] bool are_all_costly() const { return costly >= enough && others == 0; }
  };

  [[nodiscard]] bool takes_a_launch(Kind kind) const {
    return target_.engine->has_dear_processes() && has(kind, KindFact::ends_case);
  }

  // A case that is recorded as passed is always run, since it would not repeat the fault.
  [[nodiscard]] const Way* foreseen_end_of(const Case& c) {
    const std::optional<Match> foreseen =
        known_.foreseen_end_of(c, [&](Kind kind) { return kind == Kind::hang || takes_a_launch(kind); });
    return foreseen && history_.where_passed(target_, c).empty() ? foreseen->way : nullptr;
  }

  // A process that ends costs a tool a leak check for the cases before, and real ranks a launch. So there the cases
  // that will probably end theirs run last, and the others share one.
  [[nodiscard]] std::vector<std::size_t> running_order(std::span<const Case> cases) const {
    std::vector<std::size_t> order(cases.size());
    std::iota(order.begin(), order.end(), 0);
    if (!has_tool_ && !target_.engine->has_dear_processes()) return order;
    std::stable_partition(order.begin(), order.end(), [&](std::size_t position) {
      return !known_.foreseen_end_of(cases[position], [](Kind kind) { return has(kind, KindFact::ends_case); });
    });
    // Each value of a parameter that takes a launch gets one turn.
    for (const std::string& name : target_.launch_parameters) {
      const Key& key = key_named(name);
      std::ranges::stable_sort(order,
                               [&](std::size_t a, std::size_t b) { return key.print(cases[a]) < key.print(cases[b]); });
    }
    return order;
  }

  Attributed run_foreseen(Checker& checker, const Case& c, const Way& way, Ends& ends, RunOptions options) {
    if (ends.are_all_costly()) return {c, {outside_contract("left out, since it would repeat a known fault")}};
    if (ends.costly >= ends.others) options.stop_at = way.signature.kind;
    Attributed result = std::move(checker.check_and_attribute(target_, std::span(&c, 1), options).front());
    const auto is_costly_and_known = [&](const Fault& fault) {
      return (fault.symptom.timed_out || takes_a_launch(fault.signature.kind)) && known_.match(c, fault.signature);
    };
    const std::vector<Fault>& faults = result.verdict.faults;
    if (result.verdict.refusal.empty())
      ++(std::ranges::any_of(faults, is_costly_and_known) ? ends.costly : ends.others);
    return result;
  }

  // Gives a result to at least one of the cases at the `open` positions, and takes those that have one away.
  void run_some(Checker& checker, std::span<const Case> given, RunOptions options, std::vector<std::size_t>& open,
                std::vector<Attributed>& results) {
    std::unique_lock lock(mutex_);
    const bool has_new_end = !new_ends_.failing.empty();
    std::erase_if(open, [&](std::size_t position) {
      const Refusal why = has_new_end ? why_left_out(given[position]) : Refusal();
      if (!why.empty()) results[position] = {given[position], {why}};
      return !why.empty();
    });
    // The peers of a rank that is failed on purpose may well wait for ever.
    options.patient = !has_new_hang_ && std::ranges::none_of(given, [](const Case& c) { return c.fail.has_value(); });
    lock.unlock();
    const std::span next(open.data(), has_new_end ? std::min(open.size(), cases_between_lessons) : open.size());
    std::vector<Attributed> ran = checker.check_and_attribute(
        target_, transformed(next, [&](std::size_t position) { return given[position]; }), options);
    learn_from(ran);
    for (std::size_t index = 0; index < ran.size(); ++index) results[open[index]] = std::move(ran[index]);
    open.erase(open.begin(), open.begin() + std::ssize(ran));
  }

  // under the lock
  [[nodiscard]] Refusal why_left_out(const Case& c) {
    if (new_ends_.failing.size() >= most_new_hangs)
      return unchecked(fmt::format("left out after {} cases that ran out of time or ended their job; mend that first",
                                   most_new_hangs));
    const bool would_hang = ends_within_needs_[moves_no_data(c)].are_all_costly() && hold_for_some_call(hang_needs_, c);
    return would_hang
               ? unchecked("left out, since all cases like it ran out of time or ended their job; mend that first")
               : Refusal();
  }

  void learn_from(std::span<const Attributed> results) {
    const std::lock_guard lock(mutex_);
    for (const auto& [c, verdict, of_binding] : results) {
      if (verdict.was_costly) {
        const bool is_known =
            known_.match(c, verdict.faults.back().signature) && history_.where_passed(target_, c).empty();
        if (!is_known) new_ends_.failing.push_back(c);
        has_new_hang_ |= !is_known && verdict.timed_out();
      } else if (verdict.refusal.empty() && new_ends_.passing.size() < most_ended_cases_kept) {
        new_ends_.passing.push_back(c);
      }
    }
    const auto was_costly = [](const Attributed& result) { return result.verdict.was_costly; };
    if (new_ends_.failing.size() < hangs_to_learn_from || std::ranges::none_of(results, was_costly)) return;
    hang_needs_ = infer_needs(new_ends_);
    ends_within_needs_.clear();
    for (const Case& c : new_ends_.failing) ++ends_within_needs_[moves_no_data(c)].costly;
    for (const Case& c : new_ends_.passing)
      ends_within_needs_[moves_no_data(c)].others += static_cast<int>(hold_for_some_call(hang_needs_, c));
  }

  const Target& target_;
  const SuppressionSet& known_;
  PassHistory& history_;
  bool has_tool_;

  std::mutex mutex_;
  Evidence new_ends_;  // the costly ones that no baseline knows, against the others
  bool has_new_hang_ = false;
  Conditions hang_needs_;
  std::map<bool, Ends> ends_within_needs_;  // by whether the cases move data
};

}  // namespace collcheck
