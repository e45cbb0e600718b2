#pragma once

#include <string>
#include <vector>

namespace collcheck {

// What watches the memory: collcheck's own allocator, or an independent witness.
enum class Tool { native, asan, valgrind };

// In the order of Tool.
inline const std::vector<std::string> tool_names = {"native", "asan", "valgrind"};

}  // namespace collcheck
