// Cases that the code refuses with an error which the project file declares.
#pragma once

#include <functional>
#include <span>

#include "driver/run/target.hpp"

namespace collcheck {

using Observe = std::function<std::vector<Observation>(const Target&, std::span<const Case>, const RunOptions&)>;

// What `observe` sees of the cases. `refusals` gets, by a case's index, what it is to count as if it shows no fault.
std::vector<Observation> observe_with_refusals(const Target& target, std::span<const Case> cases,
                                               const RunOptions& options, const Observe& observe,
                                               std::map<std::size_t, Refusal>& refusals);

}  // namespace collcheck
