// The MPI calls of the user's code: each erroneous one is found at its line, and legal ones get the standard's answers.
#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "common/basics/text.hpp"
#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

// A barrier that a macro defines, and the finding that a comment in it expects.
struct MarkedBarrier {
  std::string name;
  int line = 0;
  std::string kind;
  std::string words;
};

std::vector<MarkedBarrier> barriers_in(const std::string& path) {
  const std::regex opening(R"(^[A-Z]+\((\w+)\))");
  const std::regex mark(R"(/\* ([a-z-]+): (.*) \*/$)");
  std::vector<MarkedBarrier> barriers;
  std::istringstream lines(read_text_file(path));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::smatch found;
    if (std::regex_search(line, found, opening)) barriers.push_back({found[1], 0, "", ""});
    if (std::regex_search(line, found, mark)) barriers.back() = {barriers.back().name, number, found[1], found[2]};
  }
  return barriers;
}

// A real library may have words of its own.
void expect_marks(const Outcome& outcome, const std::vector<MarkedBarrier>& barriers, bool with_words) {
  ASSERT_EQ(outcome.status, 1) << outcome.output;
  for (const MarkedBarrier& barrier : barriers) {
    SCOPED_TRACE(barrier.name);
    std::vector<Fields> own = outcome.findings;
    std::erase_if(own, [&](const Fields& finding) { return finding.at("target") != "user/barrier/" + barrier.name; });
    EXPECT_EQ(own.size(), 1);
    for (const Fields& finding : own) {
      EXPECT_EQ(finding.at("kind"), barrier.kind);
      EXPECT_THAT(finding.at("location"), testing::EndsWith(fmt::format("misuse.c:{}", barrier.line)));
      EXPECT_THAT(finding.at("message"), testing::HasSubstr(with_words ? barrier.words : ""));
    }
  }
}

class MpiCalls : public Sandbox {
 protected:
  Outcome run_barriers(const std::string& path, std::vector<std::string> options) {
    options.insert(options.begin(), {"run", "-j", "1", "--source", path});
    for (const MarkedBarrier& barrier : barriers_in(path))
      options.insert(options.end(), {"--entry", "barrier=" + barrier.name});
    return collcheck(options);
  }
};

TEST_F(MpiCalls, ThatAreErroneousAreFoundOnceAtTheirLine) {
  const std::string path = data_path("tests/data/faulty/misuse.c");
  const Outcome outcome =
      run_barriers(path, {"--cases", "1", "--set", "nodes=0,0,1,1", "--set", "comm=world", "--set", "send=eager",
                          "--set", "calls=1", "--set", "comms=1", "--set", "timing=0"});
  expect_marks(outcome, barriers_in(path), true);
}

// The manual says why these need the simulator.
bool needs_simulator(const MarkedBarrier& barrier, const std::string& code) {
  const auto lines_before = [&](const char* text) {
    return std::count(code.begin(), code.begin() + static_cast<std::ptrdiff_t>(code.find(text)), '\n');
  };
  return barrier.line > lines_before("/* Windows */") || barrier.name == "is_not_ready" ||
         barrier.name == "attaches_room_for_one";
}

// A misuse ends its job, so the libraries share the cases between them.
TEST_P(Verdicts, OnErroneousCallsOfRealRanks) {
  const std::string path = data_path("tests/data/faulty/misuse.c");
  if (is_simulated()) return expect_verdicts("faulty/misuse.c", {{"barrier/negative_count ranks=2", "misuse"}});
  std::vector<MarkedBarrier> barriers = barriers_in(path);
  std::erase_if(barriers, [&, turn = 0](const MarkedBarrier& barrier) mutable {
    return needs_simulator(barrier, read_text_file(path)) || ++turn % 12 != (GetParam() == "mpich" ? 0 : 3);
  });
  std::vector<std::string> command = {"replay", "--engine", GetParam(), "--source", path};
  for (const MarkedBarrier& barrier : barriers)
    command.insert(command.end(),
                   {"--entry", "barrier=" + barrier.name, "user/barrier/" + barrier.name + " nodes=0,0,0,0 poison=00"});
  expect_marks(collcheck(command), barriers, false);
}

TEST_F(MpiCalls, ThatAreLegalGetTheStandardsAnswers) {
  const std::string path = data_path("tests/data/correct/standard_answers.c");
  const Outcome outcome = run_barriers(path, {"--cases", "30", "--set", "ranks=1..9"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.targets.size(), barriers_in(path).size());
  for (const Fields& target : outcome.targets) EXPECT_EQ(target.at("passed"), "30") << target.at("name");
}

TEST_F(MpiCalls, ThatTheSimulatorLacksMakeTheCaseUnsupported) {
  const std::string path = directory() / write("lacking.c", R"(#include <mpi.h>
#define LACKS(name) int name(MPI_Comm comm)
LACKS(intercommunicators) { return MPI_Intercomm_merge(comm, 0, &comm); }
LACKS(files) { return MPI_File_open(comm, "none", MPI_MODE_RDONLY, MPI_INFO_NULL, (MPI_File[1]){0}); }
)");
  const Outcome outcome = run_barriers(path, {"--cases", "2"});
  EXPECT_THAT(outcome.findings, testing::IsEmpty());
  EXPECT_THAT(outcome.output, testing::HasSubstr("MPI_Intercomm_merge"));
  EXPECT_THAT(outcome.output, testing::HasSubstr("MPI_File_open"));
  EXPECT_THAT(outcome.output, testing::HasSubstr("0 passed"));
}

}  // namespace
}  // namespace collcheck::test
