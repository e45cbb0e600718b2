// Inferred needs fit the cases at hand. These functions keep what will also hold for the cases of another seed.
//
// Needs are *exact* if next to no passing case meets them. The *drawn* failures are those that the search met by
// itself. Only they are independent of one another: the rest of the evidence is made from the smallest case.
#include <bit>

#include "common/basics/ranges.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

constexpr std::ptrdiff_t several_failures = 3;
constexpr std::ptrdiff_t many_failures = 12;
constexpr std::size_t failures_a_pass_if_exact = 20;

std::vector<Case> passing_within(const Conditions& needs, const Evidence& evidence) {
  std::vector<Case> cases = evidence.passing;
  append(cases, evidence.spared);
  const bool needs_data = !moves_no_data(evidence.failing.front());
  std::erase_if(cases, [&](const Case& c) { return !all_hold(needs, c) || (needs_data && moves_no_data(c)); });
  return cases;
}

// The extreme of one sample is passed by every second sample of its size, unless failures pile up there. So any other
// lower bound gets a wide margin, and any other upper bound goes.
std::optional<Condition> borne_out(Condition need, const std::vector<Case>& drawn) {
  if (need.trait->type != Trait::Type::number)
    return is_quality(need) || std::ssize(drawn) >= many_failures ? std::optional(need) : std::nullopt;
  const auto is_at_bound = [&](const Case& c) { return need.trait->number(c) == need.number; };
  if (std::ranges::count_if(drawn, is_at_bound) >= several_failures) return need;
  need.number = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(need.number / 4)));
  const bool says_something = need.number > std::max<std::int64_t>(1, need.trait->negligible);
  return need.relation == Relation::at_least && says_something ? std::optional(need) : std::nullopt;
}

}  // namespace

SoundNeeds sound_needs(const Conditions& needs, const Evidence& evidence, const std::vector<Case>& drawn) {
  const auto are_exact = [&](const Conditions& some) {
    const std::size_t passing = passing_within(some, evidence).size();
    return triggers_in(some).empty() ? passing == 0 : passing * failures_a_pass_if_exact <= evidence.failing.size();
  };
  // Few failures fit into bounds that are exact and still an accident, such as "exactly 9 ranks".
  const auto is_thin = [&](const Condition& need) {
    const auto is_below = [&](const Condition& other) { return other.trait == need.trait && other != need; };
    return need.relation == Relation::at_most
               ? std::ranges::any_of(needs, is_below) && std::ssize(drawn) < many_failures
               : need.relation == Relation::at_least && is_trigger(need) && std::ssize(drawn) < several_failures;
  };
  SoundNeeds sound;
  for (const bool is_exact = are_exact(needs); const Condition& need : needs) {
    if (need.relation == Relation::at_most && is_thin(need)) continue;
    if (const std::optional<Condition> kept = is_exact && !is_thin(need) ? need : borne_out(need, drawn))
      sound.needs.push_back(*kept);
  }
  sound.are_sure = are_exact(sound.needs) || (std::ssize(drawn) >= many_failures && !triggers_in(sound.needs).empty());
  return sound;
}

std::optional<std::pair<Conditions, Conditions>> two_alternatives(const Conditions& needs, const Evidence& evidence,
                                                                  const std::vector<Case>& drawn) {
  const std::vector<Case> passing = passing_within(needs, evidence);
  if (passing.size() < 2) return std::nullopt;
  const auto is_exact = [&](const Conditions& more) {
    return std::ranges::none_of(passing, [&](const Case& c) { return all_hold(more, c); });
  };
  for (const Trait* trait : traits_of(passing.front().target)) {
    if (trait->type != Trait::Type::flag) continue;
    Conditions one = {{trait, Relation::equal, 1 - trait->number(passing.front()), {}}};
    const auto meets_one = [&](const Case& c) { return hold_for_some_call(one, c); };
    const std::ptrdiff_t met = std::ranges::count_if(drawn, meets_one);
    if (!is_trigger(one.front()) || !is_exact(one) || std::min(met, std::ssize(drawn) - met) < several_failures)
      continue;
    std::vector<Case> rest = evidence.failing;
    append(rest, drawn);
    std::erase_if(rest, meets_one);
    Conditions other = infer_needs({rest, passing});
    if (other.size() != 1 || !is_trigger(other.front()) || !is_exact(other)) continue;
    if (!meets_one(evidence.failing.front())) std::swap(one, other);
    for (Conditions* each : {&one, &other}) each->insert(each->begin(), needs.begin(), needs.end());
    return std::pair(one, other);
  }
  return std::nullopt;
}

}  // namespace collcheck
