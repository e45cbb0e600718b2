// Which function of a stack answers for a block, or for a call. The stacks are not empty.
#pragma once

#include "driver/symbols/symbolizer.hpp"

namespace collcheck {

// The innermost frame whose function does not allocate for its caller.
CodeAddress owner_in(const Stack& stack, Symbolizer& symbolizer);

// The innermost frame whose function does more than pass its arguments on to one call. Asking a datatype for its size
// or extent is more only if `types_matter`.
CodeAddress decider_in(const Stack& stack, bool types_matter, Symbolizer& symbolizer);

}  // namespace collcheck
