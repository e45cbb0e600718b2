#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "driver/shrink/shrinker.hpp"

namespace collcheck {

// Shrinks by a rule, with a budget of that many failing cases.
inline Case shrink_within(
    int steps, const Case& c, const std::function<bool(const Case&)>& fails,
    const Admissible& admissible = [](const Case& /*each*/) { return true; }) {
  const auto first_failing = [&](std::span<const Case> tried) -> std::optional<std::size_t> {
    EXPECT_TRUE(std::ranges::all_of(tried, is_valid));
    const auto found = std::ranges::find_if(tried, fails);
    return found == tried.end() || steps-- <= 0 ? std::nullopt : std::optional<std::size_t>(found - tried.begin());
  };
  return shrink(c, first_failing, admissible);
}

}  // namespace collcheck
