// Which words of a project's own compiler command collcheck passes on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collcheck {

// All flags but those that are known not to change what the source means, with absolute paths.
std::vector<std::string> meaningful_flags(const std::vector<std::string>& command,
                                          const std::filesystem::path& directory);

}  // namespace collcheck
