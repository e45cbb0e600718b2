// An exported program: what goes into it beside its case, and its text.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "driver/real_mpi/mpi_library.hpp"
#include "driver/results/results.hpp"

namespace collcheck {

// The user's or the bundled code, as a program outside collcheck builds and calls it.
struct ExportedCode {
  std::string symbol;  // as the linker knows it
  std::string setup;
  std::string cleanup;
  std::string comm_setup;
  std::string comm_cleanup;
  std::vector<std::string> compiler_words;    // flags and files, quoted for a shell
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
  [[nodiscard]] bool shows(Kind kind) const {
    return std::any_of(findings.begin(), findings.end(), [&](const Finding& f) { return f.kind() == kind; });
  }
  [[nodiscard]] bool shows(KindFact fact) const {
    return std::any_of(findings.begin(), findings.end(), [&](const Finding& f) { return has(f.kind(), fact); });
  }
};

// Where the program cannot do what collcheck does, a sentence or two each.
std::vector<std::string> caveats_of(const Reproducer& reproducer);

// The case, what collcheck finds, the commands and the caveats. Each finding has up to `details` lines of its
// message after the first. Below 0, even that is cut to the width of the file.
std::string opening_comment(const Reproducer& reproducer, int details);

// The whole file, which follows the case's RankPlan. Notes in `reproducer` whether it cuts the data.
std::string c_program(Reproducer& reproducer);

}  // namespace collcheck
