// The words in which a fault's needs, a suppression's conditions and an algorithm's restrictions are all written.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/case.hpp"

namespace collcheck {

struct Key;

// Something that can be said of a case: a yes or no, a number, or a word. Each stands in the row of a key.
struct Trait {
  enum class Type { flag, number, word };
  std::string name;
  int order = 0;  // those that explain most to a reader come first
  Type type = Type::flag;
  std::string_view phrase;           // for "yes"; for a number, what it counts
  std::string_view negative_phrase;  // for "no"
  std::string_view where;            // after a number and its noun
  std::int64_t negligible = 0;       // that a number is above this is not worth saying
  std::function<std::int64_t(const Case&)> number;
  std::function<std::string(const Case&)> word;
  std::function<std::string(std::string_view)> spelling;  // of a word that was typed; throws InputError
  bool is_inferred = true;  // otherwise it only sums up others, and is never a fault's need
  const Key* key = nullptr;
};

// Those that are inferred, in their order, with those of the target's parameters.
std::vector<const Trait*> traits_of(const TargetName& target);

// Null if no row has it.
const Trait* find_trait(std::string_view name);

enum class Relation { equal, at_least, at_most };

// "in_place=yes", "ranks>=2", "op=max", "op=max|min"
struct Condition {
  const Trait* trait = nullptr;
  Relation relation = Relation::equal;
  std::int64_t number = 0;
  std::string word;

  static Condition parse(std::string_view text);

  // That a flag or a word is as the case has it.
  static Condition as_in(const Case& c, const Trait& trait);

  [[nodiscard]] bool holds(const Case& c) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string phrase() const;
  auto operator<=>(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

// Traits speak of a case's own call. A view is the case with one of its after= calls, of the same collective, in that
// place; or the call that its history makes on an earlier communicator.
std::vector<Case> views_of_earlier_calls(const Case& c);

bool all_hold(const Conditions& conditions, const Case& c);
bool hold_for_some_call(const Conditions& conditions, const Case& c);
bool hold_for_every_call(const Conditions& conditions, const Case& c);

Conditions parse_conditions(std::string_view text);
std::string conditions_text(const Conditions& conditions);
std::string conditions_phrase(const Conditions& conditions, std::string_view separator = ", ");

}  // namespace collcheck
