// The ways into loaded code: its function, and the statements that a project file puts around it.
#pragma once

#include <span>

#include "common/model/case.hpp"
#include "common/protocol/glue.hpp"
#include "worker/call/arguments.hpp"
#include "worker/loader/program_copy.hpp"

namespace collcheck {

// The same for every rank.
struct EntryPoints {
  // Throws InputError if a function that `where` names is missing.
  EntryPoints(const ProgramCopy& program, const CodeLocation& where);

  CodeLocation code;
  FunctionPlace function;
  std::optional<FunctionPlace> setup;
  std::optional<FunctionPlace> cleanup;
  std::optional<FunctionPlace> cleanup_symbol;
  std::optional<FunctionPlace> state;
  std::optional<FunctionPlace> refusals;
};

// Of one rank, in one case. Each call returns an MPI error code.
class LoadedEntry {
 public:
  LoadedEntry(const ProgramCopy& program, const EntryPoints& points, const Case& c);

  [[nodiscard]] const CodeLocation& code() const { return points_.code; }

  [[nodiscard]] int set_up() const;
  [[nodiscard]] int clean_up() const;

  // `request` is null for a blocking form.
  int call(const Arguments& arguments, MPI_Request* request) const;

  // The name under which the entry's `refuses` lists the code; null if it does not.
  [[nodiscard]] const char* refusal_named_by(int code) const;

  // The rest are only for code that has steps.
  int begin(MPI_Comm comm);
  int end(MPI_Comm comm);
  int step(glue::Step step, const Arguments& arguments, MPI_Request* request = nullptr, int* flag = nullptr) const;

 private:
  [[nodiscard]] std::span<char> state() const;
  void restore_state() const;

  const ProgramCopy& program_;
  const EntryPoints& points_;
  const Collective& collective_;
  std::vector<int> choices_;
  std::vector<char> first_state_;
};

}  // namespace collcheck
