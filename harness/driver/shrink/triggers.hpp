// A trigger is a need that an ordinary case does not meet: 16 ints on four ranks, with every other key at its default.
// The other needs, such as a second rank or a commutative op, only let the code be reached.
#pragma once

#include <set>
#include <string_view>
#include <variant>
#include <vector>

#include "common/keys/traits.hpp"

namespace collcheck {

bool is_trigger(const Condition& need);

// It changes the order in which ranks run, and so which of two faults a case shows first.
bool is_circumstance(const Condition& need);

Conditions triggers_in(Conditions needs);

// What a trigger is about: a theme that it shares with others, or else just itself. One mistake may need a little more
// of a theme for one effect than for another.
enum class Theme { no_data, size, type, nodes, ignored, timing, many_ranks };
using Topic = std::variant<Theme, Condition>;
using Topics = std::set<Topic>;

Topics topics_of(const Conditions& needs);
bool is_on_trait(const Topic& topic, std::string_view name);

// What holds wherever either does.
Conditions common_needs(const Conditions& a, const Conditions& b);

// Neither has a trigger, or they share one on every topic that both have, and there is such a topic.
bool are_triggered_alike(const Conditions& a, const Conditions& b);

// Those that are triggered alike are replaced by their common needs.
std::vector<Conditions> join_alike(const std::vector<Conditions>& alternatives);

// What all of them need, if that is anything special or one of them needs nothing special. Otherwise `join_alike`.
std::vector<Conditions> simplest_alternatives(const std::vector<Conditions>& alternatives);

// Without those that speak of the world and of the root's place in it.
Topics topics_of_arguments(Topics topics);

}  // namespace collcheck
