#include "driver/export/c_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <sstream>

#include "common/model/limits.hpp"
#include "driver/project/c_text.hpp"

namespace collcheck {
namespace {

constexpr std::size_t line_width = 110;

std::string indented(const std::string& code) {
  std::string text;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) text += line.empty() ? "\n" : "  " + line + "\n";
  return text;
}

// The same length of text, with `#` for all that is in a string or a comment.
std::string masked(std::string_view code) {
  std::string text(code);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '"' && text.compare(at, 2, "//") != 0) continue;
    const std::size_t end = std::min(text.size() - 1, text.find(text[at] == '"' ? '"' : '\n', at + 1));
    text.replace(at, end + 1 - at, end + 1 - at, '#');
    at = end;
  }
  return text;
}

// The blank to break a long line at, or npos. The rows of a table stay whole if they can.
std::size_t best_break(const std::string& line, std::size_t earliest) {
  const std::string code = masked(line);
  for (const std::string_view mark : {"}, ", ", ", "&& ", "|| ", " "}) {
    const std::size_t at = code.rfind(mark, line_width + 1 - mark.size());
    const bool wastes_room = mark.size() > 2 && at < line_width * 2 / 3;
    if (at != std::string::npos && at > earliest && !wastes_room) return at + mark.size() - 1;
  }
  return std::string::npos;
}

std::string broken(std::string line) {
  const std::string indent(line.find_first_not_of(' ') + 4, ' ');
  std::string text;
  while (line.size() > line_width) {
    const std::size_t blank = best_break(line, indent.size());
    if (blank == std::string::npos) break;
    text += line.substr(0, blank) + "\n";
    line.replace(0, blank + 1, indent);
  }
  return text + line + "\n";
}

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

std::string under(const std::string& head, const std::string& statement) {
  if (head.empty() || statement.empty()) return statement;
  const bool is_simple = statement.find_first_of("\t\n") + 1 == statement.size();
  return is_simple ? head + "\t" + statement : head + "\n" + indented(statement);
}

std::string braced(const std::string& head, const std::string& body) {
  return head.empty() || body.empty() ? body : head + " {\n" + indented(body) + "}\n";
}

std::string repeated(const char* index, int bound) {
  return bound > 1 ? fmt::format("for (int {0} = 0; {0} < {1}; {0}++)", index, bound) : "";
}

std::string complain_if(const std::string& condition, const std::string& counter, const std::string& format,
                        const std::string& arguments) {
  return under(fmt::format("if ({} && !{}++)", condition, counter),
               fmt::format("fprintf(stderr, \"{}\\n\", {});\n", format, arguments));
}

std::string sum_of(const std::vector<std::string>& terms) {
  std::string text;
  for (const std::string& term : terms) {
    if (term != "0") text += text.empty() ? term : term.starts_with('-') ? " - " + term.substr(1) : " + " + term;
  }
  return text.empty() ? "0" : text;
}

std::string product_of(const std::string& left, const std::string& right) {
  if (left == "0" || right == "0") return "0";
  if (left == "1" || right == "1") return left == "1" ? right : left;
  const bool is_sum = left.find(" + ") != std::string::npos || left.find(" - ") != std::string::npos;
  return (is_sum ? "(" + left + ")" : left) + " * " + right;
}

std::set<std::string> names_in_code(std::string_view code) {
  const std::vector<std::string> tokens = tokens_of(masked(code));
  return {tokens.begin(), tokens.end()};
}

std::string laid_out(const std::string& code) {
  std::string text;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t tab = line.find('\t');
    if (tab != std::string::npos && line.size() > line_width) {
      text += broken(line.substr(0, tab));
      line.replace(0, tab + 1, line.find_first_not_of(' ') + 2, ' ');
    }
    std::replace(line.begin(), line.end(), '\t', ' ');
    text += broken(line);
  }
  return text;
}

std::string wrapped(const std::string& text, const std::string& indent) {
  std::string lines = text.substr(0, text.find_first_not_of("/ "));
  std::size_t line_start = 0;
  std::istringstream words(text.substr(lines.size()));
  const char* blank = "";
  for (std::string word; words >> word; blank = " ") {
    if (*blank != '\0' && lines.size() - line_start + word.size() >= line_width) {
      line_start = lines.size() + 1;
      lines += "\n" + indent;
    } else {
      lines += blank;
    }
    lines += word;
  }
  return lines + "\n";
}

void CDefinitions::add(const std::string& name, std::string_view text) {
  if (!has(name)) all_.emplace_back(name, text);
}

bool CDefinitions::has(const std::string& name) const {
  return std::any_of(all_.begin(), all_.end(), [&](const auto& known) { return known.first == name; });
}

std::string CDefinitions::used_by(const std::string& code) const {
  std::set<std::string> used = names_in_code(code);
  std::string text;
  for (auto definition = all_.rbegin(); definition != all_.rend(); ++definition) {
    const auto& [name, own] = *definition;
    if (!used.contains(name)) continue;
    used.merge(names_in_code(own));
    // Short tables share a declaration.
    constexpr std::string_view table = "static const int ";
    if (own.starts_with(table) && text.starts_with(table) &&
        own.size() + text.find('\n') - table.size() <= line_width) {
      text.replace(0, table.size(), own.substr(0, own.rfind(';')) + ", ");
    } else {
      text.insert(0, own);
    }
  }
  return text;
}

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
