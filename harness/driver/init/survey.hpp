// What Clang says of the sources and headers under a directory.
#pragma once

#include <deque>
#include <map>

#include "driver/catalog/compiler.hpp"
#include "driver/project/signature.hpp"
#include "driver/symbols/elf_symbols.hpp"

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

}  // namespace collcheck
