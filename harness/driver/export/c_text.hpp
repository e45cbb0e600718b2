// Puts C text together. Code is whole lines, in which a tab marks a place for either a blank or a line break.
#pragma once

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

// The names in the code, outside strings and comments.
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

}  // namespace collcheck
