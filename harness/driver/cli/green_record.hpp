// The file of --only-changed: for each target, a hash of all that its last green run followed from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/cli/options.hpp"

namespace collcheck {

// Each of its lines starts with it.
constexpr std::string_view green_word = "green";

// Without that option, it does nothing.
class GreenRecord {
 public:
  // Reads the file, if it is there. Throws InputError.
  explicit GreenRecord(const Options& options);

  // Takes out the built targets that would only repeat their green run, and notes them in the results.
  void skip_unchanged(std::vector<Target>& targets, Catalog& catalog, Results& results);

  // Adds the targets that a green run has checked.
  void write(const Results& results) const;

 private:
  using Hashes = std::map<std::string, std::string>;  // by target

  [[nodiscard]] Hashes parse(std::string_view content) const;

  const Options& options_;
  Hashes recorded_;
  Hashes current_;
};

}  // namespace collcheck
