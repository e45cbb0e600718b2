#include <gtest/gtest.h>

#include <set>

#include "common/keys/keys.hpp"
#include "common/model/layout.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

std::vector<Case> edges_within(const std::string& target, const std::string& restriction) {
  const Conditions conditions = parse_conditions(restriction);
  return edges_of(Generator(TargetName::parse(target), {}, 1, {}, conditions),
                  [&](const Case& c) { return hold_for_every_call(conditions, c); });
}

TEST(Edges, AreLegalAndHaveLines) {
  for (const Collective& collective : classic_collectives) {
    for (const Form form : {Form::blocking, Form::nonblocking}) {
      const std::vector<Case> edges = edges_within("user/" + Operation{&collective, form}.name() + "/mine", "");
      EXPECT_GT(edges.size(), 20U);
      EXPECT_LT(std::ranges::count_if(edges, is_heavy), 12) << collective.name;
      for (const Case& c : edges) ASSERT_EQ(parse_case(case_line(c)), c) << case_line(c);
    }
  }
}

TEST(Edges, HugeOnesReachPast2To31ElementsInPlaceAndNot) {
  const Generator generator(TargetName::parse("openmpi/alltoall/default"), Settings({"huge=yes"}), 1);
  std::set<bool> in_place;
  for (const Case& c : edges_of(
           generator, [](const Case& each) { return !each.call.large_count; }, true)) {
    const Block last = layout_of(c.call, c.shape(), 0, Side::receive).blocks.back();
    if (last.displacement > INT32_MAX) in_place.insert(c.call.in_place);
  }
  EXPECT_EQ(in_place.size(), 2U);
}

TEST(Edges, CodeThatTakesOneTypeGetsNoneForEachBuffer) {
  const auto is_at_bottom = [](const Case& c) { return c.buffers == Placement::bottom; };
  EXPECT_TRUE(std::ranges::none_of(edges_within("user/allgather/mine", "mixed_types=no"), is_at_bottom));
  EXPECT_TRUE(std::ranges::any_of(edges_within("user/bcast/mine", "mixed_types=no"), is_at_bottom));
}

TEST(Edges, OnlyTheAllToAllsMayReadABlockTwice) {
  EXPECT_NO_THROW(parse_case("user/alltoallw/f ranks=2 displs=overlapping"));
  for (const std::string collective : {"scatterv", "gatherv", "allgatherv"})
    EXPECT_ANY_THROW(parse_case("user/" + collective + "/f ranks=2 displs=overlapping"));
}

TEST(Edges, AConditionHoldsForACallOnTheEarlierCommunicator) {
  const Conditions reordered = parse_conditions("reordered=yes");
  EXPECT_TRUE(hold_for_some_call(reordered, parse_case("simgrid/bcast/default ranks=2 history=reversed")));
  EXPECT_FALSE(hold_for_some_call(reordered, parse_case("simgrid/bcast/default ranks=2 history=parent")));
}

TEST(Edges, KeepTheirPointWithinARestriction) {
  const std::vector<Case> edges =
      edges_within("user/allreduce/mine", "pow2_ranks=yes count_indivisible=no op=max ranks>=4");
  EXPECT_TRUE(std::ranges::any_of(edges, [](const Case& c) { return c.comm_size() == 128; }));
  EXPECT_TRUE(std::ranges::any_of(edges, [](const Case& c) { return c.call.count > 600'000; }));
  for (const Case& c : edges) {
    EXPECT_EQ(c.call.op, Op::max) << case_line(c);
    EXPECT_TRUE(c.history != History::halves || c.comm_size() >= 8) << case_line(c);
  }
}

}  // namespace
}  // namespace collcheck
