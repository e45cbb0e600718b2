// What the rows of the table of keys are made of. The rows are in the files named *_keys.cpp.
#pragma once

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/draw.hpp"
#include "common/keys/edits.hpp"
#include "common/keys/keys.hpp"
#include "common/model/limits.hpp"

namespace collcheck {

std::vector<Key> world_keys();
std::vector<Key> topology_keys();
std::vector<Key> block_keys();
std::vector<Key> intercomm_keys();
std::vector<Key> huge_keys();
std::vector<Key> type_keys();
std::vector<Key> usage_keys();
std::vector<Key> edge_keys();
std::vector<Key> selection_keys();
std::vector<Key> disturbance_keys();
Key parameter_key(std::string_view word);

using Calls = std::vector<Call>;

inline bool always(const TargetName& /*target*/) { return true; }
inline bool has_data(const TargetName& target) { return target.operation->moves_data(); }

// Of a Case or its Call.
template <class AnyCase, class T, class Owner>
auto& member_of(AnyCase& c, T Owner::*member) {
  if constexpr (std::is_same_v<Owner, Call>) {
    return c.call.*member;
  } else {
    return c.*member;
  }
}

template <class T, class Owner, class Parse, class Print>
Syntax member_syntax(T Owner::*member, Parse parse, Print print) {
  return {[=](Case& c, std::string_view text) { member_of(c, member) = parse(text); },
          [=, plain = Owner().*member](const Case& c) {
            return member_of(c, member) == plain ? Words() : Words{print(member_of(c, member))};
          },
          std::is_same_v<Owner, Call>};
}

template <class Owner>
Syntax number_syntax(const char* name, int Owner::*member, int low, int high) {
  Syntax syntax = member_syntax(
      member, [=](std::string_view text) { return static_cast<int>(parse_number(text, name, low, high)); },
      [](int number) { return std::to_string(number); });
  syntax.numbers = [=](const Case& c) { return std::vector{member_of(c, member)}; };
  return syntax;
}

// For an enum or a bool: `words` are in the order of its values.
template <class T, class Owner>
Syntax choice_syntax(const char* name, T Owner::*member, const Words& words = {"no", "yes"}) {
  return member_syntax(
      member,
      [=, what = fmt::format("{} value", name)](std::string_view text) {
        return static_cast<T>(parse_choice(text, what, words));
      },
      [=](T value) { return words[static_cast<std::size_t>(value)]; });
}

// For a key that is kept in Case::words, and so needs no member. The first choice is the default; with none, any word
// goes.
Syntax word_syntax(const std::string& name, const Words& choices = {});

template <class T, class Owner>
auto copying(T Owner::*member) {
  return [=](Case& c, const Case& donor) { member_of(c, member) = member_of(donor, member); };
}

std::vector<int> parse_list(std::string_view text, std::string_view what, int high);
std::string print_list(const std::vector<int>& numbers);

// NAME(KEY=VALUE;...), where the parentheses may be left out.
std::pair<std::string_view, Words> parse_group(std::string_view text);
std::string print_group(std::string_view name, const Case& c);

// Simplifies the case's own call, and each after= call.
ShrinkStep for_each_call(ShrinkStage stage, Calls (*simpler)(const Call&));

// `order` is a trait's place among all: those that explain most to a reader come first.
using CaseTest = std::function<bool(const Case&)>;
Trait flag_trait(int order, const char* name, std::string_view yes, std::string_view no, CaseTest test);
Trait number_trait(int order, std::string name, std::string_view noun, std::function<std::int64_t(const Case&)> number,
                   std::string_view where = "", std::int64_t negligible = 0);

// The value of a key, as the case line spells it.
Trait word_trait(int order, std::string name, const Syntax& syntax, const char* plain);

}  // namespace collcheck
