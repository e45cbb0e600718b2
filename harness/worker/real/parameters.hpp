// The control variables that tune each of the library's algorithms, and the values that they may take.
#pragma once

#include <string>
#include <string_view>

#include "common/protocol/protocol.hpp"

namespace collcheck::real {

// `pattern` is a list of the shell's extended patterns, with | between them. Case does not count.
bool fits(std::string_view pattern, const std::string& name);

// For the targets that the greeting has controls for.
void add_parameters(Greeting& greeting);

}  // namespace collcheck::real
