// Open MPI's collective components, as targets.
#pragma once

#include <string>
#include <vector>

#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"

namespace collcheck::real {

std::string target_named(Operation operation, const std::string& algorithm);

// Under it, the component is the first to be asked.
Control top_priority(const std::string& component);

bool force_a_component(const std::vector<Control>& controls);

// Those that the installation has, for the operations that the greeting lists.
void add_components(Greeting& greeting);

}  // namespace collcheck::real
