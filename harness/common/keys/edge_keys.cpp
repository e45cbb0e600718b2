// What no drawn case does, and only the edges ask.
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool is_loaded(const TargetName& target) { return target.family->is_loaded(); }

// Each lies just past a likely size of a pool or a counter.
Cases fewer_rounds(const Case& c) {
  Cases cases;
  for (const int rounds : {2, 9, 65, 300, 1100, 4200}) {
    if (rounds < c.rounds) cases.emplace_back(c).rounds = rounds;
  }
  return cases;
}

Key rounds_key() {
  return {.name = "rounds",
          .help = "how often the calls are made over, each time after the last are complete",
          .applies = always,
          .syntax = number_syntax("rounds", &Case::rounds, 1, limits::rounds),
          .shrink = {ShrinkStage::wholesale, fewer_rounds},
          .traits = {flag_trait(285, "many_calls", "many calls in a row", "few calls",
                                [](const Case& c) { return c.rounds > 1; })}};
}

Key extreme_values_key() {
  return {.name = "extreme_values",
          .help = "yes: floating-point inputs have infinities and signed zeros",
          .applies = has_data,
          .syntax = choice_syntax("extreme_values", &Call::extreme_values),
          .traits = {flag_trait(145, "extreme_values", "infinities or signed zeros", "finite values other than 0",
                                [](const Case& c) { return c.call.extreme_values; })}};
}

// The first of the words is the default.
template <class T>
Key word_key(int order, const char* name, std::string_view help, T Case::*member,
             std::initializer_list<const char*> words, bool (*applies)(const TargetName&) = always) {
  const Syntax syntax = choice_syntax(name, member, {words.begin(), words.end()});
  return {.name = name,
          .help = help,
          .applies = applies,
          .syntax = syntax,
          .traits = {word_trait(order, name, syntax, *words.begin())}};
}

}  // namespace

std::vector<Key> edge_keys() {
  Key history = word_key(305, "history", "none, reversed, halves, parent, grid, freed, crossed, elsewhere or tested",
                         &Case::history,
                         {"none", "reversed", "halves", "parent", "grid", "freed", "crossed", "elsewhere", "tested"});
  history.shrink = {ShrinkStage::wholesale, preludes_of};
  return {rounds_key(), extreme_values_key(), history,
          word_key(35, "buffers", "aligned, unaligned (aligned only for their elements) or bottom (MPI_BOTTOM)",
                   &Case::buffers, {"aligned", "unaligned", "bottom"}),
          word_key(205, "tags", "usual, or least: MPI_TAG_UB is 32767", &Case::tags, {"usual", "least"}, is_loaded)};
}

}  // namespace collcheck
