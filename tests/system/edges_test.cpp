// The edges, the steered cases, and what a run says of the lines that it has reached.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_P(Verdicts, OnTheEdges) {
  expect_verdicts("faulty/edges.c",
                  {{"bcast/passes_on nodes=0,0,0 history=reversed"},
                   {"bcast/passes_on nodes=0,0,0 root=2 history=halves"},
                   {"bcast/passes_on nodes=0,0 history=parent rounds=3 buffers=unaligned"},
                   {"bcast/passes_on nodes=0,0 history=grid tags=least count=3 buffers=bottom type=vector(2,1,2,int)"},
                   {"ibcast/starts_passing_on nodes=0,0 history=freed"},
                   {"ibcast/starts_passing_on nodes=0,0 history=crossed calls=2"},
                   {"ibcast/starts_passing_on nodes=0,0,0 history=elsewhere root=2"},
                   {"allgatherv/gathers nodes=0,0,0 count=2 displs=negative"},
                   {"alltoallv/ignores_overlap nodes=0,0,0 counts=3,1 displs=overlapping"},
                   {"allreduce/starts_finite nodes=0,0,0 count=50 type=double extreme_values=yes"},
                   {"allreduce/starts_finite nodes=0,0 count=50 type=float op=min extreme_values=yes"},
                   {"bcast/counts_tags nodes=0,0 rounds=9"},
                   {"bcast/overruns_stack count=2"},
                   {"bcast/overruns_stack count=3", "overflow", "a variable on the stack"},
                   {"bcast/overruns_static count=3", "overflow", "a static variable"},
                   {"bcast/refuses_bottom buffers=bottom", "error-return"}});
  const auto kinds_of = [&](const std::string& name, const std::string& keys) {
    return collcheck({"replay", "user/bcast/" + name + " poison=00 " + keys, "--engine", GetParam(), "--source",
                      data_path("tests/data/faulty/edges.c"), "--entry", "bcast=" + name})
        .kinds();
  };
  EXPECT_THAT(kinds_of("counts_tags", "nodes=0,0 rounds=9 tags=least"), ElementsAre("misuse"));
  // Each of the others would cost a launch.
  if (!is_simulated()) return;
  EXPECT_THAT(kinds_of("shares_attribute", "history=parent"), testing::Contains("use-after-free"));
  expect_verdicts(
      "faulty/edges.c",
      {{"bcast/keeps_first_size ranks=2 comms=2"},
       {"bcast/keeps_first_size ranks=2 history=halves", "error-return"},
       {"bcast/knows_handle ranks=2 history=reversed", "error-return"},
       {"bcast/shares_attribute comms=2"},
       {"bcast/refuses_topology history=grid", "error-return"},
       {"bcast/wants_alignment"},
       {"alltoallv/ignores_overlap ranks=2 count=2"},
       {"alltoallv/ignores_overlap ranks=2 count=2 displs=overlapping", "overflow"},
       {"allreduce/starts_finite ranks=2 count=40 type=double op=max"},
       {"allreduce/starts_finite ranks=2 count=40 type=double op=max extreme_values=yes", "wrong-result", "-inf"},
       {"bcast/drops_zeros ranks=2 count=40 type=double"},
       {"bcast/drops_zeros ranks=2 count=40 type=double extreme_values=yes", "wrong-result", "expected -0"},
       {"bcast/polls_long ranks=2"},
       {"bcast/polls_long ranks=2 late=0"},
       {"bcast/stores_far_below", "crash"},
       {"bcast/stores_far_below count=15", "crash"},
       {"bcast/receives_into_null count=0"},
       {"bcast/receives_into_null", "misuse", "a null buffer"},
       {"bcast/wants_alignment buffers=unaligned", "error-return"},
       {"allgatherv/counts_upwards ranks=2 displs=negative", "error-return"},
       {"allgatherv/gathers ranks=2 huge=yes reach=offset"},
       {"bcast/overruns_array_of_ranks", "overflow"},
       {"bcast/hands_over nodes=0,0,0 rounds=20"},
       {"bcast/hands_over nodes=0,0,0 rounds=20 count=2", "error-return"},
       {"bcast/adds_remotely ranks=2 send=sync"},
       {"bcast/adds_remotely ranks=2 send=sync count=2", "error-return"}});
}

using WholeRun = Sandbox;

TEST_F(WholeRun, FindsWhatNoDrawnCaseDoesAndSaysWhichLinesAreLeft) {
  write("mine.c", R"(#include <mpi.h>
#include <stdlib.h>
int mine(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  char* scratch = malloc(1);
  if (scratch == NULL)
    return MPI_ERR_NO_MEM;
  if (count < 0)
    abort();
  if (count == 777777 && size == 2)
    return MPI_Bcast(buffer, count, type, root, comm);
  free(scratch);
  return buffer == MPI_BOTTOM && count == 5 ? MPI_ERR_BUFFER : MPI_Bcast(buffer, count, type, root, comm);
}
)");
  const auto run_with = [&](const std::vector<std::string>& more) {
    std::vector<std::string> command = {"run", "--source", "mine.c", "--entry", "bcast=mine", "--set", "ranks=1..4"};
    command.insert(command.end(), more.begin(), more.end());
    return collcheck(command);
  };
  const Outcome drawn = run_with({"--cases", "300"});
  EXPECT_EQ(drawn.status, 0) << drawn.output;
  EXPECT_THAT(drawn.output, HasSubstr("not checked: the edges"));

  const Outcome whole = run_with({"-j2", "--lcov", "lines.info", "--html", "page.html"});
  EXPECT_THAT(whole.kinds(), ElementsAre("error-return", "leak")) << whole.output;
  EXPECT_THAT(whole.output, HasSubstr("not reached: mine.c:10; `paths` checks the 1 line"));
  EXPECT_THAT(whole.output, HasSubstr("not freed by the return in mine at mine.c:12"));
  const nlohmann::json target = nlohmann::json::parse(whole.json).at("targets").at(0);
  EXPECT_EQ(target.at("drawn"), 3000);
  EXPECT_GT(target.at("cases"), 3000);
  EXPECT_EQ(target.at("coverage").at("unreached"), nlohmann::json({"mine.c:10"}));
  EXPECT_EQ(target.at("coverage").at("after_failure"), nlohmann::json({"mine.c:8"}));
  EXPECT_THAT(read("lines.info"), HasSubstr("DA:9,1\nDA:10,0\n"));
  EXPECT_THAT(read("page.html"), HasSubstr("title=\"not reached\">   10     abort();"));
  EXPECT_EQ(nlohmann::json::parse(run_with({"-j1"}).json).at("targets").at(0), target);
}

TEST_F(WholeRun, ABaselineHoldsTheEdgesAndTheSteeredCasesThatPassed) {
  const auto run_leaking_if = [&](const std::string& condition, const char* option) {
    write("mine.c",
          "#include <mpi.h>\n#include <stdlib.h>\n"
          "int mine(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {\n"
          "  void* block = malloc(1);\n  if (count == 54321) count = 54321;\n  if (!(count == 1 || " +
              condition +
              ")) free(block);\n"
              "  return MPI_Bcast(buffer, count, type, root, comm);\n}\n");
    return collcheck({"run", "--source", "mine.c", "--entry", "bcast=mine", "--set", "ranks=1", "--set", "type=int",
                      "--set", "calls=1", "--suppressions", "known.txt", option, "known.txt"});
  };
  write("known.txt", "user/bcast/mine leak mine:malloc#1  # it covers every case\n");
  ASSERT_EQ(run_leaking_if("0", "--write-suppressions").status, 0);
  const Outcome spread = run_leaking_if("count == 600011 || count == 54321", "--suppressions");
  EXPECT_EQ(spread.status, 1) << spread.output;
  // Those are an edge and a steered case, and no drawn one.
  EXPECT_THAT(spread.output, HasSubstr("a regression"));
  const auto findings = nlohmann::json::parse(spread.json).at("findings");
  EXPECT_GE(findings.at(0).at("seen"), 2) << findings;
}

}  // namespace
}  // namespace collcheck::test
