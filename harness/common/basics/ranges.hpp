// What std::ranges lacks in C++20. Its algorithms may be used, but Clang 14 cannot compile its views.
#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <vector>

namespace collcheck {

template <class Range, class Value, class Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::any_of(std::begin(range), std::end(range),
                     [&](const auto& each) { return std::invoke(projection, each) == value; });
}

// The first element that has the value, or null.
template <class Range, class Value, class Projection>
auto* find_by(Range& range, const Value& value, Projection projection) {
  const auto found = std::find_if(std::begin(range), std::end(range),
                                  [&](const auto& each) { return std::invoke(projection, each) == value; });
  return found == std::end(range) ? nullptr : &*found;
}

// What `function` makes of each element, in order.
template <class Range, class Function>
auto transformed(const Range& range, Function function) {
  std::vector<std::decay_t<std::invoke_result_t<Function&, decltype(*std::begin(range))>>> results;
  results.reserve(std::size(range));
  for (const auto& each : range) results.push_back(std::invoke(function, each));
  return results;
}

// The elements of which the predicate holds, in order.
template <class T, class Predicate>
std::vector<T> filtered(std::vector<T> items, Predicate holds) {
  std::erase_if(items, std::not_fn(holds));
  return items;
}

template <class Container, class Range = Container>
void append(Container& to, const Range& more) {
  to.insert(to.end(), std::begin(more), std::end(more));
}

}  // namespace collcheck
