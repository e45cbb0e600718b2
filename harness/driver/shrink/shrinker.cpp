#include "driver/shrink/shrinker.hpp"

#include <set>

#include "common/basics/ranges.hpp"
#include "common/keys/edits.hpp"

namespace collcheck {
namespace {

class Shrinker {
 public:
  Shrinker(Case failing, const FirstFailing& first_failing, const Admissible& admissible)
      : best_(std::move(failing)), first_failing_(first_failing), admissible_(admissible), visited_{case_line(best_)} {}

  Case run() {
    // Bisection comes last, since the count that it finds is lost again whenever the type or the ranks change.
    while (run_stages() || bisect_count()) {
    }
    return best_;
  }

 private:
  // The position of the candidate that it takes.
  std::optional<std::size_t> take_first_failing(const std::vector<Case>& candidates) {
    const std::vector<Case> allowed = filtered(
        candidates, [&](const Case& c) { return is_valid(c) && admissible_(c) && !visited_.contains(case_line(c)); });
    const std::optional<std::size_t> found = first_failing_(allowed);
    if (!found) return std::nullopt;
    best_ = allowed[*found];
    visited_.insert(case_line(best_));
    return std::ranges::find(candidates, best_) - candidates.begin();
  }

  // After a success it goes on with the stage that had it, not from the top.
  bool run_stages() {
    bool improved = false;
    for (int first = 0;; improved = true) {
      std::vector<Case> candidates;
      std::vector<int> stage_of;
      for (int stage = first; stage < shrink_stages; ++stage) {
        for (Case& c : simpler_cases(best_, stage)) candidates.push_back(std::move(c));
        stage_of.resize(candidates.size(), stage);
      }
      const std::optional<std::size_t> taken = take_first_failing(candidates);
      if (!taken) return improved;
      first = stage_of[*taken];
    }
  }

  bool bisect_count() {
    const int before = best_.call.largest_count();
    const auto try_counts = [&](const std::vector<int>& counts) {
      std::vector<Case> candidates(counts.size(), best_);
      for (std::size_t index = 0; index < counts.size(); ++index)
        candidates[index].call = with_count(best_.call, counts[index]);
      return take_first_failing(candidates).has_value();
    };
    // Thresholds are mostly at or just above a power of two.
    std::vector<int> likely;
    for (int power = 8; power < before; power *= 2) append(likely, {power, power + 1});
    std::erase(likely, before);
    try_counts(likely);
    if (best_.call.largest_count() > 5 && try_counts({best_.call.largest_count() - 1})) {
      for (int passing = best_.call.largest_count() / 2; best_.call.largest_count() - passing > 1;) {
        const int middle = (passing + best_.call.largest_count()) / 2;
        if (!try_counts({middle})) passing = middle;
      }
    }
    return best_.call.largest_count() < before;
  }

  Case best_;
  const FirstFailing& first_failing_;
  const Admissible& admissible_;
  std::set<std::string> visited_;  // so that it cannot go round in a circle
};

}  // namespace

Case shrink(Case failing, const FirstFailing& first_failing, const Admissible& admissible) {
  return Shrinker(std::move(failing), first_failing, admissible).run();
}

}  // namespace collcheck
