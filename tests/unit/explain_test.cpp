// Diagnoses from values alone, as on a real library.
#include <gtest/gtest.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/keys/keys.hpp"
#include "common/reference/reference.hpp"
#include "driver/explain/explain.hpp"

namespace collcheck::test {
namespace {

// Of an allreduce whose first element on rank 0 is the fold of those ranks' operands, from element `index`.
std::string diagnosis_of_fold(const std::string& keys, const std::vector<int>& ranks, int index = 0,
                              std::optional<Op> other_op = {}) {
  const Case c = parse_case("user/allreduce/f " + keys);
  const Scalar& scalar = c.call.type.scalar();
  const auto value_in = [&](const Case& run) {
    const Reference reference(run.call, run.comm_size(), data_seed(run, 0));
    const auto operand = [&](int rank) { return reference.input(rank, 0) + index * scalar.size; };
    std::vector<std::byte> total(operand(ranks.front()), operand(ranks.front()) + scalar.size);
    for (auto rank = ranks.begin() + 1; rank != ranks.end(); ++rank)
      fold(other_op.value_or(run.call.op), scalar, total.data(), operand(*rank), total.data(), 1);
    return total;
  };
  const ResultPlace place(c, 0, 0, 0, 0);
  const std::optional<Origins> origins = origins_by_values(place, value_in(c), value_in);
  return name_of(origins ? judge_origins(place, *origins).diagnosis : Diagnosis::unknown);
}

TEST(ByValues, TellsWhatIsWrongWithAFold) {
  EXPECT_EQ(diagnosis_of_fold("ranks=3", {0, 1}), "missing");
  EXPECT_EQ(diagnosis_of_fold("ranks=3 type=double", {0, 1, 1, 2}), "doubled");
  EXPECT_EQ(diagnosis_of_fold("ranks=3 op=user_noncommutative", {1, 2, 0}), "misordered");
  EXPECT_EQ(diagnosis_of_fold("ranks=3 count=2", {0, 1, 2}, 1), "misplaced");
  EXPECT_EQ(diagnosis_of_fold("ranks=9", {0, 1, 2, 3, 4, 5, 6, 7}), "missing");
}

TEST(ByValues, MakesUpForANarrowTypeWithMoreRuns) {
  EXPECT_EQ(diagnosis_of_fold("ranks=3 type=unsigned_char", {0, 2}), "missing");
}

TEST(ByValues, DoesNotGuess) {
  EXPECT_EQ(diagnosis_of_fold("ranks=3 op=bxor", {0, 1, 2, 2}), "unknown");
  EXPECT_EQ(diagnosis_of_fold("ranks=3 op=max", {0, 1}), "unknown");
  EXPECT_EQ(diagnosis_of_fold("ranks=3 op=lor", {0}), "unknown");
  for (int data = 0; data < 200; ++data) {
    const std::string keys = "ranks=2 data=" + std::to_string(data);
    EXPECT_EQ(diagnosis_of_fold(keys, {0, 1}, 0, Op::max), "unknown") << keys;
    EXPECT_EQ(diagnosis_of_fold(keys + " type=unsigned_char", {0, 1}, 0, Op::prod), "unknown") << keys;
  }
}

}  // namespace
}  // namespace collcheck::test
