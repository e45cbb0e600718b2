// The user's code: what the project file says, with what the command line adds. docs/projects.md describes the file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/suppress/restrictions.hpp"

namespace collcheck {

constexpr const char* usual_project_file = "collcheck.toml";

// As the command line gives it.
struct UserCode {
  std::string project;
  std::vector<std::string> sources;
  std::string library;
  std::vector<std::string> entries;  // COLLECTIVE=SYMBOL
  std::string cleanup;
  std::vector<std::string> cflags;
  std::vector<std::string> restrictions;
  std::string colls;  // another directory of bundled algorithms
  bool allow_kept = false;
};

// A string of the project file, and the line on which it starts.
struct Snippet {
  std::string text;
  int line = 0;

  [[nodiscard]] bool empty() const { return text.empty(); }
};

struct SourceFile {
  std::filesystem::path path;
  std::vector<std::string> flags;  // its own, with absolute paths
  bool is_cxx = false;
  bool may_be_program = false;  // then it is left out if it has a main

  [[nodiscard]] std::string shown_name() const { return path.lexically_proximate(std::filesystem::current_path()); }
  auto operator<=>(const SourceFile&) const = default;
};

// One of an entry's `params`.
struct EntryParameter {
  std::string name;
  std::string c_type;
  std::vector<std::string> values;  // as a case line spells them, the default first
};

// One item of `restrict`: "pow2_ranks=yes", or "pow2_ranks=yes for ring bcast/tree_*".
struct Limit {
  Conditions conditions;
  std::vector<std::string> names;  // patterns of the entries that it is for; empty for all
  Snippet written;                 // its line is 0 for --restrict

  // Throws InputError.
  static Limit parse(const Snippet& written);

  [[nodiscard]] bool is_for(const TargetName& target) const;
};

struct UserEntry {
  TargetName target;
  std::string symbol;
  int line = 0;  // 0 for --entry
  Snippet state;
  Snippet comm_setup;
  Snippet comm_cleanup;
  Snippet call;
  Snippet wait;
  Snippet test;
  std::vector<EntryParameter> parameters;  // by name
  std::vector<Limit> limits;
  std::vector<const Scalar*> types;
  std::vector<Snippet> refuses;  // without the project's
  bool clobbers_input = false;
  int number = 0;       // of its [[entry]], from 1
  std::string pattern;  // the `symbol` that it has come from, if that is one

  // Otherwise its symbol is called as it is.
  [[nodiscard]] bool has_statements() const {
    return !(state.empty() && comm_setup.empty() && comm_cleanup.empty() && call.empty() && wait.empty()) ||
           !parameters.empty();
  }
};

struct Project {
  std::filesystem::path file;  // empty if there is none
  std::vector<SourceFile> sources;
  std::vector<std::string> cflags;  // with absolute paths
  std::vector<std::filesystem::path> libraries;
  std::vector<Snippet> headers;
  Snippet setup;
  Snippet cleanup;
  std::string cleanup_symbol;
  std::vector<Snippet> suppressions;
  std::vector<Limit> limits;
  std::vector<Snippet> refuses;
  std::vector<UserEntry> entries;
  std::vector<UserEntry> patterns;       // they become entries once the code is built
  std::vector<std::string> passed_over;  // functions that match one, but have another signature
  bool allow_kept = false;
  const EngineRow* engine = &simulator;
  std::vector<std::string> remarks;

  [[nodiscard]] bool has_entries() const { return !entries.empty() || !patterns.empty(); }
  [[nodiscard]] const UserEntry& entry_for(const TargetName& target) const;

  // Those of --restrict, of the whole file and of the entry.
  [[nodiscard]] std::vector<Restriction> restrictions_on(const UserEntry& entry) const;

  // "collcheck.toml:12: ", or nothing for line 0.
  [[nodiscard]] std::string place(int line) const;
};

inline bool is_archive(const std::filesystem::path& library) { return library.extension() == ".a"; }

// Throws InputError.
Project load_project(const UserCode& user);

// As if the project file held that. Throws InputError, with the line.
Project parse_project(const std::string& content, const std::filesystem::path& file);

// In quotes, as a project file holds it.
std::string toml_string(const std::string& text);

// user/OPERATION/NAME. Throws InputError unless the user's code can be that operation.
TargetName user_target(std::string_view operation, const std::string& name);

// Of C, or of C++ with its namespaces.
bool is_function_name(std::string_view text);

bool needs_glue(const Project& project);
bool is_glue_cxx(const Project& project);

// The symbol of the function with an entry's statements.
std::string glue_function(const UserEntry& entry);

// The symbol of the function that knows an entry's refusals; empty if it has none.
std::string refusals_function(const Project& project, const UserEntry& entry);

// The compiler's messages and the findings in it point to the project file's lines.
std::string glue_source(const Project& project);

// What the project's sources need to find and read their headers, besides its `cflags`.
std::vector<std::string> glue_flags(const Project& project);

}  // namespace collcheck
