// Every case that was asked for is accounted for, and the verdict follows from that. On the fake engine.
#include <gmock/gmock.h>

#include <atomic>
#include <fstream>

#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/keys/keys.hpp"
#include "driver/run/campaign.hpp"
#include "driver/shrink/triggers.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/resources.hpp"
#include "fake_engine.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> new_kinds(const Results& results) {
  std::vector<std::string> kinds;
  for (const Finding& finding : results.findings) {
    if (finding.is_new()) kinds.push_back(name_of(finding.kind()) + (finding.unsteady ? ", unsteady" : ""));
  }
  return kinds;
}

Observation running_out_of_time(Kind kind = Kind::hang) {
  Observation seen = showing(kind);
  seen.symptoms.front().timed_out = true;
  return seen;
}

std::string with_record(FakeRun run) {
  run.writes_suppressions = true;
  return print_suppressions(parse_suppressions(run.suppressions, ""), {}, run().pass_records);
}

TEST(Account, SlowCasesPassAndEndNoSearch) {
  FakeRun run{[](const Case& c, const FakeProcess& process) {
    return process.has_long_limits ? showing(Kind::leak, holds("ranks>=17 in_place", c)) : running_out_of_time();
  }};
  run.cases = 1000;
  run.suppressions = "user/reduce/f leak f # why";
  const Results results = run();
  EXPECT_THAT(new_kinds(results), IsEmpty());
  EXPECT_GT(results.targets.front().failed, 0);
  EXPECT_EQ(results.targets.front().checked(), 1000);
}

TEST(Account, OneUncheckedCaseIsAShortfallAndAnyNumberOutsideTheContractIsNone) {
  const auto refusing = [](const Refusal& refusal, int every) {
    return FakeRun{[=, runs = std::make_shared<std::atomic<int>>()](const Case& /*c*/, const FakeProcess& /*process*/) {
      const bool is_rare_one = ++*runs % every == 0;
      return Observation{.refusal = is_rare_one == refusal.is_unchecked ? refusal : Refusal()};
    }};
  };
  EXPECT_THAT(refusing(outside_contract("declined"), 150)().shortfalls(), IsEmpty());
  EXPECT_THAT(refusing(outside_contract("declined"), 999)().shortfalls(), ElementsAre(HasSubstr("nothing checked")));
  FakeRun run = refusing(unchecked("too hard"), 150);
  EXPECT_THAT(run().shortfalls(), ElementsAre("user/reduce/f: 1 of 200 cases unchecked: too hard"));
  run.cases = 0;
  EXPECT_THAT(run().shortfalls(), ElementsAre(HasSubstr("no case was run")));
}

Behaviour hangs_if(const std::string& conditions, const std::string& leaks_if, std::atomic<int>& hangs) {
  return [=, &hangs](const Case& c, const FakeProcess& /*process*/) {
    if (!holds(conditions, c)) return showing(Kind::leak, holds(leaks_if, c));
    ++hangs;
    return running_out_of_time();
  };
}

TEST(Account, ANewHangLeavesOutOnlyTheCasesThatWouldRepeatIt) {
  std::atomic<int> hangs = 0;
  FakeRun run{hangs_if("odd_ranks", "ranks>=17 in_place count>=1000", hangs), 3000};
  const Results results = run();
  EXPECT_THAT(new_kinds(results), ElementsAre("leak", "hang"));
  const Tally& tally = results.targets.front();
  EXPECT_EQ(tally.cases(), 3000);
  EXPECT_GT(tally.unchecked, 1000);
  std::int64_t on_odd_ranks = 0;
  const Generator generator = run.target.generator({}, 1);
  for (std::uint64_t index = 0; index < 3000; ++index)
    on_odd_ranks += static_cast<int>(holds("odd_ranks", generator.at(index)));
  EXPECT_LE(tally.unchecked, on_odd_ranks);
}

TEST(Account, AKnownHangHidesNothingEvenUnderAnEntryThatIsTooWide) {
  std::atomic<int> hangs = 0;
  FakeRun run{hangs_if("odd_ranks ranks<=9", "ranks>=999", hangs), 2000, 1,
              "user/reduce/f hang f odd_ranks=yes # why\n"};
  run.suppressions = with_record(run);
  hangs = 0;
  const Results known = run();
  EXPECT_THAT(new_kinds(known), IsEmpty());
  EXPECT_THAT(known.shortfalls(), IsEmpty());
  EXPECT_EQ(known.targets.front().cases(), 2000);
  EXPECT_LT(hangs, 200);
  run.behaviour = hangs_if("odd_ranks ranks<=9", "odd_ranks ranks>=17 in_place", hangs);
  EXPECT_THAT(new_kinds(run()), ElementsAre("leak"));
}

TEST(Account, AStandstillThatNeverComesAgainIsAnUnsteadyFinding) {
  for (const char* engine : {"simgrid", "mpich"}) {
    std::atomic<int> runs = 0;
    FakeRun run{[&](const Case& /*c*/, const FakeProcess& /*process*/) {
      return ++runs == 50 ? running_out_of_time(Kind::deadlock) : Observation();
    }};
    run.target.engine = &engine_named(engine);
    const Results results = run();
    EXPECT_THAT(new_kinds(results), ElementsAre("deadlock, unsteady"));
    EXPECT_EQ(results.targets.front().passed, 199);
  }
}

Results replay_three(const Behaviour& behaviour) {
  Replay replay{.targets = {{TargetName::parse("user/reduce/f")}}};
  for (const char* keys : {"count=1", "count=2", "count=3"})
    replay.cases.push_back(parse_case(std::string("user/reduce/f ") + keys));
  Symbolizer symbolizer;
  Results results;
  replay.run({1, [&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); }, symbolizer, {}},
             {{}, {}}, results);
  return results;
}

TEST(Account, AReplayAnswersForEveryLine) {
  const auto refuses_one = [](const Case& c, const FakeProcess& /*process*/) {
    return Observation{.refusal = c.call.count == 2 ? unchecked("too hard") : Refusal()};
  };
  EXPECT_THAT(replay_three(refuses_one).shortfalls(), ElementsAre(HasSubstr("1 of 3 cases unchecked")));
  int runs = 0;
  const auto fails_once = [&](const Case& /*c*/, const FakeProcess& /*process*/) {
    return showing(Kind::crash, ++runs == 2);
  };
  EXPECT_THAT(new_kinds(replay_three(fails_once)), ElementsAre("crash, unsteady"));
}

Behaviour wrong_by_chance(int percent, const std::string& always_if) {
  return [=, runs = std::make_shared<std::atomic<std::uint64_t>>()](const Case& c, const FakeProcess& /*process*/) {
    return showing(Kind::wrong_result, holds(always_if, c) || (c.call.in_place && Random({++*runs}).percent(percent)));
  };
}

TEST(UnsteadyEntry, CoversOnlyAFaultThatStillComesAndGoes) {
  for (const int percent : {10, 90}) {
    FakeRun run{
        wrong_by_chance(percent, "ranks>=999"), 1000, 1,
        "user/reduce/f wrong-result f in_place=yes unsteady # why; smallest case: user/reduce/f in_place=yes\n"};
    run.threads = 1;
    FakeRun without_record = run;
    run.suppressions = with_record(run);
    EXPECT_THAT(new_kinds(run()), IsEmpty());
    run.behaviour = wrong_by_chance(percent, "in_place ranks>=4");
    EXPECT_THAT(new_kinds(run()), ElementsAre("wrong-result"));
    without_record.behaviour = wrong_by_chance(percent, "in_place");
    EXPECT_THAT(new_kinds(without_record()), ElementsAre("wrong-result"));
  }
}

TEST(Needs, HoldEvenIfAnotherFaultEndsEveryCaseThatLacksThem) {
  const Results results = FakeRun{[](const Case& c, const FakeProcess& /*process*/) {
    return showing(c.call.in_place ? Kind::crash : Kind::deadlock);
  }}();
  ASSERT_THAT(new_kinds(results), ElementsAre("deadlock", "crash"));
  EXPECT_EQ(conditions_text(results.findings.back().needs.value()), "in_place=yes");
}

TEST(Needs, ANonCommutativeOpIsAboutTheArgumentsAndNodesAreNot) {
  EXPECT_THAT(topics_of_arguments(topics_of(parse_conditions("noncommutative shared_node odd_ranks"))),
              ElementsAre(Topic(Condition::parse("noncommutative=yes"))));
}

TEST(SuppressionFile, OneThatWouldTakeTooMuchMemoryIsRefused) {
  std::string sites = "s";
  for (int index = 0; index < 3000; ++index) sites += ",s";
  std::string file;
  for (int line = 0; line < 30; ++line)
    file += "user/reduce/f leak,crash,hang " + sites + " in_place=yes ranks>=2 # why\n";
  EXPECT_THAT([&] { parse_suppressions(file, "known.txt"); }, testing::ThrowsMessage<InputError>(HasSubstr("32 MiB")));
}

TEST(SuppressionFile, OnlyMeansThatCanSeeAFaultJudgeItsEntry) {
  const Means native;
  const Means asan{.tool = Tool::asan};
  const auto can_show = [](const std::string& file, Means means) {
    return parse_suppressions(file, "").front().ways.front().can_show(means, parse_pass_records(file, ""));
  };
  const auto record = [](const std::string& means) { return "passed user/reduce/f " + means + " 1 1 0 b\n"; };
  const std::string old_overflow = "user/reduce/f overflow f # why\n";
  EXPECT_FALSE(can_show("user/reduce/f overflow f seen-by=asan # why\n" + record("simgrid native"), native));
  EXPECT_TRUE(can_show("user/reduce/f overflow f seen-by=asan # why\n", asan));
  EXPECT_FALSE(can_show("user/reduce/f deadlock f seen-on=mpich # why\n", native));
  EXPECT_FALSE(can_show(old_overflow, native));
  EXPECT_FALSE(can_show(old_overflow + record("simgrid asan"), native));
  EXPECT_TRUE(can_show(old_overflow + record("simgrid asan"), asan));
  EXPECT_TRUE(can_show(old_overflow + record("simgrid native"), native));
  EXPECT_TRUE(can_show("user/reduce/f leak f # why\n" + record("simgrid asan"), native));
  EXPECT_FALSE(can_show("user/reduce/f leak f # why\n" + record("mpich native"), native));
}

TEST(Machine, AQuotaOfProcessorTimeLimitsTheJobs) {
  const TemporaryDirectory newer;
  const TemporaryDirectory older;
  std::ofstream(newer.path() / "cpu.max") << "max 100000\n";
  EXPECT_EQ(cores_within_quota({newer.path(), older.path()}, 64), 64);
  std::ofstream(newer.path() / "cpu.max") << "250000 100000\n";
  EXPECT_EQ(cores_within_quota({newer.path(), older.path()}, 64), 3);
  std::ofstream(older.path() / "cpu.cfs_quota_us") << "50000\n";
  std::ofstream(older.path() / "cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(cores_within_quota({newer.path(), older.path()}, 64), 1);
}

}  // namespace
}  // namespace collcheck::test
