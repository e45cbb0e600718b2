// Legal cases around a failing one, and not much larger. Which of them fail shows what a fault needs.
#include <set>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "common/model/layout.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {
namespace {

// A test that each legal case passes once, unless it is `c` or far larger.
auto is_new_beside(const Case& c, std::int64_t small_bytes) {
  return [most_bytes = std::max(small_bytes, 3 * buffer_bytes(c.call, c.shape())),
          seen = std::set{case_line(c)}](const Case& other) mutable {
    return is_valid(other) && buffer_bytes(other.call, other.shape()) <= most_bytes &&
           seen.insert(case_line(other)).second;
  };
}

}  // namespace

std::vector<Case> neighbours_of(const Case& c) {
  std::vector<Case> cases;
  if (c.fail) {
    // In any other case the same ordinal is another call, so that its passing would say nothing.
    cases.emplace_back(c).fail.reset();
    return cases;
  }
  for (int stage = 0; stage < shrink_stages; ++stage) append(cases, simpler_cases(c, stage));
  for (const Key* key : keys_of(c.target)) {
    for (const std::string& value : key->alternatives) key->parse(cases.emplace_back(c), value);
    if (key->neighbours) append(cases, key->neighbours(c));
  }
  auto is_new = is_new_beside(c, 1 << 20);
  std::erase_if(cases, [&](const Case& other) { return !is_new(other); });
  return cases;
}

Variants variants_of(const Case& c, std::span<const Case> donors) {
  auto is_new = is_new_beside(c, 2 << 20);
  const std::vector<const Key*> keys = keys_of(c.target);
  Variants variants;
  Random random({stable_hash(case_line(c))});
  for (const Case& donor : donors) {
    Case far = c;
    for (const Key* key : keys) {
      if (!key->graft) continue;
      Case near = c;
      key->graft(near, donor);
      if (near != c && is_new(near)) variants.near.push_back(std::move(near));
      if (random.percent(40)) key->graft(far, donor);
    }
    if (is_new(far)) variants.far.push_back(std::move(far));
  }
  return variants;
}

}  // namespace collcheck
