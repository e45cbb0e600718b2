// The origins of a wrong value, from the value alone: of all the usual ways to go wrong, the one that gives it.
#pragma once

#include <functional>
#include <optional>

#include "driver/explain/origins.hpp"

namespace collcheck {

// What the op makes of the data at those origins, in the place's own case.
std::vector<std::byte> value_from(const ResultPlace& place, const Origins& origins);

// What another run has put in the same place: an empty value if it was right, and nothing if there is no telling.
using ValueInRun = std::function<std::optional<std::vector<std::byte>>(const Case&)>;

// Runs the case with other inputs, a few times. Nothing, unless just one way explains all values, and chance does not.
std::optional<Origins> origins_by_values(const ResultPlace& place, const std::vector<std::byte>& found,
                                         const ValueInRun& value_in);

}  // namespace collcheck
