// The table of keys, and what --set and restrictions make of it.
#include <gmock/gmock.h>

#include <set>

#include "common/keys/keys.hpp"
#include "common/keys/rows.hpp"
#include "driver/generate/generator.hpp"
#include "shrinking.hpp"

namespace collcheck {
namespace {

std::set<std::string> values_drawn(const Generator& generator, const std::string& key) {
  std::set<std::string> values;
  for (std::uint64_t index = 0; index < 200; ++index) {
    const Words printed = key_named(key).print(generator.at(index));
    values.insert(printed.empty() ? "" : printed.front());
  }
  return values;
}

TargetName with_radix() {
  TargetName target = TargetName::parse("user/allreduce/f");
  target.parameters = std::make_shared<Parameters>(Parameters{{"param.radix", {"2", "3", "4"}}});
  return target;
}

TEST(Keys, ANewKeyLeavesTheOthersAsTheyWere) {
  const auto draw_added = [](Draw& draw, Case& c) {
    if (draw.percent(50)) c.words["added"] = "yes";
  };
  const Key added{.name = "added", .draw = {DrawStage::ranks, draw_added}};
  const TargetName target = TargetName::parse("simgrid/iallgatherv/default");
  const std::vector<const Key*> before = keys_of(target);
  std::vector<const Key*> after = before;
  after.insert(after.begin(), &added);
  const Settings settings;
  const InnerOptions inner;
  int with_value = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Case old_case(target);
    Case new_case(target);
    draw_keys({before, settings, inner, seed}, old_case);
    draw_keys({after, settings, inner, seed}, new_case);
    with_value += static_cast<int>(new_case.words.erase("added"));
    ASSERT_EQ(new_case, old_case) << case_line(old_case);
  }
  EXPECT_GT(with_value, 50);
}

TEST(Keys, EachHasItsHelpAndEachTraitItsOwnPlace) {
  std::set<int> places;
  for (const Key& key : all_keys()) {
    EXPECT_THAT(keys_help(), testing::HasSubstr(key.name));
    EXPECT_FALSE(key.help.empty()) << key.name;
    for (const Trait& trait : key.traits) EXPECT_TRUE(places.insert(trait.order).second) << trait.name;
  }
  EXPECT_GT(places.size(), 40);
}

TEST(Keys, AParameterIsDrawnShrunkAndPrintedLikeAnyKey) {
  EXPECT_THAT(values_drawn({with_radix(), {}, 1}, "param.radix"), testing::ElementsAre("", "3", "4"));
  EXPECT_THAT(values_drawn({with_radix(), Settings({"param.radix=4"}), 1}, "param.radix"), testing::ElementsAre("4"));
  Case c(with_radix());
  parse_keys(c, {"param.radix=4", "ranks=9"});
  const auto fails = [](const Case& each) { return Condition::parse("param.radix>=3").holds(each); };
  EXPECT_EQ(case_line(shrink_within(50, c, fails)), "user/allreduce/f param.radix=3");
  EXPECT_THROW(parse_keys(c, {"param.radix=5"}), InputError);
  EXPECT_THROW(parse_keys(c, {"param.depth=1"}), InputError);
}

TEST(Settings, TakeListsAndConditions) {
  const TargetName target = TargetName::parse("user/reduce/f");
  const Settings settings({"op=max|user", "ranks=2|5..6", "derived=no", "count>=3"});
  const Generator generator(target, settings, 1);
  EXPECT_THAT(values_drawn(generator, "op"), testing::ElementsAre("max", "user"));
  for (std::uint64_t index = 0; index < 200; ++index) {
    const Case c = generator.at(index);
    ASSERT_THAT(c.comm_size(), testing::AnyOf(2, 5, 6));
    ASSERT_TRUE(hold_for_every_call(parse_conditions("derived=no count>=3"), c)) << case_line(c);
    ASSERT_TRUE(settings.admits(c)) << case_line(c);
  }
  EXPECT_FALSE(settings.admits(parse_case("user/reduce/f ranks=3 op=max count=3")));
  EXPECT_FALSE(settings.admits(parse_case("user/reduce/f ranks=2 op=max count=2")));
  EXPECT_THROW(static_cast<void>(Generator(target, Settings({"ranks=3", "pow2_ranks=yes"}), 1).at(0)), InputError);
}

TEST(Restrictions, SteerTheCasesAndLeaveThemVaried) {
  const Conditions wanted = parse_conditions("pow2_ranks noncontiguous=no noncommutative=no ranks>=4");
  const Generator generator(TargetName::parse("user/allreduce/f"), {}, 1, {}, wanted);
  for (std::uint64_t index = 0; index < 200; ++index) ASSERT_TRUE(hold_for_every_call(wanted, generator.at(index)));
  EXPECT_GT(values_drawn(generator, "type").size(), 20);
}

}  // namespace
}  // namespace collcheck
