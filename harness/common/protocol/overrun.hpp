// How much of the machine checked code may take, and the ways in which it would take all if it were not stopped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/model/case.hpp"
#include "common/model/observation.hpp"

namespace collcheck {

enum class Overrun { none, time, sleep, output, memory, fork, leftover, processes };

Symptom overrun_symptom(Overrun overrun, int rank = -1);

// What one rank may take, in a case whose buffers have that size.
std::size_t rank_memory_allowance(std::int64_t buffer_bytes);

// Of a rank that holds these when it can get no more: is that a loop, rather than a large need?
[[nodiscard]] bool is_endless_allocation(std::size_t blocks, std::size_t bytes, std::int64_t buffer_bytes);

// Of the instruction at which the processor has raised SIGILL: is it a vector instruction, rather than a trap?
[[nodiscard]] bool is_for_other_processor(const void* instruction);
Refusal lacking_instruction();

// What it may allocate in bytes, for one process: from the environment, or the default. Throws InputError if the
// variable is no number.
std::size_t scratch_cap();

// Why a case that is past it is unsupported.
std::string past_scratch_cap();
std::string past_address_limit();

// Of a request of a library's own algorithm that the heap cannot meet: would it fail without a limit on address space
// too?
[[nodiscard]] bool fails_anywhere(std::size_t size);

// A block above this size is far larger than any of the case's buffers, and so will be mostly unused.
std::size_t sparse_scratch_size(const Case& c);

// How much of what the checked code prints is kept. The end is nearest to the fault.
constexpr std::size_t most_output_bytes = 4096;

inline std::string last_lines_within(const std::string& text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  const std::size_t start = text.size() - most_bytes;
  const std::size_t line_end = text.find('\n', start);
  return "[earlier output is left out]\n" + text.substr(line_end < text.size() - 1 ? line_end + 1 : start);
}

}  // namespace collcheck
