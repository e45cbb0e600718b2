// Amounts that do not fit an int.
#include <algorithm>

#include "common/keys/rows.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

bool has_large_count_forms(const TargetName& target) {
  return !target.family->is_loaded() && target.family->engine->has_large_counts;
}

// A guess at what all ranks' scratch may come to. An algorithm keeps a copy of a rank's buffer, or two to reduce it.
std::int64_t likely_scratch(const Case& c) {
  std::int64_t bytes = 0;
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    std::int64_t larger = 0;
    for (const Side side : {Side::send, Side::receive}) {
      if (takes_part(c.call, c.shape(), rank, side))
        larger = std::max(larger, layout_of(c.call, c.shape(), rank, side).range.size());
    }
    bytes += larger;
  }
  return c.call.operation->reduces() ? 2 * bytes : bytes;
}

// With bytes, the number of elements gets there too. A wide extent gets there with little data.
void draw_huge_type(Draw& draw, Call& call) {
  const auto is_set = [&](const char* key) { return draw.plan.settings.has(key); };
  if (is_set("type") || is_set("alt_type") || is_set("op") || call.rounding) return;
  const Datatype type = Datatype::parse(draw.random.pick(
      {"int", "int", "int", "unsigned_char", "unsigned_char", "double", "contiguous(4,int)", "resized(int,0,65536)"}));
  call = with_type(call, type);
}

bool strains_memory(const Case& c) {
  constexpr std::int64_t most_scratch = 4 * huge_threshold + huge_threshold / 4;
  return c.call.reach != Reach::offset && likely_scratch(c) > most_scratch;
}

void drop_ranks_to_fit(Case& c, const Settings& settings) {
  while (c.comm_size() > 2 && strains_memory(c)) {
    const Case fewer = with_ranks(c, [&](int rank) { return rank + 1 < c.comm_size(); });
    if (!settings.admits(fewer)) return;
    c = fewer;
  }
}

// It comes last, and cuts the case that the other keys have drawn down to what a machine can hold.
void draw_huge(Draw& draw, Case& c) {
  const Settings& settings = draw.plan.settings;
  Random& random = draw.random;
  Call& call = c.call;
  if (!call.huge || c.comm_size() > limits::shaped_ranks) return;
  if (!settings.has("after")) c.after.clear();
  if (!settings.has("calls")) c.calls = 1;
  if (!settings.has("count") && !settings.has("counts")) {
    if (call.largest_count() == 0) call.counts.clear();
    call = with_count(call, random.pick({1, 1, 3}));
  }
  draw_huge_type(draw, call);
  if (!settings.has("reach") && random.percent(20)) call.reach = Reach::block;
  if (!settings.has("reach") && call.operation->has_displacements() && random.percent(40)) call.reach = Reach::offset;
  drop_ranks_to_fit(c, settings);
  if (!settings.has("reach") && strains_memory(c)) call.reach = Reach::total;
  if (!settings.has("large_count") && has_large_count_forms(c.target))
    call.large_count = random.percent(30) || !fits_ints(call, c.shape());
}

Cases at_usual_size(Case c) {
  if (!c.call.huge) return {};
  c.call.huge = false;
  c.call.reach = Reach::total;
  return {c};
}

Key huge_key() {
  return {.name = "huge",
          .help = "yes: the counts are multiplied until a buffer spans 2^31 bytes",
          .applies = has_data,
          .syntax = choice_syntax("huge", &Call::huge),
          .draw = {.stage = DrawStage::finish, .run = draw_huge, .runs_if_pinned = true},
          .shrink = {ShrinkStage::wholesale, at_usual_size},
          .pin_binds = false,
          .traits = {flag_trait(5, "huge", "a total or an offset of 2^31 bytes", "totals below 2^31 bytes",
                                [](const Case& c) { return c.call.huge; })}};
}

Cases other_reach(Case c) {
  if (!c.call.huge) return {};
  c.call.reach = c.call.reach == Reach::total ? Reach::offset : Reach::total;
  return {c};
}

Key reach_key() {
  const Syntax syntax = choice_syntax("reach", &Call::reach, {"total", "block", "offset", "last"});
  return {.name = "reach",
          .help = "what spans 2^31 bytes in a huge case: total, block, offset or last",
          .applies = has_data,
          .syntax = syntax,
          .neighbours = other_reach,
          .traits = {word_trait(6, "reach", syntax, "total")}};
}

// The large-count functions differ from the others only ahead of the algorithms.
void draw_large_count(Draw& draw, Case& c) {
  c.call.large_count = has_large_count_forms(c.target) && c.target.algorithm == "default" && draw.strays(15);
}

Key large_count_key() {
  return {.name = "large_count",
          .help = "yes: the function is the one that ends in _c, with MPI_Count for int",
          .applies =
              [](const TargetName& target) {
                return has_data(target) && (target.family->is_users || !target.family->is_loaded());
              },
          .syntax = choice_syntax("large_count", &Call::large_count),
          .draw = {.run = draw_large_count},
          .traits = {flag_trait(7, "large_count", "the large-count function", "the function with int counts",
                                [](const Case& c) { return c.call.large_count; })}};
}

}  // namespace

std::vector<Key> huge_keys() { return {huge_key(), reach_key(), large_count_key()}; }

}  // namespace collcheck
