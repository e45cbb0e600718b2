// A leak means the same on every engine.
#include <gmock/gmock.h>

#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

TEST_P(Verdicts, OnWhatIsLeftBehind) {
  expect_verdicts("faulty/resources.c",
                  {{"barrier/waits_for_the_world nodes=0,0,0"},
                   {"barrier/waits_for_the_world nodes=0,0"},
                   {"barrier/gives_everything_back nodes=0,0"},
                   {"barrier/keeps_a_short_log nodes=0,0 calls=2"},
                   {"barrier/keeps_a_log calls=2", "leak", "again on every call"},
                   {"barrier/keeps_a_table", "leak", "once for the process"},
                   {"barrier/unmaps_one_page_of_two", "leak", "never unmaps 4096 bytes"},
                   {"barrier/closes_one_end", "leak", "file descriptor"},
                   {"barrier/frees_what_mpi_gave", "mismatched-free", "from MPI_Alloc_mem to free"},
                   {"barrier/frees_twice", "double-free"},
                   {"barrier/shifts_by_memcpy", "misuse", "overlap"},
                   {"barrier/sends_to_deaf_ears nodes=0,0", "stray-message", "never received"}});
}

TEST_P(Verdicts, AllowOnlyWhatIsKeptAndHasABound) {
  expect_verdicts("faulty/resources.c",
                  {{"barrier/keeps_a_table"},
                   {"barrier/loses_its_first_table", "leak"},
                   {"barrier/keeps_a_chain", "leak", "again on every call"}},
                  {"--allow-kept"});
}

TEST_P(Verdicts, ACacheByAddressHasABound) {
  expect_verdicts("faulty/on_real_ranks.c", {{"bcast/registers_buffers nodes=0,0"}}, {"--allow-kept"});
}

}  // namespace
}  // namespace collcheck::test
