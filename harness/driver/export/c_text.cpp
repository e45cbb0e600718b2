#include "driver/export/c_text.hpp"

#include <algorithm>
#include <sstream>

#include "common/basics/text.hpp"
#include "common/model/limits.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

constexpr std::size_t line_width = 110;

std::string indented(const std::string& code) {
  std::string text;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) text += line.empty() ? "\n" : "  " + line + "\n";
  return text;
}

// The blank to break a long line at, or npos. The rows of a table stay whole if they can.
std::size_t best_break(const std::string& line, std::size_t earliest) {
  if (line.starts_with("//")) {
    const std::size_t blank = line.rfind(' ', line_width);
    return blank > earliest ? blank : line.find(' ', line_width);
  }
  const std::string code = only_code(line);
  for (const std::string_view mark : {"}, ", ", ", "&& ", "|| ", "= ", "; ", "+ ", ": ", ") "}) {
    const std::size_t at = code.rfind(mark, line_width + 1 - mark.size());
    const bool wastes_room = mark.size() > 2 && at < line_width * 2 / 3;
    if (at != std::string::npos && at > earliest && !wastes_room) return at + mark.size() - 1;
  }
  return std::string::npos;
}

std::string broken(const std::string& line) {
  if (line.size() <= line_width) return line + "\n";
  const std::string indent = line.starts_with("//") ? line.substr(0, line.find_first_not_of(' ', 2)) + "  "
                                                    : std::string(line.find_first_not_of(' ') + 4, ' ');
  std::string text;
  std::string rest = line;
  for (std::size_t blank = 0; rest.size() > line_width && (blank = best_break(rest, indent.size())) < rest.size();) {
    text += rest.substr(0, blank) + "\n";
    rest.replace(0, blank + 1, indent);
  }
  return text + rest + "\n";
}

// The shortest list that gives all the texts when it is repeated, except perhaps the one at `exception`.
std::vector<std::string> shortest_cycle(const std::vector<std::string>& texts, int exception = -1) {
  const int count = static_cast<int>(texts.size());
  for (int period = 1;; ++period) {
    std::vector<std::string> cycle(texts.begin(), texts.begin() + period);
    if (exception >= 0 && exception < period && exception + period < count)
      cycle[exception] = texts[exception + period];
    int fitting = 0;
    while (fitting < count && (fitting == exception || texts[fitting] == cycle[fitting % period])) ++fitting;
    if (fitting == count) return cycle;
  }
}

std::string rank_modulo(std::size_t period, std::size_t ranks) {
  return period == ranks ? "rank" : fmt::format("rank % {}", period);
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

std::string complain_if(const std::string& condition, const std::string& message, const std::string& arguments) {
  std::string counter = lower_case(message.substr(0, message.find(':')));
  std::ranges::replace(counter, ' ', '_');
  return fmt::format("if ({} && !{}++)\tfprintf(stderr, \"{}\\n\", {});\n", condition, counter, message, arguments);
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

std::string choice_by_rank(const std::vector<std::string>& texts, int root) {
  const std::vector<std::string> cycle = shortest_cycle(texts, root);
  std::string text;
  if (texts[root] != cycle[root % cycle.size()]) text = fmt::format("rank == {} ? {} : ", root, texts[root]);
  for (std::size_t remainder = 0; remainder + 1 < cycle.size(); ++remainder)
    text += fmt::format("{} == {} ? {} : ", rank_modulo(cycle.size(), texts.size()), remainder, cycle[remainder]);
  return text + cycle.back();
}

std::set<std::string> names_in_code(const std::string& code) {
  const std::vector<std::string> tokens = tokens_of(only_code(code));
  return {tokens.begin(), tokens.end()};
}

std::string laid_out(const std::string& code, bool is_terse) {
  std::string text;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) {
    if (is_terse ? line.empty() || line.starts_with("//") : line.empty() && text.ends_with("\n\n")) continue;
    const std::size_t tab = line.find('\t');
    if (tab != std::string::npos && line.size() > line_width) {
      text += broken(line.substr(0, tab));
      line.replace(0, tab + 1, line.find_first_not_of(' ') + 2, ' ');
    }
    std::ranges::replace(line, '\t', ' ');
    text += broken(line);
  }
  return text;
}

std::string CDefinitions::add(const std::string& before, const std::string& name, const std::string& after) {
  std::string& given = names_[before + after];
  if (given.empty()) {
    given = ++uses_[name] == 1 ? name : name + std::to_string(uses_[name]);
    all_.push_back({given, before + given + after});
  }
  return given;
}

std::string CDefinitions::table(const std::string& type, const std::string& name, const std::string& bounds,
                                const std::vector<std::string>& items) {
  const std::vector<std::string> cycle = shortest_cycle(items);
  const std::string declared = "static const " + type + " ";
  if (cycle.size() == 1) return add(declared, name, fmt::format("[] = {};\n", cycle.front()));
  return fmt::format("{}[{}]", add(declared, name, fmt::format("[]{} = {{{}}};\n", bounds, with_commas(cycle))),
                     rank_modulo(cycle.size(), items.size()));
}

std::string CDefinitions::row(const std::string& type, const std::string& name, const Numbers& numbers) {
  return table(type, name, fmt::format("[{}]", numbers.front().size()),
               transformed(numbers, [](const auto& own) { return "{" + with_commas(own) + "}"; }));
}

std::string CDefinitions::number(const std::string& name, Numbers numbers, const std::string& column) {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(numbers); ++rank) {
    if (!numbers[rank].empty()) ranks.push_back(rank);
  }
  const std::vector<std::int64_t> first = numbers[ranks.at(0)];
  const std::int64_t by_rank = ranks.size() > 1 ? (numbers[ranks[1]][0] - first[0]) / (ranks[1] - ranks[0]) : 0;
  const std::int64_t by_column = first.size() > 1 ? first[1] - first[0] : 0;
  const std::int64_t base = first[0] - ranks[0] * by_rank;
  bool is_linear = true;
  bool is_long = false;
  for (const int rank : ranks) {
    for (std::int64_t at = 0; const std::int64_t value : numbers[rank]) {
      is_linear &= value == base + rank * by_rank + at++ * by_column;
      is_long |= std::abs(value) > limits::buffer_bytes;
    }
  }
  const auto factor = [&](std::int64_t value) { return std::to_string(value) + (is_long && value != 0 ? "L" : ""); };
  if (is_linear)
    return sum_of({product_of("rank", factor(by_rank)), product_of(column, factor(by_column)), std::to_string(base)});
  std::ranges::replace(numbers, std::vector<std::int64_t>(), first);
  const char* type = is_long ? "long" : "int";
  if (first.size() > 1) return fmt::format("{}[{}]", row(type, name, numbers), column);
  return table(type, name, "", transformed(numbers, with_commas<std::vector<std::int64_t>>));
}

std::string CDefinitions::number(const std::string& name, const std::vector<std::int64_t>& by_rank) {
  return number(name, transformed(by_rank, [](std::int64_t value) { return std::vector{value}; }));
}

std::string CDefinitions::only_on(const std::vector<std::int64_t>& by_rank) {
  if (!contains(by_rank, 0)) return "";
  for (const int mark : {1, 0}) {
    if (std::ranges::count(by_rank, mark) == 1)
      return fmt::format("rank {} {} && ", mark == 1 ? "==" : "!=", std::ranges::find(by_rank, mark) - by_rank.begin());
  }
  return number("takes_part", by_rank) + " && ";
}

std::string CDefinitions::used_by(const std::string& code) const {
  std::set<std::string> used = names_in_code(code);
  const auto is_used = [&](std::string_view name) { return used.contains(std::string(name)); };
  std::string text;
  for (auto definition = all_.rbegin(); definition != all_.rend(); ++definition) {
    const auto& [names, own] = *definition;
    if (std::ranges::none_of(split(names, ' '), is_used)) continue;
    used.merge(names_in_code(own));
    // Short tables share a declaration.
    constexpr std::string_view ints = "static const int ";
    if (own.starts_with(ints) && text.starts_with(ints) && own.size() + text.find('\n') - ints.size() <= line_width) {
      text.replace(0, ints.size(), own.substr(0, own.rfind(';')) + ", ");
    } else {
      text.insert(0, own);
    }
  }
  return text;
}

}  // namespace collcheck
