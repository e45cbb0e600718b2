// Which lines of the user's sources a run has reached, in each format.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <vector>

#include "driver/results/results.hpp"

namespace collcheck {

// Of all targets together.
Coverage coverage_of(const Results& results);

// "ring.c:88". With `as_ranges`, those that no other line of code lies between are one: "ring.c:88-91".
std::vector<std::string> lines_with(const Coverage& coverage, Coverage::Reach reach, bool as_ranges);

// Each file's text, folded, with the lines marked that no case has reached.
void add_sources(pugi::xml_node parent, const Coverage& coverage);

}  // namespace collcheck
