// From the functions that the compiler finds to a first project file.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/catalog/compiler.hpp"
#include "driver/project/signature.hpp"
#include "driver/symbols/code_file.hpp"

namespace collcheck {

// A source that compiles, or the functions that a header defines by itself.
struct Unit {
  std::filesystem::path path;
  bool is_header = false;
  ElfSymbols symbols;
};

// A template is there as its instance for double. What a source has only from a header is that header's.
struct OwnFunction : DescribedFunction {
  const Unit* unit;
  std::string name;  // with its namespaces, and without a template's arguments
};

class Survey {
 public:
  // Compiles all sources but programs: those of a compile_commands.json, if there is one.
  Survey(const std::filesystem::path& top, const Compilation& compilation);

  // Empty if none does.
  [[nodiscard]] std::filesystem::path header_declaring(const std::string& function);

  Compiler compiler;
  std::filesystem::path directory;
  std::filesystem::path commands;   // the compile_commands.json, if any
  std::vector<std::string> cflags;  // the -I that the sources have turned out to need
  std::deque<Unit> units;
  std::vector<OwnFunction> functions;
  std::map<std::filesystem::path, std::string> failures;  // the compiler's words, by source
  std::set<std::filesystem::path> programs;
  std::set<std::string> unread;  // in headers, and named like a collective: overloads, and templates of several types

 private:
  [[nodiscard]] std::vector<std::filesystem::path> own_files(const char* pattern) const;
  [[nodiscard]] std::vector<SourceFile> find_sources();
  std::vector<Attempt> compile(const std::vector<SourceFile>& sources);
  bool add_folder_of_missing_header(const Attempt& attempt);
  Attempt compile_with(const std::filesystem::path& header, const std::string& more);
  void add_functions(const Unit& unit, const Attempt& attempt, const std::set<std::string>& names);
  const std::set<std::string>& names_in_header(const std::filesystem::path& header);
  void read_header(const std::filesystem::path& header);

  std::vector<std::filesystem::path> files_;
  Project compiled_;                                      // the sources of the units
  std::map<std::filesystem::path, std::string> headers_;  // with their text
  std::map<std::filesystem::path, std::set<std::string>> names_;
};

// The sources that make one library: those with the chosen functions, and all that these need.
class SourceChoice {
 public:
  explicit SourceChoice(const Survey& survey) : survey_(survey) {}

  // False if the unit defines a symbol that a chosen one defines too.
  bool take(const Unit& unit);

  // For `sources`, with a pattern for each folder that is taken whole.
  [[nodiscard]] std::set<std::string> patterns() const;

 private:
  const Survey& survey_;
  std::set<const Unit*> units_;
  std::set<std::string> defined_;
};

// The keys of an entry. Those that it does not need are empty.
struct Recognition {
  const OwnFunction* function;
  Operation operation;
  std::string doubt;  // what only the user can settle; it goes on from the function's declaration
  std::string call;
  std::string state;
  std::vector<std::string> parameters;
  std::vector<std::string> types;
  std::vector<std::string> restrictions;
  std::string comm_setup;
  std::string comm_cleanup;

  // The library's own stand-in for a communicator, with its name in `state`, if nothing else is in doubt.
  std::optional<DescribedParameter> handle;

  [[nodiscard]] bool is_ready() const { return doubt.empty(); }
};

bool names_a_collective(std::string_view text);

// Nothing if it looks like no collective.
std::optional<Recognition> recognise(const OwnFunction& function);

struct FirstFile {
  std::string text;
  int ready = 0;                   // functions that are run as the file stands
  int to_complete = 0;             // commented out
  std::vector<std::string> notes;  // what it has had to leave out
};

// From what Clang makes of the sources under a directory, or of those in its compile_commands.json.
FirstFile first_project_file(const std::filesystem::path& directory, int jobs);

}  // namespace collcheck
