#include "common/reference/rank_buffers.hpp"

#include <fmt/format.h>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"

namespace collcheck {
namespace {

// Calls `visit(run, address, packed offset)` for a block's runs.
template <class Visitor>
void for_each_run_of(const RankBuffer& buffer, const Block& block, Visitor&& visit) {
  std::int64_t packed = 0;
  const TypeMap& map = block.type->map();
  for (std::int64_t stretch = 0; stretch < block.stretches() && !block.is_idle; ++stretch) {
    const std::int64_t start = block.offset + block.stretch_start(stretch) * map.extent();
    map.for_each_run(block.stretch_count() * map.size(), [&](const ScalarRun& run) {
      visit(run, buffer.origin() + start + run.offset, packed);
      packed += run.bytes();
    });
  }
}

void put_data(const RankBuffer& buffer, const Block& block, const std::byte* data) {
  for_each_run_of(buffer, block, [&](const ScalarRun& run, std::byte* at, std::int64_t packed) {
    with_size(run.bytes(), [&](auto size) { std::memmove(at, data + packed, size); });
  });
}

// Never for a type with padding, which may be unset.
bool has_same_bytes(const RankBuffer& buffer, const Block& block, const std::byte* data) {
  const std::vector<ScalarRun>& runs = block.type->map().runs();
  if (std::ranges::any_of(runs, [](const ScalarRun& run) { return run.scalar->has_padding(); })) return false;
  bool is_same = true;
  for_each_run_of(buffer, block, [&](const ScalarRun& run, const std::byte* at, std::int64_t packed) {
    is_same &= with_size(run.bytes(), [&](auto size) { return std::memcmp(at, data + packed, size) == 0; });
  });
  return is_same;
}

// Of the block's type, for an offset in its packed data.
std::int64_t element_at(const Block& block, std::int64_t packed) {
  const std::int64_t checked = packed / block.type->map().size();
  return block.stretch_start(checked / block.stretch_count()) + checked % block.stretch_count();
}

const char* why_untouchable(const RankBuffer& buffer, std::int64_t offset) {
  if (buffer.use == BufferUse::ignored) return "which MPI ignores on this rank";
  const auto holds_it = [&](const Block& block) {
    const ByteRange data = block.type->map().data_range(block.count);
    return block.is_idle && block.offset + data.low <= offset && offset < block.offset + data.high;
  };
  return std::ranges::any_of(buffer.layout.blocks, holds_it) ? "in the block of a neighbour that is MPI_PROC_NULL"
                                                             : "which is a gap between the data";
}

// The opposite of what is expected, so that a result that was never written cannot be right by chance.
void write_opposite(Likeness likeness, const ScalarRun& run, const std::byte* __restrict expected,
                    std::byte* __restrict out) {
  if (likeness != Likeness::truth)
    return with_size(run.bytes(), [&](auto size) { std::transform(expected, expected + size, out, std::bit_not()); });
  visit_field(run.scalar->fields.front(), [&]<class T>(T) {
    for (std::int64_t at = 0; at < run.bytes(); at += sizeof(T))
      std::memset(out + at, load<T>(expected + at) == 0, sizeof(T));
  });
}

bool is_opposite(Likeness likeness, const Scalar& scalar, const std::byte* expected, const std::byte* found) {
  std::vector<std::byte> opposite(static_cast<std::size_t>(scalar.size));
  write_opposite(likeness, {0, &scalar, 1}, expected, opposite.data());
  // Among few values, the opposite also comes about by chance.
  return likeness != Likeness::truth && scalar.size > 1 &&
         first_difference(scalar, Likeness::bits, 1, opposite.data(), found, 1) < 0;
}

std::uint64_t hash_values(const Scalar& scalar, const std::byte* at, std::uint64_t hash) {
  for (const Field& field : scalar.fields) {
    const std::string_view bytes(reinterpret_cast<const char*>(at + field.offset),
                                 static_cast<std::size_t>(field.value_bytes));
    hash = Random({hash, stable_hash(bytes)}).next();
  }
  return hash;
}

// Padding may be unset, and a tool would object to its being sent.
std::vector<std::byte> without_padding(const Scalar& scalar, const std::byte* at) {
  std::vector<std::byte> value(static_cast<std::size_t>(scalar.size));
  for (const Field& field : scalar.fields)
    std::copy_n(at + field.offset, field.value_bytes, value.data() + field.offset);
  return value;
}

// Whether every byte of the buffer is data.
bool has_no_gaps(const Call& call, const Layout& layout) {
  std::int64_t bytes = 0;
  for (const Block& block : layout.blocks) bytes += block.is_idle ? 0 : block.data_bytes();
  return bytes == layout.range.size() && call.displs != Displacements::overlapping;
}

// A rank without neighbours still passes the count, and MPI allows a null buffer only with a count of 0.
bool has_count_for_nobody(const Call& call, const Layout& layout, Side side) {
  return layout.blocks.empty() && layout.first(call).count > 0 &&
         !call.operation->takes(side == Side::send ? Parameter::sendcounts : Parameter::recvcounts);
}

}  // namespace

RankBuffers::RankBuffers(const Call& call, const CommShape& shape, int rank)
    : call_(call), ranks_(shape.ranks), rank_(rank) {
  if (!call.operation->moves_data()) return;
  const bool one_buffer = call.operation->takes(Parameter::buffer);
  send_.layout = layout_of(call, shape, rank, Side::send);
  receive_.layout = layout_of(call, shape, rank, Side::receive);
  if (passes_in_place(call, rank, Side::send)) {
    in_place_ = in_place_input(call, shape, rank);
    receive_.layout.range.include(in_place_.range);
  }
  for (const Side side : {Side::send, Side::receive}) {
    RankBuffer& own = buffer(side);
    const bool may_be_null = call.ignored != Ignored::valid;
    if (!is_significant(call, shape, rank, side)) {
      const bool is_other_side = one_buffer && side != leading_side(call, shape, rank);
      own.use =
          may_be_null || is_other_side || passes_in_place(call, rank, side) ? BufferUse::absent : BufferUse::ignored;
    } else if (!may_be_null || own.size() > 0 || has_count_for_nobody(call, own.layout, side) ||
               call.type.map().size() == 0) {
      own.use = side == Side::receive ? BufferUse::output : one_buffer ? BufferUse::source : BufferUse::input;
    }
  }
}

// Unlike any poison, the other buffer's filler, and that of the nearest ranks: so copied gaps show.
std::byte RankBuffers::filler(const RankBuffer& buffer) const {
  return static_cast<std::byte>((&buffer == &send_ ? 0xC1 : 0xD1) + rank_ % 13);
}

std::vector<std::span<std::byte>> RankBuffers::unchecked_memory(Side side) const {
  const RankBuffer& own = buffer(side);
  std::vector<Block> blocks = own.layout.blocks;
  if (side == Side::receive) append(blocks, in_place_.blocks);
  const auto is_sampled = [](const Block& block) { return block.sampled_from > 0; };
  if (own.use == BufferUse::absent || own.use == BufferUse::ignored || std::ranges::none_of(blocks, is_sampled))
    return {};
  std::vector<ByteRange> checked;
  for (const Block& block : blocks) {
    const ByteRange data = block.type->map().data_range(block.stretch_count());
    for (std::int64_t stretch = 0; stretch < block.stretches() && data.size() > 0; ++stretch) {
      const std::int64_t start = block.offset + block.stretch_start(stretch) * block.type->map().extent();
      checked.push_back({start + data.low, start + data.high});
    }
  }
  std::ranges::sort(checked, [](ByteRange a, ByteRange b) { return a.low < b.low; });
  std::vector<std::span<std::byte>> holes;
  for (std::int64_t reached = own.layout.range.low; const ByteRange range : checked) {
    if (range.low > reached) holes.emplace_back(own.origin() + reached, own.origin() + range.low);
    reached = std::max(reached, range.high);
  }
  return holes;
}

void RankBuffers::fill(const Reference& reference) {
  const Likeness likeness = likeness_of_results(call_);
  for (const RankBuffer* buffer : {&send_, &receive_}) {
    if (buffer->use == BufferUse::absent) continue;
    const bool is_all_input = buffer == &send_ && buffer->use != BufferUse::ignored && has_no_gaps(call_, send_.layout);
    if (!call_.huge && !is_all_input) std::memset(buffer->memory, static_cast<int>(filler(*buffer)), buffer->size());
    if (buffer->use == BufferUse::ignored) continue;
    for (int index = 0; const Block& block : buffer->layout.blocks) {
      if (buffer == &send_) {
        put_data(send_, block, reference.input(rank_, index++));
      } else if (const std::byte* expected = reference.expected(rank_, index++)) {
        for_each_run_of(receive_, block, [&](const ScalarRun& run, std::byte* at, std::int64_t packed) {
          write_opposite(likeness, run, expected + packed, at);
        });
      }
    }
  }
  if (receive_.use == BufferUse::absent) return;
  for (int index = 0; const Block& block : in_place_.blocks) put_data(receive_, block, reference.input(rank_, index++));
}

void RankBuffers::verify_data(const RankBuffer& buffer, const Reference& reference, std::vector<Flaw>& flaws) const {
  // Where nothing arrives, as on rank 0 of an Exscan, input that was given in place stays.
  const bool is_result = &buffer == &receive_ && (in_place_.blocks.empty() || reference.expected(rank_, 0) != nullptr);
  const char* complaint = is_result           ? "gets a wrong"
                          : &buffer == &send_ ? "finds its send buffer changed, at"
                                              : "gets no result, but finds its input in the receive buffer changed, at";
  const Likeness likeness = is_result ? likeness_of_results(call_) : Likeness::bits;
  const bool as_bits = call_.operation->reduces() && is_user_op(call_.op);
  std::optional<Flaw> flaw;
  std::int64_t bad = 0;
  for (int index = 0; index < std::ssize(buffer.layout.blocks); ++index) {
    const Block& block = buffer.layout.blocks[index];
    const std::byte* expected = is_result ? reference.expected(rank_, index) : reference.input(rank_, index);
    if (expected == nullptr || has_same_bytes(buffer, block, expected)) continue;
    for_each_run_of(buffer, block, [&](const ScalarRun& run, const std::byte* found, std::int64_t packed) {
      const Scalar& scalar = *run.scalar;
      for (std::int64_t next = 0; next < run.count; ++next) {
        const std::int64_t skip = first_difference(scalar, likeness, ranks_, expected + packed + next * scalar.size,
                                                   found + next * scalar.size, run.count - next);
        if (skip < 0) return;
        const std::int64_t at = (next += skip) * scalar.size;
        if (bad++ == 0) {
          flaw = Flaw{{is_result ? Kind::wrong_result : Kind::clobber, rank_}, found + at};
          flaw->symptom.what =
              fmt::format("{} element {}{}: expected {}, found {}", complaint, element_at(block, packed + at),
                          buffer.layout.blocks.size() > 1 ? fmt::format(" of block {}", index) : "",
                          show_value(scalar, expected + packed + at, as_bits), show_value(scalar, found + at, as_bits));
          if (is_result) flaw->symptom.wrong_value = {0, index, packed + at, without_padding(scalar, found + at)};
          if (is_result && is_opposite(likeness, scalar, expected + packed + at, found + at))
            flaw->symptom.what += ", which was there before the call";
        }
        flaw->symptom.fingerprint = hash_values(scalar, found + at, flaw->symptom.fingerprint);
      }
    });
  }
  if (!flaw) return;
  if (bad > 1) flaw->symptom.what += fmt::format(" ({} values differ)", bad);
  flaws.push_back(*flaw);
}

void RankBuffers::verify_gaps(const RankBuffer& buffer, std::vector<Flaw>& flaws) const {
  const std::byte mark = filler(buffer);
  if (buffer.use != BufferUse::ignored) {
    if (has_no_gaps(call_, buffer.layout)) {
      std::memset(buffer.memory, static_cast<int>(mark), buffer.size());
      return;
    }
    for (const Layout* layout : {&buffer.layout, &in_place_}) {
      for (const Block& block : layout->blocks) {
        for_each_run_of(buffer, block, [&](const ScalarRun& run, std::byte* at, std::int64_t) {
          with_size(run.bytes(), [&](auto size) { std::memset(at, static_cast<int>(mark), size); });
        });
      }
    }
  }
  if (buffer.size() == 0 ||
      (*buffer.memory == mark && std::memcmp(buffer.memory, buffer.memory + 1, buffer.size() - 1) == 0))
    return;
  const std::byte* changed =
      std::find_if(buffer.memory, buffer.memory + buffer.size(), [&](std::byte b) { return b != mark; });
  const std::string what =
      fmt::format("writes byte {} of the {} buffer, {}", changed - buffer.origin(),
                  &buffer == &send_ ? "send" : "receive", why_untouchable(buffer, changed - buffer.origin()));
  flaws.push_back({{Kind::clobber, rank_, what}, changed});
}

std::vector<Flaw> RankBuffers::verify(const Reference& reference) {
  std::vector<Flaw> flaws;
  for (const RankBuffer* buffer : {&receive_, &send_}) {
    if (buffer->use == BufferUse::absent) continue;
    if (buffer->use != BufferUse::ignored) verify_data(*buffer, reference, flaws);
    if (!call_.huge) verify_gaps(*buffer, flaws);
  }
  return flaws;
}

std::uint64_t RankBuffers::result_hash() const {
  std::uint64_t hash = 0;
  for (const Block& block : receive_.layout.blocks) {
    for_each_run_of(receive_, block, [&](const ScalarRun& run, const std::byte* at, std::int64_t) {
      // Scalars without padding are hashed in one go.
      const Scalar& scalar = *run.scalar;
      const std::int64_t length = scalar.has_padding() ? scalar.fields.front().value_bytes : run.bytes();
      for (std::int64_t start = 0; start < run.bytes(); start += scalar.has_padding() ? scalar.size : length)
        hash = hash * 31 + std::hash<std::string_view>()(
                               {reinterpret_cast<const char*>(at + start), static_cast<std::size_t>(length)});
    });
  }
  return hash;
}

}  // namespace collcheck
