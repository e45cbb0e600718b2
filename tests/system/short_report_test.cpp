// What a run prints without --verbose, and what it gives a pull request.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class ShortReport : public Sandbox {
 protected:
  void SetUp() override {
    is_verbose = false;
    write_barrier("if (size != 3) free(block);");
    write("collcheck.toml",
          "sources = ['src/mine.c']\n[[entry]]\ncollective = 'barrier'\nname = 'mine'\n"
          "call = 'int mine(MPI_Comm); return mine(comm);'\n");
  }

  // The block is allocated in line 5.
  void write_barrier(const std::string& statements) {
    write("src/mine.c",
          "#include <mpi.h>\n#include <stdlib.h>\nint mine(MPI_Comm comm) {\n  int size; MPI_Comm_size(comm, &size);\n"
          "  void* block = malloc(8);\n  " +
              statements + "\n  return MPI_Barrier(comm);\n}\n");
  }

  Outcome run_with(std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"run", "--cases", "40", "--set", "ranks=1..5"});
    return collcheck(options);
  }
};

TEST_F(ShortReport, OneLeakTakesAFewLinesWithoutNodesOrGeneratedFrames) {
  const Outcome outcome = run_with({"--sarif", "r.sarif", "--junit", "r.xml"});
  EXPECT_LE(std::ranges::count(outcome.output, '\n'), 12) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("allocated at src/mine.c:5"));
  EXPECT_THAT(outcome.output, testing::ContainsRegex("\n1 target on SimGrid [0-9.]+, seed 1. 40 cases in "));
  EXPECT_THAT(outcome.output, testing::ContainsRegex("\nnot checked: [^\n]*cases outside --set"));
  EXPECT_THAT(outcome.output, EndsWith("\n1 new cause: a leak\n"));
  for (const char* noise : {"node", "entry_", "toml:"})
    EXPECT_THAT(outcome.output + outcome.findings.at(0).at("message"), Not(HasSubstr(noise)));
  EXPECT_THAT(read("r.xml"), HasSubstr(R"(file="src/mine.c" line="5")"));
  const auto marked = nlohmann::json::parse(read("r.sarif")).at("runs").at(0).at("results").at(0).at("locations").at(0);
  EXPECT_EQ(marked.at("physicalLocation").dump(),
            R"({"artifactLocation":{"uri":"src/mine.c"},"region":{"startLine":5}})");
  EXPECT_EQ(run_with({"--html", "r.sarif"}).status, 2);
  EXPECT_THAT(run_with({"--verbose", "--sarif", "r.sarif"}).output, HasSubstr("which come with no --time"));
}

TEST_F(ShortReport, AFindingNamesTheLineWhereItBegan) {
  write_barrier("if (size == 2)\n return MPI_SUCCESS;\n free(block);");
  EXPECT_THAT(run_with().output, testing::ContainsRegex("not freed by the return [^\n]*src/mine.c:7"));
  write_barrier("free(block); int code = MPI_SUCCESS;\n if (size == 2)\n code = MPI_ERR_ARG;\n if (code) return code;");
  EXPECT_THAT(run_with().output, testing::ContainsRegex("the error arises [^\n]*src/mine.c:[78]"));
}

TEST_F(ShortReport, ARaceNamesItsWildcardAndAFreedRequestItsFree) {
  const auto replayed = [&](const std::string& sending, const std::string& tag, const std::string& keys) {
    write("racy.c",
          "#include <mpi.h>\nint racy(const void* in, int n, MPI_Datatype t, void* out, int m, MPI_Datatype u, int "
          "root, MPI_Comm comm) {\n"
          "  int rank, size; MPI_Status status; MPI_Request request; MPI_Comm_rank(comm, &rank); MPI_Comm_size(comm, "
          "&size);\n"
          "  if (rank > 0) { " +
              sending +
              " return 0; }\n"
              "  for (*(int*)out = *(const int*)in; --size > 0;) {\n"
              "    MPI_Probe(" +
              tag +
              ", 0, comm, &status);\n"
              "    MPI_Recv((int*)out + status.MPI_SOURCE, 1, t, status.MPI_SOURCE, 0, comm, &status);\n  }\n  return "
              "0;\n}\n");
    return collcheck({"replay", "user/gather/racy " + keys, "--source", "racy.c", "--entry", "gather=racy"}).output;
  };
  std::filesystem::remove(directory() / "collcheck.toml");
  EXPECT_THAT(replayed("MPI_Send(in, 1, t, 0, 0, comm);", "MPI_ANY_SOURCE", "ranks=3 calls=2 late=2"),
              HasSubstr("matched by the wildcard at racy.c:6"));
  EXPECT_THAT(replayed("MPI_Isend(in, 1, t, 0, 0, comm, &request); MPI_Request_free(&request);", "size",
                       "ranks=2 late=0 send=sync"),
              testing::ContainsRegex("request[^\n]* at racy.c:4"));
}

TEST_F(ShortReport, RanksSeeANonblockingBarrierEndAtDifferentTimes) {
  write_barrier(
      "free(block); int rank, over = 0, early = 0; MPI_Request request; MPI_Comm_rank(comm, &rank);\n"
      "MPI_Ibarrier(comm, &request);\n"
      "while (!over && !early) { MPI_Test(&request, &over, MPI_STATUS_IGNORE); if (!over) MPI_Iprobe(MPI_ANY_SOURCE, "
      "1, comm, &early, MPI_STATUS_IGNORE); }\n"
      "if (early) abort();\n"
      "MPI_Sendrecv(0, 0, MPI_INT, (rank + 1) % size, 1, 0, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);");
  EXPECT_THAT(run_with({"--set", "calls=1"}).kinds(), testing::ElementsAre("crash"));
}

TEST_F(ShortReport, NoAdviceHidesALeakOnAnyOfItsWays) {
  const std::string refusal = "if (size < 2 || (size & (size - 1))) return MPI_ERR_SIZE;";
  write_barrier("free(block); " + refusal);
  EXPECT_THAT(collcheck({"run", "--cases", "200"}).output, HasSubstr("pow2_ranks=yes"));
  write_barrier(refusal + " free(block);");
  EXPECT_THAT(collcheck({"run", "--cases", "200"}).output,
              testing::AllOf(HasSubstr("`refuses`"), Not(HasSubstr("pow2_ranks=yes"))));
}

TEST_F(ShortReport, TheReasonForExit3IsGivenInFull) {
  write_barrier("free(block); MPI_Count bytes; MPI_Type_size_c(MPI_INT, &bytes);");
  const Outcome outcome = run_with();
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output, HasSubstr("user/barrier/mine: 40 of 40 cases unchecked: the code needs MPI_Type_size_c"));
  EXPECT_THAT(outcome.output,
              testing::AllOf(EndsWith("no verdict: 1 target not checked in full\n"), Not(HasSubstr("clean"))));
}

TEST_F(ShortReport, OnlyMendedEntriesAreDropped) {
  write_barrier("if (size != 3) free(block); if (size == 2) malloc(4);");
  ASSERT_EQ(run_with({"--write-suppressions", "known.txt"}).causes.size(), 2U);
  write_barrier("free(block); if (size == 2) malloc(4); if (size == 4) calloc(4, 1);");
  const std::vector<std::string> strictly = {"--suppressions", "known.txt", "--fail-on-unused"};
  EXPECT_EQ(run_with({"--suppressions", "known.txt", "--drop-unused"}).status, 1);
  EXPECT_THAT(read("known.txt"),
              testing::AllOf(Not(HasSubstr("malloc#1")), HasSubstr("malloc#2"), Not(HasSubstr("calloc"))));
  write_barrier("free(block);");
  const Outcome unused = run_with(strictly);
  EXPECT_EQ(unused.status, 1);
  EXPECT_THAT(unused.output, testing::AllOf(HasSubstr("add --drop-unused"), Not(HasSubstr("no new findings"))));
  EXPECT_EQ(run_with({"--suppressions", "known.txt", "--fail-on-unused", "--drop-unused"}).status, 0);
  EXPECT_THAT(run_with(strictly).output, EndsWith("\nno new findings\n"));
}

TEST_F(ShortReport, AMissingBaselineIsNotMentionedBesideTheUsersOwn) {
  const auto list = [&](const std::string& options) {
    return execute({"sh", "-c", "bin/collcheck list simgrid/barrier/default " + options}).output;
  };
  // This installation has no suppressions.
  const std::filesystem::path program = COLLCHECK_PROGRAM;
  for (const char* folder : {"bin", "libexec", "share/collcheck"})
    std::filesystem::create_directories(directory() / folder);
  std::filesystem::copy(program, directory() / "bin");
  std::filesystem::create_symlink(program.parent_path(), directory() / "libexec/collcheck");
  std::filesystem::create_symlink(data_path("colls"), directory() / "share/collcheck/colls");
  EXPECT_THAT(list(""), HasSubstr("there is no baseline"));
  EXPECT_EQ(list("--suppressions " + write("known.txt", "format 4\n")), "simgrid/barrier/default\n");
}

TEST_F(ShortReport, ALineIsQuotedIfItsPathStartsAtTheTopOfAnotherTree) {
  std::filesystem::remove(directory() / "collcheck.toml");
  write("tree/src/mine.c", read("src/mine.c"));
  std::filesystem::remove(directory() / "src/mine.c");
  const Outcome built = execute({"sh", "-c", R"(cd tree && top=$(pwd -P) && mkdir -p build/lib && cd build &&
clang -g -shared -fPIC -I/usr/include/smpi "-ffile-prefix-map=$top=." "$top/src/mine.c" -o lib/libmine.so)"});
  ASSERT_EQ(built.status, 0) << built.output;
  const Outcome outcome = collcheck(
      {"replay", "user/barrier/mine ranks=3", "--library", "tree/build/lib/libmine.so", "--entry", "barrier=mine"});
  EXPECT_THAT(outcome.output,
              testing::AllOf(HasSubstr("tree/src/mine.c:5"), HasSubstr("5 | void* block = malloc(8);")));
}

}  // namespace
}  // namespace collcheck::test
