// Past these, a case is refused as bad input. docs/cases.md states them.
#pragma once

#include <cstdint>

namespace collcheck::limits {

constexpr int ranks = 16384;
constexpr int real_ranks = 256;  // processes on this machine
constexpr int count = 1 << 28;
constexpr int calls = 10'000;
constexpr int rounds = 1'000'000;
constexpr std::int64_t buffer_bytes = std::int64_t{1} << 30;  // all ranks' buffers, for the calls that are open at once
constexpr std::int64_t blocks = std::int64_t{1} << 25;        // all ranks' blocks in one call
constexpr std::int64_t huge_buffer_bytes = std::int64_t{24} << 30;  // the same in a huge case: addresses, not memory
constexpr int shaped_ranks = 256;                                   // in a topology, in two groups or in a huge case
constexpr int grid_dimensions = 8;
constexpr int graph_edges = 1024;
constexpr int type_depth = 8;
constexpr std::int64_t type_runs = 4096;
constexpr std::int64_t type_bytes = 1 << 20;

}  // namespace collcheck::limits
