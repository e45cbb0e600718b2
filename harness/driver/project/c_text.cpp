// Reading C and C++ as text, for what no compiler has taken: an entry's `state`, and a program that is left out.

#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

using Tokens = std::vector<std::string>;

bool is_name_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Past `end`, or at the line's end. A backslash hides the next letter.
std::size_t past(std::string_view text, std::size_t at, char end) {
  while (at < text.size() && text[at] != end && text[at] != '\n')
    at += text[at] != '\\' ? 1 : text.substr(at + 1).starts_with("\r\n") ? 3 : 2;
  return std::min(text.size(), at + (end == '\n' ? 0 : 1));
}

int nesting_of(std::string_view token) {
  return static_cast<int>(token == "(" || token == "[" || token == "{") -
         static_cast<int>(token == ")" || token == "]" || token == "}");
}

}  // namespace

std::string only_code(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool is_literal = rest.front() == '"' || (rest.front() == '\'' && (at == 0 || !is_name_letter(text[at - 1])));
    std::size_t end = at;
    if (rest.starts_with("/*")) end = std::min(text.find("*/", at + 2), text.size() - 2) + 2;
    if (rest.starts_with("//") || rest.front() == '#') end = past(text, at, '\n');
    if (is_literal) end = past(text, at + 1, rest.front());
    const std::size_t quote = is_literal ? 1 : 0;
    for (std::size_t blank = at + quote; blank + quote < end; ++blank) code[blank] = text[blank] == '\n' ? '\n' : ' ';
    at = std::max(at + 1, end);
  }
  return code;
}

std::vector<std::size_t> top_level_ends(std::string_view code, char separator) {
  std::vector<std::size_t> ends;
  int depth = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    depth += nesting_of(code.substr(at, 1));
    if (code[at] == separator && depth == 0) ends.push_back(at);
  }
  ends.push_back(code.size());
  return ends;
}

Tokens tokens_of(std::string_view code) {
  Tokens tokens;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (std::isspace(static_cast<unsigned char>(code[at])) != 0) continue;
    if (at == 0 || !is_name_letter(code[at]) || !is_name_letter(code[at - 1])) tokens.emplace_back();
    tokens.back() += code[at];
  }
  return tokens;
}

std::optional<std::size_t> place_of_main(std::string_view text) {
  constexpr std::string_view name = "main";
  const std::string code = text.find(name) == std::string_view::npos ? "" : only_code(text);
  for (std::size_t at = code.rfind(name); at != std::string::npos && at > 0; at = code.rfind(name, at - 1)) {
    const std::size_t end = code.find_first_of(";{", at);
    if (end == std::string::npos || code[end] != '{' || std::isspace(static_cast<unsigned char>(code[at - 1])) == 0)
      continue;
    const Tokens head = tokens_of(code.substr(at, end - at));
    const bool is_outermost = std::count(code.data(), &code[at], '{') == std::count(code.data(), &code[at], '}');
    if (is_outermost && head.size() > 2 && head[0] == name && head[1] == "(") return at;
  }
  return std::nullopt;
}

}  // namespace collcheck
