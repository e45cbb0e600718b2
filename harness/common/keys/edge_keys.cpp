// What no drawn case does, and only the edges ask of loaded code.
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
          .applies = is_loaded,
          .syntax = number_syntax("rounds", &Case::rounds, 1, limits::rounds),
          .shrink = {ShrinkStage::wholesale, fewer_rounds},
          .traits = {flag_trait(285, "many_calls", "many calls in a row", "few calls",
                                [](const Case& c) { return c.rounds > 1; })}};
}

Key word_key(int order, const char* name, std::string_view help, const Syntax& syntax, const char* plain) {
  return {.name = name,
          .help = help,
          .applies = is_loaded,
          .syntax = syntax,
          .traits = {word_trait(order, name, syntax, plain)}};
}

}  // namespace

std::vector<Key> edge_keys() {
  const Words histories = {"none", "reversed", "halves", "parent", "grid", "freed", "crossed", "elsewhere", "tested"};
  return {rounds_key(),
          word_key(305, "history", "none, reversed, halves, parent, grid, freed, crossed, elsewhere or tested",
                   choice_syntax("history", &Case::history, histories), "none"),
          word_key(35, "buffers", "aligned, unaligned (aligned only for their elements) or bottom (MPI_BOTTOM)",
                   choice_syntax("buffers", &Case::buffers, {"aligned", "unaligned", "bottom"}), "aligned"),
          word_key(205, "tags", "usual, or least: MPI_TAG_UB is 32767",
                   choice_syntax("tags", &Case::tags, {"usual", "least"}), "usual")};
}

}  // namespace collcheck
