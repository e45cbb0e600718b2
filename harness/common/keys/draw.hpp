// Random values for the keys of a case.
#pragma once

#include <array>
#include <map>
#include <span>

#include "common/basics/random.hpp"
#include "common/keys/keys.hpp"
#include "common/keys/settings.hpp"

namespace collcheck {

// Small and large as signed or unsigned numbers, false and true, and as a float a NaN.
constexpr std::array<std::uint8_t, 4> poisons = {default_poison, 0x00, 0x5A, 0xFF};

// What can stand behind the collectives that a stock algorithm calls in turn.
struct InnerOptions {
  std::vector<std::vector<InnerChoice>> algorithms;  // a list for each collective
  std::vector<std::string> selectors;
};

// What all keys of one case are drawn from.
struct DrawPlan {
  std::span<const Key* const> keys;
  const Settings& settings;
  const InnerOptions& inner;
  std::uint64_t seed = 0;
  bool plain = false;                           // on int, with sum and valid arguments, in the usual circumstances
  std::map<const Key*, std::uint64_t> redraws;  // how many of a key's values have been turned down
};

// One key's turn. Its stream follows from the seed and its own name, so no other key can disturb it.
struct Draw : Random {
  const DrawPlan& plan;
  const EngineRow& engine;
  std::optional<Bounds> bounds;  // from --set

  // Never in a plain case.
  bool strays(int chance) { return !plan.plain && percent(chance); }

  // Within --set's bounds, if there are any.
  int bounded_or(int usual) { return bounds ? between(bounds->low, bounds->high) : usual; }

  // A rank of the communicator, within those bounds.
  int rank(const Case& c);

  [[nodiscard]] bool is_set(const std::string& key) const { return plan.settings.has(key); }
  [[nodiscard]] int least_count() const { return plan.settings.bounds("count").value_or(Bounds{}).low; }

  // A real library changes its algorithm with the rank count and the size. So a few of its cases are wide, with more
  // ranks than usual, or large. On the simulator no number is taken from a stream to decide either.
  [[nodiscard]] bool is_wide(const Case& c) const { return engine.is_wide(c.world_size()); }
};

// Whether the library picks the algorithm. It has far fewer rules for the forms other than the blocking one.
inline bool is_chosen_by_library(const TargetName& target) {
  return !target.family->is_loaded() && target.algorithm == "default" && target.operation.form == Form::blocking;
}

// Writes what --set pins into a case that has only its target, and draws the rest.
void draw_keys(const DrawPlan& plan, Case& c);

// Likewise for `c.call` alone, on the communicator that `c` has.
void draw_call(const DrawPlan& plan, Case& c);

// Any number of its elements can lie in one buffer without overlap.
Datatype random_derived_type(Random& random);

// Two ways to describe one signature: an element of the first is a whole number of elements of the second.
std::pair<Datatype, Datatype> random_matching_types(Random& random);

}  // namespace collcheck
