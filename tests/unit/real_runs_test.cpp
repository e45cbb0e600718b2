// What a run does for a real library's targets alone, on the fake engine.
#include <gmock/gmock.h>

#include <cstring>

#include "common/keys/keys.hpp"
#include "common/model/layout.hpp"
#include "common/reference/reference.hpp"
#include "driver/search/searches.hpp"
#include "driver/shrink/shrinker.hpp"
#include "fake_engine.hpp"

namespace collcheck::test {
namespace {

FakeRun on_mpich(Behaviour behaviour) {
  FakeRun run{std::move(behaviour)};
  run.cases = 100;
  run.target = {.name = TargetName::parse("mpich/reduce/default"), .engine = &engine_named("mpich")};
  return run;
}

TEST(RealRun, LeavesOutOnlyCasesThatAKnownFaultWouldEnd) {
  FakeRun run = on_mpich(fails_if("in_place=yes", Kind::crash));
  run.suppressions = "mpich/reduce/default crash reduce__default in_place=yes  # known\n";
  const Tally always = run().targets.front();
  EXPECT_LE(always.failed, 8);
  EXPECT_LT(always.passed + always.failed, 90);

  run.behaviour = fails_if("in_place=yes odd_ranks=yes noncommutative=yes", Kind::crash);
  const Tally sometimes = run().targets.front();
  EXPECT_EQ(sometimes.passed + sometimes.failed, 100);
}

TEST(RealRun, GrowthThatStopsInTheLongerTestIsAPoolOnlyInTheLibrarysOwnCode) {
  FakeRun run = on_mpich([](const Case& c, const FakeProcess& process) {
    return showing(Kind::leak, process.growth != GrowthTest::whole && holds("in_place=yes ranks<=2", c));
  });
  const Results results = run();
  EXPECT_THAT(results.findings, testing::IsEmpty());
  EXPECT_EQ(results.targets.front().failed, 0);

  run.target.name = TargetName::parse("user/reduce/f");
  EXPECT_EQ(run().findings.size(), 1);
}

TEST(RealRun, ACaseThatEndsItsJobIsNotRunAgainAsEvidence) {
  std::map<std::string, int> ends;
  FakeRun run = on_mpich([&](const Case& c, const FakeProcess& /*process*/) {
    const bool crashes = holds("in_place=yes ranks>=2", c);
    ends[case_line(c)] += static_cast<int>(crashes);
    return showing(Kind::crash, crashes);
  });
  run.threads = 1;
  // But for the smallest, which the experiments repeat.
  const Case smallest = run().findings.at(0).c;
  for (const Case& neighbour : neighbours_of(smallest)) {
    if (neighbour.poison == smallest.poison) {
      EXPECT_LE(ends[case_line(neighbour)], 1) << case_line(neighbour);
    }
  }
}

Verdict verdict_on_mpich(const Behaviour& behaviour, const std::string& line, const std::string& to_keep = "") {
  Symbolizer symbolizer;
  Checker checker([&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); }, symbolizer);
  const Case c = parse_case(line);
  return checker.check_one({.name = c.target, .engine = &engine_named("mpich"), .to_keep = parse_conditions(to_keep)},
                           c);
}

TEST(RealRun, WhatGoesAwayWithPlainCollectivesIsNotTheFaultOfTheirCaller) {
  const Behaviour of_library = [](const Case& /*c*/, const FakeProcess& process) {
    return process.has_plain_collectives ? Observation{{}, outside_contract("the library's")} : showing(Kind::crash);
  };
  EXPECT_EQ(verdict_on_mpich(of_library, "user/reduce/f").refusal.why, "the library's");
  EXPECT_TRUE(verdict_on_mpich(of_library, "mpich/reduce/default").failed());
  EXPECT_TRUE(verdict_on_mpich(fails_if("", Kind::crash), "user/reduce/f").failed());
}

TEST(RealRun, ADeathBeforeAnyCollectiveIsTriedOnFreshRanks) {
  bool dies_if_fresh = false;
  const Behaviour dies = [&](const Case& /*c*/, const FakeProcess& process) {
    Observation seen = showing(Kind::crash, !process.is_fresh || dies_if_fresh);
    seen.has_called = seen.symptoms.empty();
    return seen;
  };
  EXPECT_TRUE(verdict_on_mpich(dies, "mpich/reduce/default").passed());
  dies_if_fresh = true;
  EXPECT_THAT(verdict_on_mpich(dies, "mpich/reduce/default").refusal.why, testing::HasSubstr("before any collective"));
}

TEST(RealRun, ACallThatIsHandedOnMayFailButCannotPass) {
  const Behaviour behaviour = fails_if("in_place");
  EXPECT_TRUE(verdict_on_mpich(behaviour, "mpich/reduce/default ranks=2", "ranks>=2").passed());
  EXPECT_TRUE(verdict_on_mpich(behaviour, "mpich/reduce/default in_place=yes", "ranks>=2").failed());
  EXPECT_THAT(verdict_on_mpich(behaviour, "mpich/reduce/default", "ranks>=2").refusal.why,
              testing::HasSubstr("hands the call"));
}

TEST(RealRun, GrowthIsFollowedFurtherUntilItsSiteHasLeakedInTwoCases) {
  int longer_tests = 0;
  const Behaviour behaviour = [&](const Case& c, const FakeProcess& process) {
    longer_tests += static_cast<int>(process.growth != GrowthTest::brief);
    // In place, it is only a pool that fills.
    Observation seen = showing(Kind::leak, !c.call.in_place || process.growth == GrowthTest::brief);
    for (Symptom& symptom : seen.symptoms)
      symptom.places = {{Role::allocated, {{"absent.so", c.call.in_place ? 1U : 2U}}}};
    return seen;
  };
  Symbolizer symbolizer;
  Checker checker([&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); }, symbolizer);
  const Target target = on_mpich(behaviour).target;
  for (const Verdict& verdict : checker.check(target, std::vector(10, Case(target.name))))
    EXPECT_TRUE(verdict.failed());
  EXPECT_EQ(longer_tests, 2);
  EXPECT_TRUE(checker.check_one(target, parse_case("mpich/reduce/default in_place=yes")).passed());
}

TEST(RealRun, AWrongOpNeedsJustItsOpAndType) {
  FakeRun run = on_mpich([](const Case& c, const FakeProcess& /*process*/) {
    Observation seen = showing(Kind::wrong_result, holds("op=sum scalar=int", c));
    for (Symptom& symptom : seen.symptoms) {
      symptom.is_of_op = true;
      symptom.wrong_value = WrongValue{std::ssize(c.after)};
    }
    return seen;
  });
  const Results results = run();
  ASSERT_EQ(results.findings.size(), 1);
  EXPECT_EQ(conditions_text(results.findings.front().needs.value()), "op=sum scalar=int");
  EXPECT_EQ(results.findings.front().seen, results.targets.front().failed);
}

TEST(RealRun, TriesEveryOpOnEveryTypeWithinTheSettings) {
  const auto sweep = [](const char* target, const Settings& settings) {
    std::vector<Case> edges =
        edges_of(Generator(TargetName::parse(target), settings, 1), [&](const Case& c) { return settings.admits(c); });
    std::erase_if(edges, [](const Case& c) { return c.call.count != 131 || c.buffers != Placement::aligned; });
    return edges;
  };
  const std::vector<Case> cases = sweep("openmpi/allreduce/default", {});
  const auto count = [&](const char* conditions) {
    return std::count_if(cases.begin(), cases.end(), [&](const Case& c) { return holds(conditions, c); });
  };
  EXPECT_EQ(count("scalar=real16"), 4);
  EXPECT_EQ(count("scalar=uint8_t"), 10);
  EXPECT_EQ(sweep("openmpi/allreduce/default", Settings({"type=2real"})).size(), 2);
  EXPECT_THAT(sweep("simgrid/allreduce/default", {}), testing::IsEmpty());
}

TEST(RealRun, OneRanksReferenceIsItsPartOfTheWhole) {
  for (const Collective& collective : collectives) {
    if (!collective.moves_data()) continue;
    const Target target{.name = {&family_named("mpich"), {&collective}, "default"}};
    const Generator generator = target.generator(Settings({"ranks=1..5", "count=0..3"}), 1);
    for (std::uint64_t index = 0; index < 8; ++index) {
      const Case c = generator.at(index);
      const Reference whole(c.call, c.shape(), index);
      for (int rank = 0; rank < c.comm_size(); ++rank) {
        const Reference own(c.call, c.shape(), index, rank);
        for (const Edge& edge : collective.pattern(c.shape(), c.call.root).edges_into(rank)) {
          const std::int64_t bytes = input_sizes(c.call, c.shape(), edge.sender).at(edge.send_block);
          const int block = collective.reduces() ? 0 : edge.receive_block;
          ASSERT_EQ(std::memcmp(own.expected(rank, block), whole.expected(rank, block), bytes), 0) << c.target.text();
        }
      }
    }
  }
}

}  // namespace
}  // namespace collcheck::test
