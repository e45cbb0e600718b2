// The sources that make one library: those with the chosen functions, and all that these need.
#pragma once

#include "driver/init/survey.hpp"

namespace collcheck {

class SourceChoice {
 public:
  explicit SourceChoice(const Survey& survey) : survey_(survey) {}

  // False if the unit defines a symbol that a chosen one defines too.
  bool take(const Unit& unit);

  // For `sources`, with a pattern for each folder that is taken whole.
  [[nodiscard]] std::vector<std::string> patterns() const;

  // Whether all of the survey's sources compile and make one library.
  [[nodiscard]] bool can_take_all() const;

 private:
  const Survey& survey_;
  std::set<const Unit*> units_;
  std::set<std::string> defined_;
};

}  // namespace collcheck
