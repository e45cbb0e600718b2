// What helps to mend a fault: who waits for whom, what the code printed, gdb, and names from separate debug files.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/basics/text.hpp"
#include "support/sandbox.hpp"
#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string debugged_source() { return data_path("tests/data/faulty/debugging.c"); }

// Of the line that ends in this comment.
std::string line_marked(const std::string& comment) {
  const std::string text = read_text_file(debugged_source());
  const std::string before = text.substr(0, text.find("/* " + comment + " */"));
  return fmt::format("debugging.c:{}", std::count(before.begin(), before.end(), '\n') + 1);
}

// `line` is COLLECTIVE/FUNCTION KEY=VALUE...
std::vector<std::string> replay_of(const std::string& line, const std::vector<std::string>& options = {}) {
  std::string entry = line.substr(0, line.find(' '));
  entry[entry.find('/')] = '=';
  std::vector<std::string> words = {"replay", "user/" + line, "--source", debugged_source(), "--entry", entry};
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

class Debugging : public Sandbox {
 protected:
  Fields finding_of(const std::string& line) { return collcheck(replay_of(line)).findings.at(0); }

  // From where collcheck has said all that it has to.
  std::string in_gdb(const std::string& line, const std::string& commands) {
    std::vector<std::string> words = {"sh", "-c", R"(echo "$0" | DEBUGINFOD_URLS= "$@")", commands, COLLCHECK_PROGRAM};
    for (const std::string& word : replay_of(line, {"--debug"})) words.push_back(word);
    const Outcome outcome = execute(words);
    EXPECT_EQ(outcome.status, 1) << outcome.output;
    return outcome.output.substr(outcome.output.find("--debug:"));
  }
};

TEST_F(Debugging, DeadlocksNameTheirReasonAndItsLines) {
  struct Deadlock {
    std::string line;
    std::string reason;
    std::vector<std::string> marks;
  };
  const std::vector<Deadlock> deadlocks = {
      {"wrong_tag ranks=3", "tag 7, and rank 1 waits for tag 8", {"tag sent", "tag awaited"}},
      {"wrong_communicator ranks=2",
       "the communicator differs",
       {"communicator posted", "communicator sent", "communicator awaited"}},
      {"wrong_destination ranks=3", "from rank 0, which sends it to rank 2", {"destination sent"}},
      {"wrong_source ranks=3", "from another peer, rank 2", {}},
      {"wrong_probe ranks=2", "probes for tag 8", {"probe"}},
      {"wrong_poll ranks=2", "the tag differs", {"poll posted"}},
      {"skipped_collective ranks=4", "2 ranks wait in a circle", {"collective"}},
      {"held_up ranks=3", "rank 1 waits for a message from rank 2, which has returned", {"held up"}},
      {"send_circle ranks=40", "40 ranks wait in a circle", {"circle"}}};
  std::vector<std::string> words = {"replay", "--source", debugged_source()};
  for (const Deadlock& deadlock : deadlocks) {
    const std::string& line = deadlock.line;
    words.insert(words.end(), {"user/barrier/" + line, "--entry", "barrier=" + line.substr(0, line.find(' '))});
  }
  std::vector<Fields> findings = collcheck(words).findings;
  // A rank that returns at once also leaves the barrier too early.
  std::erase_if(findings, [](const Fields& finding) { return finding.at("kind") == "wrong-result"; });
  ASSERT_EQ(findings.size(), deadlocks.size());
  for (const Fields& finding : findings) {
    const auto expected = std::find_if(deadlocks.begin(), deadlocks.end(), [&](const Deadlock& deadlock) {
      return ("user/barrier/" + deadlock.line).starts_with(finding.at("target"));
    });
    const std::string& steps = finding.at("steps");
    EXPECT_THAT(finding.at("message"), HasSubstr(expected->reason));
    EXPECT_LT(std::count(steps.begin(), steps.end(), '{'), 10) << steps;
    for (const std::string& mark : expected->marks) EXPECT_THAT(steps, HasSubstr(line_marked(mark)));
  }
}

TEST_F(Debugging, OutputSurvivesADeadlockWithoutTheSimulatorsOwn) {
  EXPECT_EQ(finding_of("barrier/wrong_tag ranks=2").at("output"), "rank 0 is hererank 1 is here");
}

TEST_F(Debugging, TheEndOfLongOutputSurvivesACrash) {
  const std::string output = finding_of("barrier/chatty_crash ranks=1").at("output");
  EXPECT_THAT(output, testing::EndsWith("line 1999\nto stderr\nlast words"));
  EXPECT_LT(output.size(), 5000);
}

TEST_F(Debugging, GdbStartsInTheFaultyFrameAtTheFaultyTime) {
  for (const auto& [line, mark, value] :
       {std::array<std::string, 3>{"barrier/chatty_crash ranks=2", "crash", "ranks + 1"},
        {"barrier/overflow ranks=2", "overflow", "round"},
        {"barrier/one_leak_in_five ranks=2", "leak", "round"},
        {"barrier/late_deadlock ranks=2", "late deadlock", "round"},
        {"bcast/spoiled_bcast ranks=2", "spoiled", "rank + 2"}}) {
    const std::string session = in_gdb(line, "print " + value);
    EXPECT_THAT(session, HasSubstr("/* " + mark + " */"));
    EXPECT_THAT(session, HasSubstr("$1 = 3\n"));
  }
}

TEST_F(Debugging, SaysWhyThereIsNoGdbSession) {
  const Outcome passing = collcheck({"replay", "simgrid/barrier/default ranks=2", "--debug"});
  EXPECT_EQ(passing.status, 0);
  EXPECT_THAT(passing.output, HasSubstr("no fault to stop at"));
  const Outcome two = collcheck({"replay", "simgrid/barrier/default", "simgrid/bcast/default", "--debug"});
  EXPECT_EQ(two.status, 2);
  EXPECT_THAT(two.output, HasSubstr("one case"));
  const Outcome bare = execute({"env", "PATH=", COLLCHECK_PROGRAM, "replay", "simgrid/barrier/default", "--debug"});
  EXPECT_EQ(bare.status, 2);
  EXPECT_THAT(bare.output, HasSubstr("install the package gdb"));
}

TEST_F(Debugging, DebugFilesChangeLocationsAndNoSite) {
  std::vector<std::string> compile = {
      "clang", "-g", "-shared", "-fPIC", "-Wl,--build-id=0x0123456789abcdef", "-o", "bare.so", debugged_source()};
  for (const std::string& flag : simgrid_include_flags()) compile.push_back(flag);
  ASSERT_EQ(execute(compile).status, 0);
  const std::string served = "server/buildid/0123456789abcdef/debuginfo";
  write(served, "");
  ASSERT_EQ(execute({"objcopy", "--only-keep-debug", "bare.so", served}).status, 0);
  ASSERT_EQ(execute({"objcopy", "--only-keep-debug", "bare.so", "linked.debug"}).status, 0);
  ASSERT_EQ(execute({"objcopy", "--strip-all", "bare.so"}).status, 0);
  ASSERT_EQ(execute({"objcopy", "--add-gnu-debuglink=linked.debug", "bare.so", "linked.so"}).status, 0);
  const auto report = [&](const std::string& library, const std::string& servers) {
    std::string text =
        execute({"env", "DEBUGINFOD_URLS=" + servers, "DEBUGINFOD_CACHE_PATH=" + (directory() / "cache").string(),
                 COLLCHECK_PROGRAM, "replay", "user/barrier/one_leak_in_five ranks=1", "--library", library, "--entry",
                 "barrier=one_leak_in_five", "--json", "report.json", "--verbose"})
            .output;
    EXPECT_THAT(read("report.json"), HasSubstr("static_function:malloc#1<one_leak_in_five:static_function#1"));
    return text;
  };
  EXPECT_THAT(report("./bare.so", ""),
              AllOf(HasSubstr("allocated in bare.so+0x"), HasSubstr("for line numbers in bare.so")));
  const auto is_named = AllOf(HasSubstr("allocated in one_leak_in_five_on at "), HasSubstr(line_marked("leak")),
                              Not(HasSubstr("for line numbers")));
  EXPECT_THAT(report("./linked.so", ""), is_named);
  EXPECT_THAT(report("./bare.so", "file://" + (directory() / "server").string()), is_named);
}

class DebuggingRealRanks : public Verdicts {};

TEST_P(DebuggingRealRanks, ADeadlockHasEachRanksLineAndOutput) {
  const Fields finding =
      collcheck(replay_of("barrier/wrong_tag ranks=2 send=sync", {"--engine", GetParam()})).findings.at(0);
  EXPECT_THAT(finding.at("steps"), AllOf(HasSubstr(line_marked("tag sent")), HasSubstr(line_marked("tag awaited"))));
  EXPECT_EQ(finding.at("output"), "rank 0 is here\nrank 1 is here");
}

INSTANTIATE_TEST_SUITE_P(OneLibrary, DebuggingRealRanks, testing::Values("mpich"));

}  // namespace
}  // namespace collcheck::test
