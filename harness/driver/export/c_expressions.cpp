#include "driver/export/c_expressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "common/model/limits.hpp"

namespace collcheck {
namespace {

template <class Predicate>
bool holds_below(int bound, Predicate holds) {
  for (int index = 0; index < bound; ++index) {
    if (!holds(index)) return false;
  }
  return true;
}

// The least p for which item i is like item i % p.
template <class Alike>
int period_of(int items, Alike alike) {
  int period = 1;
  while (!holds_below(items, [&](int item) { return alike(item, item % period); })) ++period;
  return period;
}

template <class Text>
std::string initializer(int items, Text text_of) {
  std::string text;
  for (int item = 0; item < items; ++item) text += (item == 0 ? "" : ", ") + text_of(item);
  return "{" + text + "}";
}

std::string cycled(const std::string& variable, int period, int bound) {
  return period == bound ? variable : fmt::format("{} % {}", variable, period);
}

}  // namespace

CExpressions::Ranks CExpressions::ranks_where(const std::function<bool(int)>& holds_on) const {
  Ranks ranks;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (holds_on(rank)) ranks.push_back(rank);
  }
  return ranks;
}

std::string CExpressions::choice(int root, const std::function<std::string(int)>& text_on) const {
  // The first rank that is not the root stands for all with its remainder.
  const auto usual = [&](int remainder, int period) {
    return text_on(remainder == root && remainder + period < ranks_ ? remainder + period : remainder);
  };
  int period = 1;
  const auto fits = [&](int rank) { return rank == root || text_on(rank) == usual(rank % period, period); };
  while (!holds_below(ranks_, fits)) ++period;
  std::string text;
  if (text_on(root) != usual(root % period, period)) text = fmt::format("rank == {} ? {} : ", root, text_on(root));
  for (int remainder = 0; remainder + 1 < period; ++remainder)
    text += fmt::format("{} == {} ? {} : ", cycled("rank", period, ranks_), remainder, usual(remainder, period));
  return text + usual(period - 1, period);
}

std::string CExpressions::condition(const Ranks& ranks) {
  const auto is_in = [&](int rank) { return std::binary_search(ranks.begin(), ranks.end(), rank); };
  const Ranks others = ranks_where([&](int rank) { return !is_in(rank); });
  if (others.empty()) return "1";
  if (ranks.size() == 1) return fmt::format("rank == {}", ranks.front());
  if (others.size() == 1) return fmt::format("rank != {}", others.front());
  return number("takes_part", ranks_where(), is_in);
}

std::string CExpressions::number(const std::string& name, const Ranks& ranks, int columns,
                                 const std::function<std::int64_t(int, int)>& value_at, const std::string& column) {
  const int first = ranks.front();
  const std::int64_t by_rank = ranks.size() > 1 ? (value_at(ranks[1], 0) - value_at(first, 0)) / (ranks[1] - first) : 0;
  const std::int64_t by_column = columns > 1 ? value_at(first, 1) - value_at(first, 0) : 0;
  const std::int64_t base = value_at(first, 0) - first * by_rank;
  const auto is_linear = [&](int rank) {
    return holds_below(columns, [&](int at) { return value_at(rank, at) == base + rank * by_rank + at * by_column; });
  };
  const auto is_small = [&](int rank) {
    return holds_below(columns, [&](int at) { return std::abs(value_at(rank, at)) <= limits::buffer_bytes; });
  };
  const std::string type = std::all_of(ranks.begin(), ranks.end(), is_small) ? "int" : "long";
  if (std::all_of(ranks.begin(), ranks.end(), is_linear)) {
    const auto factor = [&](std::int64_t value) {
      return std::to_string(value) + (type == "long" && value != 0 ? "L" : "");
    };
    return sum_of({product_of("rank", factor(by_rank)), product_of(column, factor(by_column)), std::to_string(base)});
  }
  const auto text_at = [&](int rank, int at) {
    return std::to_string(value_at(std::binary_search(ranks.begin(), ranks.end(), rank) ? rank : first, at));
  };
  const int width = period_of(columns, [&](int a, int b) {
    return holds_below(ranks_, [&](int rank) { return text_at(rank, a) == text_at(rank, b); });
  });
  if (width > 1) return fmt::format("{}[{}]", row(type, name, width, text_at), cycled(column, width, columns));
  const int height = period_of(ranks_, [&](int a, int b) { return text_at(a, 0) == text_at(b, 0); });
  const std::string values = initializer(height, [&](int rank) { return text_at(rank, 0); });
  return fmt::format("{}[{}]", table(type, name, "[] = " + values), cycled("rank", height, ranks_));
}

std::string CExpressions::row(const std::string& type, const std::string& name, int columns,
                              const std::function<std::string(int, int)>& text_at) {
  std::vector<std::string> rows;
  for (const int rank : ranks_where()) rows.push_back(initializer(columns, [&](int at) { return text_at(rank, at); }));
  const int height = period_of(
      ranks_, [&](int a, int b) { return rows[static_cast<std::size_t>(a)] == rows[static_cast<std::size_t>(b)]; });
  if (height == 1) return table(type, name, "[] = " + rows.front());
  rows.resize(static_cast<std::size_t>(height));
  return fmt::format("{}[{}]", table(type, name, fmt::format("[][{}] = {{{}}}", columns, fmt::join(rows, ", "))),
                     cycled("rank", height, ranks_));
}

std::string CExpressions::table(const std::string& type, const std::string& name, const std::string& content) {
  const auto [known, is_new] = tables_.try_emplace(type + content, name);
  for (int ordinal = 2; is_new && definitions_.has(known->second); ++ordinal)
    known->second = name + std::to_string(ordinal);
  definitions_.add(known->second, fmt::format("static const {} {}{};\n", type, known->second, content));
  return known->second;
}

}  // namespace collcheck
