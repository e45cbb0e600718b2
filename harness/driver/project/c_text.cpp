#include "driver/project/c_text.hpp"

#include <algorithm>
#include <optional>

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

// From the tokens between two statements.
std::optional<CFunction> as_function(const Tokens& tokens, const std::string& scope) {
  auto close = tokens.end();
  while (close != tokens.begin() && close[-1] == "noexcept") --close;
  if (close == tokens.begin() || *--close != ")") return std::nullopt;
  auto open = close;
  for (int depth = -1; depth != 0 && open != tokens.begin();) depth += nesting_of(*--open);
  if (open - tokens.begin() < 2 || !is_name_letter(open[-1].front()) || open[-2] == ":") return std::nullopt;
  CFunction function{{tokens.begin(), open - 1}, scope + open[-1], {{}}};
  int depth = 0;
  for (auto token = open + 1; token != close; ++token) {
    depth += nesting_of(*token) + static_cast<int>(*token == "<") - static_cast<int>(*token == ">");
    if (*token == "," && depth == 0) {
      function.parameters.emplace_back();
    } else {
      function.parameters.back().push_back(*token);
    }
  }
  if (function.parameters.front().empty() || function.parameters.front() == Tokens{"void"}) function.parameters.clear();
  return function;
}

// What a `namespace` or `extern "C"` block adds to the names in it.
std::optional<std::string> as_scope(const Tokens& tokens) {
  if (tokens.size() >= 3 && tokens[tokens.size() - 3] == "extern") return "";
  const auto keyword = std::ranges::find(tokens, "namespace");
  // An unnamed one is skipped, like a function's body.
  if (keyword == tokens.end() || keyword + 1 == tokens.end()) return std::nullopt;
  std::string name;
  std::for_each(keyword + 1, tokens.end(), [&](const std::string& token) { name += token; });
  return name + "::";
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

std::vector<CFunction> functions_in(std::string_view text) {
  std::vector<CFunction> functions;
  Tokens scopes = {""};
  Tokens statement;
  int depth = 0;  // inside a body
  for (std::string& token : tokens_of(only_code(text))) {
    if (depth > 0) {
      depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
    } else if (token == "{" || token == ";") {
      const std::optional<std::string> scope = token == "{" ? as_scope(statement) : std::nullopt;
      if (scope) scopes.push_back(scopes.back() + *scope);
      if (std::optional<CFunction> function = as_function(statement, scopes.back()))
        functions.emplace_back(*function).has_body = token == "{";
      depth = static_cast<int>(token == "{" && !scope);
      statement.clear();
    } else if (token == "}") {
      if (scopes.size() > 1) scopes.pop_back();
      statement.clear();
    } else {
      statement.push_back(std::move(token));
    }
  }
  return functions;
}

}  // namespace collcheck
