#include <nlohmann/json.hpp>

#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* broadcasts_with_scratch = R"(#include <collcheck/tmp_buffer.h>
#include <mpi.h>
#include <stdlib.h>
#define BCAST(name) int name(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm)
BCAST(careful) {
  void* scratch = smpi_get_tmp_sendbuffer(count * 4);
  if (scratch == NULL) return MPI_ERR_NO_MEM;
  int error = MPI_Bcast(data, count, type, root, comm);
  smpi_free_tmp_buffer(scratch);
  return error;
}
BCAST(has_dead_code) {
  if (root < 0)
    free(malloc(8));
  return careful(data, count, type, root, comm);
}
BCAST(trusts_malloc) {
  int* flag = malloc(sizeof *flag);
  *flag = 1;
  free(flag);
  return MPI_Bcast(data, count, type, root, comm);
}
BCAST(aborts_on_purpose) {
  void* scratch = malloc(8);
  if (scratch == NULL) MPI_Abort(comm, 1);
  free(scratch);
  return MPI_Bcast(data, count, type, root, comm);
}
BCAST(returns_early) {
  void* scratch = malloc(8);
  int error = scratch == NULL ? MPI_ERR_NO_MEM : MPI_Bcast(data, count, type, root, comm);
  if (error != MPI_SUCCESS) return error;
  free(scratch);
  return MPI_SUCCESS;
}
BCAST(frees_shared) {
  free(smpi_get_tmp_recvbuffer(8));
  return MPI_Bcast(data, count, type, root, comm);
}
)";

class Paths : public Sandbox {
 protected:
  Outcome on(const std::string& function, std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--source", source_, "--entry", "bcast=" + function});
    if (arguments.front() == "paths") arguments.insert(arguments.end(), {"--cases", "30", "--set", "ranks=1..5"});
    return collcheck(arguments);
  }

  static nlohmann::json paths_in(const Outcome& outcome) { return nlohmann::json::parse(outcome.json).at("paths"); }

 private:
  std::string source_ = write("b.c", broadcasts_with_scratch);
};

TEST_F(Paths, PairEachAllocationWithItsFreeOnEachKindOfRank) {
  const Outcome outcome = on("careful", {"paths", "--set", "count=1000", "--set", "send=sync"});
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  const nlohmann::json paths = paths_in(outcome).at(0);
  EXPECT_EQ(paths.at("verified"), true);
  EXPECT_GT(paths.at("failed_allocations"), 0);
  EXPECT_GT(paths.at("failed_communications"), 0);
  EXPECT_LT(paths.at("peak_scratch_shared"), paths.at("peak_scratch"));
  ASSERT_EQ(paths.at("allocations").size(), 1);
  EXPECT_EQ(paths.at("allocations").at(0).at("location"), "b.c:6");
  std::set<std::string> roles;
  for (const nlohmann::json& pairing : paths.at("allocations").at(0).at("frees")) {
    EXPECT_EQ(pairing.at("location"), "b.c:9");
    roles.insert(pairing.at("role").get<std::string>());
  }
  EXPECT_THAT(roles, ElementsAre("node leader", "other", "root"));
}

TEST_F(Paths, DoNotVerifyCodeThatNeverRan) {
  const Outcome outcome = on("has_dead_code", {"paths"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(paths_in(outcome).at(0).at("verified"), false);
  EXPECT_THAT(outcome.output, HasSubstr("not reached: malloc in has_dead_code at b.c:14"));
  EXPECT_THAT(outcome.output, HasSubstr("not reached: free in has_dead_code at b.c:14"));
}

TEST_F(Paths, FindANullPointerButAllowAnAbort) {
  const Outcome careless = on("trusts_malloc", {"paths"});
  ASSERT_THAT(careless.kinds(), ElementsAre("crash")) << careless.output;
  EXPECT_EQ(careless.findings.front().at("case"), "user/bcast/trusts_malloc fail=alloc:0:1");
  EXPECT_EQ(on("trusts_malloc", {"replay", careless.findings.front().at("case")}).status, 1);
  EXPECT_EQ(on("trusts_malloc", {"paths", "--inject", "none"}).status, 0);
  EXPECT_EQ(on("aborts_on_purpose", {"paths"}).status, 0);
}

TEST_F(Paths, FailTheUsersMessagesUnlessAskedNotTo) {
  EXPECT_EQ(on("returns_early", {"paths", "--inject", "alloc"}).status, 0);
  EXPECT_THAT(on("returns_early", {"paths"}).kinds(), ElementsAre("leak"));
}

TEST_F(Paths, RefuseASharedBufferToFree) {
  const Outcome outcome = on("frees_shared", {"replay", "user/bcast/frees_shared scratch=shared"});
  EXPECT_THAT(outcome.kinds(), ElementsAre("mismatched-free"));
  EXPECT_THAT(outcome.output, HasSubstr("shared tmp buffer"));
}

TEST_F(Paths, RunStockCodeInSimgridsReplayMode) {
  const Outcome outcome =
      collcheck({"paths", "simgrid/allreduce/rdb", "--cases", "10", "--set", "ranks=8", "--set", "count=1000", "--set",
                 "type=int", "--set", "in_place=no", "--set", "comm=world", "--set", "calls=1"});
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  const nlohmann::json paths = paths_in(outcome).at(0);
  EXPECT_EQ(paths.at("peak_scratch"), 8 * 4000);
  EXPECT_EQ(paths.at("peak_scratch_shared"), 4000);
  EXPECT_TRUE(paths.at("unreached").is_null());
}

TEST_F(Paths, FindEveryBundledAlgorithmSoundUnderInjectedFailures) {
  const Outcome outcome =
      collcheck({"paths", "bundled/*", "--cases", "4", "--set", "ranks=2..3", "--set", "count=0..3000"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_GE(paths_in(outcome).size(), 40U);
  for (const nlohmann::json& paths : paths_in(outcome))
    EXPECT_GT(paths.at("failed_communications"), 0) << paths.at("target");
}

}  // namespace
}  // namespace collcheck::test
