// What is drawn for real libraries alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "common/keys/keys.hpp"
#include "common/reference/reference.hpp"
#include "driver/generate/generator.hpp"
#include "shrinking.hpp"

namespace collcheck {
namespace {

// Among a default run's cases.
int how_many_meet(const Generator& generator, const std::string& conditions) {
  const Conditions wanted = parse_conditions(conditions);
  int count = 0;
  for (std::uint64_t index = 0; index < 300; ++index) count += static_cast<int>(all_hold(wanted, generator.at(index)));
  return count;
}

TargetName with_segments() {
  TargetName target = TargetName::parse("openmpi/allreduce/han");
  target.parameters = std::make_shared<Parameters>(Parameters{{"param.han_segsize", {"65536", "4", "100"}}});
  return target;
}

TEST(RealDraws, ReachALibrarysOwnThresholdsInABoundedShare) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const Generator bcast(TargetName::parse("openmpi/bcast/default"), {}, seed);
    EXPECT_GT(how_many_meet(bcast, "ranks>=16 bytes>=1048576 mixed_types count_indivisible"), 0);
    EXPECT_LT(how_many_meet(bcast, "ranks>=9"), 75);
    EXPECT_EQ(how_many_meet(bcast, "ranks>=9 nodes>=3"), 0);
    const Generator alltoall(TargetName::parse("openmpi/alltoall/default"), {}, seed);
    EXPECT_GT(how_many_meet(alltoall, "ranks>=16 bytes>=4 bytes<=511 mixed_types gaps in_place=no"), 0);
  }
}

TEST(RealDraws, HaveFortransTypesAndTheSimulatorsHaveNone) {
  const TargetName target = TargetName::parse("user/allreduce/f");
  EXPECT_GT(how_many_meet({target, Settings({}, engine_named("mpich")), 1}, "scalar=real16 user_op=no"), 0);
  EXPECT_EQ(how_many_meet({target, {}, 1}, "fortran_type"), 0);
}

TEST(RealDraws, MostlyMeetAComponentsPreferences) {
  const Generator generator(with_segments(), {}, 1, {}, parse_conditions("nodes>=2"),
                            parse_conditions("shared_node uneven_nodes=no"));
  EXPECT_EQ(how_many_meet(generator, "nodes<=1"), 0);
  EXPECT_GT(how_many_meet(generator, "shared_node uneven_nodes=no scattered_nodes"), 60);
  EXPECT_GT(how_many_meet(generator, "shared_node uneven_nodes=no scattered_nodes=no"), 60);
  EXPECT_GT(how_many_meet(generator, "uneven_nodes"), 5);
  EXPECT_GT(how_many_meet(generator, "param.han_segsize=4 count>=4"), 10);
  EXPECT_EQ(how_many_meet(generator, "param.han_segsize=4 count>=257"), 0);
}

TEST(RealDraws, ASegmentSizeShrinksToItsDefaultWithALargerCount) {
  Case c(with_segments());
  parse_keys(c, {"param.han_segsize=64", "count=40"});
  const auto has_two_segments = [](const Case& each) {
    const Trait& size = key_named("param.han_segsize").traits.back();
    return each.call.count * each.call.type.map().size() > size.number(each);
  };
  EXPECT_EQ(case_line(shrink_within(25, c, has_two_segments)), "openmpi/allreduce/han count=16385");
}

TEST(Reference, FoldsFortransTypesAsGfortranHasThem) {
  const auto folded = []<class T>(Op op, const char* type, T left, T right) {
    fold(op, scalar_named(type), reinterpret_cast<std::byte*>(&left), reinterpret_cast<std::byte*>(&right),
         reinterpret_cast<std::byte*>(&right), 1);
    return right;
  };
  // Too small for a long double's sum to keep.
  const Quadruple tiny = 0x1p-100;
  EXPECT_TRUE(folded(Op::sum, "real16", Quadruple{1}, tiny) - 1 == tiny);
  EXPECT_EQ(folded(Op::maxloc, "2double_precision", std::array{5.0, 9.0}, std::array{5.0, 2.0}),
            (std::array{5.0, 2.0}));
  EXPECT_FALSE(is_legal(Op::land, Datatype::parse("integer")));
  EXPECT_FALSE(is_legal(Op::band, Datatype::parse("logical")));
}

}  // namespace
}  // namespace collcheck
