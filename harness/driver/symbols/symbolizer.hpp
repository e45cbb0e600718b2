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

// The innermost frame whose function does not allocate for its caller.
CodeAddress owner_in(const Stack& stack, Symbolizer& symbolizer);

// The innermost frame whose function does more than pass its arguments on to one call. Asking a datatype for its size
// or extent is more only if `types_matter`.
CodeAddress decider_in(const Stack& stack, bool types_matter, Symbolizer& symbolizer);

struct Branch {
  std::uint64_t site;  // the return address of that call, by which a worker knows it
  std::uint64_t end;
  bool is_ordinary;                                         // it can be reached with nothing thrown
  bool is_fatal = false;                                    // it ends the program
  std::vector<std::pair<std::uint64_t, SourceLine>> lines;  // of the user's own, each with where it starts
};

// Of the function that holds the address, in order.
std::vector<Branch> branches_of(const CodeAddress& address, Symbolizer& symbolizer);

// Those that may run once the function is called. It is given by its symbol or by its C++ name.
std::vector<const CodeFile::Function*> functions_reached_from(const std::string& library, const std::string& name,
                                                              Symbolizer& symbolizer);

// For these two, `trail` is a symptom's. The first finds the latest instruction that has set that number.
std::optional<CodeAddress> origin_of_constant(const Stack& trail, std::int32_t number, Symbolizer& symbolizer);

// The statement by which the function that holds `inside` was left early, if it was.
std::optional<CodeAddress> way_out_of(const Stack& trail, const CodeAddress& inside, Symbolizer& symbolizer);

}  // namespace collcheck
