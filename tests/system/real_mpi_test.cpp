// The engines on MPICH and Open MPI.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/suppress/suppressions.hpp"
#include "support/real_ranks.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;

std::vector<std::string> planted_on(const std::string& engine) {
  return {"--engine", engine,
          "--source", data_path("tests/data/faulty/on_real_ranks.c"),
          "--entry",  "bcast=chosen",
          "--entry",  "bcast=counts_neighbours",
          "--entry",  "bcast=registers_buffers",
          "--entry",  "barrier=lets_out_early"};
}

class EachLibrary : public RealRanks, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!has_library(GetParam())) GTEST_SKIP() << "the library is not installed";
    // Open MPI 5 leaks for each communicator that its han component is asked about.
    if (!has_baseline()) setenv("OMPI_MCA_coll", "^han", 1);
  }
};

class Mpich : public RealRanks {
 protected:
  void SetUp() override {
    if (!has_library("mpich")) GTEST_SKIP() << "MPICH is not installed";
  }
};

class OpenMpi : public RealRanks {
 protected:
  void SetUp() override {
    if (!has_library("openmpi")) GTEST_SKIP() << "Open MPI is not installed";
  }
};

std::string chosen(int count, const std::string& more = "") {
  return "user/bcast/chosen nodes=0,0 count=" + std::to_string(count) + more;
}

bool is_any_process_marked(const std::string& mark) {
  std::error_code gone;
  for (const auto& process : std::filesystem::directory_iterator("/proc", gone)) {
    std::ostringstream environment;
    environment << std::ifstream(process.path() / "environ").rdbuf();
    if (environment.str().find(mark) != std::string::npos) return true;
  }
  return false;
}

TEST_P(EachLibrary, TellsALeakFromAPoolAndADeadlockFromBuffering) {
  std::vector<std::string> options = planted_on(GetParam());
  options.emplace_back("--allow-kept");
  const Outcome outcome = expect_outcomes({{chosen(2), "pass"},

                                           {chosen(10), "leak"},
                                           {chosen(11), "wrong-result"},
                                           {chosen(19), "pass"},
                                           {chosen(19, " send=sync"), "deadlock"},
                                           {chosen(20), "misuse"}},
                                          options);
  EXPECT_THAT(outcome.output, HasSubstr("never frees 8 bytes, again on every call"));
  EXPECT_THAT(outcome.output, HasSubstr("on_real_ranks.c:25"));
  EXPECT_THAT(outcome.output, HasSubstr("--engine " + GetParam()));
}

TEST_P(EachLibrary, ImitatesNodes) {
  expect_outcomes({{"user/bcast/counts_neighbours nodes=0,1,0 count=2", "pass"},
                   {"user/bcast/counts_neighbours nodes=0,1,0 root=1 count=2", "wrong-result"}},
                  planted_on(GetParam()));
}

TEST_P(EachLibrary, ACrashOrAStandstillLeavesNothingBehind) {
  const std::string scratch = directory() / "scratch";
  std::filesystem::create_directory(scratch);
  const std::string mark = "SHARED_FILES=" + (directory() / "shared").string();
  std::vector<std::string> command = {"env",    "TMPDIR=" + scratch, mark,      COLLCHECK_PROGRAM,
                                      "replay", chosen(18),          chosen(22)};
  for (const std::string& option : planted_on(GetParam())) command.push_back(option);
  const Outcome outcome = execute(command);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("rank 1 (on node 0) uses a null pointer"));
  EXPECT_THAT(outcome.output, HasSubstr("waits in MPI, and no message moves"));
  EXPECT_FALSE(is_any_process_marked(mark));
  EXPECT_TRUE(std::filesystem::is_empty(scratch));
  std::istringstream files(read("shared"));
  EXPECT_FALSE(files.str().empty());
  for (std::string file; std::getline(files, file);) EXPECT_FALSE(std::filesystem::exists(file)) << file;
}

TEST_F(Mpich, SaysThatTheStackIsOverwritten) {
  EXPECT_THAT(expect_outcomes({{chosen(23), "crash"}}, planted_on("mpich")).output,
              HasSubstr("the stack is overwritten"));
}

// Its error stack is longer than MPI_MAX_ERROR_STRING.
TEST_F(Mpich, NamesAnErrorWhoseTextIsCut) {
  if (!has_baseline()) GTEST_SKIP() << "another version of the library";
  const std::string line = "mpich/alltoallw/default ranks=2 count=1365 type=short_int in_place=yes";
  EXPECT_THAT(expect_outcomes({{line, "error-return"}}).output, HasSubstr("fatal MPI error: Message truncated"));
}

TEST_P(EachLibrary, BlamesAWrongOpOnTheOpUnderEveryAlgorithm) {
  if (!has_baseline()) GTEST_SKIP() << "another version of the library";
  const std::vector<std::string> search = {"run",     GetParam() + "/allreduce/recursive_doubling",
                                           "--cases", "10",
                                           "--set",   "nodes=0,0",
                                           "--set",   "type=unsigned_long",
                                           "--set",   "op=max"};
  const Outcome outcome = collcheck(search);
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  ASSERT_EQ(outcome.findings.size(), 1U) << outcome.output;
  EXPECT_EQ(outcome.findings.front().at("site"), "MPI_Reduce_local");
}

// Evenly spaced ones, since each takes a launch.
TEST_P(EachLibrary, KnownFaultsReplayFromTheirSmallestCases) {
  if (!has_baseline()) GTEST_SKIP() << "another version of the library";
  const std::string name = GetParam() == "mpich" ? "mpich-4.0.2.txt" : "openmpi-4.1.4.txt";
  std::vector<Suppression> entries = parse_suppressions(read_text_file(data_path("suppressions") / name), name);
  for (const Suppression& entry : entries) ASSERT_TRUE(entry.example()) << entry.origin;
  std::erase_if(entries, [](const Suppression& entry) { return entry.is_unsteady(); });
  constexpr std::size_t sample = 8;
  std::vector<std::string> command = {"replay", "--suppressions", data_path("suppressions") / name};
  for (std::size_t index = 0; index < sample; ++index)
    command.push_back(case_line(*entries.at(index * entries.size() / sample).example()));
  const Outcome outcome = collcheck(command);
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  for (const Fields& target : outcome.targets) EXPECT_EQ(target.at("failed"), target.at("cases")) << outcome.output;
}

TEST_P(EachLibrary, CorrectCollectivesPass) {
  const Outcome outcome =
      collcheck({"run", "--engine", GetParam(), "bundled/allreduce/two_level", GetParam() + "/barrier/default",
                 GetParam() + "/ibcast/default", "--cases", "25", "--set", "ranks=2..3", "--set", "nodes=0,0,1",
                 "--set", "complete=wait", "--set", "intercomm=no", "--no-suppressions", "-j1"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  ASSERT_EQ(outcome.targets.size(), 3U);
  for (const Fields& target : outcome.targets) EXPECT_GE(std::stoi(target.at("passed")), 20) << target.at("name");
}

TEST_P(EachLibrary, ExportsACaseOnScatteredNodes) {
  // Open MPI 4.1 leaks in every persistent collective.
  const std::string target = GetParam() == "mpich" ? "mpich/scan_init/default" : "openmpi/iscan/default";
  const Outcome outcome = run_exported(target + " nodes=0,1,0 count=3 calls=2 complete=testany");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

INSTANTIATE_TEST_SUITE_P(Real, EachLibrary, testing::Values("mpich", "openmpi"),
                         [](const auto& parameter) { return parameter.param; });

TEST_F(Mpich, SeesEachKindOfMistake) {
  expect_outcomes({{"user/barrier/lets_out_early nodes=0,0", "wrong-result"},
                   {chosen(3), "leak"},
                   {chosen(12), "clobber"},
                   {chosen(13), "overflow"},
                   {chosen(14), "overflow"},
                   {chosen(15), "double-free"},
                   {chosen(16), "overflow"},
                   {chosen(21), "hang"}},
                  planted_on("mpich"));
  std::vector<std::string> command = planted_on("mpich");
  command.insert(command.begin(), {"replay", chosen(17)});
  EXPECT_EQ(collcheck(command).kinds(), std::set<std::string>{"uninitialized"});
  EXPECT_THAT(run_exported(chosen(10), planted_on("mpich")).output, HasSubstr("LEAK: world rank 0"));
}

TEST_F(Mpich, AFallbackIsUnsupportedButAnInnerOneIsNot) {
  expect_outcomes({{"mpich/allgather/recursive_doubling nodes=0,0", "pass"},
                   {"mpich/allgather/recursive_doubling nodes=0,0,0", "unsupported"},
                   {"mpich/allreduce/smp nodes=0,0,1", "pass"},
                   {"mpich/allreduce/smp nodes=0,0,1 op=user_noncommutative", "unsupported"}});
}

TEST_F(Mpich, ShowsItsKnownFaults) {
  if (!has_baseline()) GTEST_SKIP() << "another version of MPICH";
  expect_outcomes({{"mpich/reduce/default nodes=0,0 root=1 count=512 in_place=yes", "pass"},
                   {"mpich/reduce/default nodes=0,0 root=1 count=513 in_place=yes", "crash"},
                   {"mpich/allgather_init/default nodes=0,0,0,0", "pass"},
                   {"mpich/allgather_init/default nodes=0,0,0,0 calls=2", "wrong-result"},
                   {"bundled/allreduce/tuned ranks=2 type=unsigned_long op=max", "unsupported"}},
                  {"--engine", "mpich"});
  EXPECT_THAT(run_exported("mpich/allgather_init/default ranks=2 calls=2").output, HasSubstr("WRONG"));

  std::vector<std::string> search = {"run",   "mpich/allreduce/default",
                                     "--set", "op=max",
                                     "--set", "ranks=2",
                                     "--set", "count=131",
                                     "--set", "intercomm=no",
                                     "-j1"};
  const Outcome known = collcheck(search);
  EXPECT_EQ(known.status, 0) << known.output;
  search.emplace_back("--no-suppressions");
  const Outcome found = collcheck(search);
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.json, HasSubstr("op=max scalar=unsigned_long"));
}

// The file stands for the shared memory by which MPICH may move messages within a node.
TEST_F(Mpich, PollsAreNotInVainWhileItsSharedMemoryChanges) {
  write("polls.c", R"(#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
static int poll_with(int step, MPI_Comm comm) {
  char name[] = "mpich_XXXXXX";
  int file = mkstemp(name), found;
  if (ftruncate(file, 4096) != 0) return MPI_ERR_OTHER;
  volatile int* cell = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  for (int polls = 0; polls < 2000; ++polls, *cell += step) MPI_Iprobe(0, 1, comm, &found, MPI_STATUS_IGNORE);
  return munmap((void*)cell, 4096) | close(file) | unlink(name) | MPI_Barrier(comm);
}
int moves(MPI_Comm comm) { return poll_with(1, comm); }
int stands(MPI_Comm comm) { return poll_with(0, comm); }
)");
  expect_outcomes(
      {{"user/barrier/moves nodes=0,0", "pass"}, {"user/barrier/stands nodes=0,0", "deadlock"}},
      {"--engine", "mpich", "--source", "polls.c", "--entry", "barrier=moves", "--entry", "barrier=stands"});
}

TEST_F(Mpich, ManyCasesShareOneCallOfTheLauncher) {
  write("my launcher", "echo \"$*\" >>launches\nexec mpiexec.mpich \"$@\"\n");
  const auto run_with = [&](const std::string& launcher, const std::string& nodes) {
    return execute({"env", "COLLCHECK_HOST=127.0.0.1", COLLCHECK_PROGRAM, "run", "mpich/bcast/default", "-v", "--cases",
                    "30", "--set", "nodes=" + nodes, "--set", "intercomm=no", "--launcher", launcher});
  };
  const Outcome outcome = run_with("sh 'my launcher'", "0,0,0");
  EXPECT_THAT(outcome.output, HasSubstr("30 passed"));
  const std::string launches = read("launches");
  EXPECT_TRUE(launches.starts_with("-n 3 ")) << launches;
  EXPECT_EQ(std::count(launches.begin(), launches.end(), '\n'), 1);

  EXPECT_THAT(run_with("sh 'my launcher' -n 2", "0,1").output, HasSubstr("30 passed"));
  EXPECT_EQ(run_with("sh 'my launcher' -n 2", "0,0,0").status, 3);
  const Outcome broken = run_with("sh -c 'echo no such partition' -n 2", "0");
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.output, HasSubstr(":\nno such partition"));
}

TEST_F(OpenMpi, ForcesAlgorithmsAndKnowsItsFallbacks) {
  expect_outcomes({{"openmpi/barrier/two_proc nodes=0,0", "pass"},
                   {"openmpi/barrier/two_proc nodes=0,0,0", "unsupported"},
                   {"openmpi/allgatherv/bruck nodes=0,0,0", "pass"},
                   {"openmpi/allgather/recursive_doubling nodes=0,0,0", "unsupported"}});
}

TEST_F(OpenMpi, RunsUnderAGivenLauncher) {
  const std::string launcher =
      "mpiexec.openmpi --oversubscribe --allow-run-as-root --mca btl self,vader "
      "--mca btl_vader_single_copy_mechanism none";
  const Outcome outcome =
      execute({"env", "COLLCHECK_HOST=127.0.0.1", COLLCHECK_PROGRAM, "run", "openmpi/bcast/binomial", "-v", "--cases",
               "10", "--set", "nodes=0,0,0", "--launcher", launcher});
  EXPECT_THAT(outcome.output, HasSubstr("10 passed"));
}

TEST_F(OpenMpi, ShowsItsKnownFaults) {
  if (!has_baseline()) GTEST_SKIP() << "another version of Open MPI";
  const std::string keys = " nodes=0,0,0 count=5 op=user_noncommutative";
  expect_outcomes({{"openmpi/iallreduce/default" + keys, "pass"},
                   {"openmpi/iallreduce/ring" + keys, "wrong-result"},
                   {"openmpi/bcast_init/default nodes=0,0", "leak"}});
  EXPECT_THAT(run_exported("openmpi/iallreduce/ring" + keys).output, HasSubstr("WRONG"));
}

TEST_F(RealRanks, AMissingLibraryIsNamedAndNotNeededOtherwise) {
  const std::filesystem::path program = COLLCHECK_PROGRAM;
  for (const char* file : {"collcheck", "collcheck-simgrid"})
    std::filesystem::copy_file(program.parent_path() / file, directory() / file);
  for (const std::string engine : {"mpich", "openmpi"}) {
    for (const Outcome& outcome : {execute({"./collcheck", "run", engine + "/*/default"}),
                                   execute({"./collcheck", "run", "--engine", engine})}) {
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.output, HasSubstr("lib" + engine + "-dev"));
    }
  }
  EXPECT_EQ(execute({"./collcheck", "list", "*/barrier/*"}).status, 0);
}

}  // namespace
}  // namespace collcheck::test
