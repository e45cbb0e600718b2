// Collectives between two groups.
#include <algorithm>
#include <set>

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

// Nothing tries a case on two groups that was not drawn so, since the code may not claim to work there.
Key intercomm_key() {
  return {.name = "intercomm",
          .help = "yes: the communicator's ranks form two groups, and the calls are made between them",
          .applies = spans_groups,
          .syntax = choice_syntax("intercomm", &Case::intercomm),
          .draw = {DrawStage::plan, draw_intercomm},
          .shrink = {ShrinkStage::wholesale, as_one_group},
          .dropping = Dropping::alone,
          .traits = {flag_trait(8, "intercomm", "an intercommunicator", "an intracommunicator",
                                [](const Case& c) { return c.intercomm; })}};
}

void draw_first_group(Draw& draw, Case& c) {
  if (c.intercomm) c.first_group = draw.bounded_or(draw.random.between(1, std::max(1, c.comm_size() - 1)));
}

Cases other_groups(const Case& c) {
  const int ranks = c.comm_size();
  Cases cases;
  for (const int size : c.intercomm ? std::set{1, 2, ranks / 2, ranks - 1} : std::set<int>())
    cases.emplace_back(c).first_group = std::max(1, size);
  return cases;
}

Key first_group_key() {
  return {.name = "first_group",
          .help = "how many of an intercommunicator's ranks, from rank 0, form its first group",
          .applies = spans_groups,
          .syntax = number_syntax("first_group", &Case::first_group, 1, limits::ranks),
          .draw = {DrawStage::plan, draw_first_group},
          .dropping = Dropping::alone,
          .neighbours = other_groups,
          .traits = {flag_trait(384, "idle_ranks", "a rank that passes MPI_PROC_NULL for the root",
                                "no rank that passes MPI_PROC_NULL for the root",
                                [](const Case& c) {
                                  return c.intercomm && c.call.operation->has_root() &&
                                         c.shape().group_of(c.call.root).size() > 1;
                                }),
                     flag_trait(385, "unequal_groups", "groups of unequal size", "no groups of unequal size",
                                [](const Case& c) { return c.intercomm && 2 * c.first_group != c.comm_size(); })}};
}

bool has_a_count_each_way(const TargetName& target) {
  const Collective& collective = *target.operation.collective;
  return spans_groups(target) && collective.takes(Parameter::sendcount) && !collective.is_ragged() &&
         !collective.has_root();
}

void draw_back_count(Draw& draw, Case& c) {
  const int least = draw.plan.settings.bounds("count").value_or(Bounds{}).low;
  if (!c.intercomm || c.call.count <= least || !draw.random.percent(50)) return;
  c.call.back_count = draw.random.percent(40) ? least : draw.random.between(least, c.call.count - 1);
}

Calls same_count_each_way(const Call& call) {
  if (!call.back_count) return {};
  Calls calls(2, call);
  calls.front().back_count.reset();
  calls.back().back_count = std::min(*call.back_count, 1);
  return calls;
}

Key back_count_key() {
  return {
      .name = "back_count",
      .help = "instead of count, for the blocks that an intercommunicator's second group sends",
      .applies = has_a_count_each_way,
      .syntax = member_syntax(
          &Call::back_count,
          [](std::string_view text) { return static_cast<int>(parse_number(text, "back_count", 0, limits::count)); },
          [](std::optional<int> count) { return std::to_string(*count); }),
      .draw = {.run = draw_back_count},
      .shrink = for_each_call(ShrinkStage::counts, same_count_each_way),
      .traits = {flag_trait(161, "unequal_ways", "another count from the second group than from the first",
                            "the same count each way",
                            [](const Case& c) { return c.call.back_count.value_or(c.call.count) != c.call.count; })}};
}

}  // namespace

std::vector<Key> intercomm_keys() { return {intercomm_key(), first_group_key(), back_count_key()}; }

}  // namespace collcheck
