// One mistake is one cause, and two are two.
#include <fmt/core.h>

#include "common/basics/text.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

class Causes : public Sandbox {
 protected:
  Outcome run_on(const std::string& entries, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"run", "--source", data_path("tests/data/faulty/causes.c"), "--cases", "150", "--set",
                               "ranks=1..7", "--set", "count=0..300"});
    for (const std::string& entry : split_words(entries)) more.insert(more.end(), {"--entry", "allreduce=" + entry});
    return collcheck(more);
  }
};

TEST_F(Causes, OneMistakeIsOneWhateverItsEffectsAndTargets) {
  EXPECT_THAT(run_on("correct").output, testing::HasSubstr("user/allreduce/correct: clean\n"));
  for (const char* entries : {"keeps_inbox keeps_inbox_too", "returns_early", "ignores_gaps ignores_gaps_too",
                              "skips_last_peer", "drops_operand drops_operand_too"}) {
    const Outcome outcome = run_on(entries);
    ASSERT_EQ(outcome.causes.size(), 1U) << outcome.output;
    EXPECT_GT(outcome.findings.size(), entries == std::string("skips_last_peer") ? 0U : 1U) << outcome.output;
    for (const Fields& finding : outcome.findings) EXPECT_EQ(finding.at("cause"), outcome.causes.front().at("id"));
  }
}

TEST_F(Causes, LeaksThatComeTogetherEachKeepTheirLineAndGrowth) {
  write("leaks.c", R"(#include <mpi.h>
#include <stdlib.h>
static void* kept;
int f(MPI_Comm comm) {
  (void)malloc(4);
  (void)malloc(8);
  if (kept == NULL) kept = malloc(12);
  return MPI_Barrier(comm);
})");
  const Outcome outcome = collcheck({"run", "--source", "leaks.c", "--entry", "barrier=f", "--cases", "30"});
  std::vector<std::string> seen;
  for (const Fields& finding : outcome.findings) seen.push_back(finding.at("location") + " " + finding.at("growth"));
  EXPECT_THAT(seen, testing::ElementsAre("leaks.c:5 call", "leaks.c:6 call", "leaks.c:7 once"));
}

TEST_F(Causes, WhatAHelperCachesIsOneCauseAndNoneLiesInTheProjectFile) {
  write("lib.h", R"(#include <mpi.h>
#include <stdlib.h>
struct Handle { void* memory; };
static MPI_Comm* shadow_of(MPI_Comm comm) {
  static int key = MPI_KEYVAL_INVALID;
  static MPI_Comm shadow;
  if (key == MPI_KEYVAL_INVALID) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_dup(comm, &shadow);
  MPI_Comm_set_attr(comm, key, &shadow);
  return &shadow;
}
static int first(MPI_Comm comm, struct Handle* handle) {
  handle->memory = malloc(4);
  return MPI_Barrier(*shadow_of(comm));
}
static int second(MPI_Comm comm, struct Handle* handle) { return MPI_Barrier(*shadow_of(comm)); }
)");
  std::string project = "headers = ['lib.h']\nallow_kept = true\n";
  for (const char* name : {"first", "second"}) {
    project += fmt::format("[[entry]]\ncollective = 'barrier'\nname = '{0}'\nstate = 'struct Handle h;'\n", name);
    project += fmt::format("call = 'return {}(comm, &h);'\n", name);
  }
  write("collcheck.toml", project);
  const Outcome outcome = collcheck({"run", "--cases", "10", "--set", "ranks=1..3"});
  std::vector<std::string> locations;
  for (const Fields& cause : outcome.causes) locations.push_back(cause.at("location"));
  EXPECT_THAT(locations, testing::UnorderedElementsAre("lib.h:8", "lib.h:13")) << outcome.output;
}

TEST_F(Causes, TwoMistakesInOneFunctionAreTwo) {
  for (const char* entry : {"keeps_both", "drops_and_swaps", "drops_and_doubles", "drops_and_keeps", "drops_and_writes",
                            "swaps_and_skips"}) {
    const Outcome outcome = run_on(entry);
    EXPECT_EQ(outcome.causes.size(), 2U) << outcome.output;
  }
}

TEST_F(Causes, PlainOnesComeFirstWithTheirLineAndATargetSaysWhereItIsClean) {
  const Outcome outcome = run_on("ignores_gaps_and_keeps");
  ASSERT_EQ(outcome.causes.size(), 2U) << outcome.output;
  EXPECT_THAT(outcome.causes.front().at("summary"), testing::StartsWith("leak"));
  EXPECT_EQ(outcome.causes.front().at("plain"), "true");
  EXPECT_EQ(outcome.causes.back().at("plain"), "false");
  EXPECT_THAT(outcome.output, testing::HasSubstr("| char* inbox = scratch(bytes);"));
  EXPECT_THAT(outcome.targets.front().at("summary"),
              testing::ContainsRegex("^clean, apart from .*type.*in_place=yes$"));
}

TEST_F(Causes, ASelectorAndAnOptimiserAddNone) {
  const Outcome outcome = collcheck({"replay", "simgrid/reduce/binomial type=indexed(1@1,int) op=user",
                                     "simgrid/reduce/binomial ranks=2 count=2 type=indexed(1@1,int) op=user",
                                     "simgrid/reduce/mvapich2_knomial ranks=2 op=user_noncommutative",
                                     "simgrid/reduce/mvapich2_two_level nodes=0,0 op=user_noncommutative"});
  EXPECT_GE(outcome.findings.size(), 4U) << outcome.output;
  EXPECT_EQ(outcome.causes.size(), 2U) << outcome.output;
}

TEST_F(Causes, AnEntryHoldsOneCauseAndHidesNoOther) {
  ASSERT_EQ(run_on("ignores_gaps ignores_gaps_too", {"--write-suppressions", "known.txt"}).status, 1);
  const Outcome known = run_on("ignores_gaps ignores_gaps_too", {"--suppressions", "known.txt", "--seed", "2"});
  EXPECT_EQ(known.status, 0) << known.output << read("known.txt");
  ASSERT_EQ(known.causes.size(), 1U) << read("known.txt");
  EXPECT_EQ(known.causes.front().at("suppressed"), "true");
  EXPECT_EQ(run_on("ignores_gaps_and_keeps", {"--suppressions", "known.txt"}).causes.size(), 2U);
}

TEST_F(Causes, RegroupingMakesOneEntryOfSeveral) {
  const std::string entries = "keeps_inbox keeps_inbox_too";
  const std::vector<std::string> rewrite = {"--suppressions", "known.txt", "--write-suppressions", "known.txt"};
  write("known.txt", "");
  for (const std::string& entry : split_words(entries)) ASSERT_EQ(run_on(entry, rewrite).status, 1);
  EXPECT_EQ(run_on(entries, rewrite).causes.size(), 2U);
  run_on(entries, {"--suppressions", "known.txt", "--write-suppressions", "known.txt", "--regroup"});
  const Outcome after = run_on(entries, {"--suppressions", "known.txt", "--fail-on-unused"});
  EXPECT_EQ(after.status, 0) << after.output;
  EXPECT_EQ(after.causes.size(), 1U) << read("known.txt");
}

}  // namespace
}  // namespace collcheck::test
