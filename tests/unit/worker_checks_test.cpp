// The checks that every engine shares, without any MPI.
#include <gmock/gmock.h>

#include "common/keys/keys.hpp"
#include "common/reference/rank_buffers.hpp"
#include "tracking.hpp"
#include "worker/check/agreement.hpp"
#include "worker/check/blocks.hpp"
#include "worker/check/checked_memory.hpp"
#include "worker/check/signature.hpp"

namespace collcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct CaseStopped {};

// A site is just a number.
Frames at_line(std::size_t line) {
  static const std::array<char, 100> code{};
  return Frames(&code.at(line));
}

class Listener final : public Reporter {
 public:
  void report(Symptom symptom) override { heard.push_back(std::move(symptom)); }
  bool has_reported(Kind kind) override { return std::ranges::count(heard, kind, &Symptom::kind) > 0; }
  void stop() override { throw CaseStopped(); }
  void stop_without_memory(bool /*is_endless*/, const Frames& /*site*/) override { throw CaseStopped(); }
  Frames frames_from(const void* return_address) override { return Frames(return_address); }
  bool is_unmatched(std::uintptr_t /*request*/) override { return are_requests_unmatched; }

  Stack stack_of(const Frames& frames) override {
    Stack stack;
    for (const void* address : frames)
      stack.push_back({"", static_cast<std::uint64_t>(static_cast<const char*>(address) -
                                                      static_cast<const char*>(*at_line(0).begin()))});
    return stack;
  }

  std::vector<Symptom> heard;
  bool are_requests_unmatched = false;
};

std::string outline(const Symptom& symptom) {
  std::string text = name_of(symptom.kind);
  for (const Place& place : symptom.places)
    text += fmt::format(", {} {}", name_of(place.role), place.stack.front().offset);
  return text;
}

class WorkerChecks : public testing::Test {
 protected:
  WorkerChecks() {
    own.reporter = &listener;
    own.rank = 0;
    own.site = &call_site;
    run.processes = {&own};
    memory.begin_run(run);
  }

  std::vector<std::string> heard() {
    std::vector<std::string> lines;
    for (const Symptom& symptom : std::exchange(listener.heard, {})) lines.push_back(outline(symptom));
    return lines;
  }

  std::byte* allocate(std::size_t size, std::size_t line, alloc::Source source = alloc::Source::malloc) {
    return memory.allocate(own, size, 1, source, at_line(line), nullptr)->begin;
  }
  void release(const void* block, std::size_t line) {
    memory.release(&own, block, alloc::Source::malloc, at_line(line));
  }
  void write(const void* from, std::size_t size) { memory.check_range(from, size, {true, "writes", &own, &call_site}); }

  std::vector<Symptom> leaks_with(std::span<const std::byte> statics, Kind kind) {
    Leaks leaks;
    leaks.add(own, {memory.blocks_left()[0], own.ledger.open(), {statics}});
    return leaks.of_kind(kind);
  }

  Listener listener;
  CheckedRank own;
  const Frames call_site = at_line(50);
  const Case c = parse_case("user/bcast/f fail=alloc:0:2");
  const RunOptions options;
  CaseRun run{c, options};
  alloc::TrackingAllocator heap;
  CheckedMemory memory{heap, listener};
  const TypeMap ints{scalar_named("int")};
};

TEST_F(WorkerChecks, BlameABadFreeWhereItIs) {
  const std::byte* block = allocate(8, 1);
  release(block, 2);
  EXPECT_THAT(heard(), IsEmpty());
  release(block, 3);
  release(allocate(8, 4) + 1, 5);
  release(allocate(8, 6, alloc::Source::alloc_mem), 7);
  EXPECT_THAT(heard(), ElementsAre("double-free, freed 3, first freed 2, allocated 1",
                                   "invalid-free, freed 5, allocated 4", "mismatched-free, freed 7, allocated 6"));
  EXPECT_THAT(memory.blocks_left(), IsEmpty());
}

TEST_F(WorkerChecks, SeeAccessesOutsideABlockOrAfterItsLife) {
  std::byte* block = allocate(8, 1);
  write(block, 8);
  EXPECT_THAT(heard(), IsEmpty());
  write(block + 1, 8);
  release(block, 2);
  write(block, 1);
  EXPECT_THAT(heard(),
              ElementsAre("overflow, written 50, allocated 1", "use-after-free, written 50, freed 2, allocated 1"));
  EXPECT_THROW(write(nullptr, 1), CaseStopped);
  EXPECT_THAT(heard(), ElementsAre("crash, written 50"));
}

TEST_F(WorkerChecks, FailOnlyTheAllocationThatTheCaseNames) {
  own.schedule_for(Injection::Of::allocation) = {2, false};
  const auto fails = [&] { return memory.allocate(own, 1, 1, alloc::Source::malloc, {}, nullptr) == nullptr; };
  EXPECT_FALSE(fails() || fails()) << "outside the target";
  own.algorithm_depth = 1;
  EXPECT_THAT((std::array{fails(), fails(), fails()}), ElementsAre(false, true, false));
  EXPECT_TRUE(run.gave_up);
}

TEST_F(WorkerChecks, TellALostBlockFromAKeptOne) {
  allocate(8, 1);
  std::byte* table = allocate(16, 2);
  const std::byte* entry = allocate(8, 3) + 4;
  std::memcpy(table, static_cast<const void*>(&entry), sizeof entry);
  const std::vector<Symptom> leaks = leaks_with(std::as_bytes(std::span(&table, 1)), Kind::leak);
  ASSERT_EQ(leaks.size(), 3);
  EXPECT_THAT((std::array{leaks[0].retention, leaks[1].retention, leaks[2].retention}),
              ElementsAre(Retention::lost, Retention::kept, Retention::kept));
}

TEST_F(WorkerChecks, ExcuseAKeyValueOnlyWhileAStaticHoldsIt) {
  const int key = 4711;
  own.ledger.make({Sort::key_value, key}, own);
  EXPECT_THAT(leaks_with(std::as_bytes(std::span(&key, 1)), Kind::handle_leak), IsEmpty());
  EXPECT_EQ(leaks_with({}, Kind::handle_leak).size(), 1);
}

TEST_F(WorkerChecks, KeepWhatIsLeftOfAMappingThatIsUnmappedInParts) {
  own.ledger.make({Sort::mapping, 4096}, own, 400);
  own.ledger.unmap(4096 + 100, 100);
  EXPECT_EQ(leaks_with({}, Kind::leak).at(0).leaked_bytes, 300);
  own.ledger.unmap(4096, 400);
  EXPECT_THAT(own.ledger.open(), IsEmpty());
}

TEST_F(WorkerChecks, SuspectOnlyWhatGrowsInTheSecondHalfOfTheCalls) {
  GrowthWatch watch(4, 1);
  for (int call = 0; call < 4; ++call) {
    watch.note_call(own.ledger.holdings);
    if (call == 0) allocate(8, 1);
    allocate(8, 2);
    release(allocate(8, 3), 4);
  }
  watch.note_calls_over(own.ledger.holdings, own);
  ASSERT_EQ(listener.heard.size(), 1);
  EXPECT_EQ(listener.heard.front().retention, Retention::more_after_calls);
  EXPECT_THAT(heard(), ElementsAre("leak, allocated 2"));
}

TEST_F(WorkerChecks, GuardALentBufferUntilItsRequestIsOver) {
  std::byte* block = allocate(16, 1);
  const std::array sent = {Elements{block, &ints, 2}};
  const auto access = [&](std::size_t offset, bool writes) {
    own.loans.check_access(own, block + offset, 4, writes, [] { return at_line(9); });
  };
  own.loans.lend(own, sent, {.writes = false, .request = 7});
  access(4, false);
  access(8, true);
  EXPECT_THAT(heard(), IsEmpty());
  access(4, true);
  EXPECT_THAT(heard(), ElementsAre("misuse, called 50, written 9"));
  own.loans.give_up(7);
  access(4, true);
  EXPECT_THAT(heard(), IsEmpty()) << "a freed request may be over";
  listener.are_requests_unmatched = true;
  release(block, 2);
  EXPECT_THAT(heard(), ElementsAre("use-after-free, freed 2, posted 50, allocated 1"));
}

TEST_F(WorkerChecks, FindBuffersThatOverlapButNotThoseThatInterleave) {
  TypeMap every_other = ints;
  every_other.resize(0, 8);
  const std::array<std::byte, 32> buffer{};
  const auto check = [&](std::size_t offset) {
    check_apart(own, std::array{Elements{buffer.data(), &every_other, 3}},
                std::array{Elements{&buffer.at(offset), &every_other, 3}});
  };
  check(4);
  EXPECT_THAT(heard(), IsEmpty());
  check(8);
  EXPECT_THAT(heard(), ElementsAre("misuse, called 50"));
  EXPECT_TRUE(overlaps_in_copy(buffer.data(), &buffer[3], 4));
  EXPECT_FALSE(overlaps_in_copy(buffer.data(), &buffer[4], 4) || overlaps_in_copy(buffer.data(), buffer.data(), 4));
}

TEST_F(WorkerChecks, CompareSignaturesAndNotHandles) {
  const TypeMap two_ints = standard_map_of(scalar_named("2int"));
  EXPECT_FALSE(misfit(two_ints, 8, ints, 12, false));
  EXPECT_TRUE(misfit(two_ints, 8, ints, 12, true));
  EXPECT_TRUE(misfit(two_ints, 8, ints, 4, false));
  EXPECT_EQ(misfit(two_ints, 8, standard_map_of(scalar_named("float_int")), 8, false).value().received, "MPI_FLOAT");
}

TEST_F(WorkerChecks, CompareTheCollectiveCallsOfRanks) {
  Board board;
  const auto call = [&](std::uint64_t key, int rank, int root) {
    const Note note{Note::Act::meet, key, 2, rank, rank, "MPI_Bcast", {}, {.root = root}};
    check_agreement(own, note, board.take_note(note));
  };
  call(1, 0, 1);
  call(1, 1, 1);
  call(2, 0, 1);
  EXPECT_EQ(board.take_note({.act = Note::Act::leave}).size(), 1);
  EXPECT_THROW(call(2, 1, 0), CaseStopped);
  EXPECT_THAT(listener.heard.at(0).what, HasSubstr("with root 0, and rank 0 with root 1"));
}

TEST_F(WorkerChecks, PairEachReceiveWithOneSend) {
  Board board;
  const Note send{Note::Act::send, 1, 0, 0, 0, "MPI_Send", {{"", 1}}, {}, {amount_of(ints, 4, 1, true)}};
  const Note receive{Note::Act::receive,
                     1,
                     0,
                     1,
                     1,
                     "MPI_Recv",
                     {{"", 2}},
                     {},
                     {amount_of(TypeMap(scalar_named("float")), 4, 0, false)}};
  board.take_note(send);
  board.take_note(send);
  check_receipt(own, receive, board.take_note(receive));
  EXPECT_THAT(heard(), ElementsAre("misuse, called 2, sent 1"));
  EXPECT_EQ(outline(describe_unanswered(board.take_note({.act = Note::Act::leave}).at(0))), "stray-message, sent 1");
  board.take_note({.act = Note::Act::excuse});
  EXPECT_THAT(board.take_note({.act = Note::Act::leave}), IsEmpty());
}

}  // namespace
}  // namespace collcheck
