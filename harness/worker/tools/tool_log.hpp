// Reads the text in which AddressSanitizer, LeakSanitizer and memcheck report errors.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/observation.hpp"

namespace collcheck {

// Return addresses in this process, innermost first.
using Backtrace = std::vector<const void*>;

struct ToolError {
  Kind kind = Kind::crash;
  std::string headline;     // in the tool's words, without addresses
  std::string position;     // of the address: "0 bytes after a block of size 4"
  std::int64_t blocks = 0;  // of a leak
  bool writes = false;
  bool is_wild = false;            // the tool knows nothing of the address
  bool is_of_system_call = false;  // the kernel was handed the memory
  Backtrace where;                 // of a leak, its allocation
  Backtrace allocated;
  Backtrace freed;
};

std::vector<ToolError> parse_tool_log(std::string_view log);

// Of no rank yet. `what` goes on from "rank 3 ", and `stack_of` finds the checked code in a backtrace.
Symptom describe_tool_error(const ToolError& error, Tool tool, std::string what, Stack site,
                            const std::function<Stack(const Backtrace&)>& stack_of);

// What the code does, in words that go on from "rank 3 ". For an access it is just the verb.
std::string deed_of(const ToolError& error);

}  // namespace collcheck
