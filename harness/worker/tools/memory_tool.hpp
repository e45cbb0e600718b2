// A memory checker that runs in this process: AddressSanitizer with LeakSanitizer, or Valgrind's memcheck.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/case.hpp"
#include "common/model/observation.hpp"
#include "common/model/tool.hpp"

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

// Reads the text in which AddressSanitizer, LeakSanitizer and memcheck report errors.
std::vector<ToolError> parse_tool_log(std::string_view log);

// Of no rank yet. `what` goes on from "rank 3 ", and `stack_of` finds the checked code in a backtrace.
Symptom describe_tool_error(const ToolError& error, Tool tool, std::string what, Stack site,
                            const std::function<Stack(const Backtrace&)>& stack_of);

// What the code does, in words that go on from "rank 3 ". For an access it is just the verb.
std::string deed_of(const ToolError& error);

class MemoryTool {
 public:
  struct Traits {
    Tool tool;
    double slowdown;                // at worst
    bool sees_unset_bytes = false;  // and so needs no poison
    bool needs_switches = false;    // it cannot tell by itself that the thread has moved to another stack
    bool translates = false;        // code, when it first runs
  };

  explicit MemoryTool(Traits own) : traits(own) {}
  MemoryTool(MemoryTool&&) = delete;
  virtual ~MemoryTool() = default;

  // Once in each process.
  virtual void attach() = 0;

  // Null if all of the range may be touched. It logs nothing.
  [[nodiscard]] virtual const void* first_forbidden_byte(const void* from, std::size_t size) = 0;

  // Makes the tool log an access to such a byte, with what it knows of the address.
  virtual void log_access(const void* address) = 0;

  // Logs the blocks to which nothing points. It is slow. `payload` is mapped memory that need not be searched.
  virtual void log_leaks(std::span<std::byte> payload) = 0;

  // Memory that starts or stops being a stack which is switched by hand.
  virtual void open_stack(void* /*memory*/, std::size_t /*size*/) {}
  virtual void close_stack(void* /*memory*/, std::size_t /*size*/) {}

  // The last call before the thread moves to that stack. Only the stack in use is searched for pointers.
  virtual void switch_to_stack(std::span<const std::byte> /*stack*/) {}

  // For a block that the tool's own malloc has not made. Its `clearance` on each side may not be touched either.
  virtual void note_allocated(std::span<std::byte> /*block*/, std::size_t /*clearance*/) {}
  virtual void note_freed(const void* /*block*/) {}

  // For the calling thread. The two calls must alternate.
  virtual void mute() {}
  virtual void unmute() {}

  // Cheap. Leaks do not count.
  [[nodiscard]] bool has_new_errors() { return error_count() != errors_taken_; }

  // Empties the log, which a forked process shares with its parent.
  std::vector<ToolError> take_errors();

  // Why the tool would spoil the case's results; empty if it would not.
  [[nodiscard]] std::string obstacle_to(const Case& c) const;

  const Traits traits;
  int log_descriptor = tool_log_descriptor;

 private:
  [[nodiscard]] virtual unsigned error_count() = 0;

  unsigned errors_taken_ = 0;
};

// Null if the tool is not in this process.
std::unique_ptr<MemoryTool> find_asan();
std::unique_ptr<MemoryTool> find_valgrind();

// The tool that the driver asked for; empty for none.
std::string wanted_tool();

// Null if none is wanted, or if it is not there.
std::unique_ptr<MemoryTool> find_memory_tool();

}  // namespace collcheck
