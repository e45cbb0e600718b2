#include "common/keys/settings.hpp"

#include <fmt/format.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_choices = 4096;

Case case_with(const Key& key, std::string_view value) {
  Case holder;
  key.parse(holder, value);
  return holder;
}

}  // namespace

void Settings::assign(const std::string& assignment) {
  const std::size_t sign = assignment.find_first_of("<>=");
  if (sign == std::string::npos) throw InputError("--set takes KEY=VALUE or a condition, not '{}'", assignment);
  const std::string name = assignment.substr(0, sign);
  if (assignment[sign] != '=' || (!is_key(name) && find_trait(name) != nullptr)) {
    conditions_.push_back(Condition::parse(assignment));
    return;
  }
  const Key& key = key_named(name);
  const std::string value = assignment.substr(sign + 1);
  if (has(key.name)) throw InputError("--set gives {} twice", key.name);
  const std::size_t dots = value.find("..");
  if (key.syntax.numbers) {
    const auto number = [&](const std::string& text) { return key.syntax.numbers(case_with(key, text)).front(); };
    const Bounds range{number(value.substr(0, dots)),
                       number(dots == std::string::npos ? value : value.substr(dots + 2))};
    if (range.low > range.high) throw InputError("--set {}: the range is empty", assignment);
    bounds_[key.name] = range;
  } else {
    if (dots != std::string::npos) throw InputError("--set {}: only a number takes a range", assignment);
    case_with(key, value);
    pins_[key.name] = value;
  }
}

Settings::Settings(const std::vector<std::string>& assignments, const EngineRow& engine) : engine_(&engine) {
  std::vector<Settings> choices = {*this};
  for (const std::string& typed : assignments) {
    const std::string assignment = fmt::to_string(fmt::join(split_words(typed), ""));
    const std::size_t start = assignment.find('=') + 1;
    const std::vector<std::string_view> values = split(std::string_view(assignment).substr(start), '|');
    if (choices.size() * values.size() > most_choices)
      throw InputError("--set's lists are past the limit of {} combinations", most_choices);
    for (const Settings& before : std::exchange(choices, {})) {
      for (const std::string_view value : values)
        choices.emplace_back(before).assign(assignment.substr(0, start).append(value));
    }
  }
  *this = choices.front();
  if (choices.size() > 1) choices_ = std::move(choices);
  if (has("nodes") && has("ranks") && choices_.empty() &&
      !bounds_["ranks"].contains(case_with(key_named("nodes"), pins_["nodes"]).world_size()))
    throw InputError("--set nodes lists a number of ranks that --set ranks rules out");
  if (has("count") && has("counts")) throw InputError("--set takes count or counts, not both");
}

Conditions Settings::conditions_on(const TargetName& target) const {
  return filtered(conditions_, [&](const Condition& condition) { return condition.trait->key->applies(target); });
}

std::optional<Bounds> Settings::bounds(const std::string& key) const {
  return bounds_.contains(key) ? std::optional(bounds_.at(key)) : std::nullopt;
}

Call Settings::pinned_call(const TargetName& target) const {
  Case pinned(target);
  apply_to_call(pinned);
  return pinned.call;
}

bool Settings::makes_huge(const TargetName& target) const {
  return std::ranges::any_of(
      choices(), [&](const Settings& choice) { return choice.pins("huge") && choice.pinned_call(target).huge; });
}

bool Settings::apply(const std::string& key, Case& c) const {
  const auto pin = pins_.find(key);
  if (pin == pins_.end() || !key_named(key).applies(c.target)) return false;
  key_named(key).parse(c, pin->second);
  return true;
}

void Settings::apply_all(Case& c) const {
  for (const auto& pin : pins_) apply(pin.first, c);
}

void Settings::apply_to_call(Case& c) const {
  for (const auto& pin : pins_) {
    if (key_named(pin.first).syntax.of_call) apply(pin.first, c);
  }
}

bool Settings::admits(const Case& c) const {
  if (!choices_.empty()) return std::ranges::any_of(choices_, [&](const Settings& choice) { return choice.admits(c); });
  if (!hold_for_every_call(conditions_on(c.target), c)) return false;
  const bool is_sized = has("ranks") || has("nodes") || has("comm") || has("root") || has("late");
  if (const EngineRow& engine = engine_of(c.target); engine.is_wide(c.world_size()) && !is_sized) {
    if (c.world_size() > engine.wide_ranks || std::set(c.nodes.begin(), c.nodes.end()).size() > most_wide_nodes)
      return false;
  }
  if (!has("count") && !has("counts") && c.call.largest_count() > count_within_segments(c, 4 * most_drawn_segments))
    return false;
  const auto pin_holds = [&](const auto& pin) {
    const Key& key = key_named(pin.first);
    if (key.name == "nodes") return c.nodes == case_with(key, pin.second).nodes;
    Case pinned(c.target);
    return !apply(key.name, pinned) || key.print(c) == key.print(pinned) ||
           (key.only_adds_cases && key.print(c).empty());
  };
  const auto bound_holds = [&](const auto& bound) {
    const Key& key = key_named(bound.first);
    std::vector<int> numbers = key.syntax.numbers(c);
    if (key.name == "ranks" && has("comm")) numbers.pop_back();
    return !key.applies(c.target) ||
           std::ranges::all_of(numbers, [&](int number) { return bound.second.contains(number); });
  };
  return std::ranges::all_of(pins_, pin_holds) && std::ranges::all_of(bounds_, bound_holds);
}

}  // namespace collcheck
