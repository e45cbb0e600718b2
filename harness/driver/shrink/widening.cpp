// Needs that rest on few cases include accidents of those cases. Then the same fault looks new under another seed.
#include <cmath>

#include "common/basics/ranges.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_questions = 12;

// Failures that are much rarer without a need than with it may well be another fault's.
constexpr double least_share_of_rate = 0.25;

// A fault that spares more of its cases is easily taken for two, each of which needs what the other lacks.
constexpr double least_rate_if_sure = 0.85;

// A need is believed if the cases that lack it would hardly all have passed by luck.
constexpr double most_luck = 0.1;

double failure_rate(const Evidence& evidence) {
  return static_cast<double>(evidence.failing.size()) /
         static_cast<double>(std::max<std::size_t>(1, evidence.failing.size() + evidence.passing.size()));
}

template <class Predicate>
void take_some(const std::vector<Case>& from, std::size_t most, Predicate is_wanted, std::vector<Case>& taken) {
  for (auto c = from.begin(); c != from.end() && taken.size() < most; ++c) {
    if (is_wanted(*c)) taken.push_back(*c);
  }
}

auto lacks_only(const Condition& need, Conditions needs) {
  std::erase(needs, need);
  return [need, others = std::move(needs)](const Case& c) { return !need.holds(c) && all_hold(others, c); };
}

template <class Predicate>
std::vector<Case> some_variants(const Variants& variants, std::size_t most, Predicate is_wanted) {
  std::vector<Case> cases;
  take_some(variants.far, most / 2, is_wanted, cases);
  take_some(variants.near, most, is_wanted, cases);
  return cases;
}

}  // namespace

// Fewer than four cases refute too little.
std::size_t Widening::share_of(std::size_t cases) { return std::max<std::size_t>(4, cases / most_questions); }

void Widening::run(Evidence& evidence, const Variants& variants) const {
  Conditions needs = infer_needs(evidence);
  const auto accept = [&](const Evidence& more) {
    append(evidence.failing, more.failing);
    append(evidence.spared, more.passing);
    needs = infer_needs(evidence);
  };

  // These show how often the fault strikes at best, and keep one accident from taking the place of another.
  std::vector<Case> inside;
  take_some(
      variants.far, cases_a_question, [&](const Case& c) { return all_hold(needs, c); }, inside);
  Evidence within = trial(inside);
  accept(within);
  within.failing.push_back(evidence.failing.front());

  for (Conditions asked; asked.size() < most_questions;) {
    const auto is_open = [&](const Condition& need) { return !contains(asked, need); };
    const auto open = std::ranges::find_if(needs, is_open);
    if (open == needs.end()) return;
    const Condition need = asked.emplace_back(*open);
    const auto lacks_it = lacks_only(need, needs);
    Evidence without = trial(some_variants(variants, cases_a_question, lacks_it));
    if (failure_rate(within) < least_rate_if_sure && !is_trigger(need))
      append(without.failing, without.failing_otherwise);
    const bool is_common = failure_rate(without) >= least_share_of_rate * failure_rate(within);
    const auto passed = std::ssize(without.passing) + std::ranges::count_if(evidence.passing, lacks_it);
    if (is_common || (!without.failing.empty() && !is_quality(need) && (is_one_fault || !is_trigger(need)))) {
      accept(without);
    } else if (!is_trigger(need) && std::pow(1 - failure_rate(within), passed) > most_luck) {
      std::erase_if(evidence.passing, lacks_it);
      accept({});
    }
  }
}

}  // namespace collcheck
