// Ranks take turns on one thread. So no rank may block until another has acted, or keep a pool of threads. A case that
// needs that is unchecked.
#pragma once

#include "worker/loader/module.hpp"

namespace collcheck::sim {

// Of loaded code, or of a library that it is linked with.
void hook_blocking_calls(Module& module);

}  // namespace collcheck::sim
