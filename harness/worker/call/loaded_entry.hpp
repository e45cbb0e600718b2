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
  EntryPoints(const ProgramCopy& program, const CodeLocation& where)
      : code(where),
        function(program.require(where.symbol)),
        setup(either(program, glue::setup, "MPI_Init")),
        cleanup(either(program, glue::cleanup, "MPI_Finalize")),
        cleanup_symbol(where.cleanup.empty() ? std::nullopt : std::optional(program.require(where.cleanup))),
        state(program.find(glue::state)),
        refusals(where.refusals.empty() ? std::nullopt : std::optional(program.require(where.refusals))) {}

  static std::optional<FunctionPlace> either(const ProgramCopy& program, const char* statements, const char* of_layer) {
    const std::optional<FunctionPlace> place = program.find(statements);
    return place ? place : program.find(of_layer);
  }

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
  LoadedEntry(const ProgramCopy& program, const EntryPoints& points, const Case& c)
      : program_(program), points_(points), collective_(*c.target.operation.collective) {
    for (const auto& [key, values] : points.code.parameters) {
      const auto given = c.words.find(key);
      choices_.push_back(
          given == c.words.end() ? 0 : static_cast<int>(std::ranges::find(values, given->second) - values.begin()));
    }
    // Here, since it must not be allocated on the checked code's account.
    first_state_.resize(state().size());
  }

  [[nodiscard]] const CodeLocation& code() const { return points_.code; }

  [[nodiscard]] int set_up() const {
    // For a layer's MPI_Init. The statements' function takes nothing, which does no harm on this processor.
    std::array<char, sizeof "collcheck"> name = {"collcheck"};
    std::array<char*, 2> words = {name.data(), nullptr};
    int argc = 1;
    char** argv = words.data();
    return points_.setup ? reinterpret_cast<int (*)(int*, char***)>(program_.at(*points_.setup))(&argc, &argv)
                         : MPI_SUCCESS;
  }

  [[nodiscard]] int clean_up() const {
    if (points_.cleanup_symbol) reinterpret_cast<void (*)()>(program_.at(*points_.cleanup_symbol))();
    return points_.cleanup ? reinterpret_cast<int (*)()>(program_.at(*points_.cleanup))() : MPI_SUCCESS;
  }

  // `request` is null for a blocking form.
  int call(const Arguments& arguments, MPI_Request* request) const {
    if (points_.code.has_steps) return step(glue::Step::call, arguments, request);
    void* function = program_.at(points_.function);
    const int code = request == nullptr ? call_collective(collective_, function, arguments)
                                        : call_collective(collective_, function, arguments, request);
    return points_.code.returns_void ? MPI_SUCCESS : code;
  }

  // The name under which the entry's `refuses` lists the code; null if it does not.
  [[nodiscard]] const char* refusal_named_by(int code) const {
    if (code == MPI_SUCCESS || !points_.refusals) return nullptr;
    return reinterpret_cast<const char* (*)(int)>(program_.at(*points_.refusals))(code);
  }

  // The rest are only for code that has steps.
  int begin(MPI_Comm comm) {
    std::copy_n(state().begin(), first_state_.size(), first_state_.begin());
    const int code = step(glue::Step::comm_setup, {.comm = comm});
    if (code != MPI_SUCCESS) restore_state();
    return code;
  }

  int end(MPI_Comm comm) {
    const int code = step(glue::Step::comm_cleanup, {.comm = comm});
    restore_state();
    return code;
  }

  int step(glue::Step step, const Arguments& arguments, MPI_Request* request = nullptr, int* flag = nullptr) const {
    return call_collective(collective_, program_.at(points_.function), arguments, request, flag, static_cast<int>(step),
                           choices_.data());
  }

 private:
  [[nodiscard]] std::span<char> state() const {
    char* begin = nullptr;
    char* end = nullptr;
    if (points_.state) reinterpret_cast<void (*)(char**, char**)>(program_.at(*points_.state))(&begin, &end);
    return {begin, end};
  }

  void restore_state() const { std::copy(first_state_.begin(), first_state_.end(), state().begin()); }

  const ProgramCopy& program_;
  const EntryPoints& points_;
  const Collective& collective_;
  std::vector<int> choices_;
  std::vector<char> first_state_;
};

}  // namespace collcheck
