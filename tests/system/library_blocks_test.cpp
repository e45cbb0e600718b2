// Memory that libraries allocate for the checked code, very large blocks, and a real library's own faults.
#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

TEST_P(Verdicts, BlocksFromTheCLibraryAreTracked) {
  std::vector<Trial> trials = {{"bcast/by_asprintf calls=2", "leak"}};
  if (is_simulated()) {
    for (const std::string name : {"strndup", "valloc", "fopen", "realpath", "getcwd", "reallocarray", "wcsdup",
                                   "opendir", "getline", "memstream"})
      trials.push_back({"barrier/by_" + name + " calls=2", "leak"});
    trials.insert(trials.end(),
                  {{"barrier/overruns_a_string", "overflow"}, {"barrier/frees_a_string_twice", "double-free"}});
  }
  expect_verdicts("faulty/library_blocks.c", trials);
}

TEST_P(Verdicts, CachesAndLargeBlocksAreNoFault) {
  expect_verdicts("correct/library_blocks.c", {{"barrier/fills_the_caches nodes=0,0"},
                                               {"barrier/grows_a_large_block nodes=0,0"},
                                               {is_simulated() ? "barrier/has_large_scratch ranks=64 calls=4"
                                                               : "barrier/has_large_scratch nodes=0,0"}});
}

class LibraryBlocks : public Verdicts {};

INSTANTIATE_TEST_SUITE_P(On, LibraryBlocks, testing::Values("simgrid"),
                         [](const auto& engine) { return engine.param; });

TEST_P(LibraryBlocks, LargeOnesAreStillChecked) {
  expect_verdicts("faulty/library_blocks.c", {{"barrier/leaks_a_large_block", "leak"},
                                              {"barrier/overruns_a_large_block", "overflow"},
                                              {"barrier/writes_a_freed_large_block", "use-after-free"},
                                              {"barrier/trusts_a_large_block", "uninitialized"}});
}

TEST_P(LibraryBlocks, TheCapIsNoFinding) {
  const auto under_cap = [&](const std::string& mib) {
    return execute({"env", "COLLCHECK_SCRATCH_MIB=" + mib, COLLCHECK_PROGRAM, "replay",
                    "user/barrier/has_large_scratch ranks=2", "--source",
                    data_path("tests/data/correct/library_blocks.c"), "--entry", "barrier=has_large_scratch"});
  };
  const Outcome capped = under_cap("40");
  EXPECT_EQ(capped.status, 3) << capped.output;
  EXPECT_THAT(capped.output, testing::HasSubstr("cap of 40 MiB, which COLLCHECK_SCRATCH_MIB raises"));
  EXPECT_EQ(under_cap("much").status, 2);
}

TEST_P(LibraryBlocks, ThoseOfLinkedLibrariesAreTracked) {
  write("helper.c", R"(#include <stdlib.h>
    void* make(void) { static void* cache; if (!cache) cache = malloc(9); return malloc(8); }
    void drop(void* block) { free(block); })");
  ASSERT_EQ(execute({"clang", "-shared", "-fPIC", "helper.c", "-o", "libhelper.so"}).status, 0);
  write("user.cpp", R"(#include <mpi.h>
    #include <cstdlib>
    #include <string>
    extern "C" { void* make(); void drop(void*); }
    int tidy(MPI_Comm comm) { free(make()); drop(make()); drop(malloc(1)); std::string(99, 'x').append(999, 'y'); return MPI_Barrier(comm); }
    int leaky(MPI_Comm comm) { make(); return MPI_Barrier(comm); }
    int undestroyed(MPI_Comm comm) { alignas(16) char room[64]; (new (room) std::string)->append(99, 'x'); return MPI_Barrier(comm); })");
  const Outcome outcome =
      collcheck({"replay", "user/barrier/tidy ranks=2", "user/barrier/leaky", "user/barrier/undestroyed", "--source",
                 "user.cpp", "--cflags", "-L. -lhelper", "--entry", "barrier=tidy", "--entry", "barrier=leaky",
                 "--entry", "barrier=undestroyed"});
  ASSERT_EQ(outcome.findings.size(), 2) << outcome.output;
  EXPECT_EQ(outcome.kinds(), std::set<std::string>{"leak"});
  EXPECT_THAT(outcome.findings[0].at("location"), testing::EndsWith("user.cpp:6"));
  EXPECT_THAT(outcome.findings[1].at("location"), testing::EndsWith("user.cpp:7"));
}

class OnMpich : public Verdicts {};

INSTANTIATE_TEST_SUITE_P(On, OnMpich, testing::Values("mpich"), [](const auto& engine) { return engine.param; });

// This stands for a fault of the library, whatever its version: the profiling interface puts it in front of MPICH's.
TEST_P(OnMpich, AFaultOfTheLibraryIsNotTheCallers) {
  write("fault.c", "int MPI_Bcast(void) { return 0; } int PMPI_Bcast(void) { return 0; }");
  ASSERT_EQ(execute({"clang", "-shared", "-fPIC", "fault.c", "-o", "fault.so"}).status, 0);
  write("user.c", R"(#include <mpi.h>
    #define ALLREDUCE(name) int name(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
    ALLREDUCE(right) { MPI_Reduce(in, out, n, type, op, 0, comm); return MPI_Bcast(out, n, type, 0, comm); }
    ALLREDUCE(wrong) { MPI_Reduce(in, out, n, type, op, 0, comm); return MPI_Bcast(out, n, type, 1, comm); })");
  const Outcome outcome = execute({"env", "LD_PRELOAD=" + (directory() / "fault.so").string(), COLLCHECK_PROGRAM,
                                   "replay", "-j1", "--engine", "mpich", "user/allreduce/right nodes=0,0 poison=00",
                                   "user/allreduce/wrong nodes=0,0 poison=00", "--source", "user.c", "--entry",
                                   "allreduce=right", "--entry", "allreduce=wrong"});
  EXPECT_THAT(outcome.output, testing::ContainsRegex("unsupported +user/allreduce/right"));
  EXPECT_THAT(outcome.output, testing::HasSubstr("the library fails in MPI_Bcast or MPI_Reduce"));
  EXPECT_THAT(outcome.output, testing::ContainsRegex("wrong-result +user/allreduce/wrong"));
}

}  // namespace
}  // namespace collcheck::test
