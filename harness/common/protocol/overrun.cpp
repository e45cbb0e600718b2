#include "common/protocol/overrun.hpp"

#include <array>

namespace collcheck {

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

}  // namespace collcheck
