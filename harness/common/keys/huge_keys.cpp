// Amounts that do not fit an int.
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool has_large_count_forms(const TargetName& target) {
  return !target.family->is_loaded() && target.family->engine->has_large_counts;
}

// By a guess at all ranks' scratch. An algorithm keeps a copy of a rank's buffer, or two to reduce it.
bool strains_memory(const Case& c) {
  constexpr std::int64_t most_scratch = 4 * huge_threshold + huge_threshold / 4;
  if (c.call.reach == Reach::offset) return false;
  std::int64_t bytes = 0;
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    const auto buffer = [&](Side side) {
      return takes_part(c.call, c.shape(), rank, side) ? layout_of(c.call, c.shape(), rank, side).range.size() : 0;
    };
    bytes += std::max(buffer(Side::send), buffer(Side::receive));
  }
  return (c.call.operation->reduces() ? 2 * bytes : bytes) > most_scratch;
}

// It comes last, and cuts the case that the other keys have drawn down to what a machine can hold.
void draw_huge(Draw& draw, Case& c) {
  // With bytes, the number of elements gets there too. A wide extent gets there with little data.
  const auto types = {
      "int", "int", "int", "unsigned_char", "unsigned_char", "double", "contiguous(4,int)", "resized(int,0,65536)"};
  Call& call = c.call;
  if (!call.huge || c.comm_size() > limits::shaped_ranks) return;
  if (!draw.is_set("after")) c.after.clear();
  if (!draw.is_set("calls")) c.calls = 1;
  if (!draw.is_set("count") && !draw.is_set("counts")) {
    if (call.largest_count() == 0) call.counts.clear();
    call = with_count(call, draw.pick({1, 1, 3}));
  }
  if (!draw.is_set("type") && !draw.is_set("alt_type") && !draw.is_set("op") && !call.rounding)
    call = with_type(call, Datatype::parse(draw.pick(types)));
  if (!draw.is_set("reach") && draw.percent(20)) call.reach = Reach::block;
  if (!draw.is_set("reach") && call.operation->has_displacements() && draw.percent(40)) call.reach = Reach::offset;
  while (c.comm_size() > 2 && strains_memory(c)) {
    const Case fewer = with_ranks(c, [&](int rank) { return rank + 1 < c.comm_size(); });
    if (!draw.plan.settings.admits(fewer)) break;
    c = fewer;
  }
  if (!draw.is_set("reach") && strains_memory(c)) call.reach = Reach::total;
  if (!draw.is_set("large_count") && has_large_count_forms(c.target))
    call.large_count = draw.percent(30) || !fits_ints(call, c.shape());
}

Cases at_usual_size(Case c) {
  if (!c.call.huge) return {};
  c.call.huge = false;
  c.call.reach = Reach::total;
  return {c};
}

Cases other_reach(const Case& c) {
  return c.call.huge ? with_each(c, &Call::reach, {c.call.reach == Reach::total ? Reach::offset : Reach::total})
                     : Cases();
}

// The large-count functions differ from the others only ahead of the algorithms.
void draw_large_count(Draw& draw, Case& c) {
  c.call.large_count = has_large_count_forms(c.target) && c.target.algorithm == "default" && draw.strays(15);
}

}  // namespace

void add_huge_keys(Rows& rows) {
  rows.choice("huge", "yes: the counts are multiplied until a buffer spans 2^31 bytes", &Call::huge)
      .only_for(has_data)
      .only_adds_cases()
      .drawn(DrawStage::finish, draw_huge)
      .shrunk(ShrinkStage::wholesale, at_usual_size)
      .flag(5, "huge", "a total or an offset of 2^31 bytes", "totals below 2^31 bytes");

  rows.choice("reach", "what spans 2^31 bytes in a huge case: total, block, offset or last", &Call::reach,
              {"total", "block", "offset", "last"})
      .only_for(has_data)
      .tried_near(other_reach)
      .word(6, "total");

  rows.choice("large_count", "yes: the function is the one that ends in _c, with MPI_Count for int", &Call::large_count)
      .only_for([](const TargetName& target) {
        return has_data(target) && (target.family->is_users || !target.family->is_loaded());
      })
      .drawn(draw_large_count)
      .flag(7, "large_count", "the large-count function", "the function with int counts");
}

}  // namespace collcheck
