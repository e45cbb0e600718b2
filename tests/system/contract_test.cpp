// What a project file says of a whole library: patterns, conversions, refusals, types and restrictions.
#include "support/real_ranks.hpp"
#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string contract_project(const std::string& rest) {
  return "sources = ['" + data_path("tests/data/faulty/contract.c").string() + "']\n" + rest;
}

const std::string spreading_entry = "[[entry]]\ncollective = 'bcast'\nsymbol = 'spread_*'\n";
const std::string swapping_entry = "[[entry]]\ncollective = 'alltoallv'\nsymbol = 'swap_wide'\n";
const std::string summing_entry = "[[entry]]\ncollective = 'allreduce'\nsymbol = 'sum_over_input'\n";

TEST_P(Verdicts, SignaturesConvertAndARefusalIsCheckedForLeaks) {
  write("collcheck.toml", contract_project("refuses = ['MPI_ERR_SIZE']\n" + spreading_entry + swapping_entry +
                                           summing_entry + "clobbers_input = true\n"));
  const Outcome outcome =
      collcheck({"replay", "-j1", "--engine", GetParam(), "user/bcast/spread_even nodes=0,0 root=1",
                 "user/bcast/spread_even nodes=0,0 count=5 calls=2", "user/bcast/spread_leaky ranks=1",
                 "user/alltoallv/swap_wide nodes=0,0 counts=1,2,3,4 displs=gaps",
                 "user/allreduce/sum_over_input nodes=0,0 count=2"});
  EXPECT_THAT(outcome.kinds(), ElementsAre("leak")) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("3 passed, 1 failed, 1 unsupported"));
}

class Contract : public Sandbox {
 protected:
  void write_project(const std::string& rest) { write("collcheck.toml", contract_project(rest)); }

  std::set<std::string> kinds_of(const std::string& line) { return collcheck({"replay", "user/" + line}).kinds(); }

  Outcome search(const std::string& targets) {
    return collcheck({"run", targets, "-j1", "--cases", "40", "--set", "ranks=1..6"});
  }
};

TEST_F(Contract, OnlyADeclaredErrorOfEveryRankIsARefusalAndItHidesNoOtherCall) {
  write_project(spreading_entry + "refuses = ['MPI_ERR_SIZE']\n");
  EXPECT_THAT(kinds_of("bcast/spread_split ranks=2"), ElementsAre("error-return"));
  EXPECT_THAT(kinds_of("bcast/spread_split ranks=2 root=1"), ElementsAre("error-return"));
  EXPECT_THAT(kinds_of("bcast/spread_even ranks=2 count=2 after=bcast(count=5)"), ElementsAre("wrong-result"));
  const Outcome refused = collcheck({"replay", "user/bcast/spread_even ranks=3"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.output, HasSubstr("refuses it with MPI_ERR_SIZE"));
  write_project(spreading_entry + "refuses = ['MPI_ERR_ARG']\n");
  EXPECT_THAT(kinds_of("bcast/spread_even ranks=3"), ElementsAre("error-return"));
  write_project(
      "[[entry]]\ncollective = 'barrier'\nname = 'b'\nrefuses = ['-7']\ncomm_setup = 'return -7;'\ncall = 'return "
      "1;'\n");
  EXPECT_THAT(collcheck({"replay", "user/barrier/b ranks=2"}).output, HasSubstr("refuses it with -7"));
}

TEST_F(Contract, TheSendBufferIsScratchOnlyIfDeclaredAndOnlyWithinItsBounds) {
  write_project(summing_entry);
  EXPECT_THAT(kinds_of("allreduce/sum_over_input"), ElementsAre("clobber"));
  write_project(summing_entry + "clobbers_input = true\n");
  EXPECT_THAT(kinds_of("allreduce/sum_over_input count=3"), ElementsAre("overflow"));
}

TEST_F(Contract, APatternLeavesOwnEntriesAloneAndNamesWhatItCannotCall) {
  write_project("restrict = ['plain_types=yes', 'op=max', 'ranks<=1 for bcast/spread_l*']\n" + spreading_entry +
                "[[entry]]\ncollective = 'bcast'\nname = 'own'\nsymbol = 'spread_split'\n");
  const std::string list = collcheck({"list"}).output;
  EXPECT_THAT(list,
              testing::MatchesRegex("user/bcast/spread_even +needs one predefined type[^;\n]*\n"
                                    "user/bcast/spread_leaky [^\n]*at most 1 rank[^\n]*\nuser/bcast/own [^;\n]*\n"));
  const std::string output =
      collcheck({"replay", "user/bcast/spread_even ranks=2", "user/bcast/spread_even ranks=2 type=double_int"}).output;
  EXPECT_THAT(output, HasSubstr("1 passed, 0 failed, 1 unsupported"));
  EXPECT_THAT(output, HasSubstr("another signature: spread_depth"));
}

TEST_F(Contract, MistakesInItAreRefusedWithTheirLine) {
  const std::string head = "[[entry]]\ncollective = 'allreduce'\n";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {head + "symbol = 'absent_*'", ":2: no function matches 'absent_*'"},
           {head + "symbol = 'sum_s*'", ":2: no function that matches 'sum_s*' has the signature of MPI_Allreduce"},
           {head + "symbol = 'sum_*'\nname = 'a'", ":5: with a pattern"},
           {"refuses = ['MPI_ERR_SZIE']\n" + summing_entry, "collcheck.toml:2:"},
           {"refuses = ['1); exit(0']\n" + summing_entry, ":2: `refuses` takes an error's name"},
           {"restrict = ['in_place=no for']\n" + summing_entry, ":2: expected CONDITION... for NAME"},
           {summing_entry + "types = ['dobule']", "did you mean 'double'"},
           {spreading_entry + "clobbers_input = true", ":5: `clobbers_input` is for a send buffer"}}) {
    write_project(text);
    const Outcome outcome = collcheck({"run", "--cases", "1"});
    EXPECT_EQ(outcome.status, 2) << text;
    EXPECT_THAT(outcome.output, HasSubstr(words));
  }
}

TEST_F(Contract, StatementsSeeEachOfTheTypesAsT) {
  const auto write_gather = [&](const std::string& more) {
    write("collcheck.toml",
          "[[entry]]\ncollective = 'gather'\nname = 'typed'\ntypes = ['int', 'c_double_complex', 'short_int']\ncall = "
          "'''" +
              more + R"(
      int rank, count = sendcount;
      MPI_Comm_rank(comm, &rank);
      if (rank == root) count = recvcount;
      return MPI_Gather(sendbuf, count * sizeof(T), MPI_BYTE, recvbuf, count * sizeof(T), MPI_BYTE, root, comm);''')");
  };
  write_gather("");
  EXPECT_THAT(search("user/*").output, HasSubstr("40 passed"));
  write_gather("if (sizeof(T) == 16) return MPI_ERR_TYPE;");
  EXPECT_GE(std::stoi(search("user/*").targets.front().at("failed")), 10);
}

TEST_F(Contract, AnExportedProgramConvertsToo) {
  write_project(swapping_entry);
  ASSERT_EQ(collcheck({"export", "user/alltoallv/swap_wide ranks=2 counts=1,2,3,4 displs=gaps", "-o", "bug.c"}).status,
            0);
  const Outcome outcome =
      execute({"sh", "-c", R"(sed -n 's|^//   smpi|smpi|p' bug.c >run.sh && test -s run.sh && sh -e run.sh)"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST_F(Contract, AdviceToRestrictCanBePastedAndHidesNoLeak) {
  const std::string rest =
      "[[entry]]\ncollective = 'bcast'\nsymbol = 'spread_even'\n[[entry]]\ncollective = 'bcast'\nsymbol = "
      "'spread_leaky'\n";
  write_project("restrict = ['count>=6']\n" + rest);
  const std::string output = search("user/*").output;
  const std::size_t start = output.find("  restrict = [");
  ASSERT_NE(start, std::string::npos) << output;
  const std::string block = output.substr(start, output.find("]\n", start) + 2 - start);
  EXPECT_THAT(block, HasSubstr(R"("odd_ranks=no for spread_even")"));
  EXPECT_THAT(block, Not(HasSubstr("leaky")));
  write_project(block + rest);
  EXPECT_THAT(search("user/*/spread_even").output, HasSubstr("40 passed"));
}

class ContractOnRealRanks : public RealRanks {};

TEST_F(ContractOnRealRanks, FortranCodeIsCheckedAsALibrary) {
  if (!has_library("mpich")) GTEST_SKIP();
  write("spread.f90", R"(subroutine spread_two(x, comm, ierr) bind(C)
  use mpi
  integer, value :: comm
  integer :: x(*), ierr
  call MPI_Bcast(x, 2, MPI_INTEGER, 0, comm, ierr)
end subroutine
)");
  ASSERT_EQ(execute({"mpif90.mpich", "-g", "-fPIC", "-shared", "spread.f90", "-o", "libspread.so"}).status, 0);
  write("collcheck.toml", R"(libraries = ['libspread.so']
    [[entry]]
    collective = 'bcast'
    name = 'f'
    call = 'void spread_two(int*, MPI_Fint, MPI_Fint*); MPI_Fint e; spread_two(buffer, MPI_Comm_c2f(comm), &e); return e;')");
  const Outcome outcome = collcheck({"replay", "--engine", "mpich", "user/bcast/f nodes=0,0 count=2"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

}  // namespace
}  // namespace collcheck::test
