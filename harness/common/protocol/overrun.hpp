// The ways in which checked code would take the machine if it were not stopped.
#pragma once

#include <cstddef>
#include <cstdint>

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

}  // namespace collcheck
