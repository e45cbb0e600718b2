// Counts the threads that checked code starts.
#pragma once

#include "worker/loader/module.hpp"

namespace collcheck::watch {

// Of loaded code, or of a library that it is linked with.
void hook_thread_starts(Module& module);

// Apart from OpenMP's, which stay in their pool for as long as the process lives.
[[nodiscard]] bool has_threads_left();

}  // namespace collcheck::watch
