// From a seed to a finding: the generator, the judge, the shrinker and what a fault needs.
#include <gmock/gmock.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/keys/keys.hpp"
#include "driver/generate/generator.hpp"
#include "driver/judge/judge.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/shrink/shrinker.hpp"
#include "shrinking.hpp"

namespace collcheck {
namespace {

using CasePredicate = std::function<bool(const Case&)>;

std::vector<Case> generated(const std::string& target, std::uint64_t cases,
                            const std::vector<std::string>& settings = {}, std::uint64_t seed = 1) {
  const Generator generator(TargetName::parse(target), Settings(settings), seed);
  std::vector<Case> all;
  for (std::uint64_t index = 0; index < cases; ++index) all.push_back(generator.at(index));
  return all;
}

CasePredicate meets(const std::string& conditions) {
  return [parsed = parse_conditions(conditions)](const Case& c) { return all_hold(parsed, c); };
}

TEST(Generator, DrawsOnlyLegalCases) {
  for (const Collective& collective : collectives) {
    for (const Case& c : generated("simgrid/" + std::string(collective.name) + "/default", 500))
      ASSERT_EQ(parse_case(case_line(c)), c) << case_line(c);
  }
}

TEST(Generator, CaseFollowsFromSeedNameAndIndexAlone) {
  const std::vector<Case> cases = generated("user/reduce/f", 20);
  EXPECT_EQ(Generator(cases[0].target, {}, 1).at(19), cases[19]);
  EXPECT_NE(generated("user/reduce/f", 20, {}, 2), cases);
  std::vector<Case> renamed = generated("user/reduce/g", 20);
  for (Case& c : renamed) c.target = cases[0].target;
  EXPECT_NE(renamed, cases);
}

TEST(Generator, ReachesEveryClassOfCase) {
  const std::map<std::string, std::vector<std::string>> classes = {
      {"user/reduce/f",
       {"ranks=1",
        "ranks=64",
        "ranks>=4 shared_node=no",
        "ranks>=4 nodes=1",
        "nodes>=2 shared_node uneven_nodes=no scattered_nodes=no",
        "uneven_nodes",
        "scattered_nodes",
        "own_comm subset=no reordered=no",
        "subset",
        "reordered",
        "root_alone nonzero_root",
        "root_follows",
        "in_place",
        "null_arguments junk_arguments=no",
        "junk_arguments",
        "zero_count",
        "count>=2 count_below_ranks",
        "ranks>=3 count>=3 count_indivisible=no",
        "bytes=65536",
        "bytes>=1048576",
        "noncommutative",
        "gaps",
        "empty_type",
        "negative_lower_bound",
        "lower_bound negative_lower_bound=no",
        "outside_extent",
        "send=sync",
        "several_calls",
        "mixed_calls",
        "several_comms",
        "delays"}},
      {"user/alltoallw/f", {"ragged zero_count", "displaced", "mixed_types", "in_place ragged"}}};
  for (const auto& [target, wanted] : classes) {
    const std::vector<Case> cases = generated(target, 3000);
    for (const std::string& conditions : wanted)
      EXPECT_TRUE(std::any_of(cases.begin(), cases.end(), meets(conditions))) << target << " " << conditions;
  }
}

TEST(Generator, ReachesEveryTypeWithEveryLegalOpAndEveryConstructor) {
  std::set<std::pair<std::string, Op>> pairs;
  std::set<Constructor> constructors;
  int deepest = 0;
  for (const Case& c : generated("user/allreduce/f", 30'000)) {
    pairs.emplace(c.call.type.text(), c.call.op);
    constructors.insert(c.call.type.recipe().constructor);
    deepest = std::max(deepest, c.call.type.depth());
  }
  for (const Scalar& scalar : c_scalars()) {
    for (const Op op : legal_ops(Datatype(scalar)))
      EXPECT_TRUE(pairs.contains({scalar.name, op})) << scalar.name << " " << name_of(op);
  }
  EXPECT_EQ(constructors.size(), static_cast<std::size_t>(Constructor::resized) + 1);
  EXPECT_GE(deepest, 3);
}

TEST(Generator, ObeysSettingsAndPassesOverThoseThatDoNotApply) {
  const std::vector<std::string> settings = {"ranks=3..6", "count=2..9", "op=maxloc", "in_place=yes", "root=2"};
  for (const Collective& collective : collectives) {
    for (const Case& c : generated("user/" + std::string(collective.name) + "/f", 100, settings)) {
      SCOPED_TRACE(case_line(c));
      ASSERT_TRUE(meets("ranks>=3 ranks<=6")(c));
      ASSERT_TRUE(!collective.moves_data() || meets("count>=2 count<=9 zero_count=no")(c));
      ASSERT_EQ(c.call.op == Op::maxloc, collective.reduces());
      ASSERT_EQ(c.call.in_place, collective.in_place != InPlace::never);
      ASSERT_EQ(c.call.root == 2, collective.has_root());
    }
  }
  EXPECT_THROW(generated("user/reduce/f", 1, {"ranks=2", "root=5"}), InputError);
}

Verdict verdict_on(const std::vector<Kind>& kinds, const std::string& refusal = "") {
  Observation observation;
  observation.refusal = outside_contract(refusal);
  for (const Kind kind : kinds) observation.symptoms.emplace_back().kind = kind;
  Symbolizer symbolizer;
  return judge(TargetName::parse("user/reduce/f"), observation, symbolizer);
}

TEST(Judge, KeepsCausesAndDropsEffectsAndRepeats) {
  const Verdict verdict = verdict_on({Kind::overflow, Kind::wrong_result, Kind::overflow, Kind::crash, Kind::leak});
  ASSERT_EQ(verdict.faults.size(), 2);
  EXPECT_NE(verdict.find({Kind::overflow, Site::parse("f")}), nullptr);
  EXPECT_NE(verdict.find({Kind::leak, Site::parse("f")}), nullptr);
  EXPECT_EQ(verdict_on({Kind::wrong_result, Kind::overflow}).faults.size(), 2);
}

TEST(Judge, RefusalsNeitherPassNorFail) {
  const Verdict refused = verdict_on({Kind::deadlock}, "needs a power of two");
  EXPECT_FALSE(refused.passed());
  EXPECT_FALSE(refused.failed());
}

// Shrinks the largest generated case that fails.
Case shrunk(
    const CasePredicate& fails, const CasePredicate& admissible = [](const Case&) { return true; }) {
  std::vector<Case> cases = generated("user/reduce/f", 1000);
  std::erase_if(cases, [&](const Case& c) { return !fails(c) || !admissible(c); });
  std::stable_sort(cases.begin(), cases.end(),
                   [](const Case& a, const Case& b) { return case_line(a).size() > case_line(b).size(); });
  return shrink_within(200, cases.at(0), fails, admissible);
}

TEST(Shrinker, KeepsOnlyWhatTheFaultNeeds) {
  EXPECT_EQ(case_line(shrunk(meets("ranks>=3 in_place"))), "user/reduce/f ranks=3 in_place=yes");
  EXPECT_EQ(case_line(shrunk(meets("count>=100"))), "user/reduce/f count=100");
  EXPECT_EQ(case_line(shrunk(meets("root_follows"))), "user/reduce/f nodes=0,0 root=1");
}

TEST(Shrinker, StaysWithinWhatIsAdmissible) {
  EXPECT_EQ(case_line(shrunk(meets("in_place"), meets("ranks>=5"))), "user/reduce/f ranks=5 in_place=yes");
}

TEST(Needs, AreRecoveredFromTheNeighboursOfTheSmallestCase) {
  for (const std::string truth :
       {"in_place=yes ranks>=3", "noncommutative=yes nonzero_root=yes", "send=sync", "pow2_ranks=no", ""}) {
    const CasePredicate fails = meets(truth);
    Evidence evidence{{shrunk(fails)}, {}};
    for (const Case& c : neighbours_of(evidence.failing.front()))
      (fails(c) ? evidence.failing : evidence.passing).push_back(c);
    EXPECT_EQ(conditions_text(infer_needs(evidence)), truth);
  }
}

std::string widened(const CasePredicate& fails, Evidence evidence) {
  const Generator generator(evidence.failing.front().target, {}, 1);
  std::vector<Case> donors;
  for (std::uint64_t index = 0; index < 300; ++index) donors.push_back(generator.at(index));
  const Trial trial = [&](std::span<const Case> cases) {
    Evidence outcome;
    for (const Case& c : cases) (fails(c) ? outcome.failing : outcome.passing).push_back(c);
    return outcome;
  };
  Widening{trial, 20}.run(evidence, variants_of(evidence.failing.front(), donors));
  return conditions_text(infer_needs(evidence));
}

TEST(Needs, LoseWhatOnlyChanceMadeLookNeeded) {
  const CasePredicate by_chance = [](const Case& c) { return c.call.in_place && stable_hash(case_line(c)) % 7 > 1; };
  const Evidence evidence{{parse_case("user/reduce/f in_place=yes")},
                          {parse_case("user/reduce/f"), parse_case("user/reduce/f in_place=yes ranks=9"),
                           parse_case("user/reduce/f in_place=yes type=resized(int,0,8) op=user")}};
  ASSERT_EQ(conditions_text(infer_needs(evidence)), "in_place=yes gaps=no ranks<=8");
  EXPECT_EQ(widened(by_chance, evidence), "in_place=yes");
}

TEST(Needs, DoNotGrowOverARareFaultOfTheSameKind) {
  const CasePredicate either = [](const Case& c) { return meets("in_place")(c) || meets("ranks=2")(c); };
  const Evidence evidence{{parse_case("user/reduce/f in_place=yes")}, {parse_case("user/reduce/f")}};
  EXPECT_EQ(widened(either, evidence), "in_place=yes");
}

}  // namespace
}  // namespace collcheck
