// Puts C text together. Code is whole lines, in which a tab marks a place for either a blank or a line break.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace collcheck {

// One statement under the head of a loop or an `if`. In both of these, no head or no body means the body alone.
std::string under(const std::string& head, const std::string& statement);
std::string braced(const std::string& head, const std::string& body);

// The head of a loop in which `index` counts to `bound`; none if that is 1.
std::string repeated(const char* index, int bound);

// Prints the message the first time that `condition` holds. It counts in a variable that is named after the words
// before the message's colon: "NOT LOCAL: ..." counts in `not_local`.
std::string complain_if(const std::string& condition, const std::string& message,
                        const std::string& arguments = "rank");

// Expressions without the terms and factors that change nothing.
std::string sum_of(const std::vector<std::string>& terms);
std::string product_of(const std::string& left, const std::string& right);

template <class Items>
std::string with_commas(const Items& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

// An expression that gives each rank its own of these. `root` is the one rank that may break their pattern.
std::string choice_by_rank(const std::vector<std::string>& texts, int root);

// The names and signs in the code, outside strings and comments.
std::set<std::string> names_in_code(const std::string& code);

// Settles the tabs, and breaks long lines. Terse code loses its blank lines, and those with only a comment.
std::string laid_out(const std::string& code, bool is_terse = false);

// What may stand above main(). A program gets only those that it uses.
class CDefinitions {
 public:
  struct Definition {
    std::string names;  // any of which calls for it
    std::string text;   // it may use the definitions before it
  };

  // By rank, and then by column. The rows are equally long, but that of a rank which never looks may be empty.
  using Numbers = std::vector<std::vector<std::int64_t>>;

  explicit CDefinitions(std::vector<Definition> given) : all_(std::move(given)) {}

  // Defines a name between two texts. Returns that of an earlier definition with the same texts, or else a new one.
  std::string add(const std::string& before, const std::string& name, const std::string& after);

  // An expression for the rank's item of a constant table. `bounds` are those of an item that is an array.
  std::string table(const std::string& type, const std::string& name, const std::string& bounds,
                    const std::vector<std::string>& items);

  // The rank's row, as a constant array.
  std::string row(const std::string& type, const std::string& name, const Numbers& numbers);

  // A formula in `rank` and `column` where one fits, and otherwise a look-up.
  std::string number(const std::string& name, Numbers numbers, const std::string& column = "peer");
  std::string number(const std::string& name, const std::vector<std::int64_t>& by_rank);

  // What the head of a loop needs before its test so that only the ranks with a 1 enter, such as "rank != 2 && ".
  std::string only_on(const std::vector<std::int64_t>& by_rank);

  [[nodiscard]] std::string used_by(const std::string& code) const;

 private:
  std::vector<Definition> all_;
  std::map<std::string, std::string> names_;  // by the texts around them
  std::map<std::string, int> uses_;           // of each name that was asked for
};

}  // namespace collcheck
