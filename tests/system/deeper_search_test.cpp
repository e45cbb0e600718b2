#include <fmt/core.h>

#include "common/keys/keys.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

constexpr const char* broadcasts_with_rare_leaks = R"(#include <mpi.h>
#include <stdlib.h>
int behind_two_constants(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int ranks, size;
  MPI_Comm_size(comm, &ranks);
  MPI_Type_size(type, &size);
  if (count * size == 12340 && ranks == 11) malloc(8);
  return MPI_Bcast(data, count, type, root, comm);
}
int on_one_layout(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank, ranks, sum;
  MPI_Comm node;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  int bit = 1 << rank;
  MPI_Allreduce(&bit, &sum, 1, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  if (ranks == 4 && sum == 9 && root == 2 && count == 5) malloc(8);
  return MPI_Bcast(data, count, type, root, comm);
}
)";

class DeeperSearch : public Sandbox {
 protected:
  Outcome run_on(const std::string& function, std::vector<std::string> options) {
    options.insert(options.begin(),
                   {"run", "--source", write("b.c", broadcasts_with_rare_leaks), "--entry", "bcast=" + function});
    return collcheck(options);
  }
};

// Each run goes on from the corpus of the one before, so a slow machine only needs more of them.
TEST_F(DeeperSearch, FeedbackReachesABranchThatChanceDoesNot) {
  EXPECT_EQ(run_on("behind_two_constants", {"--cases", "500"}).status, 0);
  Outcome outcome;
  for (int runs = 0; runs < 30 && outcome.findings.empty(); ++runs) {
    outcome = run_on("behind_two_constants", {"--time", "2", "--corpus", "corpus"});
  }
  ASSERT_THAT(outcome.kinds(), testing::ElementsAre("leak")) << outcome.output;
  EXPECT_EQ(outcome.findings.front().at("case"), "user/bcast/behind_two_constants ranks=11 count=3085");

  const std::string stored = read("corpus/user.bcast.behind_two_constants.txt");
  ASSERT_NE(stored, "");
  const Outcome resumed = run_on("behind_two_constants", {"--time", "0.01", "--corpus", "corpus"});
  EXPECT_THAT(resumed.kinds(), testing::ElementsAre("leak"));
  EXPECT_THAT(read("corpus/user.bcast.behind_two_constants.txt"), testing::StartsWith(stored));
}

TEST_F(DeeperSearch, ExhaustiveMeetsEveryLayoutAndSaysSo) {
  const Outcome outcome = run_on("on_one_layout", {"--exhaustive", "--set", "ranks=1..4", "--set", "type=int"});
  ASSERT_THAT(outcome.kinds(), testing::ElementsAre("leak")) << outcome.output;
  const Case c = parse_case(outcome.findings.front().at("case"));
  EXPECT_EQ(c.node_of(0), c.node_of(3));
  // Layouts times roots times counts, for 1 to 4 ranks.
  EXPECT_EQ(outcome.targets.front().at("cases"), std::to_string(1 * 1 * 5 + 2 * 2 * 6 + 5 * 3 * 7 + 15 * 4 * 7));
  EXPECT_THAT(outcome.output, testing::HasSubstr("4 ranks: 15 layouts, roots 0,1,2,3, counts 0,1,3,4,5,9,2049"));
}

TEST_F(DeeperSearch, EachRarerKeyRevealsAFaultThatTheRestOfItsCaseDoesNot) {
  const std::initializer_list<std::pair<std::string, std::string>> cases = {
      {"simgrid/iallgather/default ranks=2", "complete=testany"},
      {"user/ibcast/unpacks_late type=vector(2,1,2,int)", "free_early=yes"},
      {"simgrid/bcast/arrival_pattern_aware ranks=2", "traffic=receives"},
      {"simgrid/allgather/mpich ranks=2 type=contiguous(2,int)", "alt_type=int alt_on=send"},
      {"simgrid/allgather/rdb ranks=2", "type=contiguous(0,int)"},
      {"simgrid/allreduce/lr ranks=2", "inner=bcast/ompi_split_bintree"},
      {"simgrid/allgather/GB count=8", "selector=ompi"},
      {"simgrid/bcast/arrival_pattern_aware ranks=2", "late=1"},
      {"simgrid/gather/impi ranks=4", "send=sync"}};
  std::vector<std::string> arguments = {"replay", "--source", data_path("tests/data/faulty/late_unpack.c"), "--entry",
                                        "ibcast=unpacks_late"};
  for (const auto& [plain, key] : cases) arguments.insert(arguments.end(), {plain, fmt::format("{} {}", plain, key)});
  const Outcome outcome = collcheck(arguments);
  for (const auto& [plain, key] : cases) {
    EXPECT_THAT(outcome.output, testing::HasSubstr("pass            " + plain + "\n"));
    const auto has_key = [&wanted = key](const Fields& finding) {
      return finding.at("case").find(wanted) != std::string::npos;
    };
    EXPECT_THAT(outcome.findings, testing::Contains(testing::Truly(has_key))) << key;
  }
}

TEST_F(DeeperSearch, SumsThatDifferBetweenRanksAreAWrongResult) {
  const Outcome outcome = collcheck({"replay", "simgrid/iallreduce/default ranks=6 count=50 type=float rounding=yes"});
  EXPECT_EQ(outcome.status, 1) << outcome.output;
  EXPECT_THAT(outcome.kinds(), testing::ElementsAre("wrong-result"));
  EXPECT_EQ(collcheck({"replay", "simgrid/allreduce/redbcast ranks=6 count=50 type=float rounding=yes"}).status, 0);
}

}  // namespace
}  // namespace collcheck::test
