// The control variables that tune a library's algorithms, and the values that they may take.
#pragma once

#include "common/protocol/protocol.hpp"

namespace collcheck::real {

// `pattern` is a list of the shell's extended patterns, with | between them. Case does not count.
bool fits(std::string_view pattern, const std::string& name);

std::string name_in_variables(Operation operation);

// For each target for which the greeting has controls.
void add_parameters(const std::vector<std::string>& variables, Greeting& greeting);

}  // namespace collcheck::real
