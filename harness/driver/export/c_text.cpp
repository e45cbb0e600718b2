#include "driver/export/c_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <sstream>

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
  std::string text = masked(code);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
  std::set<std::string> names;
  std::istringstream words(text);
  for (std::string word; words >> word;) names.insert(word);
  return names;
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

}  // namespace collcheck
