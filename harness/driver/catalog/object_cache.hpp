// Object files that outlast a run, found again by the preprocessed text and the command.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace collcheck {

// Threads and processes may share one.
class ObjectCache {
 public:
  // In $COLLCHECK_CACHE, or else in the user's cache directory. Where that cannot be written, in `spare`.
  explicit ObjectCache(const std::filesystem::path& spare);

  // For generated code, so that the same text always has the same path.
  std::filesystem::path file_with(const std::string& text, const char* extension);

  // What the command makes of the source, which it does not name. Only the preprocessor is always run. A failure throws
  // InputError with the compiler's words.
  std::filesystem::path object_of(std::vector<std::string> command, const std::filesystem::path& source);

  // The sources and headers of the objects so far.
  [[nodiscard]] const std::set<std::filesystem::path>& inputs() const { return inputs_; }

  // Removes what was used longest ago, if anything was added and the whole is too large.
  void trim() const;

 private:
  // Whether an object that was made from these files may be kept for the text that they gave a moment ago.
  [[nodiscard]] bool are_unchanged(const std::vector<std::filesystem::path>& inputs) const;

  std::filesystem::path spare_;
  std::filesystem::path directory_;
  std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
  std::mutex mutex_;
  std::set<std::filesystem::path> inputs_;
  bool has_grown_ = false;
};

}  // namespace collcheck
