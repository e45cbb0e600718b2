// Records every move of data in a case that asks for it (RunOptions::flow). The driver makes sense of them.
#pragma once

#include "common/reference/rank_buffers.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim::flow {

// All that an ordinary case pays. Unless it is set, no function but `begin` may be called.
inline bool is_on = false;

void begin();

void filled(const RankBuffers& buffers, std::int64_t call);
void completed(std::int64_t call);

// Each of these comes just before the running rank does it.
void fills(Move::Type type, const void* to, std::size_t size, int value, const Frames& site);
void accesses(const void* address, std::size_t size, bool writes, const void* return_address);
void copies(const void* from, const void* to, std::size_t size, const void* return_address);
void moves(Move::Type type, const void* from, const TypeMap& from_map, const void* to, const TypeMap& to_map,
           std::int64_t bytes);

void posts(Transfer& transfer);
void finishes(Transfer& transfer);

// Reads what the latest store or reduction has left. The next move does so too, but its memory may be freed before.
void settle();

}  // namespace collcheck::sim::flow
