// An exported program: what goes into it beside its case, its text, and how it is built and run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/catalog/catalog.hpp"
#include "driver/real_mpi/mpi_library.hpp"
#include "driver/results/results.hpp"

namespace collcheck {

// The user's or the bundled code, as a program outside collcheck builds and calls it.
struct ExportedCode {
  std::string symbol;  // as the linker knows it
  std::string setup;
  std::string cleanup;
  bool has_steps = false;                     // the glue defines exported_comm_setup() and exported_comm_cleanup()
  std::string compiler_words;                 // flags and files, quoted for a shell, with a blank before each
  std::vector<std::string> own_compilations;  // the compiler's words for each source that is compiled by itself
  std::string glue_file;                      // beside the program; empty if the project has no statements
  std::string glue_text;
  std::vector<std::string> repaired_calls;  // the MPI functions that it uses and that collcheck replaces
  bool is_prebuilt = false;
  CodeLocation checked;  // for how it departs from MPI's signature and contract
};

struct Reproducer {
  Case c;                 // as the program runs it
  std::string file_name;  // of the program
  std::string stem;       // of the other files, in letters that smpirun can take
  std::string library;
  std::vector<Finding> findings;
  std::string refusal;
  std::vector<InnerChoice> algorithms;  // for smpirun to select
  ExportedCode code;
  std::map<std::string, std::string> unwritten_files;  // by name; the commands make them
  std::string given_line;
  const MpiLibrary* real_library = nullptr;  // null: SimGrid
  bool is_plain = false;                     // as given: a predefined type and op, the world and valid arguments
  bool is_moved_to_one_node = false;
  bool has_cut_data = false;  // of the program, once that is written

  [[nodiscard]] bool is_real() const { return real_library != nullptr; }
  [[nodiscard]] bool shows(Kind kind) const { return contains(findings, kind, &Finding::kind); }
  [[nodiscard]] bool shows(KindFact fact) const {
    return std::ranges::any_of(findings, [&](const Finding& f) { return has(f.kind(), fact); });
  }
};

// For a user or bundled target that has been built.
ExportedCode exported_code(const Target& target, const Case& c, const Catalog& catalog, const std::string& stem);

// Shell commands, each on one line, for the directory that holds the program.
std::vector<std::string> launch_commands(const Reproducer& reproducer);

// Whether the run command looks for SimGrid's list of leaked handles and for a deadlock, which SimGrid itself passes.
bool scans_output(const Reproducer& reproducer);

// The texts of the files that those commands need, by name.
std::map<std::string, std::string> files_beside(const Reproducer& reproducer);

// Whether a file with such a name is from an earlier export, or empty.
bool is_exported(const std::filesystem::path& file);

// Where the program cannot do what collcheck does, a sentence or two each.
std::vector<std::string> caveats_of(const Reproducer& reproducer);

// The case, what collcheck finds, the commands and the caveats. Each finding has up to `details` lines of its
// message after the first. Below 0, even that is cut to the width of the file.
std::string opening_comment(const Reproducer& reproducer, int details);

// The whole file, which follows the case's RankPlan. Notes in `reproducer` whether it cuts the data.
std::string c_program(Reproducer& reproducer);

}  // namespace collcheck
