// The cases of one target that have reached new code, kept between runs as a file of case lines.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "common/model/case.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {

class Corpus {
 public:
  // With an empty directory name it keeps nothing. Throws InputError for a bad line or a directory that cannot be made.
  Corpus(const std::filesystem::path& directory, const TargetName& target) {
    if (directory.empty()) return;
    std::error_code error;
    std::filesystem::create_directories(directory, error);
    if (error) throw InputError("cannot make the corpus directory {}: {}", directory.string(), error.message());
    file_ = directory / fmt::format("{}.{}.{}.txt", target.family->name, target.operation.name(), target.algorithm);
    require_writable(file_);
    if (!std::filesystem::exists(file_)) return;
    for_each_line(read_text_file(file_), file_.string(), [&](std::string_view line, int /*number*/) {
      if (stored_.emplace_back(parse_case(line)).target != target)
        throw InputError("this corpus is for {}", target.text());
    });
  }

  [[nodiscard]] const std::vector<Case>& stored() const { return stored_; }

  // Adds those that the file does not have. It never drops a line.
  void save(const std::vector<Case>& cases) const {
    if (file_.empty()) return;
    update_whole(file_, [&](std::string content) {
      if (!content.empty() && content.back() != '\n') content += '\n';
      for (const Case& c : cases) {
        if (!contains(stored_, c)) content += case_line(c) + "\n";
      }
      return content;
    });
  }

 private:
  std::filesystem::path file_;
  std::vector<Case> stored_;
};

}  // namespace collcheck
