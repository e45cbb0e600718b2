// The shadow of compiled code's red zones, and what that code calls to keep it up to date.
#pragma once

namespace collcheck::watch {

// Before any code is loaded. It is left out where there are too few addresses, and under a tool.
void map_shadow();

// For frames that are about to be left without a return.
void clear_stack_shadow();

}  // namespace collcheck::watch
