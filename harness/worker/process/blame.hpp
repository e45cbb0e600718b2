// Which frames of a stack belong to the code under test.
#pragma once

#include <span>

#include "allocation.hpp"
#include "common/model/observation.hpp"

namespace collcheck::real {

// Before the first stack is taken: that loads a library, which neither malloc nor a signal handler may do.
void prepare_blame();

// The loaded code's frames, or else the library's, up to the harness's call.
alloc::Frames checked_frames();
alloc::Frames checked_frames(std::span<const void* const> stack);

// Whether the harness has made the outer calls, as it has not in the library's own threads.
[[nodiscard]] bool is_of_rank(std::span<const void* const> stack);

Stack stack_of(const alloc::Frames& frames);

}  // namespace collcheck::real
