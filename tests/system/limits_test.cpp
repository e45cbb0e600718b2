// Limits that others set, code that would take the machine, and signals.
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using Command = std::vector<std::string>;

Command operator+(Command front, const Command& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class Limits : public Verdicts {
 protected:
  void TearDown() override {
    for (const pid_t process : all_processes()) {
      std::ostringstream environment;
      environment << std::ifstream(fmt::format("/proc/{}/environ", process)).rdbuf();
      EXPECT_EQ(environment.str().find(victims()), std::string::npos) << process << " has survived";
    }
  }

  // It also marks every process of a test.
  [[nodiscard]] std::string victims() const { return "VICTIMS=" + (directory() / "victims").string(); }

  // Each function on two ranks, all at once.
  [[nodiscard]] Command replay(const Command& functions) const {
    Command command = {"env",    victims(),  COLLCHECK_PROGRAM,
                       "replay", "--engine", GetParam(),
                       "-j8",    "--source", data_path("tests/data/faulty/runaways.c")};
    for (const std::string& name : functions)
      command =
          command + Command{"--entry", "barrier=" + name, fmt::format("user/barrier/{} nodes=0,0 poison=00", name)};
    return command;
  }

  void expect_pass(const Command& command) {
    const Outcome outcome = execute(command);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.output,
                testing::AllOf(HasSubstr("no new findings"), testing::Not(HasSubstr("outside the contract"))));
  }

  void expect_refusal(const Command& command, const std::string& words) {
    const Outcome outcome = execute(command);
    EXPECT_EQ(outcome.status, 3) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(words));
  }

  // `trials` have a function's name for a line.
  void expect_findings(const std::vector<Trial>& trials) {
    Command functions;
    for (const Trial& trial : trials) functions.push_back(trial.line);
    const Outcome outcome = execute(replay(functions));
    EXPECT_EQ(outcome.status, 1) << outcome.output;
    for (const Trial& trial : trials) {
      EXPECT_THAT(outcome.output, testing::ContainsRegex(fmt::format("\n{} +user/barrier/{} [^\n]*\n[^\n]*{}",
                                                                     trial.kind, trial.line, trial.words)));
    }
  }

  // Root is exempt from the limit on processes. This user has none, and no home, but can read the build.
  static Command as_stranger() {
    if (getuid() != 0) return {};
    const std::string id = std::to_string(40'000 + getpid() % 20'000);
    return {"setpriv",
            "--reuid",
            id,
            "--regid",
            id,
            "--clear-groups",
            "--inh-caps=+dac_override",
            "--ambient-caps=+dac_override"};
  }

  static Command after_mounting(const std::string& script) {
    return {"unshare", getuid() == 0 ? "-m" : "-rm", "sh", "-ec", script + "\nexec \"$@\"", "sh"};
  }

  static Command with_tmpdir(const std::string& options, const std::string& then = "") {
    return after_mounting(
        fmt::format("mkdir -p t; mount -t tmpfs -o {} none t; export TMPDIR=$PWD/t; {}", options, then));
  }

  bool can_mount() { return execute(with_tmpdir("size=4k") + Command{"true"}).status == 0; }

  // Runs `action` once the case waits, with the ids of its process and of that one's parent.
  Outcome while_it_waits(const std::string& action) {
    std::filesystem::remove(directory() / "victims");
    const std::string script =
        "(until [ -s victims ] || ! kill -0 $$; do sleep 0.05; done; read own parent < victims; " + action +
        ") & exec \"$@\"";
    return execute(Command{"sh", "-c", script, "sh"} + replay({"waits_once"}));
  }
};

class SimulatedLimits : public Limits {};
class TmpdirLimits : public Limits {};

INSTANTIATE_TEST_SUITE_P(On, Limits, testing::Values("simgrid", "mpich", "openmpi"),
                         [](const auto& engine) { return engine.param; });
INSTANTIATE_TEST_SUITE_P(On, SimulatedLimits, testing::Values("simgrid"),
                         [](const auto& engine) { return engine.param; });

INSTANTIATE_TEST_SUITE_P(On, TmpdirLimits, testing::Values("simgrid", "openmpi"),
                         [](const auto& engine) { return engine.param; });

// Each is raised by what a message asks for, so the run that passes has the least of all that is accepted.
TEST_P(Limits, TightUlimitsAreNamedAndTheLeastThatIsAcceptedWorks) {
  std::map<char, std::int64_t> limits = {{'v', 500}, {'n', 16}};
  // Another user's other processes come and go.
  if (getuid() == 0) limits['u'] = 2;
  std::set<char> named;
  Outcome outcome;
  for (int step = 0; step < 12; ++step) {
    Command command =
        as_stranger() + Command{"env", "-u", "HOME", "-u", "XDG_CACHE_HOME", "-u", "COLLCHECK_CACHE", "prlimit"};
    for (const auto& [letter, value] : limits)
      command.push_back(fmt::format("-{}{}", letter, letter == 'v' ? value << 20 : value));
    outcome = execute(command + replay({"runs_a_command"}));
    const std::string advice = ") is too tight; raise it by ";
    const std::size_t at = outcome.output.find(advice);
    if (at == std::string::npos) break;
    ASSERT_EQ(outcome.status, 3) << outcome.output;
    named.insert(outcome.output[at - 1]);
    limits.at(outcome.output[at - 1]) += std::stoi(outcome.output.substr(at + advice.size()));
  }
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(named.size(), limits.size());
}

TEST_P(TmpdirLimits, AFullOneIsNamed) {
  if (!can_mount()) GTEST_SKIP() << "no mount namespace";
  expect_refusal(with_tmpdir("size=4k", "echo > t/filler") + replay({"runs_a_command"}), "/t) is full");
  if (GetParam() == "openmpi") expect_refusal(with_tmpdir("size=4m") + replay({"runs_a_command"}), "/t) is too tight");
}

TEST_P(TmpdirLimits, ANoexecOneWorksFromReadOnlyDirectories) {
  if (!can_mount()) GTEST_SKIP() << "no mount namespace";
  const std::string folders = shell_quote(data_path("colls/..").string()) + " \"${COLLCHECK_CACHE%/*}\" \"$PWD\"";
  expect_pass(
      with_tmpdir("noexec",
                  "for each in " + folders +
                      R"(; do mount --rbind "$each" "$each"; mount -o remount,bind,ro "$each"; done; cd "$PWD")") +
      replay({"runs_a_command"}));
}

TEST_P(SimulatedLimits, AReadOnlyCheckoutRunsWhatIsBuilt) {
  if (!can_mount()) GTEST_SKIP() << "no mount namespace";
  write("bin/dpkg-query", "#!/bin/sh\nprintf '<installed %s>' \"$@\"\n");
  const std::string checkout = fmt::format(R"(chmod +x bin/dpkg-query; PATH=$PWD/bin:$PATH
    mkdir c; mount -t tmpfs none c; cp -r {} c; mkdir c/build; ln -s {} c/build; mount -o remount,ro c)",
                                           shell_quote(data_path("ci").string()), shell_quote(COLLCHECK_PROGRAM));
  expect_pass(after_mounting(checkout) + Command{"c/ci/collcheck", "replay", "simgrid/bcast/flattree ranks=2"});
}

TEST_P(SimulatedLimits, LoginNode) {
  const Command limited = {"prlimit", fmt::format("--as={}", std::int64_t{8} << 30)};
  const Command run = {COLLCHECK_PROGRAM, "run", "simgrid/reduce/mvapich2_two_level", "--cases", "60", "--verbose"};
  const auto counts = [&](const Command& command) {
    const Outcome outcome = execute(command);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    const std::size_t start = outcome.output.find("60 cases on ");
    return outcome.output.substr(start, outcome.output.find('\n', start) - start);
  };
  EXPECT_EQ(counts(limited + run), counts(run));
  expect_refusal(limited + run + Command{"--tool", "asan"}, "--tool asan cannot run under the limit on address space");
  expect_refusal(limited + replay({"needs_6_gib"}), "than fits under the limit on address space of 8192 MiB");
}

TEST_P(SimulatedLimits, OnlyCompilingNeedsTmpdir) {
  const Command missing = {"env", "TMPDIR=/nonexistent"};
  expect_pass(missing + Command{COLLCHECK_PROGRAM, "replay", "simgrid/bcast/flattree ranks=2"});
  expect_refusal(missing + replay({"runs_a_command"}), "TMPDIR (/nonexistent)");
}

TEST_P(SimulatedLimits, TheCgroupSetsTheDefaultMemory) {
  if (!can_mount()) GTEST_SKIP() << "no mount namespace";
  const Command in_cgroup = after_mounting(
      "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory\n"
      "echo 209715200 | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes");
  expect_refusal(in_cgroup + replay({"needs_300_mib"}), "past the limit on memory of 150 MiB (--memory)");
  expect_pass(in_cgroup + replay({"needs_300_mib"}) + Command{"--memory", "1G"});
  EXPECT_EQ(execute(replay({"needs_300_mib"}) + Command{"--memory", "much"}).status, 2);
}

TEST_P(SimulatedLimits, AWorldPastTheLimitOnMappingsIsRefused) {
  if (!can_mount()) GTEST_SKIP() << "no mount namespace";
  const Command replay_with_few = after_mounting("echo 1500 > few; mount --bind few /proc/sys/vm/max_map_count") +
                                  Command{COLLCHECK_PROGRAM, "replay"};
  expect_refusal(replay_with_few + Command{"bundled/bcast/binomial ranks=200"}, "1500 (sysctl vm.max_map_count)");
  expect_pass(replay_with_few + Command{"bundled/bcast/binomial ranks=20"});
}

TEST_P(Limits, RunawaysAreStoppedAndNamed) {
  const Trial mallocs{"mallocs", "hang", "allocates memory without end"};
  const Trial prints{"prints", "hang", "prints output without end"};
  const Trial forks{"forks", "crash", "forks a copy"};
  const Trial forks_by_hand{"forks_by_hand", "hang", "starts processes without end"};
  const Trial locks{"locks_twice_without_signals", "hang", "blocks outside MPI"};
  // Real ranks are dear to start, and those of both libraries keep their limits with the same code.
  if (GetParam() == "mpich") return expect_findings({mallocs, forks_by_hand});
  if (GetParam() == "openmpi") return expect_findings({prints, forks});
  expect_findings({mallocs,
                   prints,
                   forks,
                   forks_by_hand,
                   locks,
                   {"maps", "hang", "allocates memory without end"},
                   {"fills_memory", "hang", "allocates memory without end"},
                   {"starts_a_daemon", "crash", "leaves it behind"},
                   {"reads_a_pipe", "hang", "blocks outside MPI"},
                   {"pauses", "hang", "blocks outside MPI"},
                   {"sleeps", "hang", "blocks outside MPI"},
                   {"kills_itself", "crash", "dies of signal 9"}});
}

TEST_P(SimulatedLimits, KillingTheWorkerEachTimeIsAFinding) {
  const Outcome outcome = execute(replay({"kills_its_parent"}));
  EXPECT_EQ(outcome.status, 1) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("kills the processes that run it"));
}

TEST_P(Limits, AKillFromOutsideCostsARetry) {
  for (const char* action : {"kill -TERM $own", "kill -KILL $parent"}) {
    const Outcome outcome = while_it_waits(action);
    EXPECT_EQ(outcome.status, 0) << action << '\n' << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("1 passed"));
  }
}

TEST_P(SimulatedLimits, AHangUpEndsTheRunWithItsReports) {
  // Closing the terminal sends the signal, and makes every write to it fail.
  write("hang_up.py", R"(import os, pty, signal, sys, time
child, terminal = pty.fork()
if child == 0:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.execvp(sys.argv[1], sys.argv[1:])
while not os.path.exists("victims") and os.waitpid(child, os.WNOHANG)[0] == 0:
    time.sleep(0.05)
os.close(terminal)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
)");
  // So little memory leaves one job, which takes the cases in order.
  const Outcome outcome = execute(Command{"python3", "hang_up.py"} + replay({"forks", "waits_once"}) +
                                  Command{"--json", "report.json", "--memory", "200M"});
  EXPECT_EQ(outcome.status, 130) << outcome.output;
  EXPECT_THAT(read("report.json"), HasSubstr("forks a copy"));
}

}  // namespace
}  // namespace collcheck::test
