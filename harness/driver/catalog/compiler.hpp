// Builds source files into a shared object that a worker can load and watch.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "common/model/tool.hpp"
#include "driver/project/project.hpp"

namespace collcheck {

struct Compilation {
  std::filesystem::path output;  // other files may be put beside it
  Tool tool = Tool::native;

  std::vector<std::string> real_mpi_flags;  // empty: for SimGrid
  int jobs = 1;
  std::function<void(const std::filesystem::path&)> on_input;    // gets each file that the compiler has read
  std::function<void(const std::vector<std::string>&)> on_link;  // gets the linker's command, without the output
};

// Around stack and static variables. They take more addresses than Valgrind, or a limit on them, leaves.
bool has_red_zones(Tool tool);

struct CompiledProject {
  std::vector<SourceFile> sources;  // those that were taken, which programs are not
  std::vector<std::string> doubts;  // why it may not be the project's own code
};

// Its sources, statements and libraries. Throws InputError with the compiler's words.
CompiledProject compile_project(Project project, const Compilation& compilation);

// What has become of one source. A program has neither an object nor an error.
struct Attempt {
  std::filesystem::path object;
  std::string error;  // the compiler's words
};

// Compiles each by itself, as compile_project would, and goes on after one that fails.
std::vector<Attempt> compile_each(std::vector<SourceFile> sources, const std::vector<std::string>& cflags,
                                  const Compilation& compilation);

// All that the source and its headers declare, each name with its namespaces.
std::vector<std::string> names_declared_in(const SourceFile& source, const std::vector<std::string>& cflags,
                                           const Compilation& compilation);

// All of a colls/ directory, as one translation unit.
void compile_bundled(const std::filesystem::path& colls, const Compilation& compilation);

}  // namespace collcheck
