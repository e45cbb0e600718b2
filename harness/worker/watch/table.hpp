// The MPI functions that are watched.
#pragma once

#include <vector>

#include "worker/watch/call.hpp"

namespace collcheck::watch {

// Without their functions, which are the engine's to fill in.
std::vector<Row> watched_functions();

}  // namespace collcheck::watch
