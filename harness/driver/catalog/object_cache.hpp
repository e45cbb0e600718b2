// What Clang makes, kept beyond a run and found again by the command and by what it reads.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "driver/system/installation.hpp"

namespace collcheck {

// Threads and processes may share one. A command that fails throws InputError with Clang's words.
class ObjectCache {
 public:
  // In $COLLCHECK_CACHE, or else in the user's cache directory. Where that cannot be written, in the workspace.
  ObjectCache();

  // For files that last only as long as this object.
  [[nodiscard]] const std::filesystem::path& workspace() const { return workspace_.path(); }

  // For generated code, so that the same text always has the same path.
  std::filesystem::path file_with(const std::string& text, const char* extension);

  // Neither command names an output. Of this one, only the preprocessor is always run.
  std::filesystem::path object_of(const std::vector<std::string>& command);
  void link(const std::vector<std::string>& command, const std::filesystem::path& library, bool reads_only_objects);

  // The sources and headers of the objects so far.
  [[nodiscard]] const std::set<std::filesystem::path>& inputs() const { return inputs_; }

  // Removes what was used longest ago, if anything was added and the whole is too large.
  void trim();

 private:
  void run(std::vector<std::string> command, const std::vector<std::string>& more) const;

  TemporaryDirectory workspace_;
  std::filesystem::path directory_;
  std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
  std::mutex mutex_;
  std::set<std::filesystem::path> inputs_;
  std::atomic<bool> has_grown_ = false;
};

}  // namespace collcheck
