// The start of real ranks when something is amiss, and a collcheck that has no SimGrid.
#include <fmt/core.h>

#include <cstdlib>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "driver/real_mpi/mpi_job.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;

class BothLibraries : public Sandbox {
 protected:
  void SetUp() override {
    const bool has_both = *build_paths::mpich.mpiexec != '\0' && *build_paths::openmpi.mpiexec != '\0';
    ASSERT_TRUE(has_both || std::getenv("COLLCHECK_REAL_MPI") == nullptr);
    if (!has_both) GTEST_SKIP() << "it needs MPICH and Open MPI";
  }

  Outcome launch(const std::string& library, const std::string& launcher) {
    return execute({"env", "COLLCHECK_HOST=127.0.0.1", "timeout", "120", COLLCHECK_PROGRAM, "run", "-v",
                    library + "/barrier/default", "--cases", "3", "--set", "nodes=0,0", "--launcher", launcher});
  }
};

TEST_F(BothLibraries, WithoutALauncherThePortIsOnLoopbackAlone) {
  const MpiLibrary library(engine_named("mpich"));
  // In place of mpiexec, it shows the socket that listens on the port which it is told.
  const auto show_port = [](const std::filesystem::path& /*directory*/) {
    return MpiLaunch{{"sh", "-c", R"sh(grep ":$(printf %04X "$2") 00000000:0000 0A" /proc/net/tcp; exit 1)sh"}};
  };
  EXPECT_THAT([&] { const MpiJob job(library, show_port); },
              testing::ThrowsMessage<HarnessError>(HasSubstr(" 0100007F:")));
}

TEST_F(BothLibraries, StrayCallsNeitherStallNorEndARun) {
  write("strays.py", R"(import socket, subprocess, sys, threading
port, token = int(sys.argv[5]), sys.argv[6].encode()
def call(words):
    line = socket.create_connection(("127.0.0.1", port))
    line.sendall(words)
    return line
def babble():
    try:
        line = call(b"x")
        while True:
            line.sendall(b"x" * 4096)
    except OSError:
        pass
stranger = b'[6,[0,0,1,"other"]]\n'
lines = [call(words) for words in [b"", b"[6,"] * 100 + [b"\xff\0\n", b"GET /\r\n", token + b"\n", stranger]]
for words in (b"", b"half"):
    lines.append(call(words))
    lines[-1].shutdown(socket.SHUT_WR)
    call(words).close()
threading.Thread(target=babble, daemon=True).start()
sys.exit(subprocess.call(["mpiexec.mpich", *sys.argv[1:]]))
)");
  const Outcome outcome = launch("mpich", "python3 strays.py");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("3 passed"));
}

TEST_F(BothLibraries, ALauncherThatDoesNotWorkIsOneMessage) {
  const auto expect_message = [&](const std::string& library, const std::string& launcher, const std::string& message) {
    const Outcome outcome = launch(library, launcher);
    EXPECT_EQ(outcome.status, 2) << launcher;
    EXPECT_THAT(outcome.output, testing::MatchesRegex("collcheck: [^\n]*" + message + "\n"));
  };
  expect_message("mpich", "./absent", "there is no program ./absent");
  expect_message("mpich", "true", "did not start under true -n 2, which exited with 0");
  expect_message("mpich", "sh -c 'sleep 999 & echo no nodes; exit 4'", "which exited with 4:\nno nodes");
  expect_message("mpich", "mpiexec.openmpi --allow-run-as-root --oversubscribe -n 2",
                 "gives a world of 1, not of 2; is it a launcher for MPICH.");
  expect_message("openmpi", "mpiexec.mpich", "gives a world of 1, not of 2; is it a launcher for Open MPI.");
}

TEST_F(BothLibraries, EveryCommandWorksWithoutSimGrid) {
  const std::filesystem::path program = COLLCHECK_PROGRAM;
  std::filesystem::copy_file(program, directory() / "collcheck");
  for (const char* worker : {"collcheck-mpich", "collcheck-openmpi"})
    std::filesystem::create_symlink(program.parent_path() / worker, directory() / worker);
  write("mine.c", "#include <mpi.h>\nint my_barrier(MPI_Comm comm) {\n  return MPI_Barrier(comm);\n}\n");
  const auto expect = [&](const std::string& arguments, int status, const std::string& words) {
    const Outcome outcome = execute({"sh", "-c", "./collcheck " + arguments});
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.output, HasSubstr(words)) << arguments;
  };
  for (const char* arguments : {"run", "list 'simgrid/*'", "replay bundled/scan/doubling", "paths '*/scan/*'"})
    expect(arguments, 2, "install SimGrid 3.32 or later (the package libsimgrid-dev)");
  expect("list 'openmpi/barrier/*'", 0, "openmpi/barrier/default");
  expect("list --engine mpich", 0, "bundled/scan/doubling");
  expect("list mpich/barrier/defualt", 2, "did you mean 'mpich/barrier/default'");
  expect("replay 'mpich/barrier/default ranks=1 poison=00'", 0, "1 passed");
  expect("export 'mpich/barrier/default ranks=1 poison=00' -o bug.c && rm bug.c", 0, "mpiexec");
  expect("init", 0, "1 function ready");
  expect("run --engine mpich -j1 --cases 3 --set nodes=0,0", 0, "1 clean. 3 cases");
}

TEST_F(BothLibraries, AnotherSimGridAtRunTimeIsNamedAndStopsOnlyTheSimulator) {
  write("old.c", "void sg_version_get(int* a, int* b, int* c) { *a = 3, *b = 30, *c = 0; }\n");
  const std::string library = fmt::format("./libsimgrid.so.{}", build_paths::simgrid_version);
  ASSERT_EQ(execute({"clang", "-shared", "-fPIC", "old.c", "-o", library}).status, 0);
  for (const auto& [setting, message] : {std::pair("LD_PRELOAD=" + library, "SimGrid 3.30 is loaded"),
                                         std::pair(std::string("LD_LIBRARY_PATH=."), "cannot load SimGrid")}) {
    const Outcome outcome = execute({"env", setting, COLLCHECK_PROGRAM, "list"});
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr(message), HasSubstr("SimGrid 3.32 or later")));
    EXPECT_EQ(execute({"env", setting, COLLCHECK_PROGRAM, "list", "mpich/barrier/*"}).status, 0);
  }
}

}  // namespace
}  // namespace collcheck::test
