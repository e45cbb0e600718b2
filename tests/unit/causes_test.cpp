// From findings to causes and their needs, on the fake engine.
#include <gmock/gmock.h>

#include "common/basics/random.hpp"
#include "common/keys/keys.hpp"
#include "driver/causes/causes.hpp"
#include "fake_engine.hpp"

namespace collcheck::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// Each number is another place in code that can be read.
Observation showing_at(Kind kind, std::uint64_t place, bool applies = true) {
  Observation observation = showing(kind, applies);
  if (applies) observation.symptoms.front().places = {{.stack = {{"/proc/self/exe", place}}}};
  return observation;
}

// The alternative needs of each cause, or "?" if they are left out.
std::vector<std::string> needs_of_causes(const Behaviour& behaviour, std::uint64_t cases = 300) {
  const Results results = FakeRun{behaviour, cases}();
  Symbolizer symbolizer;
  std::vector<std::string> texts;
  for (const Cause& cause : find_causes(results.findings, symbolizer)) {
    std::string& text = texts.emplace_back(cause.needs.empty() ? "?" : "");
    for (const Conditions& needs : cause.needs) text += (text.empty() ? "" : " | ") + conditions_text(needs);
  }
  return texts;
}

TEST(CauseKeys, TheEffectsOfOneTriggerAreOneCauseAndJoinNoOther) {
  const auto behaviour = [](const Case& c, const FakeProcess& /*process*/) {
    const bool is_uneven = holds("pow2_ranks=no", c);
    if (is_uneven && c.call.in_place) return showing_at(Kind::misuse, 1);
    if (is_uneven) return c.send == SendMode::sync ? showing(Kind::deadlock) : showing_at(Kind::overflow, 2);
    return showing_at(Kind::crash, 3, c.call.in_place);
  };
  EXPECT_THAT(needs_of_causes(behaviour),
              UnorderedElementsAre(testing::HasSubstr("pow2_ranks=no"), testing::HasSubstr("in_place=yes")));
}

TEST(CauseKeys, TwoTypesForOneSignatureAreAnotherTriggerThanGaps) {
  FakeRun run{[](const Case& c, const FakeProcess& /*process*/) {
                return holds("noncontiguous", c) ? showing_at(Kind::overflow, 1)
                                                 : showing_at(Kind::misuse, 2, holds("mixed_types derived", c));
              },
              600};
  run.target.name = TargetName::parse("user/allgather/f");
  Symbolizer symbolizer;
  EXPECT_EQ(find_causes(run().findings, symbolizer).size(), 2U);
}

TEST(CauseKeys, TwoTypesAreAMistakeOfTheirOwnThoughItWasOnlySeenWithGaps) {
  FakeRun run{[](const Case& c, const FakeProcess& /*process*/) {
    return showing_at(Kind::overflow, 1, holds("noncontiguous", c));
  }};
  run.target.name = TargetName::parse("user/allgather/f");
  std::vector<Finding> findings = run().findings;
  ASSERT_EQ(findings.size(), 1U);
  findings.resize(3, findings.front());
  findings[1].needs = parse_conditions("lower_bound derived");
  findings[2].needs = parse_conditions("lower_bound mixed_types");
  Symbolizer symbolizer;
  const std::vector<Cause> causes = find_causes(findings, symbolizer);
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_THAT(causes.front().findings, UnorderedElementsAre(0, 1));
}

TEST(CauseKeys, WhichRankWritesFirstIsNeitherACauseNorANeed) {
  const auto behaviour = [](const Case& c, const FakeProcess& /*process*/) {
    return showing_at(Kind::clobber, holds("delays ranks>=2", c) || holds("reordered", c) ? 1 : 2);
  };
  EXPECT_THAT(needs_of_causes(behaviour), ElementsAre(""));
}

TEST(CauseKeys, AnErrorIsKnownByItsLineWhateverSetsItOff) {
  const auto at_two_lines = [](const Case& c, const FakeProcess& /*process*/) {
    return showing_at(Kind::error_return, c.send == SendMode::sync ? 1 : 2, c.call.in_place);
  };
  Results results = FakeRun{at_two_lines}();
  ASSERT_EQ(results.findings.size(), 1U);
  results.findings.resize(3, results.findings.front());
  results.findings[1].c.target.algorithm = "other";
  results.findings[1].needs = parse_conditions("zero_count");
  results.findings[2].fault.symptom.places.front().stack.front().offset = 9;
  Symbolizer symbolizer;
  const std::vector<Cause> causes = find_causes(results.findings, symbolizer);
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_THAT(causes.front().findings, UnorderedElementsAre(0, 1));
}

TEST(CauseNeeds, TwoAlternativesAreOneRefusalButMayBeTwoWrongResults) {
  const auto as = [](Kind kind) {
    return [kind](const Case& c, const FakeProcess& /*process*/) {
      return showing(kind, holds("ranks=1", c) || holds("pow2_ranks=no", c));
    };
  };
  EXPECT_THAT(needs_of_causes(as(Kind::error_return)), ElementsAre("ranks<=1 | pow2_ranks=no"));
  EXPECT_THAT(needs_of_causes(as(Kind::wrong_result)), UnorderedElementsAre("ranks<=1", "pow2_ranks=no"));
}

TEST(CauseNeeds, AreLeftOutIfNoConditionExplainsTheFailures) {
  const auto behaviour = [](const Case& c, const FakeProcess& /*process*/) {
    return showing_at(Kind::leak, 1, c.comm_size() % 3 == 1);
  };
  EXPECT_THAT(needs_of_causes(behaviour), ElementsAre("?"));
}

TEST(CauseNeeds, HaveNoBoundThatAnotherSeedBreaks) {
  const std::vector<std::function<bool(const Case&)>> faults = {
      [](const Case& c) { return c.call.largest_count() > c.comm_size() + 2 && holds("gaps", c); },
      [](const Case& c) { return c.call.largest_count() * c.call.type.map().size() * c.comm_size() > 40'000; }};
  for (const auto& fails : faults) {
    FakeRun run{[&](const Case& c, const FakeProcess& /*process*/) { return showing_at(Kind::leak, 1, fails(c)); },
                150};
    const Finding finding = run().findings.at(0);
    std::vector<Conditions> ways = {finding.needs.value()};
    for (const Trigger& other : finding.other_triggers) ways.push_back(other.needs);
    const Generator generator = run.target.generator({}, 2);
    for (std::uint64_t index = 0; index < 1000; ++index) {
      const Case c = generator.at(index);
      ASSERT_TRUE(!fails(c) || std::ranges::any_of(ways, [&](const Conditions& way) { return all_hold(way, c); }))
          << conditions_text(ways.front()) << " misses " << case_line(c);
    }
  }
}

TEST(LeakGrowths, AreUnknownIfTheFirstCallEndsTheCase) {
  const auto behaviour = [](const Case& /*c*/, const FakeProcess& /*process*/) {
    Observation seen = showing(Kind::error_return);
    seen.symptoms.push_back({.kind = Kind::leak, .leaked = 1});
    return seen;
  };
  const Finding leak = FakeRun{behaviour, 10}().findings.at(0);
  ASSERT_EQ(leak.kind(), Kind::leak);
  EXPECT_FALSE(leak.growth);
}

}  // namespace
}  // namespace collcheck::test
