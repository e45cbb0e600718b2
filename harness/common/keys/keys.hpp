// The one table of the keys of a case line. Parsing, printing, drawing, shrinking, conditions and help ask a key's row.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/keys/traits.hpp"
#include "common/model/case.hpp"

namespace collcheck {

struct Draw;

using Cases = std::vector<Case>;
using Words = std::vector<std::string>;
using Changes = std::function<Cases(const Case&)>;

// A key's value as text.
struct Syntax {
  std::function<void(Case&, std::string_view)> parse;
  std::function<Words(const Case&)> print;  // nothing for the default
  bool of_call = false;                     // it may stand inside after=...(...)
  bool repeats = false;

  // What a range in --set bounds. Empty unless the key is a number.
  std::function<std::vector<int>(const Case&)> numbers;
};

// A key may depend on those of an earlier stage, and on those before it in its own.
enum class DrawStage { ranks, plan, history, arguments, types, amounts, circumstances, finish };

struct DrawStep {
  DrawStage stage = DrawStage::circumstances;
  std::function<void(Draw&, Case&)> run;
};

// What is tried first when a case is shrunk.
enum class ShrinkStage { wholesale, counts, ranks, defaults, circumstances, types, flags, layouts };

struct ShrinkStep {
  ShrinkStage stage = ShrinkStage::circumstances;
  Changes simpler;  // boldest first; some may be illegal
};

// Shrinking tries a key's default in any case, unless this says otherwise.
enum class Dropping { with_others, alone, never };

struct Key {
  std::string name;
  std::string_view help;
  std::function<bool(const TargetName&)> applies = [](const TargetName&) { return true; };
  Syntax syntax;
  DrawStep draw;
  ShrinkStep shrink;
  Dropping dropping = Dropping::with_others;

  // Its pin adds a sort of case, which its draw then shapes. Shrinking may leave those for the usual ones.
  bool only_adds_cases = false;

  // To learn what a fault needs, its case is tried with these values, with these changes, and with what a random case
  // has for the key.
  Words alternatives;
  Changes neighbours;
  std::function<void(Case&, const Case& donor)> graft;

  std::vector<Trait> traits;

  void parse(Case& c, std::string_view text) const { syntax.parse(c, text); }
  [[nodiscard]] Words print(const Case& c) const { return syntax.print(c); }
};

// In the order in which they are printed and parsed.
const std::vector<Key>& all_keys();

// Those that apply to the target, and then its parameters.
std::vector<const Key*> keys_of(const TargetName& target);

// Also "param.NAME". Throws InputError.
const Key& key_named(std::string_view name);
bool is_key(std::string_view name);

// The key and the value of "KEY=VALUE".
std::pair<const Key*, std::string_view> parse_word(std::string_view word);

// "KEY=VALUE" words, read into `c`, whose target is set.
void parse_keys(Case& c, const Words& words);
Words print_keys(const Case& c);

// A line for each key.
std::string keys_help();

// Throws InputError for anything but a legal case.
Case parse_case(std::string_view line);

// Leaves defaults out.
std::string case_line(const Case& c);

}  // namespace collcheck
