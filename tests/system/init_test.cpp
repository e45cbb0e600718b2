// `collcheck init` on small libraries: what it writes must run, and what it cannot know it must say.
#include <fmt/format.h>

#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Init : public Sandbox {
 protected:
  // Returns the file, all of whose entries must pass.
  std::string expect_written(const std::string& words, int targets) {
    const Outcome outcome = collcheck({"init"});
    EXPECT_THAT(outcome.output, HasSubstr(words));
    if (outcome.status != 0) return "";
    const Outcome run = collcheck({"run", "-j1", "--cases", "12", "--set", "ranks=2..4"});
    EXPECT_EQ(run.status, 0) << run.output << read("collcheck.toml");
    EXPECT_EQ(run.targets.size(), targets) << read("collcheck.toml");
    return read("collcheck.toml");
  }
};

TEST_F(Init, ItTakesTheBuildsFlagsAndALibraryMayStartMpiItself) {
  write("mine.c", R"(#include <mpi.h>
static int is_ready;
void mine_init(void) { is_ready = MPI_Init(0, 0) == MPI_SUCCESS; }
void mine_finalize(void) { MPI_Finalize(); }
#ifdef WITH_BARRIER
int mine_barrier(MPI_Comm comm) { return is_ready ? MPI_Barrier(comm) : 1; }
#endif
)");
  write("compile_commands.json",
        R"([{"directory": ".", "file": "mine.c", "command": "gcc -DWITH_BARRIER -c mine.c"}])");
  EXPECT_THAT(expect_written("1 function", 1), testing::AllOf(HasSubstr("compile_commands"), HasSubstr("mine_init")));
}

TEST_F(Init, ItMatchesByTypesAndOrderAndThenByNames) {
  for (const char* folder : {"include", "src", "bench"}) std::filesystem::create_directory(directory() / folder);
  write("include/mine.h", R"(#include <mpi.h>
typedef struct Team Team;
void mine_init(void);
int team_create(MPI_Comm comm, Team** team);
void team_free(Team* team);
int team_barrier(Team* team);
static inline int inline_barrier(MPI_Comm comm) { return MPI_Barrier(comm); })");
  write("src/mine.c", R"(#include <stdlib.h>
#include "mine.h"
int helper(void);
static int is_ready;
struct Team { MPI_Comm comm; };
void mine_init(void) { is_ready = helper(); }
int team_create(MPI_Comm comm, Team** team) { (*team = malloc(sizeof **team))->comm = comm; return 0; }
void team_free(Team* team) { free(team); }
int team_barrier(Team* team) { return is_ready ? MPI_Barrier(team->comm) : 1; }
static int hidden_barrier(MPI_Comm comm) { return 1; }
int swapped_bcast(void* data, int root, MPI_Datatype type, int n, MPI_Comm comm) { return MPI_Bcast(data, n, type, root, comm); }
void padded_alltoall(char* a, int* b, int* c, MPI_Datatype d, char* e, int* f, int* g, MPI_Datatype h, MPI_Comm i) {
  MPI_Alltoallv(a, b, c, d, e, f, g, h, i);
}
int scan_sum(double* out, const double* in, int n, MPI_Comm comm) { return MPI_Scan(in, out, n, MPI_DOUBLE, MPI_SUM, comm); }
int ring(const void* a, int b, MPI_Datatype c, void* d, int e, MPI_Datatype f, MPI_Comm g) { return hidden_barrier(g); }
int send_on(void* data, int n, MPI_Datatype type, int peer, MPI_Comm comm) { return 1; }
int kary_allreduce(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, int radix, MPI_Comm comm) {
  return MPI_Allreduce(in, out, n, type, op, comm) + (radix < 2);
})");
  write("src/helper.c", "int helper(void) { return 1; }");
  write("src/gpu.c", "#include <absent.h>");
  write("bench/main.c", "int main(void) { return 0; }");
  write("bench/time.c",
        "#include <mpi.h>\nint time_bcast(void* data, int n, MPI_Comm comm, double* seconds) { return 0; }");
  std::string written = expect_written("5 functions ready to run, 2 to complete\nleft out src/gpu.c", 5);
  EXPECT_THAT(written, HasSubstr("may be allgather or alltoall"));
  EXPECT_THAT(written, Not(HasSubstr("bench")));

  // An entry that is to be completed compiles as it stands.
  const std::size_t start = written.find("# [[entry]]\n# collective = \"allreduce\"");
  for (std::size_t at = start; (at = written.find("# ", at)) != std::string::npos;) written.erase(at, 2);
  write("collcheck.toml", written);
  EXPECT_THAT(collcheck({"replay", "user/allreduce/kary_allreduce ranks=2"}).output, HasSubstr("1 passed"));
  EXPECT_EQ(collcheck({"init"}).status, 2);
  EXPECT_EQ(read("collcheck.toml"), written);
}

TEST_F(Init, ManyFunctionsFromAMacroGetPatternsThatTakeNoOther) {
  std::string source = R"(#include <mpi.h>
#define FOLD(name, with) int name(const void* in, void* out, unsigned long n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) { \
  return with(in, out, n, type, op, comm); }
FOLD(my_scan, MPI_Scan)
)";
  for (int number = 0; number < 6; ++number) source += fmt::format("FOLD(my_allreduce_{}, MPI_Allreduce)\n", number);
  write("mine.c", source);
  EXPECT_THAT(expect_written("7 functions ready", 7), HasSubstr(R"(symbol = "my_allreduce_*")"));
}

TEST_F(Init, ATemplateInAHeaderGetsTypes) {
  write("mine.hpp", R"(#include <mpi.h>
namespace my {
template <class T>
void broadcast(MPI_Comm comm, T* data, int count, int root) { MPI_Bcast(data, count * sizeof(T), MPI_BYTE, root, comm); }
template <class T, class Op>
void scan(MPI_Comm comm, T* data, Op op) {}
})");
  EXPECT_THAT(expect_written("that is a collective: my::scan", 1),
              HasSubstr("my::broadcast<T>(comm, (T*)buffer, count, root);"));
}

}  // namespace
}  // namespace collcheck::test
