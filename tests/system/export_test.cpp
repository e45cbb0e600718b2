// Exported programs, built and run by the commands in their own opening comments.
#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;

void expect_short(const std::string& program) {
  EXPECT_LT(std::count(program.begin(), program.end(), '\n'), 50) << program;
  std::istringstream lines(program);
  for (std::string line; std::getline(lines, line);) EXPECT_TRUE(line.starts_with("//") || line.size() <= 110) << line;
}

class Export : public Sandbox {
 protected:
  std::string program_for(const std::string& line, std::vector<std::string> options = {},
                          const std::string& file = "bug.c") {
    options.insert(options.begin(), {"export", line, "--output=" + file});
    const Outcome outcome = collcheck(options);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    return read(file);
  }

  Outcome run_as_told(const std::string& program, const std::string& place = ".") {
    std::string script = "set -e; cd " + place + "\n";
    std::istringstream lines(program);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("//   smpicc ")) script += line.substr(2) + " -Wall -Wextra -Werror\n";
      if (line.starts_with("//   smpirun ")) script += run_command_ = line.substr(2) + "\n";
    }
    EXPECT_EQ(std::count(script.begin(), script.end(), '\n'), 3) << script;
    return execute({"sh", "-c", script});
  }

  // The program that was built last. Only the code of mine_that() heeds the variable.
  Outcome run_mended() { return execute({"env", "MENDED=1", "sh", "-c", run_command_}); }

  std::string expect_failure(const std::string& line, const std::vector<std::string>& signs,
                             const std::vector<std::string>& options = {}) {
    std::string program = program_for(line, options);
    const Outcome outcome = run_as_told(program);
    EXPECT_NE(outcome.status, 0) << line;
    for (const std::string& sign : signs) EXPECT_THAT(outcome.output, HasSubstr(sign)) << line;
    return program;
  }

  // The same program must also pass once the mistake is gone.
  std::string expect_failure_until_mended(const std::string& line, const std::vector<std::string>& signs,
                                          const std::vector<std::string>& options) {
    std::string program = expect_failure(line, signs, options);
    const Outcome mended = run_mended();
    EXPECT_EQ(mended.status, 0) << line << "\n" << mended.output;
    return program;
  }

  // A collective that makes the right `call`, and then `mistake`.
  std::vector<std::string> mine_that(const std::string& collective, const std::string& parameters,
                                     const std::string& call, const std::string& mistake,
                                     const std::string& file = "mine.c") {
    write(file, "#include <mpi.h>\n#include <stdlib.h>\n#include <collcheck/tmp_buffer.h>\nint mine(" + parameters +
                    ") {\n  int rank, code = " + call + ";\n  MPI_Comm_rank(comm, &rank);\n" +
                    "  if (getenv(\"MENDED\")) return code;\n" + mistake + "\n  return code;\n}\n");
    return {"--source", file, "--entry", collective + "=mine"};
  }

  std::vector<std::string> reduce_that(const std::string& mistake, const std::string& file = "mine.c") {
    return mine_that("reduce", "const void* in, void* out, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm comm",
                     "MPI_Reduce(in, out, n, t, op, root, comm)", mistake, file);
  }

 private:
  std::string run_command_;
};

TEST_F(Export, ItKeepsOverlapsAndInfinities) {
  const std::string passing = program_for("simgrid/alltoallv/default ranks=3 counts=3,1,500 displs=overlapping");
  EXPECT_EQ(run_as_told(passing).status, 0) << passing;
  expect_failure_until_mended(
      "user/reduce/mine ranks=2 count=20 type=double op=max extreme_values=yes", {"WRONG", "inf"},
      reduce_that("for (int i = 0; rank == root && i < n; i++) if (((double*)out)[i] > 1e308) ((double*)out)[i] = 0;"));
}

TEST_F(Export, CleanCasesPassWhateverTheirKeys) {
  for (const char* line : {
           ("simgrid/ialltoallw/default ranks=3 counts=1,0,2,5 displs=shuffled type=vector(2,1,3,int) alt_type=int "
            "alt_on=odd_peers calls=2 complete=waitall after=ibcast(count=2) "
            "after=scan(type=contiguous(3,short);op=user) "
            "after=reduce(op=user_noncommutative)"),
           ("simgrid/barrier/default nodes=0,0,1,1 comm=3,1,0 traffic=receives comms=2 after=bcast(count=3) send=sync "
            "after=gatherv(root=2;counts=1,0,2;ignored=junk;in_place=yes;type=long_double_int) timing=3"),
           ("simgrid/allreduce/redbcast ranks=3 comm=dup count=90 type=float rounding=yes calls=4 traffic=messages "
            "late=1 "
            "after=exscan(count=200;op=lor) after=reduce(type=c_double_complex;op=prod;in_place=yes) "
            "after=reduce_scatter(counts=130,9,77;type=double_int;op=minloc) after=scatter(root=1)"),
       }) {
    const std::string program = program_for(line);
    EXPECT_THAT(program, HasSubstr("finds nothing")) << line;
    const Outcome outcome = run_as_told(program);
    EXPECT_EQ(outcome.status, 0) << line << "\n" << outcome.output;
  }
}

TEST_F(Export, AnEdgeShowsItsFaultUntilThatIsMended) {
  const auto gather_that = [&](const std::string& condition) {
    return mine_that("allgatherv",
                     "const void* in, int n, MPI_Datatype s, void* out, const int* counts, const int* at, "
                     "MPI_Datatype r, MPI_Comm comm",
                     "MPI_Allgatherv(in, n, s, out, counts, at, r, comm)",
                     "static int calls; calls++; if (" + condition + ") code = MPI_ERR_ARG;");
  };
  for (const auto& [keys, condition] : std::vector<std::pair<std::string, std::string>>{
           {"displs=negative buffers=unaligned", "at[0] + at[1] < 0 && (size_t)in % 8 != 0"},
           {"history=halves rounds=5", "calls == 6"},
           {"history=parent", "calls == 2"}})
    expect_failure_until_mended("user/allgatherv/mine ranks=2 count=2 " + keys, {"ERROR"}, gather_that(condition));
}

TEST_F(Export, APlainCaseIsShortWhateverItsSize) {
  for (const char* line : {"simgrid/alltoall/ring ranks=20 count=300", "simgrid/allreduce/rdb ranks=32 count=1000",
                           "simgrid/ialltoallw/default ranks=3 counts=1,2 displs=gaps"})
    expect_short(program_for(line));
}

TEST_F(Export, AStockLeakShowsUnderAsan) {
  const std::string program =
      expect_failure("simgrid/reduce/mvapich2_two_level nodes=0,1 in_place=yes", {"reduce__mvapich2_two_level"});
  expect_short(program);
  EXPECT_THAT(program, HasSubstr("//   got leak: "));
  EXPECT_THAT(program, Not(HasSubstr("WRONG")));
}

TEST_F(Export, AnUnreceivedMessageFailsTheCommand) {
  expect_short(expect_failure("simgrid/bcast/SMP_linear ranks=2", {"MPI_Request"}));
}

TEST_F(Export, TheProgramChecksResultsSendBuffersGapsAndIgnoredBuffers) {
  expect_short(expect_failure_until_mended(
      "user/reduce/mine ranks=2 count=2", {"WRONG: rank 0, element 1", "CLOBBER: rank 1, element 1 of the send buffer"},
      reduce_that("if (rank == root) ((int*)out)[1]++; else ((char*)in)[4]++;")));
  expect_failure_until_mended(
      "user/reduce/mine ranks=2 count=2 type=vector(2,1,2,int) op=user",
      {"CLOBBER: rank 0, byte 5 of the receive buffer", "CLOBBER: rank 1, byte 0 of the receive buffer"},
      reduce_that("((char*)out)[rank == root ? 5 : 0] = 0;"));
}

// Whatever the shift is a multiple of, few values must show it.
TEST_F(Export, FewValuesShowMisplacedDataFarIntoALargeBuffer) {
  const std::string program = expect_failure_until_mended(
      "user/reduce/mine ranks=2 count=40000", {"WRONG: rank 0, element 3999"},
      reduce_that(
          "for (int i = n - 10; i < n && rank == root; i++) ((int*)out)[i] = ((int*)out)[i - 13 * 8 * 5 * 3];"));
  expect_short(program);
  EXPECT_THAT(program, HasSubstr("lacks some of collcheck's data"));
}

TEST_F(Export, TheRanksOfAnAllreduceMustAgree) {
  expect_short(expect_failure_until_mended(
      "user/allreduce/mine ranks=2 type=float rounding=yes", {"gets other bits"},
      mine_that("allreduce", "const void* in, void* out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm comm",
                "MPI_Allreduce(in, out, n, t, op, comm)", "*(char*)out ^= rank;")));
}

TEST_F(Export, TheProgramChecksWhatElseTheStandardPromises) {
  expect_failure_until_mended(
      "user/exscan/mine ranks=2 in_place=yes", {"rank 0, element 0 of the receive buffer"},
      mine_that("exscan", "const void* in, void* out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm comm",
                "MPI_Exscan(in, out, n, t, op, comm)", "*(int*)out += rank == 0;"));
  expect_failure_until_mended(
      "user/reduce_scatter/mine ranks=2", {"element 1 of recvcounts"},
      mine_that("reduce_scatter", "const void* in, void* out, int* n, MPI_Datatype t, MPI_Op op, MPI_Comm comm",
                "MPI_Reduce_scatter(in, out, n, t, op, comm)", "n[1]++;"));
  expect_failure("user/ibarrier/mine", {"does not set *request"},
                 mine_that("ibarrier", "MPI_Comm comm, MPI_Request* request", "request == NULL", ""));
}

TEST_F(Export, ADeadlockThatNeedsSynchronousSendsFailsTheProgram) {
  expect_short(expect_failure("simgrid/bcast/SMP_linear ranks=2 send=sync", {"UNFINISHED"}));
}

// Valgrind takes ten seconds to start SimGrid, so only ProjectFile.AnExportedProgramHasItsStatements runs it.
TEST_F(Export, ALeakOfScratchInCppIsLeftToValgrind) {
  std::string program = program_for("user/reduce/mine", reduce_that("smpi_get_tmp_sendbuffer(24);", "mine.cpp"));
  const std::size_t wrapper = program.find(" -wrapper 'valgrind -q --error-exitcode=9 --leak-check=full");
  ASSERT_NE(wrapper, std::string::npos) << program;
  const Outcome outcome = run_as_told(program.erase(wrapper, program.find(" --cfg", wrapper) - wrapper));
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST_F(Export, TheProgramSaysWhenPlainSimGridGetsItsTypeWrong) {
  const std::string program = program_for("simgrid/bcast/default ranks=2 count=2 type=indexed(1@1,1@3,int)");
  EXPECT_THAT(program, HasSubstr("Plain SimGrid may pack or bound indexed(1@1,1@3,int) wrongly"));
  EXPECT_THAT(run_as_told(program).output, HasSubstr("BAD TYPE"));
}

TEST_F(Export, KeysThatAProgramCannotExpressGetASentence) {
  const std::string program = program_for("simgrid/allreduce/rdb ranks=2 entry=direct poison=00 earlier=case(count=2)");
  for (const char* start : {"// entry=direct: ", "// poison=00: ", "// earlier=case(count=2): "})
    EXPECT_THAT(program, HasSubstr(start));
}

TEST_F(Export, ASmallCaseHasTheVeryValuesOfCollchecksRunAndHostileNamesStayText) {
  write("out/keep", "");
  const std::string source = "a b'*/ $(touch pwned)\n#error \xff.c";
  const std::string program =
      program_for("user/reduce/mine ranks=2 data=5", reduce_that("if (rank == root) *(int*)out += 1;", source),
                  "out/-x `touch pwned`\n.c");
  const std::string output = run_as_told(program, "out").output;
  const std::size_t start = output.find("expected ");
  ASSERT_NE(start, std::string::npos) << output;
  // The opening comment has what collcheck expects.
  EXPECT_THAT(program, HasSubstr(output.substr(start, output.find(',', start) + 1 - start)));
  EXPECT_EQ(execute({"find", ".", "-name", "pwned"}).output, "");
}

TEST_F(Export, BadInputWritesNothing) {
  EXPECT_EQ(collcheck({"export", "simgrid/reduce/nonesuch", "-o", "bug.c"}).status, 2);
  EXPECT_EQ(collcheck({"export", "simgrid/reduce/default", "-o", "absent/bug.c"}).status, 2);
  EXPECT_EQ(collcheck({"export", "simgrid/reduce/default", "-o", "bug"}).status, 2);
  EXPECT_EQ(execute({"ls"}).output, "");
  std::vector<std::string> arguments = reduce_that("");
  arguments.insert(arguments.begin(), {"export", "user/reduce/mine", "-o", "mine.c"});
  EXPECT_THAT(collcheck(arguments).output, HasSubstr("would replace the source"));
}

}  // namespace
}  // namespace collcheck::test
