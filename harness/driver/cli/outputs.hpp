// The files that a command writes, none of which may take the place of an input or of another.
#pragma once

#include <filesystem>
#include <functional>

#include "driver/cli/options.hpp"

namespace collcheck {

struct FileKind;

class Outputs {
 public:
  // Throws InputError if something would be lost. If an output is "-", it reserves standard output.
  explicit Outputs(const Options& options);

  // Likewise for a file that the compiler has read.
  void protect_source(const std::filesystem::path& source) const;

  // Also prints the text report. It throws only at the end, so that one output that fails costs no other.
  void write(Results& results, const std::function<void()>& write_suppressions) const;

 private:
  void protect(const std::filesystem::path& input, const FileKind& kind) const;
  void protect_other_kinds(const FileKind& output) const;
  [[nodiscard]] const std::string& path_of(const FileKind& output) const;
  [[nodiscard]] std::string as_typed(const FileKind& output) const;

  const Options& options_;
  std::vector<const FileKind*> outputs_;
};

}  // namespace collcheck
