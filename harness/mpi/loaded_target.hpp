// Bundled or user code in a real rank. It is loaded once, so its statics last from case to case.
#pragma once

#include <optional>
#include <string>

#include "model/case.hpp"
#include "protocol/protocol.hpp"

namespace collcheck::real {

// Returns the function. Throws InputError if the code does not load, or has no such function.
void* load_target(const CodeLocation& code);

void set_send_mode(SendMode mode);

// Loaded code reduces with the library's ops, and must not be blamed for them. Says what the library gets wrong.
std::optional<std::string> check_local_reduction(const Call& call);

}  // namespace collcheck::real
