// The tools that watch memory, and how the driver hands one to a worker.
#pragma once

#include <string>
#include <vector>

namespace collcheck {

// What watches the memory: collcheck's own allocator, or a tool that is independent of it.
enum class Tool { native, asan, valgrind };

// In the order of Tool.
inline const std::vector<std::string> tool_names = {"native", "asan", "valgrind"};

inline const std::string& name_of(Tool tool) { return tool_names.at(static_cast<std::size_t>(tool)); }

// The environment variable that names the tool.
constexpr const char* tool_variable = "COLLCHECK_TOOL";

// A file, open for reading and writing, to which the tool writes its errors.
constexpr int tool_log_descriptor = 4;

// A real rank's launcher may use that descriptor itself, so there this environment variable gives the log's.
constexpr const char* tool_log_variable = "COLLCHECK_TOOL_LOG";

// At worst.
constexpr int valgrind_slowdown = 60;

// The bytes that a tool keeps free on each side of a block.
constexpr int tool_redzone = 64;

}  // namespace collcheck
