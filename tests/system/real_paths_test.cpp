// Free paths, failed allocations and Valgrind on real ranks.
#include "support/real_ranks.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;

class RealPaths : public RealRanks, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!has_library(GetParam())) GTEST_SKIP() << "the library is not installed";
  }

  static std::vector<std::string> with_entries(std::vector<std::string> words, const std::vector<std::string>& names) {
    words.insert(words.end(), {"--engine", GetParam(), "--source", data_path("tests/data/faulty/real_paths.c")});
    for (const std::string& name : names) words.insert(words.end(), {"--entry", "bcast=" + name});
    return words;
  }
};

TEST_P(RealPaths, AFailedRankMayGiveUpButNotLeak) {
  expect_outcomes({{"user/bcast/careful nodes=0,0 fail=alloc:0:1", "pass"},
                   {"user/bcast/exit_leak nodes=0,0 fail=alloc:1:1", "pass"},
                   {"user/bcast/exit_leak nodes=0,0 fail=alloc:1:2", "leak"},
                   {"user/bcast/null_use fail=alloc:0:2", "crash"},
                   {"user/bcast/lender fail=alloc:0:2", "pass"},
                   {"user/bcast/forgetful_lender fail=alloc:0:2", "leak"},
                   {"user/bcast/restarter fail=alloc:0:2", "leak"},
                   {"user/bcast/lender fail=mpi:0:1", "unsupported"}},
                  with_entries({}, {"careful", "exit_leak", "null_use", "lender", "forgetful_lender", "restarter"}));
}

TEST_P(RealPaths, ReallocOfACallersBufferIsAnInvalidFree) {
  expect_outcomes({{"user/bcast/regrower", "invalid-free"}}, with_entries({}, {"regrower"}));
}

TEST_P(RealPaths, NothingIsVerifiedWhereNoMpiCallCanFail) {
  const Outcome outcome = collcheck(
      with_entries({"paths", "--cases", "2", "--set", "ranks=1", "-j1", "--allow-kept"}, {"careful", "kept"}));
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("(careful:malloc#1)"));
  EXPECT_THAT(outcome.output, HasSubstr("not verified: "));
  EXPECT_THAT(outcome.output, HasSubstr("0 of 2 targets verified"));
}

TEST_P(RealPaths, TheLibrarysOwnErrorExitIsFollowed) {
  if (!has_baseline()) GTEST_SKIP() << "another version of the library";
  const std::string target = GetParam() == "mpich" ? "mpich/reduce/binomial" : "openmpi/allreduce/ring";
  const Outcome outcome = collcheck({"paths", target, "--cases", "1", "--set", "nodes=0,0,0", "--set", "count=3",
                                     "--set", "type=int", "--set", "op=sum", "--set", "calls=1", "-j1"});
  EXPECT_THAT(outcome.output, testing::ContainsRegex("freed at [^\n]* fail=alloc:[0-2]:2'"));
  EXPECT_FALSE(outcome.kinds().contains("leak")) << outcome.output;
}

TEST_P(RealPaths, ValgrindSeesWhatRanksAloneDoNot) {
  std::vector<std::string> options = with_entries({}, {"unset_branch", "read_past", "read_freed"});
  expect_outcomes({{"user/bcast/unset_branch", "pass"},
                   {"user/bcast/read_past", "overflow"},
                   {"user/bcast/read_freed", "use-after-free"}},
                  options);
  // Valgrind takes seconds to start a rank, and both libraries' workers speak to it with the same code.
  if (GetParam() != "mpich") return;
  options.insert(options.end(), {"--tool", "valgrind"});
  const Outcome outcome = expect_outcomes(
      {{GetParam() + "/allreduce/default count=9", "pass"}, {"user/bcast/unset_branch", "uninitialized"}}, options);
  EXPECT_THAT(outcome.output, HasSubstr("real_paths.c:22"));
}

INSTANTIATE_TEST_SUITE_P(Real, RealPaths, testing::Values("mpich", "openmpi"),
                         [](const auto& parameter) { return parameter.param; });

}  // namespace
}  // namespace collcheck::test
