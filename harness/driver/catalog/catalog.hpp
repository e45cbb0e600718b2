// The targets that there are, and what it takes to run each.
#pragma once

#include <map>
#include <optional>

#include "driver/catalog/compiler.hpp"
#include "driver/real_mpi/mpi_library.hpp"
#include "driver/run/target.hpp"

namespace collcheck {

class Catalog {
 public:
  // `engine` is what --engine says, or null. `open_simgrid` is called once, and only if a target needs SimGrid.
  // `compilation` is for all code, which may have to be built to learn what targets it has.
  Catalog(const UserCode& user, Project project, std::function<Greeting()> open_simgrid, const EngineRow* engine,
          Compilation compilation);

  // Once its targets are built, without the sources that have turned out to be programs.
  [[nodiscard]] const Project& project() const { return project_; }
  [[nodiscard]] const std::filesystem::path& colls() const { return colls_; }

  // With no pattern: the user's targets if there are any, else all. A real library's targets count only if the pattern
  // or --engine names that library. Throws InputError for a pattern that matches nothing.
  [[nodiscard]] std::vector<Target> select(const std::vector<std::string>& patterns);
  [[nodiscard]] Target find(const TargetName& name);

  // Those that --entry makes, and that are not among the targets.
  [[nodiscard]] std::vector<TargetName> entries_left_out(const std::vector<Target>& targets) const;

  // The library that runs a target which has been selected or found; null for SimGrid.
  [[nodiscard]] const MpiLibrary* real_library_of(const TargetName& name) const;

  // A case of a target that there is, with its parameters known. Throws InputError.
  [[nodiscard]] Case read_case(std::string_view line);

  // Throws InputError if inner= or selector= names an algorithm that the library does not have.
  void require_algorithms(const Case& c);

  // Compiles what the targets need, once, and fills in where their code is.
  void build(std::vector<Target>& targets);

  // Of all the code that a built target can run, collcheck's and the MPI library's too. Nothing if that is unknown.
  [[nodiscard]] std::optional<std::uint64_t> code_hash(const Target& target) const;

 private:
  Compiler& compiler();
  std::vector<std::string> build_user_code();
  [[nodiscard]] CodeLocation location_of(const UserEntry& entry);
  void add_targets_of_patterns();
  void open_simulator();
  void open_real_library(const EngineRow& engine);
  void open_libraries_for(const std::string& pattern);
  [[nodiscard]] bool is_in_reach(const TargetName& name, const std::string& pattern) const;
  [[nodiscard]] Target complete(const TargetName& name) const;
  [[nodiscard]] std::string no_such_target(const std::string& name);
  [[nodiscard]] InnerOptions inner_options(const TargetName& name) const;

  Project project_;
  std::function<Greeting()> open_simgrid_;
  Greeting library_;  // empty until SimGrid is opened
  bool is_engine_given_;
  const EngineRow& engine_;  // of loaded code
  std::map<const EngineRow*, MpiLibrary> real_libraries_;
  std::filesystem::path colls_;
  Compilation compilation_;
  std::vector<Restriction> restrictions_;
  std::vector<TargetName> names_;
  std::optional<Compiler> compiler_;  // made when there is something to compile
  std::map<const Family*, Build> builds_;
  std::vector<std::string> doubts_;  // about the user's code as it was built
};

}  // namespace collcheck
