#include "driver/shrink/needs.hpp"

#include "common/basics/ranges.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

// Of a case with several calls, the one that meets most of `needs`.
Case closest_view(const Case& c, const Conditions& needs) {
  const auto met = [&](const Case& view) {
    return std::ranges::count_if(needs, [&](const Condition& need) { return need.holds(view); });
  };
  Case closest = c;
  for (const Case& view : views_of_earlier_calls(c)) {
    if (met(view) > met(closest)) closest = view;
  }
  return closest;
}

// As wide as the evidence allows: each reaches to just short of the nearest passing case.
Conditions bounds_on(const Trait& trait, const std::vector<Case>& failing, const std::vector<Case>& passing) {
  std::int64_t lowest = INT64_MAX;
  std::int64_t highest = 0;
  for (const Case& c : failing) {
    lowest = std::min(lowest, trait.number(c));
    highest = std::max(highest, trait.number(c));
  }
  std::optional<std::int64_t> below;
  std::optional<std::int64_t> above;
  for (const Case& c : passing) {
    const std::int64_t value = trait.number(c);
    if (value < lowest) below = std::max(below.value_or(value), value);
    if (value > highest) above = std::min(above.value_or(value), value);
  }
  Conditions bounds;
  if (below && *below > trait.negligible) bounds.push_back({&trait, Relation::at_least, *below + 1, {}});
  if (above) bounds.push_back({&trait, Relation::at_most, *above - 1, {}});
  return bounds;
}

Conditions conditions_from(const Trait& trait, const std::vector<Case>& failing, const std::vector<Case>& passing) {
  if (trait.type == Trait::Type::number) return bounds_on(trait, failing, passing);
  const Condition condition = Condition::as_in(failing.front(), trait);
  const bool holds = std::ranges::all_of(failing, [&](const Case& c) { return condition.holds(c); });
  return holds ? Conditions{condition} : Conditions();
}

Conditions separating_conditions(const std::vector<Case>& failing, std::vector<Case> passing) {
  if (!moves_no_data(failing.front())) std::erase_if(passing, moves_no_data);

  Conditions needs;
  std::vector<Case> unexplained = passing;
  for (const Trait* trait : traits_of(failing.front().target)) {
    for (const Condition& condition : conditions_from(*trait, failing, unexplained)) {
      if (std::erase_if(unexplained, [&](const Case& c) { return !condition.holds(c); }) > 0)
        needs.push_back(condition);
    }
  }
  // A later condition may explain all that an earlier one did.
  for (std::size_t index = 0; index < needs.size();) {
    Conditions others = needs;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
    if (std::ranges::count_if(passing, [&](const Case& c) { return all_hold(others, c); }) == std::ssize(unexplained)) {
      needs = others;
    } else {
      ++index;
    }
  }
  return needs;
}

}  // namespace

bool moves_no_data(const Case& c) {
  return c.call.operation->moves_data() && c.call.largest_count() * c.call.type.map().size() == 0;
}

bool is_quality(const Condition& need) { return need.trait->type != Trait::Type::number && !need.holds(Case()); }

Conditions shared_qualities(const std::vector<Case>& failing) {
  Conditions qualities;
  for (const Trait* trait : traits_of(failing.front().target)) append(qualities, conditions_from(*trait, failing, {}));
  return filtered(qualities, is_quality);
}

Conditions shared_triggers(const std::vector<Case>& failing) {
  Conditions shared;
  for (const Trait* trait : traits_of(failing.front().target)) {
    if (trait->type == Trait::Type::number) continue;
    const Conditions one = {Condition::as_in(failing.front(), *trait)};
    const auto has_it = [&](const Case& c) { return hold_for_some_call(one, c); };
    if (is_trigger(one.front()) && std::ranges::all_of(failing, has_it)) shared.push_back(one.front());
  }
  return shared;
}

Conditions infer_needs(const Evidence& evidence) {
  // Which of several calls is at fault is unknown, so the cases with one kind of call speak first.
  std::vector<Case> failing = {evidence.failing.front()};
  const std::span others(evidence.failing.begin() + 1, evidence.failing.end());
  std::ranges::copy_if(others, std::back_inserter(failing), [](const Case& c) { return c.after.empty(); });
  Conditions needs = separating_conditions(failing, evidence.passing);
  for (const Case& c : others) {
    if (hold_for_some_call(needs, c)) continue;
    failing.push_back(closest_view(c, needs));
    needs = separating_conditions(failing, evidence.passing);
  }
  return needs;
}

}  // namespace collcheck
