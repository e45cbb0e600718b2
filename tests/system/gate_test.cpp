// Exit 0 means that all that was asked for was checked, on the project's own code, and that every output was written.
#include <fmt/core.h>

#include "driver/real_mpi/mpi_library.hpp"
#include "support/real_ranks.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Gate : public RealRanks {
 protected:
  Outcome run_legal(const std::string& name, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"run", "--cases", "30", "--entry", "barrier=" + name, "--source",
                                     data_path("tests/data/correct/beyond_simulator.c")});
    return collcheck(options);
  }

  // A barrier `mine`, which leaks if the preprocessor finds `condition` true.
  void write_barrier(const std::string& condition, const std::string& before = "") {
    write("mine.c", fmt::format("#include <mpi.h>\n#include <stdlib.h>\n{}\nint mine(MPI_Comm comm) {{\n#if {}\n"
                                "void* volatile lost = malloc(8);\n#endif\nreturn MPI_Barrier(comm); }}\n",
                                before, condition));
  }

  void write_project(const std::string& keys) {
    write("collcheck.toml", keys + "\n[[entry]]\ncollective = 'barrier'\nsymbol = 'mine'\n");
  }

  Outcome replay_built_with(const std::vector<std::string>& flags_of_each, std::vector<std::string> options = {}) {
    std::string commands;
    for (const std::string& flags : flags_of_each) {
      commands += fmt::format(R"({}{{"directory": ".", "file": "mine.c", "command": "gcc {} -o mine.o -c mine.c"}})",
                              commands.empty() ? "[" : ",", flags);
    }
    write("compile_commands.json", commands + "]");
    write_project("compile_commands = 'compile_commands.json'");
    options.insert(options.begin(), {"replay", "user/barrier/mine poison=00"});
    return collcheck(options);
  }

  Outcome shell(const std::string& line) { return execute({"bash", "-c", line, COLLCHECK_PROGRAM}); }
};

TEST_F(Gate, AnUncheckedCaseIsGreenInNoReport) {
  const Outcome outcome =
      run_legal("graph_past_two_ranks", {"--junit", "junit.xml", "--html", "page.html", "--only-changed", "green.txt"});
  EXPECT_EQ(outcome.status, 3) << outcome.output;
  EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr("--engine mpich"), Not(HasSubstr("clean"))));
  EXPECT_NE(outcome.targets.at(0).at("passed"), "0");
  EXPECT_EQ(outcome.targets.at(0).at("unchecked"), outcome.targets.at(0).at("unsupported"));
  EXPECT_THAT(read("junit.xml"), testing::AllOf(HasSubstr("<skipped"), HasSubstr("<error")));
  EXPECT_THAT(read("page.html"), Not(HasSubstr("cases clean")));
  EXPECT_FALSE(std::filesystem::exists(directory() / "green.txt"));
}

TEST_F(Gate, WhatTheSimulatorCannotRunIsUncheckedAndNoFinding) {
  for (const char* name : {"keeps_a_thread", "shares_a_lock"}) {
    const Outcome outcome = run_legal(name);
    EXPECT_EQ(outcome.status, 3) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("--engine mpich"));
  }
}

TEST_F(Gate, LegalCodeIsClean) {
  for (const char* name : {"joins_its_threads", "has_an_op_for_each_rank", "uses_cxx_types", "cancels_a_probed_send"}) {
    const Outcome outcome = run_legal(name);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
  }
}

TEST_F(Gate, FortranMayReplaceNoElements) {
  write("ring.f90", R"(subroutine ring(comm) bind(C)
include 'mpif.h'
integer comm, code, rank, size, data(1), status(MPI_STATUS_SIZE)
call MPI_Comm_rank(comm, rank, code)
call MPI_Comm_size(comm, size, code)
call MPI_Sendrecv_replace(data, 0, MPI_INTEGER, mod(rank + 1, size), 1, mod(rank + size - 1, size), 1, comm, status, code)
end
)");
  const Outcome built =
      execute({"gfortran", "-fPIC", "-shared", "-I/usr/include/smpi", "ring.f90", "-o", "libring.so"});
  ASSERT_EQ(built.status, 0) << built.output;
  write("collcheck.toml",
        "libraries = ['libring.so']\n[[entry]]\ncollective = 'barrier'\nname = 'f'\n"
        "call = 'void ring(int*); int handle = MPI_Comm_c2f(comm); ring(&handle); return MPI_Barrier(comm);'\n");
  const Outcome outcome = collcheck({"replay", "user/barrier/f ranks=3"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST_F(Gate, AnMpi4CallNeedsTheEngineThatTheProjectFileCanName) {
  const auto calling = [&](const std::string& name, const std::string& keys) {
    write("mine.c", "#include <mpi.h>\nint mine(MPI_Comm comm) { MPI_Count size; " + name +
                        "(MPI_INT, &size); return MPI_Barrier(comm); }\n");
    write_project("sources = ['mine.c']\n" + keys);
    return collcheck({"run", "--cases", "2", "--set", "nodes=0,0"});
  };
  EXPECT_EQ(calling("MPI_Type_sise", "").status, 2);
  const Outcome outcome = calling("MPI_Type_size_c", "");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output, HasSubstr("2 of 2 cases unchecked: the code needs MPI_Type_size_c"));
  EXPECT_THAT(calling("MPI_Type_size_c", "engine = 'mpch'").output, HasSubstr("collcheck.toml:2"));
  std::filesystem::remove(directory() / "collcheck.toml");
  if (!has_library("mpich")) GTEST_SKIP() << "the rest needs MPICH";
  EXPECT_EQ(calling("MPI_Type_size_c", "engine = 'mpich'").status, 0);
}

TEST_F(Gate, ADeadlockOnRealRanksThatNeverComesAgainIsAFinding) {
  if (!has_library("mpich")) GTEST_SKIP() << "it needs MPICH";
  write("mine.c", R"(#include <mpi.h>
#include <unistd.h>
int mine(MPI_Comm comm) {
  if (unlink(ONCE) == 0) MPI_Recv(0, 0, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return MPI_Barrier(comm);
})");
  write("once", "");
  const Outcome outcome =
      collcheck({"run", "--engine", "mpich", "--source", "mine.c", "--entry", "barrier=mine", "--cases", "3", "--set",
                 "ranks=1", "--cflags", fmt::format(R"('-DONCE="{}/once"')", directory().string())});
  ASSERT_THAT(outcome.kinds(), ElementsAre("deadlock")) << outcome.output;
  EXPECT_EQ(outcome.findings.front().at("steady"), "false");
}

TEST_F(Gate, PathsTakesEveryWayOutOrSaysWhichItHasNot) {
  std::vector<std::string> words = {
      "paths", "--cases", "20", "--source", data_path("tests/data/faulty/ways_out.c"), "--entry", "ibarrier=starts"};
  for (const char* name : {"tidy", "trusting", "returns_any_error", "after_message", "after_query",
                           "after_peers_failure", "on_rare_count"})
    words.insert(words.end(), {"--entry", std::string("bcast=") + name});
  const Outcome outcome = collcheck(words);
  std::vector<std::string> found;
  for (const Fields& finding : outcome.findings) found.push_back(finding.at("kind") + " " + finding.at("target"));
  EXPECT_THAT(found, ElementsAre("leak user/bcast/after_message", "leak user/bcast/after_peers_failure",
                                 "leak user/bcast/after_query"))
      << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("not reached: a branch in on_rare_count"));
  EXPECT_THAT(outcome.output, HasSubstr("4 of 8 targets verified"));
}

TEST_F(Gate, EveryFlagThatMayChangeTheCodeIsKept) {
  write_barrier(
      "defined(__SSE4_2__) || defined(_OPENMP) || defined(FAST) || defined(__OPTIMIZE__) || defined(__FAST_MATH__)");
  write("outer.rsp", "@inner.rsp");
  write("inner.rsp", "-DFAST");
  for (const char* flags : {"-march=nehalem", "-fopenmp", "-Wp,-MD,deps,-DFAST", "-Xpreprocessor -DFAST", "-O2",
                            "-ffast-math", "@outer.rsp"})
    EXPECT_EQ(replay_built_with({flags}).status, 1) << flags;
  const Outcome harmless = replay_built_with(
      {"-O0 -g -Wall -Werror -fPIC -flto=auto -fno-tree-vectorize --param max-unroll-times=4 -MD -MT x -MF x.d "
       "-fmodules-ts -fmodule-mapper=a.modmap @a.modmap -fsanitize=thread -fomit-frame-pointer"});
  EXPECT_EQ(harmless.status, 0) << harmless.output;
  for (const char* flag : {"-fopenacc", "-m32", "-march=unheard-of"}) {
    const Outcome outcome = replay_built_with({flag});
    EXPECT_EQ(outcome.status, 3) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(std::string("compiled without ") + flag));
  }
}

TEST_F(Gate, AnInstructionThatTheProcessorLacksIsNoFindingButATrapIs) {
  const auto executing = [&](const std::string& bytes) {
    write("mine.c", "#include <mpi.h>\nint mine(MPI_Comm comm) { __asm__(\".byte " + bytes + "\"); return 0; }\n");
    return replay_built_with({""}).status;
  };
  EXPECT_EQ(executing("0xc4, 0xe0, 0x78, 0, 0"), 3);
  EXPECT_EQ(executing("0x0f, 0x0b"), 1);
}

TEST_F(Gate, AFileThatIsListedTwiceIsGreenOnlyIfBothAreChecked) {
  write_barrier("FAST");
  EXPECT_EQ(replay_built_with({"", "-Dmine_EXPORTS -fPIC"}).status, 0);
  const Outcome outcome = replay_built_with({"", "-DFAST"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output, HasSubstr("against -DFAST"));
  EXPECT_EQ(replay_built_with({"", "-DFAST"}, {"--cflags=-DFAST"}).status, 1);
  EXPECT_EQ(replay_built_with({"", "-DFAST"}, {"--cflags=-UFAST"}).status, 0);
  EXPECT_EQ(replay_built_with({"-Dmine=other", "-DFAST"}).status, 1);
}

TEST_F(Gate, TheCacheServesNoObjectOfOtherText) {
  write_barrier("__has_include(\"made/later.h\") || FAST", "#include <part.ipp>");
  write("late/part.ipp", "");
  write("flags.rsp", "-Iearly -Ilate");
  const auto status = [&] { return replay_built_with({""}, {"--cflags=@flags.rsp"}).status; };
  for (const auto& [file, content] : std::map<std::string, std::string>{
           {"made/later.h", ""}, {"early/part.ipp", "#define FAST 1"}, {"flags.rsp", "-Ilate -DFAST"}}) {
    EXPECT_EQ(status(), 0);
    write(file, content);
    EXPECT_EQ(status(), 1) << file;
    std::filesystem::remove(directory() / file);
    write("flags.rsp", "-Iearly -Ilate");
  }
}

TEST_F(Gate, AnEntryThatOnlyAToolSeesOutlastsOtherRuns) {
  write("mine.c",
        "#include <mpi.h>\n#include <stdlib.h>\nvolatile int seen;\n"
        "int mine(MPI_Comm comm) { int size, *unset = malloc(4); MPI_Comm_size(comm, &size);\n"
        "if (size == 2 && *unset == 7) seen++;\nfree(unset); return MPI_Barrier(comm); }\n");
  write_project("sources = ['mine.c']");
  EXPECT_EQ(collcheck({"replay", "user/barrier/mine ranks=2 poison=00", "--tool", "valgrind", "--write-suppressions",
                       "known.txt"})
                .status,
            1);
  const std::string written = read("known.txt");
  EXPECT_THAT(written, HasSubstr("seen-by=valgrind"));
  const Outcome native = collcheck({"run", "--cases", "20", "--suppressions", "known.txt", "--fail-on-unused"});
  EXPECT_EQ(native.status, 0) << native.output;
  EXPECT_THAT(native.output, Not(HasSubstr("unused")));
  collcheck({"run", "--cases", "20", "--write-suppressions", "known.txt"});
  EXPECT_THAT(read("known.txt"), testing::StartsWith(written));
  write_barrier("0");
  EXPECT_EQ(collcheck({"run", "--cases", "2", "--set", "ranks=2", "--tool", "valgrind", "--suppressions", "known.txt",
                       "--fail-on-unused"})
                .status,
            1);
}

TEST_F(Gate, ARecordOfOtherCasesIsNoVerdict) {
  write_barrier("1");
  const auto run_with = [&](const std::string& values, std::vector<std::string> options) {
    write("collcheck.toml",
          "sources = ['mine.c']\n[[entry]]\ncollective = 'barrier'\nname = 'mine'\n"
          "call = 'int mine(MPI_Comm); return mine(comm);'\nparams = { radix = [" +
              values + "] }\n");
    options.insert(options.begin(), {"run", "--cases", "20"});
    return collcheck(options).status;
  };
  EXPECT_EQ(run_with("2, 3", {"--write-suppressions", "known.txt"}), 1);
  EXPECT_EQ(run_with("2, 3", {"--suppressions", "known.txt"}), 0);
  EXPECT_EQ(run_with("2, 3", {"--suppressions", "known.txt", "--set", "param.radix=3"}), 3);
  EXPECT_EQ(run_with("2, 3, 4", {"--suppressions", "known.txt"}), 3);
  EXPECT_EQ(run_with("2, 3, 4", {"--suppressions", "known.txt", "--write-suppressions", "known.txt"}), 0);
  EXPECT_EQ(run_with("2, 3, 4", {"--suppressions", "known.txt"}), 0);
}

TEST_F(Gate, EveryOutputThatIsLostIsNamed) {
  for (const char* command : {"replay simgrid/barrier/default", "list simgrid/barrier/default", "--help"}) {
    const Outcome outcome = shell(fmt::format("\"$0\" {} >/dev/full", command));
    EXPECT_EQ(outcome.status, 3) << command;
    EXPECT_THAT(outcome.output, HasSubstr("cannot write standard output"));
  }
  const Outcome outcome = shell(
      "for name in a b c; do ln -s /dev/full $name; done; \"$0\" replay simgrid/barrier/default --json a --junit b "
      "--html "
      "c");
  EXPECT_EQ(outcome.status, 3);
  for (const char* name : {"a", "b", "c"})
    EXPECT_THAT(outcome.output, HasSubstr(fmt::format("cannot write {}:", name)));
}

TEST_F(Gate, DeepNestingIsRefused) {
  constexpr std::size_t depth = 100'000;
  const std::string nested = std::string(depth, '[') + std::string(depth, ']');
  std::string dotted = "a";
  while (dotted.size() < 5 * depth) dotted += R"(."=#")";
  write("compile_commands.json", nested);
  for (const std::string& keys : {"sources = " + nested, dotted + " = 1", "[" + dotted + "]",
                                  std::string("compile_commands = 'compile_commands.json'")}) {
    write_project(keys);
    EXPECT_EQ(collcheck({"run"}).status, 2) << keys.substr(0, 40);
  }
  write_barrier("0");
  write_project("# " + std::string(depth, '.') + "\nsources = ['mine.c']\nsetup = \"\"\"/* \" " +
                std::string(depth, '.') + " */\"\"\"");
  EXPECT_EQ(collcheck({"replay", "user/barrier/mine"}).status, 0);
}

TEST_F(Gate, ALaterRunRemovesWhatAKilledOneLeftAndNothingElse) {
  write_barrier("0");
  write("tmp/collcheck-master/notes.txt", "mine");
  const Outcome outcome = shell(R"(export TMPDIR=$PWD/tmp
"$0" run --source mine.c --entry barrier=mine --time 500 -j1 & run=$!
until ls tmp/*/user.so; do sleep 0.05; done
"$0" list bundled/bcast/* && ls tmp/*/user.so; status=$?
kill -KILL $run; wait $run
"$0" list bundled/bcast/* >/dev/null; echo "left: $(ls tmp)."; exit $status)");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("left: collcheck-master."));
}

TEST(Launcher, OnlyTheNumberOfTasksIsARankCount) {
  EXPECT_EQ(launch_with({"srun", "--ntasks-per-core=1"}, 6, 1).ranks, 6);
  EXPECT_EQ(launch_with({"srun", "--ntasks=4", "--ntasks-per-core", "1"}, 6, 1).ranks, 4);
}

TEST_F(Gate, ARankWithoutNeighboursPassesNoNullBufferWithACount) {
  if (!has_library("mpich")) GTEST_SKIP() << "it needs MPICH";
  expect_outcomes({{"mpich/neighbor_allgather/default topology=dist_graph() ignored=null", "pass"},
                   {"mpich/neighbor_alltoall/default topology=dist_graph() ignored=null", "pass"}});
}

}  // namespace
}  // namespace collcheck::test
