// Turns what the model says for each rank into short C expressions in `rank`, with tables where no formula fits.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "driver/export/c_text.hpp"

namespace collcheck {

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
