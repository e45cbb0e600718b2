// Whole projects: the project file, signatures, kept memory and the cache.
#include <fmt/format.h>

#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::filesystem::path team_project = data_path("tests/data/project");

TEST_P(Verdicts, AProjectFileIsHonoured) {
  const Outcome outcome =
      collcheck({"replay", "--project", team_project / "collcheck.toml", "--engine", GetParam(),
                 "user/barrier/team_barrier nodes=0,0", "user/bcast/fan nodes=0,0 comms=2 param.width=2",
                 "user/bcast/fan param.width=3", "user/iallreduce/ticket nodes=0,0 calls=2 complete=test",
                 "user/iallreduce/ticket nodes=0,0 calls=2", "user/allreduce/typed nodes=0,0"});
  ASSERT_EQ(outcome.findings.size(), 1) << outcome.output;
  EXPECT_EQ(outcome.findings.front().at("case"), "user/bcast/fan param.width=3");
  EXPECT_THAT(outcome.output, HasSubstr("5 passed, 1 failed, 0 unsupported"));
}

class ProjectFile : public Sandbox {
 protected:
  void copy_team_project() {
    std::filesystem::copy(team_project, directory(), std::filesystem::copy_options::recursive);
  }

  // A barrier `mine` in C, which does `more` first.
  void write_barrier(const std::string& more, const std::string& project = "") {
    write("mine.c", "#include <mpi.h>\n#include <stdlib.h>\nint mine(MPI_Comm comm) {\n" + more +
                        "\nreturn MPI_Barrier(comm); }\n");
    write("collcheck.toml", project + "sources = ['mine.c']\n[[entry]]\ncollective = 'barrier'\nsymbol = 'mine'\n");
  }

  Outcome replay_barrier(const std::string& keys = "ranks=2") {
    return collcheck({"replay", "user/barrier/mine " + keys});
  }

  void expect_refused(const std::string& project, const std::string& place, const std::string& advice) {
    write("collcheck.toml", project);
    const Outcome outcome = collcheck({"run", "--cases", "1"});
    EXPECT_EQ(outcome.status, 2) << project;
    EXPECT_THAT(outcome.output, HasSubstr("collcheck.toml:" + place)) << project;
    EXPECT_THAT(outcome.output, HasSubstr(advice)) << project;
  }
};

TEST_F(ProjectFile, AParameterIsDrawnShrunkAndNamedAndRestrictionsWasteNoCase) {
  copy_team_project();
  const Outcome outcome = collcheck({"run", "--cases", "60", "--set", "ranks=1..5", "--set", "count=0..9"});
  ASSERT_EQ(outcome.findings.size(), 1) << outcome.output;
  const Fields& leak = outcome.findings.front();
  EXPECT_EQ(leak.at("needs"), "param.width=3");
  EXPECT_THAT(leak.at("replay"), testing::EndsWith(" replay 'user/bcast/fan param.width=3'"));
  EXPECT_THAT(outcome.output, HasSubstr("240 cases on 4 targets"));
  EXPECT_THAT(outcome.output, HasSubstr(", 0 unsupported"));
  EXPECT_EQ(collcheck({"run", "user/barrier/*", "--cases", "3"}).status, 0);
  EXPECT_THAT(collcheck({"replay", "user/bcast/fan param.width=4"}).output, HasSubstr("one of 1, 2, 3"));
  EXPECT_THAT(collcheck({"paths", "user/bcast/fan", "--cases", "20", "--set", "ranks=2", "--inject", "none"}).kinds(),
              ElementsAre("leak"));
}

TEST_F(ProjectFile, AnExportedProgramHasItsStatements) {
  copy_team_project();
  const auto exported = [&](const std::string& line) {
    EXPECT_EQ(collcheck({"export", line, "-o", "bug.c"}).status, 0);
    return execute({"sh", "-c", R"(sed -n 's|^//   smpi|smpi|p' bug.c >run.sh && test -s run.sh && sh -e run.sh)"});
  };
  EXPECT_THAT(exported("user/bcast/fan param.width=3").output, HasSubstr("definitely lost"));
  const Outcome clean = exported("user/iallreduce/ticket ranks=2 calls=2 comms=2 complete=test");
  EXPECT_EQ(clean.status, 0) << clean.output;
}

TEST_F(ProjectFile, MistakesAreRefusedWithTheirLine) {
  write("mine.c", "#include <mpi.h>\nint mine(MPI_Comm comm, int radix) { return MPI_Barrier(comm) * radix; }\n");
  const std::string head = "sources = ['mine.c']\n[[entry]]\ncollective = 'barrier'\n";
  expect_refused("\nsorces = ['mine.c']\n", "2", "did you mean 'sources'");
  expect_refused("sources = [\n'mine.c',\n'gone.c']\n", "3", "no file matches 'gone.c'");
  expect_refused("sources = ['mine.c'\n\n[[entry]]", "3", "");
  expect_refused(head + "symbol = 'mine'\nsetup = 'f();'\n", "5", "above the first [[entry]]");
  expect_refused(head + "name = 'a'\ncall = '''\nint one = 1;\nreturn one + two;'''\n", "7",
                 "undeclared identifier 'two'");
  expect_refused(head + "symbol = 'mnie'\n", "2", "did you mean 'mine'");
  expect_refused(head + "symbol = 'mine'\nrestrict = ['pow2=yes']\n", "5", "unknown condition");
  expect_refused(head + "symbol = 'mine'\n", "2",
                 "expected: int mine(MPI_Comm comm)\n  found:    int mine(MPI_Comm comm, int radix)");
  expect_refused("headers = ['gone.h']\n" + head + "symbol = 'mine'\n", "1", "'gone.h' file not found");
}

TEST_F(ProjectFile, StateInCStartsAfreshInAFileFromWindowsUnderAnyPath) {
  const std::string folder = R"(it's a "lib")";
  std::filesystem::create_directory(directory() / folder);
  write(folder + "/mine.h",
        "static int mine(MPI_Comm comm, int* calls) { return ++*calls > 2 ? MPI_ERR_OTHER : MPI_Barrier(comm); }\n");
  write(folder + "/collcheck.toml",
        "\xEF\xBB\xBFheaders = ['mine.h']\r\n[[entry]]\r\ncollective = 'barrier'\r\nname = 'mine'\r\n"
        "state = '''\r\nint unused = 1;  // a comment; with a semicolon\r\nint calls'''\r\ncall = 'return mine(comm, "
        "&calls);'\r\n");
  const auto replayed = [&](const std::string& keys) {
    return collcheck({"replay", "user/barrier/mine " + keys, "--project", folder + "/collcheck.toml"});
  };
  EXPECT_EQ(replayed("ranks=2 calls=2 comms=3").status, 0);
  const Outcome failing = replayed("calls=3");
  ASSERT_THAT(failing.kinds(), ElementsAre("error-return")) << failing.output;
  EXPECT_EQ(execute({"sh", "-c", failing.findings.front().at("replay")}).status, 1);
}

TEST_F(ProjectFile, CompileCommandsGiveEachSourceItsFlagsAndLeaveProgramsOut) {
  write("a.c",
        "#include <mpi.h>\nint other(void);\nint mine(MPI_Comm comm) { return MPI_Barrier(comm) + other() + SIGN; }\n"
        "#ifdef SELF_TEST\nint main(void) { return 0; }\n#endif\n");
  write("b.cpp", R"(extern "C" int other() { return SIGN; })");
  write("test.c", "#include <absent.h>\nint main(void) { return 0; }\n");
  write(
      "compile_commands.json",
      R"([{"directory": ".", "file": "a.c", "command": "gcc -D SIGN=1 -fconserve-stack -Werror -O3 -MF a.d -o a.o -c a.c"},
      {"directory": ".", "file": "b.cpp", "arguments": ["icpx", "-xHost", "-DSIGN=-1", "-c", "b.cpp"]},
      {"directory": ".", "file": "test.c", "command": "cc -c test.c"}, {"directory": ".", "file": "c.f90", "command": "gfortran -c c.f90"}])");
  write("collcheck.toml",
        "compile_commands = 'compile_commands.json'\n[[entry]]\ncollective = 'barrier'\nsymbol = 'mine'\n");
  const Outcome outcome = replay_barrier();
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("c.f90"));
}

TEST_F(ProjectFile, EachRankHasItsOwnCopyOfALibraryWhoseBlocksAreTracked) {
  write("helper.c",
        "#include <stdlib.h>\nstatic int calls;\nvoid* helper(void) { return ++calls > 1 ? malloc(8) : NULL; }\n");
  ASSERT_EQ(execute({"clang", "-g", "-shared", "-fPIC", "helper.c", "-o", "libhelper.so"}).status, 0);
  write_barrier("void* helper(void); helper();", "libraries = ['libhelper.so']\n");
  EXPECT_EQ(replay_barrier("ranks=3").status, 0);
  const Outcome outcome = replay_barrier("calls=2");
  ASSERT_THAT(outcome.kinds(), ElementsAre("leak")) << outcome.output;
  EXPECT_THAT(outcome.findings.front().at("location"), HasSubstr("helper.c:3"));
}

TEST_P(Verdicts, AProfilingLayerIsAnEntryLikeAnyOther) {
  write("layer.c", R"(#include <mpi.h>
#include <stdlib.h>
static int* barriers;
int MPI_Init(int* argc, char*** argv) { barriers = calloc(1, sizeof(int)); return PMPI_Init(argc, argv); }
int MPI_Finalize(void) { free(barriers); return PMPI_Finalize(); }
int MPI_Barrier(MPI_Comm comm) { ++*barriers; return PMPI_Barrier(comm); }
int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const int before = *barriers;
  MPI_Barrier(comm);
  return *barriers == before ? MPI_ERR_OTHER : PMPI_Bcast(data, count == 2 ? 1 : count, type, root, comm);
})");
  const Outcome outcome =
      collcheck({"replay", "user/bcast/MPI_Bcast nodes=0,0", "user/bcast/MPI_Bcast nodes=0,0 count=2", "--source",
                 "layer.c", "--entry", "bcast=MPI_Bcast", "--engine", GetParam()});
  EXPECT_THAT(outcome.kinds(), ElementsAre("wrong-result")) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("1 passed, 1 failed"));
}

TEST_F(ProjectFile, WhatIsKeptOnceIsAllowedButNothingThatGrows) {
  const std::string table = "static void* table; if (!table) table = malloc(64);";
  write_barrier(table);
  EXPECT_EQ(replay_barrier().status, 1);
  write_barrier(table, "allow_kept = true\n");
  EXPECT_EQ(replay_barrier().status, 0);
  for (const char* growth : {"malloc(1);", "static char* log; static int size; log = realloc(log, ++size);",
                             "static MPI_Comm last; if (last != comm) malloc(1); last = comm;"}) {
    write_barrier(table + growth, "allow_kept = true\n");
    EXPECT_EQ(replay_barrier().findings.size(), 1) << growth;
  }
}

TEST_F(ProjectFile, ASourceIsCompiledOnceAndAgainWhenAHeaderChangesOrIsShadowed) {
  for (const char* folder : {"bin", "first", "second"}) std::filesystem::create_directory(directory() / folder);
  write("bin/clang", "#!/bin/sh\necho \"$*\" >>calls\nPATH=${PATH#*:} exec clang \"$@\"\n");
  std::filesystem::permissions(directory() / "bin/clang", std::filesystem::perms::owner_all);
  write("second/code.h", "#define CODE 0\n");
  write_barrier("#include <code.h>\nif (CODE) return CODE;", "cflags = ['-Ifirst', '-I', 'second']\n");
  const auto status_and_compilations = [&] {
    write("calls", "");
    const int status =
        execute({"sh", "-c", R"(PATH=$PWD/bin:$PATH COLLCHECK_CACHE=cache exec "$0" replay user/barrier/mine)",
                 COLLCHECK_PROGRAM})
            .status;
    return fmt::format("{} {}", status, read("calls").find(".new.o\n") != std::string::npos ? "compiled" : "cached");
  };
  EXPECT_EQ(status_and_compilations(), "0 compiled");
  EXPECT_EQ(status_and_compilations(), "0 cached");
  const auto before = std::filesystem::last_write_time(directory() / "second/code.h");
  write("second/code.h", "#define CODE 1\n");
  std::filesystem::last_write_time(directory() / "second/code.h", before);
  EXPECT_EQ(status_and_compilations(), "1 compiled");
  write("first/code.h", "#define CODE 0\n");
  EXPECT_EQ(status_and_compilations(), "0 compiled");
}

TEST_F(ProjectFile, AnEntryThatIsLeftOutAndNoCasesAreExit3) {
  write_barrier("");
  EXPECT_EQ(collcheck({"run", "--cases", "0"}).status, 3);
  const Outcome outcome = collcheck({"run", "user/barrier/*", "--entry", "ibarrier=other", "--cases", "2"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output, HasSubstr("user/ibarrier/other: nothing checked"));
}

TEST_F(ProjectFile, ItsBaselineHidesNoRegression) {
  const std::string fails_on = "int size; MPI_Comm_size(comm, &size); if (size == 3 || size == ";
  write_barrier(fails_on + "3) return MPI_ERR_OTHER;", "suppressions = ['known.txt']\n");
  const auto run = [&](std::vector<std::string> more) {
    more.insert(more.begin(), {"run", "--cases", "40", "--set", "ranks=1..4"});
    return collcheck(more);
  };
  EXPECT_THAT(run({}).output, HasSubstr("make it with --write-suppressions known.txt"));
  EXPECT_EQ(run({"--write-suppressions", "known.txt"}).status, 1);
  write("known.txt", read("known.txt") + "user/barrier/mine error-return mine # too wide\n");
  EXPECT_EQ(run({}).status, 0);
  write_barrier(fails_on + "2) return MPI_ERR_OTHER;", "suppressions = ['known.txt']\n");
  const Outcome worse = run({});
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.output, HasSubstr("a regression"));
  EXPECT_EQ(run({"--seed", "2"}).status, 0);
}

}  // namespace
}  // namespace collcheck::test
