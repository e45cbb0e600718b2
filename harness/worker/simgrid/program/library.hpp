// SimGrid, as worker/watch needs it.
#pragma once

#include "common/protocol/protocol.hpp"

namespace collcheck::sim {

// Makes sure of a copy for each of `ranks`. Throws InputError if the library or a symbol is wrong.
void load_copies(const CodeLocation& code, int ranks);

// For the running rank. MPI_COMM_WORLD is one object for all ranks in SimGrid, attributes included, so loaded code gets
// a duplicate under that name.
void begin_rank_of_loaded_code(std::int64_t repeat);
void reset_copies(int ranks);

}  // namespace collcheck::sim
