// Collectives between two groups.
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool spans_groups(const TargetName& target) { return target.operation->scope == Scope::any; }

// Of bundled and user code it is asked only with --set.
void draw_intercomm(Draw& draw, Case& c) {
  if (!c.target.family->is_real_library) return;
  // All but the size are as --set has pinned them.
  if (c.comm_size() < 2 || c.comm_size() > limits::shaped_ranks || c.call.in_place || c.traffic != Traffic::none)
    return;
  c.intercomm = c.target.serves_intercomms() && (!c.target.serves_intracomms() || draw.strays(30));
}

Cases as_one_group(Case c) {
  if (!c.intercomm) return {};
  c.intercomm = false;
  c.first_group = 1;
  edit_calls(c, [](Call& call) { call.back_count.reset(); });
  return {c};
}

void draw_first_group(Draw& draw, Case& c) {
  if (c.intercomm) c.first_group = draw.bounded_or(draw.between(1, std::max(1, c.comm_size() - 1)));
}

Cases other_groups(const Case& c) {
  const int ranks = c.comm_size();
  return c.intercomm ? with_each(c, &Case::first_group, std::set{1, 2, ranks / 2, ranks - 1}) : Cases();
}

bool has_idle_ranks(const Case& c) {
  return c.intercomm && c.call.operation->has_root() && c.shape().group_of(c.call.root).size() > 1;
}

bool has_a_count_each_way(const TargetName& target) {
  const Collective& collective = *target.operation.collective;
  return spans_groups(target) && collective.takes(Parameter::sendcount) && !collective.is_ragged() &&
         !collective.has_root();
}

void draw_back_count(Draw& draw, Case& c) {
  const int least = draw.least_count();
  if (!c.intercomm || c.call.count <= least || !draw.percent(50)) return;
  c.call.back_count = draw.percent(40) ? least : draw.between(least, c.call.count - 1);
}

Calls same_count_each_way(const Call& call) {
  return call.back_count ? with_each(call, &Call::back_count, {std::nullopt, std::min(*call.back_count, 1)}) : Calls();
}

}  // namespace

void add_intercomm_keys(Rows& rows) {
  // Nothing tries a case on two groups that was not drawn so, since the code may not claim to work there.
  rows.choice("intercomm", "yes: the communicator's ranks form two groups, and the calls are made between them",
              &Case::intercomm)
      .only_for(spans_groups)
      .drawn(DrawStage::plan, draw_intercomm)
      .shrunk(ShrinkStage::wholesale, as_one_group)
      .dropped(Dropping::alone)
      .flag(8, "intercomm", "an intercommunicator", "an intracommunicator");

  rows.number("first_group", "how many of an intercommunicator's ranks, from rank 0, form its first group",
              &Case::first_group, 1, limits::ranks)
      .only_for(spans_groups)
      .drawn(DrawStage::plan, draw_first_group)
      .dropped(Dropping::alone)
      .tried_near(other_groups)
      .flag(384, "idle_ranks", "a rank that passes MPI_PROC_NULL for the root",
            "no rank that passes MPI_PROC_NULL for the root", has_idle_ranks)
      .flag(385, "unequal_groups", "groups of unequal size", "no groups of unequal size",
            [](const Case& c) { return c.intercomm && 2 * c.first_group != c.comm_size(); });

  rows.number("back_count", "instead of count, for the blocks that an intercommunicator's second group sends",
              &Call::back_count, 0, limits::count)
      .only_for(has_a_count_each_way)
      .ranged(nullptr)
      .drawn(draw_back_count)
      .shrunk(ShrinkStage::counts, same_count_each_way)
      .flag(161, "unequal_ways", "another count from the second group than from the first", "the same count each way",
            [](const Case& c) { return c.call.back_count.value_or(c.call.count) != c.call.count; });
}

}  // namespace collcheck
