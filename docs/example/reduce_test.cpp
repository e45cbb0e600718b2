#include <collcheck/gtest.hpp>

namespace {

collcheck::Options reduce(const std::string& name) {
  collcheck::Options options;
  options.sources = {name + ".c"};
  options.entries = {"reduce=" + name};
  options.set = {"ranks=1..8"};
  options.cases = 100;
  return options;
}

TEST(ChainReduce, IsClean) { EXPECT_TRUE(collcheck::is_clean(collcheck::run(reduce("chain_reduce")))); }

TEST(LeakyReduce, LeaksOnlyInPlace) {
  const collcheck::Options options = reduce("leaky_reduce");
  EXPECT_TRUE(collcheck::is_clean(collcheck::replay("user/reduce/leaky_reduce ranks=2", options)));
  EXPECT_TRUE(collcheck::has_finding(collcheck::replay("user/reduce/leaky_reduce in_place=yes", options), "leak"));
}

}  // namespace
