// Turns return addresses into names that people can read and that outlast a rebuild.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/model/observation.hpp"
#include "driver/symbols/code_file.hpp"

namespace collcheck {

struct Frame {
  std::string function;  // as sites have it: from the file's own symbols, so that debug files rename no site
  std::string name;      // for people, from debug files too; empty if nothing names the function
  std::string identity;  // equal for two frames exactly if they lie in one function, with or without debug files
  std::string library;   // the file's name
  std::string callee;    // empty unless the address follows a direct call
  int ordinal = 0;       // among the function's calls of that callee, from 1
  std::string file;      // empty without debug information
  int line = 0;
  std::uint64_t offset = 0;   // within the function, or the library if it has no name
  bool is_plumbing = false;   // the C++ library, or the tmp-buffer API itself
  bool is_generated = false;  // it only calls an entry of a project file

  // "file:line", "function+0x1a2" or "library.so+0x4a10"
  [[nodiscard]] std::string location() const;

  // "in function at file:line"
  [[nodiscard]] std::string phrase() const;
};

// Threads may share one.
class Symbolizer {
 public:
  const Frame& frame(const CodeAddress& address);

  // Without plumbing, unless that is all there is.
  std::vector<Frame> frames(const Stack& stack);

  // Without generated frames too, unless the code is the project file's own. Sites keep them, and reports do not.
  Stack shown(const Stack& stack);

  // The first line of a function that a file defines.
  std::optional<Frame> start_of(const std::string& path, const std::string& symbol);

  const CodeFile& file(const std::string& path);

  // The checked code may have overwritten anything in the process that sent it.
  bool can_read(const Stack& stack);

  // How to get line numbers for those of the stacks' files that have none; empty if all have them.
  std::string advice_on_lines(const std::vector<Stack>& stacks);

  // For the use of a file's debug information, which threads cannot share.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

 private:
  std::recursive_mutex mutex_;
  std::map<std::string, CodeFile> files_;
  std::map<CodeAddress, Frame> frames_;
};

// Relative to the working directory, if it lies beneath that.
std::string shown_path(const std::string& file);

// What a call does, in a word: "malloc", "new[]", "tmp_buffer", "store", "MPI_Send", "Request::recv".
std::string callee_label(const CodeFile& file, const CodeFile::CallSite& call);

}  // namespace collcheck
