// Puts the checks between loaded code and the MPI library.
#pragma once

#include "worker/watch/library.hpp"

namespace collcheck::watch {

// Once, before any module is hooked. The collective's caller completes its requests through the checks from now on.
void prepare_calls(const Repairs& repairs);
void hook_calls(Module& copy);

}  // namespace collcheck::watch
