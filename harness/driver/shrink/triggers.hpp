// A trigger is a need that an ordinary case does not meet: 16 ints on four ranks, with every other key at its default.
// The other needs, such as a second rank or a commutative op, only let the code be reached.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/keys/traits.hpp"

namespace collcheck {

bool is_trigger(const Condition& need);
Conditions triggers_in(Conditions needs);

// What the triggers are about: "type", "size", "in_place=yes". One mistake may need a little more of it for one effect
// than for another.
std::set<std::string> topics_of(const Conditions& needs);

// What holds wherever either does.
Conditions common_needs(const Conditions& a, const Conditions& b);

// Neither has a trigger, or they share one on every topic that both have, and there is such a topic.
bool are_triggered_alike(const Conditions& a, const Conditions& b);

// Those that are triggered alike are replaced by their common needs.
std::vector<Conditions> join_alike(const std::vector<Conditions>& alternatives);

// Without those that speak of the world and of the root's place in it.
std::set<std::string> topics_of_arguments(std::set<std::string> topics);

}  // namespace collcheck
