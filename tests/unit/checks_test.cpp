// Each check can fail: the reference, the caller's buffers and the tracking allocator.
#include <gmock/gmock.h>

#include <deque>

#include "common/keys/keys.hpp"
#include "common/reference/rank_buffers.hpp"
#include "common/reference/reference.hpp"
#include "failing.hpp"
#include "tracking.hpp"

namespace collcheck {
namespace {

// Five ranks' contributions to an allreduce, to be folded rightly or wrongly.
class Contributions {
 public:
  Contributions(const Scalar& scalar, Op op) : call_(make_call(scalar, op)), reference_(call_, ranks, 1) {}

  [[nodiscard]] bool are_right_from_the_left(const std::vector<int>& order) const {
    std::vector<std::byte> total = input(order.front());
    for (const int rank : std::span(order).subspan(1))
      fold(call_.op, call_.type.scalar(), total.data(), input(rank).data(), total.data(), count);
    return is_expected(total);
  }

  [[nodiscard]] bool are_right_from_the_right() const {
    std::vector<std::byte> total = input(ranks - 1);
    for (int rank = ranks - 2; rank >= 0; --rank)
      fold(call_.op, call_.type.scalar(), input(rank).data(), total.data(), total.data(), count);
    return is_expected(total);
  }

 private:
  static constexpr int ranks = 5;
  static constexpr int count = 100;

  static Call make_call(const Scalar& scalar, Op op) {
    Call call{Operation::named("allreduce"), 0, count};
    call.type = Datatype(scalar);
    call.op = op;
    return call;
  }

  [[nodiscard]] std::vector<std::byte> input(int rank) const {
    return {reference_.input(rank, 0), reference_.input(rank, 0) + count * call_.type.map().size()};
  }

  [[nodiscard]] bool is_expected(const std::vector<std::byte>& total) const {
    return first_difference(call_.type.scalar(), likeness_of_results(call_), ranks, reference_.expected(0, 0),
                            total.data(), count) < 0;
  }

  Call call_;
  Reference reference_;
};

TEST(Reference, ShowsEveryWrongFoldAndAcceptsEveryRightOne) {
  const std::vector idempotent = {Op::max, Op::min, Op::land, Op::lor, Op::band, Op::bor, Op::maxloc, Op::minloc};
  for (const Scalar& scalar : all_scalars()) {
    for (const Op op : legal_ops(Datatype(scalar))) {
      SCOPED_TRACE(scalar.name + " " + name_of(op));
      const Contributions contributions(scalar, op);
      EXPECT_TRUE(contributions.are_right_from_the_right());
      EXPECT_EQ(contributions.are_right_from_the_left({0, 1, 3, 2, 4}), op != Op::user_noncommutative);
      EXPECT_FALSE(contributions.are_right_from_the_left({0, 1, 3, 4}));
      EXPECT_FALSE(contributions.are_right_from_the_left({0, 1, 1, 3, 4}));
      EXPECT_EQ(contributions.are_right_from_the_left({0, 1, 2, 2, 3, 4}),
                std::count(idempotent.begin(), idempotent.end(), op) > 0);
    }
  }
}

TEST(Reference, FoldsByTheOpsDefinitions) {
  const auto folded = []<class T>(Op op, const char* type, T left, T right) {
    fold(op, scalar_named(type), reinterpret_cast<std::byte*>(&left), reinterpret_cast<std::byte*>(&right),
         reinterpret_cast<std::byte*>(&right), 1);
    return right;
  };
  EXPECT_EQ(folded(Op::max, "unsigned", 0x80000000U, 1U), 0x80000000U);
  EXPECT_EQ(folded(Op::min, "int", -3, 2), -3);
  EXPECT_EQ(folded(Op::land, "int", 4, 2), 1);
  EXPECT_EQ(folded(Op::band, "int", 6, 3), 2);
  EXPECT_EQ(folded(Op::maxloc, "2int", std::array{5, 9}, std::array{5, 2}), (std::array{5, 2}));
  EXPECT_EQ(folded(Op::prod, "c_double_complex", std::array{1.0, 2.0}, std::array{3.0, 4.0}), (std::array{-5.0, 10.0}));
}

TEST(Reference, RoutesEachPieceToItsPlace) {
  const auto with_reference = [](const std::string& collective, const auto& check) {
    const Case c = parse_case("user/" + collective + " ranks=3");
    check(Reference(c.call, 3, 1));
  };
  with_reference("alltoall/f",
                 [](const Reference& r) { EXPECT_EQ(load<int>(r.expected(0, 2)), load<int>(r.input(2, 0))); });
  with_reference("scatter/f root=1",
                 [](const Reference& r) { EXPECT_EQ(load<int>(r.expected(2, 0)), load<int>(r.input(1, 2))); });
  with_reference("exscan/f", [](const Reference& r) {
    EXPECT_EQ(r.expected(0, 0), nullptr);
    EXPECT_EQ(load<int>(r.expected(2, 0)), load<int>(r.input(0, 0)) + load<int>(r.input(1, 0)));
  });
}

// One rank's buffers after a gather of two ranks that went well.
class FinishedGather {
 public:
  explicit FinishedGather(int rank) : buffers_(case_.call, 2, rank) {
    for (const Side side : {Side::send, Side::receive}) {
      RankBuffer& buffer = buffers_.buffer(side);
      buffer.memory = memory_.emplace_back(buffer.size()).data();
    }
    buffers_.fill(reference_);
    if (rank == 0) deliver(0, 0), deliver(1, 1);
  }

  void deliver(int sender, std::size_t block) {
    const Block& place = buffers_.buffer(Side::receive).layout.blocks[block];
    place.type->map().unpack(reference_.input(sender, 0), &byte_at(Side::receive, place.offset), place.data_bytes());
  }
  void refill() { buffers_.fill(reference_); }
  std::byte& byte_at(Side side, std::int64_t offset) { return buffers_.buffer(side).origin()[offset]; }

  std::string flaws() {
    std::string text;
    for (const Flaw& flaw : buffers_.verify(reference_)) text += name_of(flaw.symptom.kind) + ": " + flaw.symptom.what;
    return text;
  }

 private:
  Case case_ = parse_case("user/gather/f ranks=2 count=2 type=resized(int,0,8)");
  Reference reference_{case_.call, 2, 1};
  RankBuffers buffers_;
  std::deque<std::vector<std::byte>> memory_;
};

TEST(RankBuffers, FindNothingAfterACorrectCall) {
  EXPECT_EQ(FinishedGather(0).flaws(), "");
  EXPECT_EQ(FinishedGather(1).flaws(), "");
}

TEST(RankBuffers, NameEachChangedByte) {
  const auto after_change = [](int rank, Side side, int offset) {
    FinishedGather gather(rank);
    gather.byte_at(side, offset) ^= std::byte{1};
    return gather.flaws();
  };
  EXPECT_THAT(after_change(0, Side::receive, 24),
              testing::StartsWith("wrong-result: gets a wrong element 1 of block 1"));
  EXPECT_THAT(after_change(0, Side::receive, 4), testing::ContainsRegex("^clobber.*gap"));
  EXPECT_THAT(after_change(1, Side::send, 8), testing::ContainsRegex("^clobber.*send buffer changed"));
  EXPECT_THAT(after_change(1, Side::receive, 0), testing::ContainsRegex("^clobber.*ignores"));
}

TEST(RankBuffers, ShowAMisplacedOrMissingBlock) {
  FinishedGather misplaced(0);
  misplaced.deliver(1, 0);
  EXPECT_THAT(misplaced.flaws(), testing::StartsWith("wrong-result"));
  FinishedGather missing(0);
  missing.refill();
  EXPECT_THAT(missing.flaws(), testing::HasSubstr("there before the call"));
}

class TrackedBlock : public testing::Test {
 protected:
  using Type = alloc::Violation::Type;
  using Found = std::optional<std::pair<Type, std::int64_t>>;

  static Found found(const std::optional<alloc::Violation>& violation) {
    return violation ? Found({violation->type, violation->offset}) : std::nullopt;
  }
  static Found at(Type type, std::int64_t offset) { return {{type, offset}}; }

  std::byte* allocate(std::size_t alignment = 1) {
    return heap.allocate(10, alignment, alloc::Source::malloc, 0, {})->begin;
  }
  Found release(const std::byte* pointer, alloc::Source source = alloc::Source::malloc) {
    return found(heap.release(pointer, source, {}));
  }
  Found access(const std::byte* from, std::size_t size, int owner = 0) {
    return found(alloc::TrackingAllocator::check_access(heap.nearest(from, size), from, size, owner));
  }

  alloc::TrackingAllocator heap;
  std::byte* block = allocate();
};

TEST_F(TrackedBlock, IsPoisonedAlignedAndNeverReusedBeforeRecycling) {
  heap.set_poison(std::byte{0x5A});
  EXPECT_EQ(release(block), std::nullopt);
  const std::byte* next = allocate(256);
  EXPECT_NE(next, block);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(next) % 256, 0);
  EXPECT_EQ(std::count(next, next + 10, std::byte{0x5A}), 10);
  release(next);
  heap.recycle();
  EXPECT_EQ(allocate(), block);
  EXPECT_EQ(heap.allocate(SIZE_MAX, 1, alloc::Source::malloc, 0, {}), nullptr);
}

TEST_F(TrackedBlock, IsOfferedOnceToItsOwnSizeAfterVacating) {
  const std::byte* above = allocate();
  release(block);
  heap.vacate();
  EXPECT_GT(heap.allocate(11, 1, alloc::Source::malloc, 0, {})->begin, above);
  EXPECT_GT(allocate(std::size_t{1} << 30), above);
  EXPECT_EQ(allocate(), block);
  EXPECT_EQ(access(block, 10), std::nullopt);
  EXPECT_EQ(release(block), std::nullopt);
  EXPECT_GT(allocate(), above);
}

TEST_F(TrackedBlock, RefusesEachBadFree) {
  EXPECT_EQ(release(block - 4), at(Type::invalid_free, -4));
  EXPECT_EQ(release(block, alloc::Source::tmp_buffer), at(Type::mismatched_free, 0));
  EXPECT_EQ(release(block), at(Type::double_free, 0));
}

TEST_F(TrackedBlock, RefusesEachBadAccess) {
  allocate();
  EXPECT_EQ(access(block, 10), std::nullopt);
  EXPECT_EQ(access(block + 8, 3), at(Type::overflow, 10));
  EXPECT_EQ(access(block - 1, 1), at(Type::overflow, -1));
  EXPECT_EQ(access(block, 1, 1), at(Type::foreign_block, 0));
  release(block);
  EXPECT_EQ(access(block + 2, 1), at(Type::use_after_free, 2));
}

TEST_F(TrackedBlock, ShowsWritesThatNobodySaw) {
  EXPECT_EQ(found(heap.find_damage()), std::nullopt);
  block[10] = {};
  EXPECT_EQ(found(heap.find_damage()), at(Type::overflow, 10));
  EXPECT_EQ(release(block), at(Type::overflow, 10));
  block[3] = {};
  EXPECT_EQ(found(heap.find_damage()), at(Type::use_after_free, 3));
}

TEST_F(TrackedBlock, KeepsItsRecordButNotItsMemoryHighInTheArena) {
  // Nobody writes these, so they take addresses alone.
  const auto climb = [&](std::size_t mebibytes) { heap.allocate(mebibytes << 20, 1, alloc::Source::argument, 0, {}); };
  climb(512);
  std::vector<std::byte*> blocks(20);
  std::generate(blocks.begin(), blocks.end(), [&] { return &(*allocate() = std::byte{1}); });
  for (const std::byte* each : std::span(blocks).subspan(1)) release(each);
  climb(33);
  allocate();
  EXPECT_EQ(*blocks[0], std::byte{1});
  EXPECT_EQ(*blocks[10], std::byte{0});
  EXPECT_EQ(access(blocks[10], 1), at(Type::use_after_free, 0));
  EXPECT_EQ(found(heap.find_damage()), std::nullopt);
}

TEST(FailureSchedule, FailsOneAttemptOrAllFromThere) {
  const auto outcomes = [](alloc::FailureSchedule schedule) {
    return std::array{schedule.next_fails(), schedule.next_fails(), schedule.next_fails()};
  };
  EXPECT_EQ(outcomes({}), (std::array{false, false, false}));
  EXPECT_EQ(outcomes({2, false}), (std::array{false, true, false}));
  EXPECT_EQ(outcomes({2, true}), (std::array{false, true, true}));
}

}  // namespace
}  // namespace collcheck
