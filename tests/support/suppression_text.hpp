// The parts of a suppression file, each by itself.
#pragma once

#include "driver/suppress/entry.hpp"

namespace collcheck {

inline std::vector<Suppression> parse_suppressions(std::string_view content, std::string_view file_name) {
  return SuppressionFile::parse(content, file_name).entries;
}

inline std::vector<PassRecord> parse_pass_records(std::string_view content, std::string_view file_name) {
  return SuppressionFile::parse(content, file_name).records;
}

}  // namespace collcheck
