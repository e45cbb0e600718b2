// Exported programs, built and run by the commands in their own opening comments.
#include <algorithm>
#include <sstream>

#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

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
      if (line.starts_with("//   smpicc ")) script += line.substr(2) + " -Werror=all\n";
      if (line.starts_with("//   smpirun ")) script += line.substr(2) + "\n";
    }
    EXPECT_EQ(std::count(script.begin(), script.end(), '\n'), 3) << script;
    return execute({"sh", "-c", script});
  }

  void expect_failure(const std::string& line, const std::string& kind, const std::string& sign,
                      const std::vector<std::string>& options = {}) {
    const std::string program = program_for(line, options);
    EXPECT_THAT(program, HasSubstr("//   " + kind + ": "));
    const Outcome outcome = run_as_told(program);
    EXPECT_NE(outcome.status, 0) << line;
    EXPECT_THAT(outcome.output, HasSubstr(sign)) << line;
  }

  // A reduce that is right, and then does `mistake`.
  std::vector<std::string> reduce_that(const std::string& mistake, const std::string& file = "mine.c") {
    write(file,
          "#include <mpi.h>\n#include <collcheck/tmp_buffer.h>\n"
          "int mine(const void* in, void* out, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm comm) {\n"
          "  int rank, code = MPI_Reduce(in, out, n, t, op, root, comm);\n  MPI_Comm_rank(comm, &rank);\n" +
              mistake + "\n  return code;\n}\n");
    return {"--source", file, "--entry", "reduce=mine"};
  }
};

TEST_F(Export, CleanCasesPassWhateverTheirKeys) {
  for (const char* line : {
           "simgrid/allreduce/default ranks=3 count=1000 type=c_double_complex op=prod in_place=yes late=1 timing=3",
           ("simgrid/ialltoallw/default ranks=3 counts=1,0,2,5 displs=shuffled type=vector(2,1,3,int) alt_type=int "
            "alt_on=odd_peers calls=2 complete=waitall"),
           "simgrid/barrier/default nodes=0,0,1,1 comm=3,1,0 traffic=receives comms=2 after=bcast(count=3) send=sync",
           "simgrid/gatherv/default ranks=4 root=2 counts=1,0,2 ignored=junk in_place=yes type=long_double_int",
           "simgrid/scan/default ranks=3 count=5 type=contiguous(3,short) op=user comm=dup data=7",
           "simgrid/reduce_scatter/mpich ranks=3 counts=2,1 type=double_int op=minloc after=scatter(root=1)",
           "bundled/reduce/two_level nodes=0,0,1 root=2 count=9 op=user_noncommutative",
       }) {
    const std::string program = program_for(line);
    EXPECT_THAT(program, ContainsRegex("finds[ /\n]+nothing")) << line;
    const Outcome outcome = run_as_told(program);
    EXPECT_EQ(outcome.status, 0) << line << "\n" << outcome.output;
  }
}

TEST_F(Export, AStockLeakShowsUnderAsan) {
  expect_failure("simgrid/reduce/mvapich2_two_level nodes=0,1 in_place=yes", "leak", "reduce__mvapich2_two_level");
}

TEST_F(Export, AnUnreceivedMessageFailsTheCommand) {
  expect_failure("simgrid/bcast/SMP_linear ranks=2", "stray-message", "MPI_Request");
}

TEST_F(Export, TheProgramChecksResultsSendBuffersGapsAndIgnoredBuffers) {
  const std::string line = "user/reduce/mine ranks=2 count=2";
  expect_failure(line, "wrong-result", "WRONG: rank 0, call 0, block 0, element 1",
                 reduce_that("if (rank == root) ((int*)out)[1]++;"));
  expect_failure(line, "clobber", "CLOBBER: rank 1, byte 4 of the send buffer",
                 reduce_that("if (rank == 1) ((char*)in)[4]++;"));
  expect_failure(line, "clobber", "CLOBBER: rank 1, byte 0 of the receive buffer",
                 reduce_that("if (rank != root) *(char*)out = 0;"));
  expect_failure(line + " type=vector(2,1,2,int) op=user", "clobber", "CLOBBER: rank 0, byte 5 of the receive buffer",
                 reduce_that("if (rank == root) ((char*)out)[5] = 0;"));
}

TEST_F(Export, ADeadlockThatNeedsSynchronousSendsFailsTheProgram) {
  expect_failure("user/reduce/mine ranks=2 send=sync", "deadlock", "UNFINISHED",
                 reduce_that("MPI_Send(&n, 1, MPI_INT, 1 - rank, 0, comm);\n"
                             "MPI_Recv(&n, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);"));
}

TEST_F(Export, ALeakOfScratchInCppShowsUnderValgrind) {
  expect_failure("user/reduce/mine", "leak", "24 bytes in 1 blocks are definitely lost",
                 reduce_that("smpi_get_tmp_sendbuffer(24);", "mine.cpp"));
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

TEST_F(Export, LargeCountsAndManyRanksKeepItShort) {
  EXPECT_LT(program_for("simgrid/allgather/ring ranks=40 count=3000").size(), 8000U);
}

TEST_F(Export, HostileNamesStayText) {
  write("out/keep", "");
  const std::string source = "a b'*/ $(touch pwned)\n#error \xff.c";
  const std::string program =
      program_for("user/reduce/mine", reduce_that("*(int*)out += 1;", source), "out/-x `touch pwned`\n.c");
  EXPECT_THAT(run_as_told(program, "out").output, HasSubstr("WRONG"));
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
