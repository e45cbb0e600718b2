#include "common/keys/traits.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "common/keys/keys.hpp"

namespace collcheck {
namespace {

// A parameter has two: its word, and its number.
const Trait& trait_named(std::string_view name, bool is_compared) {
  if (lower_case(name).starts_with(parameter_prefix)) return key_named(name).traits.at(is_compared ? 1 : 0);
  if (const Trait* trait = find_trait(name)) return *trait;
  Words names;
  for (const Key& key : all_keys()) append(names, names_in(key.traits));
  throw InputError("{}", unknown_name("condition", name, names));
}

}  // namespace

std::vector<const Trait*> traits_of(const TargetName& target) {
  std::vector<const Trait*> traits;
  for (const Key* key : keys_of(target)) {
    for (const Trait& trait : key->traits) {
      if (trait.is_inferred) traits.push_back(&trait);
    }
  }
  std::ranges::stable_sort(traits, {}, &Trait::order);
  return traits;
}

const Trait* find_trait(std::string_view name) {
  for (const std::string lower = lower_case(name); const Key& key : all_keys()) {
    if (const Trait* trait = find_by(key.traits, lower, &Trait::name)) return trait;
  }
  return nullptr;
}

Condition Condition::as_in(const Case& c, const Trait& trait) {
  const bool is_flag = trait.type == Trait::Type::flag;
  return {&trait, Relation::equal, is_flag ? trait.number(c) : 0, is_flag ? "" : trait.word(c)};
}

Condition Condition::parse(std::string_view text) {
  const std::size_t sign = std::min(text.find_first_of("<>="), text.size());
  std::string_view value = text.substr(sign);
  const bool is_compared = value.starts_with(">=") || value.starts_with("<=");
  const Trait& trait = trait_named(text.substr(0, sign), is_compared);
  Condition condition{&trait};
  if (trait.type == Trait::Type::number && is_compared) {
    condition.relation = value.front() == '>' ? Relation::at_least : Relation::at_most;
    value.remove_prefix(1);
  }
  if (value.empty() && trait.type == Trait::Type::flag) value = "=yes";
  if (!value.starts_with('=') || value.size() == 1)
    throw InputError("expected {0}=VALUE{1}, not '{2:.100}'", trait.name,
                     trait.type == Trait::Type::number ? " (or >=, <=)" : "", text);
  value.remove_prefix(1);
  if (trait.type == Trait::Type::number) {
    condition.number = parse_number(value, trait.name, 0, INT64_MAX);
  } else if (trait.type == Trait::Type::flag) {
    condition.number = static_cast<std::int64_t>(parse_choice(value, trait.name + " value", {"no", "yes"}));
  } else {
    condition.word = fmt::to_string(fmt::join(transformed(split(value, '|'), trait.spelling), "|"));
  }
  return condition;
}

bool Condition::holds(const Case& c) const {
  if (trait->type == Trait::Type::word) {
    // inner= is a list, and the condition names a part of it.
    const std::string actual = trait->word(c);
    const std::vector<std::string_view> items = split(actual, ',');
    const auto is_met = [&](std::string_view alternative) {
      return std::ranges::all_of(split(alternative, ','), [&](auto item) { return contains(items, item); });
    };
    return word.find('|') == std::string::npos ? is_met(word) : std::ranges::any_of(split(word, '|'), is_met);
  }
  const std::int64_t actual = trait->number(c);
  if (relation == Relation::equal) return actual == number;
  return relation == Relation::at_least ? actual >= number : actual <= number;
}

std::string Condition::text() const {
  if (trait->type == Trait::Type::word) return fmt::format("{}={}", trait->name, word);
  if (trait->type == Trait::Type::flag) return fmt::format("{}={}", trait->name, number != 0 ? "yes" : "no");
  constexpr std::array<std::string_view, 3> signs = {"=", ">=", "<="};
  return fmt::format("{}{}{}", trait->name, signs.at(static_cast<std::size_t>(relation)), number);
}

std::string Condition::phrase() const {
  if (trait->phrase.empty()) return text();
  if (trait->type == Trait::Type::flag) return std::string(number != 0 ? trait->phrase : trait->negative_phrase);
  constexpr std::array<std::string_view, 3> bounds = {"exactly", "at least", "at most"};
  return fmt::format("{} {}{}", bounds.at(static_cast<std::size_t>(relation)), plural(number, trait->phrase),
                     trait->where);
}

std::vector<Case> views_of_earlier_calls(const Case& c) {
  std::vector<Case> views = c.has_prelude() ? preludes_of(c) : std::vector<Case>();
  for (const Call& call : c.after) {
    if (call.operation.collective == c.call.operation.collective) views.emplace_back(c).call = call;
  }
  return views;
}

bool hold_for_some_call(const Conditions& conditions, const Case& c) {
  const auto hold = [&](const Case& view) { return all_hold(conditions, view); };
  return hold(c) || std::ranges::any_of(views_of_earlier_calls(c), hold);
}

bool hold_for_every_call(const Conditions& conditions, const Case& c) {
  // A prelude has only its call and its ranks, so what is asked of the case's other keys is not asked of it.
  const auto hold = [&](const Case& view) {
    return std::ranges::all_of(conditions, [&](const Condition& condition) {
      const Key& key = *condition.trait->key;
      const bool is_its = view.history == c.history || key.syntax.of_call || key.name == "ranks" ||
                          key.name == "nodes" || key.name == "comm";
      return !is_its || condition.holds(view);
    });
  };
  return hold(c) && std::ranges::all_of(views_of_earlier_calls(c), hold);
}

bool all_hold(const Conditions& conditions, const Case& c) {
  return std::ranges::all_of(conditions, [&](const Condition& condition) { return condition.holds(c); });
}

Conditions parse_conditions(std::string_view text) { return transformed(split_words(text), Condition::parse); }

std::string conditions_text(const Conditions& conditions) {
  return fmt::to_string(fmt::join(transformed(conditions, &Condition::text), " "));
}

std::string conditions_phrase(const Conditions& conditions, std::string_view separator) {
  std::vector<std::string> phrases;
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    Condition condition = conditions[index];
    const Condition same_upper_bound{condition.trait, Relation::at_most, condition.number, {}};
    if (condition.relation == Relation::at_least && index + 1 < conditions.size() &&
        conditions[index + 1] == same_upper_bound) {
      condition.relation = Relation::equal;
      ++index;
    }
    phrases.push_back(condition.phrase());
  }
  return phrases.empty() ? "nothing special" : fmt::to_string(fmt::join(phrases, separator));
}

}  // namespace collcheck
