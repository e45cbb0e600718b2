// Reads collcheck.toml.
#pragma once

#include "driver/project/project.hpp"

namespace collcheck {

// Throws InputError, with the line.
Project read_project_file(const std::filesystem::path& file);

// As if the file held that.
Project parse_project(const std::string& content, const std::filesystem::path& file);

// In quotes, as a project file holds it.
std::string toml_string(const std::string& text);

// user/OPERATION/NAME. Throws InputError unless the user's code can be that operation.
TargetName user_target(std::string_view operation, const std::string& name);

// Of C, or of C++ with its namespaces.
bool is_function_name(std::string_view text);

}  // namespace collcheck
