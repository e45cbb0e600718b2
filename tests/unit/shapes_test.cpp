// The reference, the keys and the shrinker on topologies, on two groups and past 2^31 bytes.
#include <gmock/gmock.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/keys/keys.hpp"
#include "common/model/layout.hpp"
#include "common/reference/reference.hpp"
#include "driver/generate/generator.hpp"
#include "shrinking.hpp"

namespace collcheck {
namespace {

using testing::ElementsAre;

// For each of the rank's receive blocks, "SENDER.BLOCK" of the input that is due there, or "-".
std::string due_on(const std::string& line, int rank) {
  const Case c = parse_case(line);
  const Reference reference(c.call, c.shape(), 1);
  std::string text;
  for (int block = 0; block < std::ssize(block_counts(c.call, c.shape(), rank, Side::receive)); ++block) {
    std::string source = "-";
    for (int sender = 0; sender < c.comm_size(); ++sender) {
      const std::vector<std::int64_t> sizes = input_sizes(c.call, c.shape(), sender);
      for (std::size_t sent = 0; sent < sizes.size(); ++sent) {
        if (sizes[sent] > 0 && reference.input(sender, static_cast<int>(sent)) == reference.expected(rank, block))
          source = std::to_string(sender) + "." + std::to_string(sent);
      }
    }
    text += (block == 0 ? "" : " ") + source;
  }
  return text;
}

std::vector<std::int64_t> counts_on(const std::string& line, int rank, Side side) {
  const Case c = parse_case(line);
  return block_counts(c.call, c.shape(), rank, side);
}

std::vector<Case> drawn_for(const std::string& target, const std::vector<std::string>& settings = {}) {
  const Generator generator(TargetName::parse(target), Settings(settings, engine_named("mpich")), 1);
  std::vector<Case> cases;
  for (std::uint64_t index = 0; index < 100; ++index) cases.push_back(generator.at(index));
  return cases;
}

int meeting(const std::vector<Case>& cases, const std::string& conditions) {
  const Conditions wanted = parse_conditions(conditions);
  return static_cast<int>(
      std::count_if(cases.begin(), cases.end(), [&](const Case& c) { return all_hold(wanted, c); }));
}

std::string smallest_with(const std::string& conditions, const std::string& line) {
  const Conditions wanted = parse_conditions(conditions);
  return case_line(shrink_within(100, parse_case(line), [&](const Case& c) { return all_hold(wanted, c); }));
}

TEST(Neighbourhoods, OnAGridWhatGoesDownComesFromAbove) {
  EXPECT_EQ(due_on("user/neighbor_alltoall/f ranks=3", 0), "2.1 1.0");
  EXPECT_EQ(due_on("user/neighbor_alltoall/f ranks=2", 0), "1.1 1.0");
  EXPECT_EQ(due_on("user/neighbor_alltoall/f topology=cart(1p,1p)", 0), "0.1 0.0 0.3 0.2");
  EXPECT_EQ(due_on("user/neighbor_alltoall/f ranks=6 topology=cart(2,3p)", 3), "0.1 - 5.3 4.2");
  EXPECT_EQ(due_on("user/neighbor_allgather/f ranks=3 topology=cart(3)", 2), "1.0 -");
}

TEST(Neighbourhoods, InAGraphRepeatedEdgesMatchInOrder) {
  const std::string directed = "user/neighbor_alltoallv/f ranks=3 topology=dist_graph(0-1,1-1,0-0,0-1) counts=1,2,3,4";
  EXPECT_EQ(due_on(directed, 1), "0.0 1.0 0.2");
  EXPECT_THAT(counts_on(directed, 1, Side::receive), ElementsAre(1, 2, 4));
  EXPECT_THAT(counts_on(directed, 0, Side::send), ElementsAre(1, 3, 4));
  EXPECT_EQ(due_on(directed, 2), "");
  EXPECT_EQ(due_on("user/neighbor_alltoall/f ranks=2 topology=graph(0-1,1-1,1-0)", 1), "0.0 1.1 0.1");
}

TEST(TwoGroups, EachHearsOnlyFromTheOther) {
  const std::string groups = "/f ranks=5 intercomm=yes first_group=2";
  EXPECT_EQ(due_on("user/alltoall" + groups, 1), "2.1 3.1 4.1");
  EXPECT_EQ(due_on("user/alltoall" + groups, 4), "0.2 1.2");
  EXPECT_EQ(due_on("user/gather" + groups + " root=3", 3), "0.0 1.0");
  EXPECT_EQ(due_on("user/bcast" + groups + " root=3", 1), "3.0");
  EXPECT_EQ(due_on("user/bcast" + groups + " root=3", 4), "-");
  EXPECT_THAT(counts_on("user/allgather" + groups + " count=4 back_count=0", 0, Side::receive), ElementsAre(0, 0, 0));

  const Case c = parse_case("user/reduce_scatter_block" + groups);
  const Reference reference(c.call, c.shape(), 1);
  EXPECT_THAT(block_counts(c.call, c.shape(), 0, Side::send), ElementsAre(2, 2, 2));
  EXPECT_THAT(block_counts(c.call, c.shape(), 2, Side::send), ElementsAre(3, 3));
  EXPECT_EQ(load<int>(reference.expected(3, 0)), load<int>(reference.input(0, 1)) + load<int>(reference.input(1, 1)));
  EXPECT_THAT(counts_on("user/reduce_scatter" + groups + " counts=1,2,3,0,4", 2, Side::send), ElementsAre(1, 6));
}

TEST(HugeCases, JustReachTheThreshold) {
  EXPECT_THAT(counts_on("user/scatter/f ranks=4 huge=yes", 1, Side::receive), ElementsAre(1 << 27));
  EXPECT_THAT(counts_on("user/scatter/f ranks=2 huge=yes reach=block", 1, Side::receive), ElementsAre(1 << 29));
  EXPECT_THAT(counts_on("user/gatherv/f ranks=2 counts=1,3 huge=yes", 0, Side::receive), ElementsAre(1 << 27, 3 << 27));
  const Case far = parse_case("user/gatherv/f ranks=2 huge=yes reach=offset");
  EXPECT_EQ(layout_of(far.call, 2, 0, Side::receive).blocks.back().offset, huge_threshold);
  const Case bytes = parse_case("mpich/bcast/default type=char huge=yes large_count=yes");
  const Block block = layout_of(bytes.call, 1, 0, Side::send).blocks.front();
  EXPECT_EQ(block.stretch_start(block.stretches() - 1), huge_threshold - 1);
}

TEST(ShapedCases, AreRefusedWhereMpiHasNone) {
  for (const char* line :
       {"user/scan/f ranks=2 intercomm=yes", "user/bcast/f intercomm=yes", "user/bcast/f ranks=3 first_group=2",
        "user/gather/f ranks=2 intercomm=yes in_place=yes", "user/bcast/f ranks=2 intercomm=yes after=scan",
        "user/bcast/f after=neighbor_allgather", "user/neighbor_alltoall/f ranks=3 topology=cart(2,2)",
        "user/neighbor_alltoall/f topology=graph(0-1)", "user/neighbor_alltoall/f topology=cart()",
        "user/bcast/f huge=yes count=0", "user/bcast/f huge=yes type=char", "user/bcast/f huge=yes reach=offset",
        "user/allgather/f ranks=64 huge=yes"})
    EXPECT_THROW(parse_case(line), InputError) << line;
}

TEST(ShapedCases, AreDrawnWhereTheyBelong) {
  const std::vector<Case> topologies = drawn_for("user/neighbor_alltoallv/f");
  for (const char* wanted :
       {"short_ring", "null_neighbours", "several_dimensions", "graph dist_graph=no repeated_edges",
        "dist_graph self_loops", "isolated_ranks", "unequal_degrees"})
    EXPECT_GT(meeting(topologies, wanted), 0) << wanted;
  EXPECT_GT(meeting(drawn_for("mpich/reduce/default"), "intercomm idle_ranks unequal_groups null_arguments"), 0);
  EXPECT_GT(meeting(drawn_for("mpich/reduce/inter_nb"), "intercomm"), 75);
  EXPECT_EQ(meeting(drawn_for("mpich/reduce/default"), "huge"), 0);
  for (const char* target : {"user/reduce/f", "simgrid/reduce/default", "mpich/reduce/binomial"})
    EXPECT_EQ(meeting(drawn_for(target), "intercomm"), 0) << target;
  const std::vector<Case> huge = drawn_for("mpich/allgatherv/default", {"huge=yes"});
  EXPECT_EQ(meeting(huge, "huge"), 100);
  EXPECT_EQ(meeting(huge, "reach=total ranks>=5"), 0);
  for (const std::vector<Case>& cases : {topologies, huge, drawn_for("user/alltoall/f", {"intercomm=yes"})}) {
    for (const Case& c : cases) ASSERT_EQ(parse_case(case_line(c)), c) << case_line(c);
  }
}

TEST(ShapedCases, Shrink) {
  EXPECT_EQ(
      smallest_with("null_neighbours ranks>=2", "user/neighbor_alltoall/f ranks=12 topology=cart(2p,3,2p) count=9"),
      "user/neighbor_alltoall/f ranks=2 topology=cart(2)");
  EXPECT_EQ(smallest_with("dist_graph repeated_edges self_loops=no",
                          "user/neighbor_alltoall/f ranks=2 topology=dist_graph(1-0,0-1,0-1)"),
            "user/neighbor_alltoall/f ranks=2 topology=dist_graph(0-1,0-1)");
  EXPECT_EQ(smallest_with("idle_ranks", "user/bcast/f ranks=7 intercomm=yes first_group=4 root=2"),
            "user/bcast/f ranks=3 root=1 intercomm=yes");
  EXPECT_EQ(smallest_with("ranks>=2", "user/allgather/f ranks=3 intercomm=yes back_count=0 huge=yes"),
            "user/allgather/f ranks=2");
}

}  // namespace
}  // namespace collcheck
