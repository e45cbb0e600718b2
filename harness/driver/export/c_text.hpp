// Puts C text together. Code is whole lines, in which a tab marks a place for either a blank or a line break.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace collcheck {

// One statement under the head of a loop or an `if`. In both of these, no head or no body means the body alone.
std::string under(const std::string& head, const std::string& statement);
std::string braced(const std::string& head, const std::string& body);

// The head of a loop in which `index` counts to `bound`; none if that is 1.
std::string repeated(const char* index, int bound);

// Prints the first time that `condition` holds, and counts in the variable `counter`.
std::string complain_if(const std::string& condition, const std::string& counter, const std::string& format,
                        const std::string& arguments);

// Expressions without the terms and factors that change nothing.
std::string sum_of(const std::vector<std::string>& terms);
std::string product_of(const std::string& left, const std::string& right);

// The names and signs in the code, outside strings and comments.
std::set<std::string> names_in_code(std::string_view code);

// Settles the tabs, and breaks long lines.
std::string laid_out(const std::string& code);

// Breaks prose at blanks, and starts each line but the first with `indent`.
std::string wrapped(const std::string& text, const std::string& indent);

// What may stand above main(). A program gets only those that it uses.
class CDefinitions {
 public:
  // `text` may use the names that were added before. A name's first text counts.
  void add(const std::string& name, std::string_view text);

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::string used_by(const std::string& code) const;

 private:
  std::vector<std::pair<std::string, std::string>> all_;  // names and texts
};

// Turns what the model says for each rank into short C expressions in `rank`, with tables where no formula fits.
class CExpressions {
 public:
  using Ranks = std::vector<int>;  // in order

  CExpressions(int ranks, CDefinitions& definitions) : ranks_(ranks), definitions_(definitions) {}

  [[nodiscard]] Ranks ranks_where(const std::function<bool(int rank)>& holds_on = [](int) { return true; }) const;

  // `root` is the one rank that may break a pattern.
  [[nodiscard]] std::string choice(int root, const std::function<std::string(int rank)>& text_on) const;

  // True on those ranks alone; "1" if they are all.
  std::string condition(const Ranks& ranks);

  // Right on those ranks, of which there must be one. The variable `column` counts to `columns`.
  std::string number(const std::string& name, const Ranks& ranks, int columns,
                     const std::function<std::int64_t(int rank, int column)>& value_at,
                     const std::string& column = "peer");
  std::string number(const std::string& name, const Ranks& ranks,
                     const std::function<std::int64_t(int rank)>& value_on) {
    return number(name, ranks, 1, [&](int rank, int) { return value_on(rank); });
  }

  // The rank's row of a constant table.
  std::string row(const std::string& type, const std::string& name, int columns,
                  const std::function<std::string(int rank, int column)>& text_at);

 private:
  // Returns its name, which is that of an earlier table with the same content, or else like `name`.
  std::string table(const std::string& type, const std::string& name, const std::string& content);

  int ranks_;
  CDefinitions& definitions_;
  std::map<std::string, std::string> tables_;  // names, by type and content
};

}  // namespace collcheck
