// Builds source files into a shared object that a worker can load and watch.
#pragma once

#include "common/model/tool.hpp"
#include "driver/catalog/object_cache.hpp"
#include "driver/project/project.hpp"

namespace collcheck {

// What has become of one source. A program has neither an object nor an error.
struct Attempt {
  SourceFile source;
  std::vector<std::string> unfollowed;  // the flags that were taken out of it, since Clang cannot follow them
  std::filesystem::path object;
  std::string error;  // the compiler's words
};

// The start of an attempt.
Attempt fitted_to(const std::string& clang, const SourceFile& source);

// One for each flag that was not followed.
std::vector<std::string> doubts_about_flags(const std::vector<Attempt>& attempts);

// Leaves out programs and, of a file that is listed several times, the objects that cannot be linked beside an earlier
// one. Returns a doubt for each of these that differs from the earlier one.
std::vector<std::string> keep_linkable(std::vector<Attempt>& attempts);

// If the words of the compiler or the loader say that the code needs a part of MPI that the engine lacks: what to do.
std::string obstacle_in(std::string_view words, const EngineRow& engine);

struct Compilation {
  Tool tool = Tool::native;
  std::vector<std::string> real_mpi_flags;  // empty: for SimGrid
  int jobs = 1;
  std::function<void(const std::filesystem::path&)> on_input;  // gets each file that the compiler has read
};

// Around stack and static variables. They take more addresses than Valgrind, or a limit on them, leaves.
bool has_red_zones(Tool tool);

struct Build {
  std::string library;                    // it lasts as long as the compiler
  std::vector<std::string> link_command;  // without the output
  std::vector<SourceFile> sources;        // those that were taken, which programs are not
  std::vector<std::string> doubts;        // why it may not be the project's own code
};

class Compiler {
 public:
  explicit Compiler(Compilation compilation);

  // Its sources, statements and libraries. Throws InputError with the compiler's words.
  Build build_project(const Project& project);

  // All of a colls/ directory, as one translation unit.
  Build build_bundled(const std::filesystem::path& colls);

  // The source that a project's statements become, with `more` at its end.
  SourceFile statements_of(const Project& project, const std::string& more = "");

  // Compiles each by itself.
  std::vector<Attempt> attempt(const std::vector<SourceFile>& sources, const std::vector<std::string>& cflags,
                               bool stops_at_error = false);

  // All that an attempt's source and its headers declare, each name with its namespaces.
  [[nodiscard]] std::set<std::string> names_in(const Attempt& attempt, const std::vector<std::string>& cflags) const;

 private:
  [[nodiscard]] std::vector<std::string> command_for(const SourceFile& source,
                                                     const std::vector<std::string>& cflags) const;
  std::filesystem::path object_of(const SourceFile& source, const std::vector<std::string>& cflags);
  Build link(const char* name, const std::vector<Attempt>& attempts, const Project& project);

  Compilation compilation_;
  ObjectCache cache_;
  std::string clang_;
};

}  // namespace collcheck
