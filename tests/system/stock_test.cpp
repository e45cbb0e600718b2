// The installed SimGrid against what is recorded of its version.
#include <nlohmann/json.hpp>

#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/suppress/suppressions.hpp"
#include "support/sandbox.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {
namespace {

class Stock : public Sandbox {
 protected:
  void SetUp() override {
    const std::string library = nlohmann::json::parse(collcheck({"list"}).json).at("library");
    const std::size_t start = library.rfind(' ') + 1;
    file_name = "simgrid-" + library.substr(start, library.size() - start - 1) + ".txt";
    if (!std::filesystem::exists(data_path("suppressions") / file_name)) GTEST_SKIP() << "no baseline for " << library;
  }

  std::string file_name;
};

// One shard of it, for time. `ci/collcheck` without arguments runs it all.
TEST_F(Stock, DefaultRunMeetsOnlyKnownFaults) {
  const Outcome outcome = collcheck({"run", "simgrid/*", "--shard", "1/13"});
  EXPECT_THAT(outcome.output, testing::Not(testing::HasSubstr("has spread"))) << "the record of passes is out of date";
  EXPECT_THAT(outcome.output, testing::HasSubstr("known faults met and suppressed"));
  std::set<std::string> faulty;
  for (const Fields& finding : outcome.findings) faulty.insert(finding.at("target"));
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_GE(faulty.size(), 40);
}

TEST_F(Stock, TheBundledAlgorithmsPassAShardOfEverySeries) {
  const Outcome outcome = collcheck({"run", "bundled/*", "--shard", "1/60"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_GE(outcome.targets.size(), 40);
  for (const Fields& target : outcome.targets) {
    EXPECT_NE(target.at("passed"), "0") << target.at("name");
    EXPECT_EQ(target.at("passed"), target.at("cases")) << target.at("name");
  }
}

TEST_F(Stock, EveryKnownCauseShowsInItsSmallestCase) {
  const std::vector<Suppression> entries =
      parse_suppressions(read_text_file(data_path("suppressions") / file_name), file_name);
  ASSERT_FALSE(entries.empty());
  for (const Suppression& entry : entries) {
    EXPECT_FALSE(entry.target().family->is_loaded()) << entry.origin;
    EXPECT_TRUE(entry.example()) << entry.origin;
  }
  const Outcome outcome = collcheck({"run", "simgrid/*", "--cases", "1", "--fail-on-unused"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST_F(Stock, ACaseThatPassedInTheShippedRunMayNotFail) {
  const std::string target = "simgrid/reduce/mvapich2_two_level";
  ASSERT_EQ(collcheck({"run", target, "--write-suppressions", "own.txt"}).status, 0);
  // As if all 200 had passed: "Hs" is that number.
  const std::string own = read("own.txt");
  const std::size_t record = own.find("\npassed " + target);
  ASSERT_NE(record, std::string::npos) << own;
  const std::string shipped = read_text_file(data_path("suppressions/passed") / file_name);
  EXPECT_THAT(shipped, testing::HasSubstr(own.substr(record)));
  write("all.txt", own.substr(record, own.rfind(' ') - record) + " Hs\n");
  const Outcome outcome = collcheck({"run", target, "--suppressions", "all.txt"});
  EXPECT_EQ(outcome.status, 1) << outcome.output;
  EXPECT_THAT(outcome.output, testing::HasSubstr("a regression"));
}

TEST_F(Stock, ANamedTargetGetsTheLargestEdgesToo) {
  const auto edges_with = [&](const char* setting) {
    const Fields target =
        collcheck({"run", "simgrid/bcast/binomial_tree", "--set", "ranks=2", "--set", setting}).targets.at(0);
    return std::stoi(target.at("cases")) - std::stoi(target.at("drawn"));
  };
  EXPECT_GT(edges_with("count=0..3000000"), edges_with("count=0..1000000"));
}

TEST_F(Stock, AnEntryKeepsWhatSetHasFixed) {
  collcheck({"run", "simgrid/reduce/flat_tree", "--cases", "5", "--set", "in_place=yes", "--set", "type=int",
             "--no-suppressions", "--write-suppressions", "own.txt"});
  EXPECT_THAT(read("own.txt"), testing::ContainsRegex("crash reduce__flat_tree [^#]*in_place=yes"));
}

TEST_F(Stock, FaultsWithNoSteadySymptomAreNamedByTheirCause) {
  EXPECT_THAT(collcheck({"replay", "simgrid/bcast/automatic ranks=2"}).output,
              testing::HasSubstr("calls collectives within collectives without end"));
  EXPECT_THAT(collcheck({"replay", "simgrid/alltoall/pair_rma ranks=9"}).output,
              testing::HasSubstr("the window of rank 9, but there are only 9"));
}

TEST_F(Stock, BindingIsBlamedOnceAndHidesNoAlgorithm) {
  const Outcome outcome = collcheck({"replay", "simgrid/alltoallv/ring ranks=2 type=resized(int,0,8) in_place=yes"});
  ASSERT_FALSE(outcome.findings.empty());
  for (const Fields& finding : outcome.findings) EXPECT_EQ(finding.at("target"), "simgrid/alltoallv/binding");
  EXPECT_EQ(
      collcheck({"replay", "simgrid/alltoallv/ring ranks=2 type=resized(int,0,8) in_place=yes entry=direct"}).status,
      0);
}

}  // namespace
}  // namespace collcheck::test
