#include "common/protocol/overrun.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

constexpr const char* cap_variable = "COLLCHECK_SCRATCH_MIB";

}  // namespace

Symptom overrun_symptom(Overrun overrun, int rank) {
  struct Row {
    Kind kind;
    const char* what;
  };
  // In the order of Overrun.
  static constexpr auto rows = std::to_array<Row>({
      {Kind::hang, "does not finish"},
      {Kind::hang, "does not finish within the limit on processor time"},
      {Kind::hang, "sleeps or blocks outside MPI, and does not finish within the limit on wall time"},
      {Kind::hang, "prints output without end, and is stopped"},
      {Kind::hang, "allocates memory without end, and is stopped"},
      {Kind::crash, "forks a copy of its process, and is stopped"},
      {Kind::crash, "starts a process and leaves it behind"},
      {Kind::hang, "starts processes without end, and is stopped"},
  });
  const Row& row = rows.at(static_cast<std::size_t>(overrun));
  Symptom symptom{row.kind, rank, row.what};
  symptom.timed_out = row.kind == Kind::hang;
  return symptom;
}

std::size_t rank_memory_allowance(std::int64_t buffer_bytes) {
  return (std::size_t{1} << 30) + 4 * static_cast<std::size_t>(buffer_bytes);
}

bool is_for_other_processor(const void* instruction) {
  // The first bytes of the EVEX, VEX and XOP encodings.
  const unsigned char first = *static_cast<const unsigned char*>(instruction);
  return first == 0x62 || first == 0xC4 || first == 0xC5 || first == 0x8F;
}

Refusal lacking_instruction() {
  return unchecked(
      "the code has an instruction that this processor, or Valgrind, lacks; run it on the processor that its "
      "-march names, or add --cflags -march=native");
}

bool is_endless_allocation(std::size_t blocks, std::size_t bytes, std::int64_t buffer_bytes) {
  constexpr std::size_t least_blocks = 16;
  return blocks >= least_blocks && bytes > rank_memory_allowance(buffer_bytes);
}

std::size_t scratch_cap() {
  constexpr std::int64_t usual_mib = 6 << 10;
  constexpr std::int64_t most_mib = 1 << 20;
  const char* text = std::getenv(cap_variable);
  return static_cast<std::size_t>(text == nullptr ? usual_mib : parse_number(text, cap_variable, 1, most_mib)) << 20;
}

std::string past_scratch_cap() {
  const std::string cap = fmt::format("collcheck's cap of {} MiB, which {} raises", scratch_cap() >> 20, cap_variable);
  if (!address_limit()) return "the code allocates more than " + cap;
  return past_address_limit() + (address_share(8) / 2 > scratch_cap() ? ", or under " + cap : "");
}

std::string past_address_limit() { return "the case needs more memory than fits under " + address_limit_name(); }

bool fails_anywhere(std::size_t size) { return !address_limit() || size > scratch_cap(); }

std::size_t sparse_scratch_size(const Case& c) {
  // A library's own algorithms allocate by the size of their data.
  if (!c.target.family->is_loaded()) return SIZE_MAX;
  constexpr std::int64_t least_bytes = 256 << 10;
  constexpr std::int64_t most_bytes = 8 << 20;
  return static_cast<std::size_t>(std::clamp(buffer_bytes(c.call, c.shape()), least_bytes, most_bytes));
}

}  // namespace collcheck
