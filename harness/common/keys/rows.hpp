// How the rows of the table of keys are written. The rows are in the files named *_keys.cpp.
#pragma once

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/draw.hpp"
#include "common/keys/edits.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"

namespace collcheck {

using Calls = std::vector<Call>;
using CaseTest = std::function<bool(const Case&)>;

inline bool has_data(const TargetName& target) { return target.operation->moves_data(); }

// The member may be one of the case's own call.
template <class Whole, class T, class Owner>
auto& member_of(Whole& whole, T Owner::*member) {
  if constexpr (std::is_base_of_v<Owner, Whole>) {
    return whole.*member;
  } else {
    return whole.call.*member;
  }
}

template <class T, class Owner>
CaseTest member_is(T Owner::*member, T value) {
  return [=](const Case& c) { return member_of(c, member) == value; };
}

// A copy of a case or a call for each of the values.
template <class Whole, class T, class Owner, class Values = std::vector<T>>
std::vector<Whole> with_each(const Whole& whole, T Owner::*member, const Values& values) {
  std::vector<Whole> copies;
  for (const T& value : values) member_of(copies.emplace_back(whole), member) = value;
  return copies;
}

// Writes rows. Each starts with one of the first four methods, and the others fill in the latest row's fields.
class Rows {
 public:
  Rows& key(const std::string& name, std::string_view help, Syntax syntax);

  // For a key that is one member of a Case or its Call, whose initial value is the default.
  template <class T, class Owner, class Parse, class Print>
  Rows& member(const char* name, std::string_view help, T Owner::*field, Parse parse, Print print) {
    const auto is_given = [=, plain = Owner().*field](const Case& c) { return member_of(c, field) != plain; };
    is_given_ = is_given;
    copy_ = [=](Case& c, const Case& donor) { member_of(c, field) = member_of(donor, field); };
    return key(name, help,
               {[=](Case& c, std::string_view text) { member_of(c, field) = parse(text); },
                [=](const Case& c) { return is_given(c) ? Words{std::invoke(print, member_of(c, field))} : Words(); },
                std::is_same_v<Owner, Call>});
  }

  // For an int, or an optional one.
  template <class T, class Owner>
  Rows& number(const char* name, std::string_view help, T Owner::*field, int low, int high) {
    const auto parse = [=](std::string_view text) { return parse_int(text, name, low, high); };
    return member(name, help, field, parse, [](std::optional<int> value) { return std::to_string(*value); })
        .ranged([=](const Case& c) { return std::vector{std::optional<int>(member_of(c, field)).value_or(-1)}; });
  }

  // For an enum or a bool: `words` are in the order of its values.
  template <class T, class Owner>
  Rows& choice(const char* name, std::string_view help, T Owner::*field, const Words& words = {"no", "yes"}) {
    const std::string what = fmt::format("{} value", name);
    const auto parse = [=](std::string_view text) { return static_cast<T>(parse_choice(text, what, words)); };
    return member(name, help, field, parse, [=](T value) { return words[static_cast<std::size_t>(value)]; });
  }

  Rows& only_for(decltype(Key::applies) test) { return set(latest().applies, std::move(test)); }
  Rows& ranged(decltype(Syntax::numbers) numbers) { return set(latest().syntax.numbers, std::move(numbers)); }
  Rows& drawn(DrawStage stage, decltype(DrawStep::run) run) { return set(latest().draw, {stage, std::move(run)}); }
  Rows& drawn(decltype(DrawStep::run) run) { return drawn(DrawStage::circumstances, std::move(run)); }
  Rows& only_adds_cases() { return set(latest().only_adds_cases, true); }
  Rows& dropped(Dropping how) { return set(latest().dropping, how); }
  Rows& tried_as(Words values) { return set(latest().alternatives, std::move(values)); }
  Rows& tried_near(Changes neighbours) { return set(latest().neighbours, std::move(neighbours)); }
  Rows& grafted(decltype(Key::graft) graft) { return set(latest().graft, std::move(graft)); }
  Rows& grafted_as_it_is() { return grafted(copy_); }
  Rows& shrunk(ShrinkStage stage, Changes simpler) { return set(latest().shrink, {stage, std::move(simpler)}); }

  // Simplifies the case's own call, and each after= call.
  Rows& shrunk(ShrinkStage stage, const std::function<Calls(const Call&)>& simpler);

  // To each of the steps that is lower than the value.
  template <class T, class Owner>
  Rows& shrunk(ShrinkStage stage, T Owner::*field, const std::vector<T>& steps) {
    return shrunk(stage, [=](const Owner& whole) {
      return with_each(whole, field, filtered(steps, [&](T step) { return step < whole.*field; }));
    });
  }

  // Each of these adds a trait. A flag without a test says that the row's member is not at its default. A word is the
  // key's value as the case line spells it, or else `plain`.
  Rows& flag(int order, const char* name, std::string_view yes, std::string_view no, const CaseTest& test = {});
  Rows& amount(int order, const std::string& name, std::string_view noun, decltype(Trait::number) number,
               std::string_view where = "", std::int64_t negligible = 0);
  Rows& word(int order, const char* plain);
  Rows& word(int order, const std::string& name, decltype(Trait::word) value, decltype(Trait::spelling) spelling);
  Rows& never_inferred() { return set(latest().traits.back().is_inferred, false); }

  // The rows, whose traits then point to them.
  std::vector<Key> finish();

 private:
  Key& latest() { return keys_.back(); }
  Rows& trait(Trait added);

  template <class T>
  Rows& set(T& field, T value) {
    field = std::move(value);
    return *this;
  }

  std::vector<Key> keys_;
  CaseTest is_given_;          // of the latest row that is a member
  decltype(Key::graft) copy_;  // likewise
};

void add_world_keys(Rows& rows);
void add_topology_keys(Rows& rows);
void add_block_keys(Rows& rows);
void add_intercomm_keys(Rows& rows);
void add_huge_keys(Rows& rows);
void add_type_keys(Rows& rows);
void add_usage_keys(Rows& rows);
void add_selection_keys(Rows& rows);
void add_disturbance_keys(Rows& rows);
void add_parameter_key(Rows& rows, const std::string& name);

// From `low` to `high`.
std::vector<int> divisors_of(int number, int low, int high);

std::vector<int> parse_list(std::string_view text, std::string_view what, int high);
std::string print_list(const std::vector<int>& numbers);

// NAME(KEY=VALUE;...), where the parentheses may be left out.
std::pair<std::string_view, Words> parse_group(std::string_view text);
std::string print_group(std::string_view name, const Case& c);

}  // namespace collcheck
