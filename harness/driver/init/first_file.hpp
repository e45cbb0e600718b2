// What `collcheck init` writes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collcheck {

struct FirstFile {
  std::string text;
  int ready = 0;                   // functions that are run as the file stands
  int to_complete = 0;             // commented out
  std::vector<std::string> notes;  // what it has had to leave out
};

// From what Clang makes of the sources under a directory, or of those in its compile_commands.json.
FirstFile first_project_file(const std::filesystem::path& directory, int jobs);

}  // namespace collcheck
