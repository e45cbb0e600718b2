// The plan of a rank's calls. Stored baselines record which cases pass, so none of it may change for an existing case.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>

#include "common/keys/keys.hpp"
#include "common/model/plan.hpp"

namespace collcheck {
namespace {

using testing::ElementsAre;

// A call reads "NAME xTIMES after CALLS/REQUESTS".
std::vector<std::string> planned_steps(const std::string& line) {
  const Case c = parse_case(line);
  std::vector<std::string> steps;
  for (const RankStep& step : RankPlan(c).steps) {
    steps.emplace_back(
        std::array{"call", "round", "receives", "sends", "await"}.at(static_cast<std::size_t>(step.does)));
    if (step.call == nullptr) continue;
    steps.back() += fmt::format(" {} x{} after {}/{}", step.call->operation.name(), step.times, step.calls_before,
                                step.requests_before);
  }
  return steps;
}

// For each rank: its count, its type or what is wrong with that, and the counts in its array if it passes one.
std::vector<std::string> planned_side(const std::string& line, Side side) {
  const Case c = parse_case(line);
  std::vector<std::string> ranks;
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    const SideArguments passed = side_arguments(c, c.call, rank, side, layout_of(c.call, c.shape(), rank, side));
    const std::array<std::string, 3> types = {passed.type->text(), "null", "wrong"};
    ranks.push_back(fmt::format("{} {}", passed.count, types.at(static_cast<std::size_t>(passed.junk))));
    if (!passed.has_arrays) continue;
    ranks.back() += ":";
    for (const Block& block : passed.listed) ranks.back() += fmt::format(" {}", block.count);
  }
  return ranks;
}

TEST(RankPlan, EarlierCallsComeFirstAndStayPending) {
  const std::string line = "simgrid/ibcast/default ranks=2 calls=3 after=ibarrier after=reduce(type=double)";
  EXPECT_THAT(planned_steps(line),
              ElementsAre("call ibarrier x1 after 0/0", "call reduce x1 after 1/1", "round ibcast x3 after 2/1"));
  const Case c = parse_case(line);
  const RankPlan plan(c);
  EXPECT_EQ(plan.calls, 5);
  EXPECT_EQ(plan.requests, 4);
  EXPECT_THAT(plan.types, ElementsAre(Datatype(), Datatype::parse("double"), Datatype()));
}

TEST(RankPlan, HalfOfTheTrafficIsPendingDuringTheCalls) {
  EXPECT_THAT(planned_steps("simgrid/bcast/default ranks=2 traffic=receives"),
              ElementsAre("receives", "round bcast x1 after 0/0", "sends", "await"));
  EXPECT_THAT(planned_steps("simgrid/bcast/default ranks=2 traffic=messages"),
              ElementsAre("sends", "round bcast x1 after 0/0", "receives", "await"));
  EXPECT_EQ(RankPlan(parse_case("simgrid/bcast/default ranks=3")).traffic_peers, 3);
  EXPECT_EQ(RankPlan(parse_case("simgrid/bcast/default ranks=20")).traffic_peers, 8);
}

TEST(RankPlan, OnlyABarrierHasALateRankUnasked) {
  EXPECT_EQ(RankPlan(parse_case("simgrid/bcast/default ranks=3")).late_rank, -1);
  EXPECT_EQ(RankPlan(parse_case("simgrid/barrier/default ranks=3")).late_rank, 2);
  EXPECT_EQ(RankPlan(parse_case("simgrid/barrier/default ranks=3 late=0")).late_rank, 0);
}

TEST(RankPlan, TheJitterIsAsReleased) {
  const Case c = parse_case("simgrid/bcast/default ranks=2 timing=3");
  EXPECT_THAT((std::array{jitter(c, 0, 0), jitter(c, 0, 1), jitter(c, 1, 0), jitter(c, 1, 1)}),
              ElementsAre(0, 18, 5, 12));
}

TEST(RankPlan, JunkGoesOnlyWhereMpiIgnoresIt) {
  const std::string gather = "simgrid/gather/default ranks=4 count=2 root=3 ignored=junk";
  EXPECT_THAT(planned_side(gather, Side::receive), ElementsAre("9 null", "-1 wrong", "0 null", "2 int"));
  EXPECT_THAT(planned_side(gather + " data=1", Side::receive), ElementsAre("-1 wrong", "0 null", "9 wrong", "2 int"));
  EXPECT_THAT(planned_side(gather, Side::send), testing::Each("2 int"));
  EXPECT_THAT(planned_side("simgrid/reduce/default ranks=2 ignored=junk", Side::receive), testing::Each("1 int"));
}

TEST(RankPlan, ArraysAreNullWithJunkOrWithoutNeighbours) {
  EXPECT_THAT(planned_side("simgrid/gatherv/default ranks=2 counts=1,2 ignored=junk", Side::receive),
              ElementsAre("1 int: 1 2", "-1 wrong"));
  const std::string graph = "mpich/neighbor_alltoallv/default ranks=2 topology=dist_graph(0-1)";
  EXPECT_THAT(planned_side(graph, Side::send), ElementsAre("1 int: 1", "1 int:"));
  EXPECT_THAT(planned_side(graph + " ignored=null", Side::send), ElementsAre("1 int: 1", "1 int"));
}

TEST(RankPlan, AReduceScatterListsThePiecesOfAllRanks) {
  EXPECT_THAT(planned_side("simgrid/reduce_scatter/default ranks=2 counts=3,4", Side::receive),
              ElementsAre("3 int: 3 4", "4 int: 3 4"));
}

TEST(RankPlan, TheRootsOwnGroupDoesNotNameIt) {
  const Case c = parse_case("mpich/bcast/default ranks=3 intercomm=yes root=2");
  EXPECT_EQ(shaping_of(c, 0).into, Shaping::Into::two_groups);
  EXPECT_EQ(root_argument(c.call, c.shape(), 0), 1);
  EXPECT_EQ(root_argument(c.call, c.shape(), 1), root_is_beside);
  EXPECT_EQ(root_argument(c.call, c.shape(), 2), root_is_self);
}

TEST(RankPlan, ATopologyComesAsMpiTakesIt) {
  const auto lists = [](const std::string& topology) {
    const Shaping shaping = shaping_of(parse_case("mpich/neighbor_allgather/default ranks=2 topology=" + topology), 0);
    return fmt::format("{} / {}", fmt::join(shaping.first, " "), fmt::join(shaping.second, " "));
  };
  EXPECT_EQ(lists("cart(2p,1)"), "2 1 / 1 0");
  EXPECT_EQ(lists("graph(0-1)"), "1 2 / 1 0");
  EXPECT_EQ(lists("dist_graph(0-1,0-0)"), "0 / 1 0");
  EXPECT_EQ(shaping_of(parse_case("simgrid/bcast/default"), 0).into, Shaping::Into::nothing);
}

}  // namespace
}  // namespace collcheck
