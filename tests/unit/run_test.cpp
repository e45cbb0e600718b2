// From cases to findings and a verdict, on the fake engine.
#include <gmock/gmock.h>

#include <atomic>

#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/keys/keys.hpp"
#include "driver/run/campaign.hpp"
#include "driver/run/trials.hpp"
#include "fake_engine.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> new_findings(const Results& results) {
  std::vector<std::string> lines;
  for (const Finding& finding : results.findings) {
    if (finding.is_new()) lines.push_back(name_of(finding.kind()) + " " + case_line(finding.c));
  }
  return lines;
}

TEST(Run, ShrinksEachFaultAndSaysWhatItNeeds) {
  const Results results = FakeRun{[](const Case& c, const FakeProcess& /*process*/) {
    return holds("in_place ranks>=3", c) ? showing(Kind::wrong_result) : showing(Kind::leak, holds("send=sync", c));
  }}();
  EXPECT_THAT(new_findings(results),
              ElementsAre("leak user/reduce/f send=sync", "wrong-result user/reduce/f ranks=3 in_place=yes"));
  EXPECT_EQ(conditions_text(results.findings.back().needs.value()), "in_place=yes ranks>=3");
  EXPECT_FALSE(results.findings.back().unsteady);
  EXPECT_EQ(results.targets.front().cases(), 200);
}

// The outcome of each line, and how many processes it took.
std::pair<std::vector<std::string>, int> replay_counts(const Behaviour& behaviour, const std::string& start,
                                                       int lines) {
  Replay replay{.targets = {{parse_case(start).target}}};
  for (int count = 0; count < lines; ++count)
    replay.cases.push_back(parse_case(start + " count=" + std::to_string(count)));
  int processes = 0;
  const auto make_engine = [&](const Target& /*target*/) {
    return std::make_unique<FakeEngine>([&](const Case& c, const FakeProcess& process) {
      processes += static_cast<int>(process.before.empty());
      return behaviour(c, process);
    });
  };
  Symbolizer symbolizer;
  Results results;
  const std::vector<std::string> outcomes = replay.run({1, make_engine, symbolizer, {}}, {{}, {}}, results);
  return {outcomes, processes};
}

TEST(Replay, LinesThatPassShareAProcessAndAreTriedWithEveryPoison) {
  const auto fails_once = [](const Case& c, const FakeProcess& /*process*/) {
    return showing(Kind::wrong_result, c.call.largest_count() == 77 && c.poison == 0);
  };
  const auto [outcomes, processes] = replay_counts(fails_once, "user/reduce/f", 400);
  EXPECT_EQ(std::count(outcomes.begin(), outcomes.end(), "pass"), 399);
  EXPECT_EQ(outcomes.at(77), "uninitialized");
  EXPECT_LT(processes, 100);
}

TEST(Replay, LinesWithSharedScratchEachGetAFreshProcess) {
  const auto fails_at_first = [](const Case& c, const FakeProcess& process) {
    return showing(Kind::wrong_result, c.call.largest_count() == 7 && process.before.empty());
  };
  EXPECT_EQ(replay_counts(fails_at_first, "simgrid/reduce/binomial scratch=shared", 40).first.at(7), "wrong-result");
}

TEST(Run, TellsTwoFaultsOfOneKindApart) {
  const Results results = FakeRun{[](const Case& c, const FakeProcess& /*process*/) {
    return showing(Kind::wrong_result, holds("noncommutative", c) || holds("zero_count", c));
  }}();
  EXPECT_THAT(new_findings(results), ElementsAre(HasSubstr("count=0"), HasSubstr("op=user_noncommutative")));
}

TEST(Run, TakesNoAccidentForANeedOfAFaultThatSparesManyCases) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    FakeRun run{[](const Case& c, const FakeProcess& /*process*/) {
      Case unpoisoned = c;
      unpoisoned.poison = default_poison;
      return showing(Kind::wrong_result, c.call.in_place && stable_hash(case_line(unpoisoned)) % 3 != 0);
    }};
    run.seed = seed;
    const Results results = run();
    ASSERT_EQ(results.findings.size(), 1);
    EXPECT_EQ(conditions_text(results.findings.front().needs.value()), "in_place=yes");
  }
}

TEST(Run, FindsTheSameOnAnyNumberOfThreads) {
  FakeRun run{fails_if("root_follows derived")};
  const Results on_two = run();
  ASSERT_THAT(on_two.findings, testing::Not(IsEmpty()));
  run.threads = 5;
  EXPECT_EQ(new_findings(run()), new_findings(on_two));
}

TEST(Run, CallsAResultThatChangesWithThePoisonUninitialized) {
  const Results results = FakeRun{
      [](const Case& c, const FakeProcess& /*process*/) { return showing(Kind::wrong_result, c.poison != 0); }}();
  EXPECT_THAT(new_findings(results), ElementsAre("uninitialized user/reduce/f"));
}

TEST(Run, AnEngineThatBreaksDownLosesNoFinding) {
  std::atomic<int> runs = 0;
  FakeRun run{[&](const Case& c, const FakeProcess& /*process*/) {
    if (++runs > 150) throw HarnessError("the worker is gone");
    return showing(Kind::leak, c.call.in_place);
  }};
  run.threads = 1;
  const Results results = run();
  ASSERT_EQ(results.findings.size(), 1);
  EXPECT_FALSE(results.findings.front().confirmed);
  EXPECT_THAT(results.shortfalls(), ElementsAre(HasSubstr("the worker is gone")));
}

TEST(Run, ALongSearchThatIsCutShortHasShrunkWhatItMet) {
  bool has_looked = false;
  FakeRun run{[&](const Case& c, const FakeProcess& process) {
    has_looked |= process.is_fresh;
    if (has_looked && process.before.size() > 50) throw HarnessError("the worker is gone");
    return showing(Kind::leak, c.call.in_place);
  }};
  run.threads = 1;
  run.seconds_before_first_looks = 0;
  const Results results = run();
  EXPECT_EQ(results.targets.front().cases(), 100);
  ASSERT_EQ(results.findings.size(), 1);
  EXPECT_TRUE(results.findings.front().confirmed);
  EXPECT_EQ(case_line(results.findings.front().c), "user/reduce/f in_place=yes");
}

TEST(Run, ANewLeakSendsNoCaseOnToTheBindingsOldFaults) {
  const Target target{.name = TargetName::parse("simgrid/reduce/binomial")};
  const auto attributed = [&](Kind own, Kind of_binding) {
    const Behaviour behaviour = [&](const Case& c, const FakeProcess& /*process*/) {
      Observation seen = showing(c.target.is_binding() ? of_binding : own, c.entry == Entry::binding);
      seen.binding_involved = true;
      return seen;
    };
    Symbolizer symbolizer;
    Checker checker([&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); }, symbolizer);
    const Case c(target.name);
    return checker.check_and_attribute(target, std::span(&c, 1)).front();
  };
  const Attributed leak = attributed(Kind::leak, Kind::overflow);
  EXPECT_FALSE(leak.of_binding);
  EXPECT_EQ(leak.c.entry, Entry::binding);
  EXPECT_TRUE(leak.verdict.failed());

  const Attributed echo = attributed(Kind::wrong_result, Kind::overflow);
  EXPECT_TRUE(echo.of_binding);
  EXPECT_TRUE(echo.verdict.passed());
}

TEST(Run, AFailureGetsTheCasesThatReallyRanBeforeIt) {
  const Behaviour after_three = [](const Case& /*c*/, const FakeProcess& process) {
    return showing(Kind::wrong_result, process.before.size() == 3);
  };
  Symbolizer symbolizer;
  Checker checker([&](const Target& /*target*/) { return std::make_unique<FakeEngine>(after_three); }, symbolizer);
  const Target target{TargetName::parse("user/reduce/f"), {}, {{"*", parse_conditions("odd_ranks=no"), "by design"}}};
  std::vector<Case> cases;
  for (int ranks = 1; ranks <= 8; ++ranks) cases.push_back(parse_case("user/reduce/f ranks=" + std::to_string(ranks)));
  const Verdict last = checker.check(target, cases).back();
  EXPECT_THAT(last.earlier.cases, ElementsAre(cases[1], cases[3], cases[5]));
}

TEST(Run, AFaultThatNeedsEarlierCasesIsSteadyWithThem) {
  FakeRun run{[](const Case& c, const FakeProcess& process) {
                const auto leaves_state = [](const Case& before) { return before.call.in_place; };
                return showing(Kind::wrong_result,
                               c.send == SendMode::sync &&
                                   std::any_of(process.before.begin(), process.before.end(), leaves_state));
              },
              40};
  const Results results = run();
  ASSERT_THAT(new_findings(results), ElementsAre(HasSubstr("earlier=case(")));
  const Finding& finding = results.findings.front();
  EXPECT_FALSE(finding.unsteady);
  run.suppressions = "user/reduce/f wrong-result f " + conditions_text(finding.needs.value()) + " # why";
  EXPECT_THAT(new_findings(run()), IsEmpty());
}

// How often each case is run while a fault is shrunk, which is done twice unless the case is huge.
std::map<std::string, int> runs_to_shrink(const std::string& line, const std::string& needs) {
  std::map<std::string, int> runs;
  const Behaviour behaviour = [&](const Case& c, const FakeProcess& /*process*/) {
    ++runs[case_line(c)];
    return showing(Kind::crash, holds(needs + " count>=1000", c));
  };
  Symbolizer symbolizer;
  Checker checker([&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); }, symbolizer);
  const Case c = parse_case(line);
  const Target target{.name = c.target, .engine = c.target.family->engine};
  Trials trials(checker, target, {Kind::crash, entry_site(c.target)});
  trials.shrink(c, [](const Case& /*each*/) { return true; });
  if (!c.call.huge) trials.shrink(c, [](const Case& /*each*/) { return true; });
  return runs;
}

TEST(Trials, RunNoCaseTwice) {
  EXPECT_THAT(runs_to_shrink("mpich/bcast/default ranks=7 count=5000", "ranks>=3"),
              testing::AllOf(testing::Not(IsEmpty()), testing::Each(testing::Pair(testing::_, 1))));
}

TEST(Trials, AffordFewHugeCases) {
  const auto runs = runs_to_shrink("mpich/bcast/default ranks=4 count=5000 huge=yes", "huge");
  const auto huge = std::ranges::count_if(runs, [](const auto& each) { return parse_case(each.first).call.huge; });
  EXPECT_GT(huge, 0);
  EXPECT_LE(huge, 13);
}

TEST(Unsteady, AFailureThatNeverShowsAgainIsAFinding) {
  std::atomic<int> runs = 0;
  const Results results = FakeRun{
      [&](const Case& /*c*/, const FakeProcess& /*process*/) { return showing(Kind::wrong_result, ++runs == 50); }}();
  ASSERT_EQ(new_findings(results).size(), 1);
  EXPECT_EQ(results.findings.front().unsteady.value().shown, 0);
  EXPECT_EQ(results.targets.front().failed, 1);
}

TEST(Unsteady, OneThatComesAndGoesIsOneFindingThatSaysHowOften) {
  std::atomic<int> runs = 0;
  const Results results = FakeRun{[&](const Case& /*c*/, const FakeProcess& /*process*/) {
    return showing(Kind::wrong_result, ++runs % 4 != 0);
  }}();
  ASSERT_EQ(new_findings(results).size(), 1);
  EXPECT_THAT(results.findings.front().message_lines(),
              testing::Contains(testing::ContainsRegex("showed in 1[45] of 20")));
}

TEST(Unsteady, OneThatChangesAndThenVanishesIsStillAFinding) {
  std::atomic<int> fresh_runs = 0;
  FakeRun run{[&](const Case& /*c*/, const FakeProcess& process) {
    if (process.is_fresh) return showing(Kind::crash, ++fresh_runs == 1);
    return showing(Kind::wrong_result, process.before.size() == 50);
  }};
  run.cases = 100;
  EXPECT_THAT(new_findings(run()), ElementsAre(HasSubstr("crash")));
}

TEST(Unsteady, OneDoesNotHideBehindAKnownFaultOfTheSameCase) {
  std::atomic<int> runs = 0;
  FakeRun run{[&](const Case& /*c*/, const FakeProcess& /*process*/) {
    Observation seen = showing(Kind::wrong_result, ++runs == 50);
    seen.symptoms.emplace_back().kind = Kind::leak;
    return seen;
  }};
  run.suppressions = "user/reduce/f leak f # why";
  EXPECT_THAT(new_findings(run()), ElementsAre(HasSubstr("wrong-result")));
}

// Its entry is wider than its fault.
class Baseline : public testing::Test {
 protected:
  static constexpr const char* entry = "user/reduce/f wrong-result f in_place=yes # why\n";

  static std::string written(FakeRun run) {
    run.writes_suppressions = true;
    return print_suppressions(parse_suppressions(entry, ""), {}, run().pass_records);
  }

  FakeRun known{fails_if("in_place odd_ranks"), 300, 1, entry};
  FakeRun worse{fails_if("in_place"), 300, 1, written(known)};
};

TEST_F(Baseline, ACaseThatPassedIsARegressionWhateverEntryItMeets) {
  const Results results = worse();
  ASSERT_EQ(new_findings(results).size(), 1);
  const Finding& regression =
      *std::find_if(results.findings.begin(), results.findings.end(), std::mem_fn(&Finding::is_new));
  EXPECT_THAT(regression.regression, HasSubstr("known.txt:"));
  EXPECT_EQ(regression.c.comm_size() % 2, 0);
  EXPECT_LT(worse.suppressions.size(), 500);
  worse.shard = {1, 3};
  worse.cases = 200;
  EXPECT_EQ(new_findings(worse()).size(), 1);
}

TEST_F(Baseline, UnchangedCodeStaysGreenOnAnySeedAndNumberOfCases) {
  known.suppressions = worse.suppressions;
  known.cases = 500;
  EXPECT_THAT(new_findings(known()), IsEmpty());
  EXPECT_THAT(known().not_checked, IsEmpty());
  known.seed = 2;
  EXPECT_THAT(new_findings(known()), IsEmpty());
  EXPECT_THAT(known().not_checked, ElementsAre(HasSubstr("has spread")));
}

TEST_F(Baseline, WritingItAgainAcceptsTheChangeAndKeepsWhatDidNotRun) {
  known.suppressions = worse.suppressions;
  known.cases = 20;
  EXPECT_EQ(written(known), worse.suppressions);
  worse.suppressions = written(worse);
  EXPECT_THAT(new_findings(worse()), IsEmpty());
}

TEST_F(Baseline, ARecordOfOtherCasesIsNotBelieved) {
  worse.target.restrictions = {{"*", parse_conditions("derived=no"), "by design"}};
  EXPECT_THAT(new_findings(worse()), IsEmpty());
  EXPECT_THAT(worse().shortfalls(), ElementsAre(HasSubstr("known.txt:5 is of other cases")));
  worse.suppressions = written(worse);
  EXPECT_THAT(worse().shortfalls(), IsEmpty());
}

TEST_F(Baseline, ADamagedRecordIsRefused) {
  const std::string cut = worse.suppressions.substr(0, worse.suppressions.size() - 9);
  EXPECT_THROW(parse_pass_records(cut, "known.txt"), InputError);
  EXPECT_THROW(parse_pass_records("passed user/reduce/f simgrid native 1 5 0 ZZZZZZZZZZZZZZZZz", "known.txt"),
               InputError);
}

}  // namespace
}  // namespace collcheck::test
