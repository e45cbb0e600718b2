#include "worker/call/loaded_entry.hpp"

#include <algorithm>

namespace collcheck {
namespace {

std::optional<FunctionPlace> either(const ProgramCopy& program, const char* statements, const char* of_layer) {
  const std::optional<FunctionPlace> place = program.find(statements);
  return place ? place : program.find(of_layer);
}

}  // namespace

EntryPoints::EntryPoints(const ProgramCopy& program, const CodeLocation& where)
    : code(where),
      function(program.require(where.symbol)),
      setup(either(program, glue::setup, "MPI_Init")),
      cleanup(either(program, glue::cleanup, "MPI_Finalize")),
      cleanup_symbol(where.cleanup.empty() ? std::nullopt : std::optional(program.require(where.cleanup))),
      state(program.find(glue::state)),
      refusals(where.refusals.empty() ? std::nullopt : std::optional(program.require(where.refusals))) {}

LoadedEntry::LoadedEntry(const ProgramCopy& program, const EntryPoints& points, const Case& c)
    : program_(program), points_(points), collective_(*c.target.operation.collective) {
  for (const auto& [key, values] : points.code.parameters) {
    const auto given = c.words.find(key);
    choices_.push_back(
        given == c.words.end() ? 0 : static_cast<int>(std::ranges::find(values, given->second) - values.begin()));
  }
  // Here, since it must not be allocated on the checked code's account.
  first_state_.resize(state().size());
}

int LoadedEntry::set_up() const {
  // For a layer's MPI_Init. The statements' function takes nothing, which does no harm on this processor.
  std::array<char, sizeof "collcheck"> name = {"collcheck"};
  std::array<char*, 2> words = {name.data(), nullptr};
  int argc = 1;
  char** argv = words.data();
  return points_.setup ? reinterpret_cast<int (*)(int*, char***)>(program_.at(*points_.setup))(&argc, &argv)
                       : MPI_SUCCESS;
}

int LoadedEntry::clean_up() const {
  if (points_.cleanup_symbol) reinterpret_cast<void (*)()>(program_.at(*points_.cleanup_symbol))();
  return points_.cleanup ? reinterpret_cast<int (*)()>(program_.at(*points_.cleanup))() : MPI_SUCCESS;
}

int LoadedEntry::call(const Arguments& arguments, MPI_Request* request) const {
  if (points_.code.has_steps) return step(glue::Step::call, arguments, request);
  void* function = program_.at(points_.function);
  const int code = request == nullptr ? call_collective(collective_, function, arguments)
                                      : call_collective(collective_, function, arguments, request);
  return points_.code.returns_void ? MPI_SUCCESS : code;
}

const char* LoadedEntry::refusal_named_by(int code) const {
  if (code == MPI_SUCCESS || !points_.refusals) return nullptr;
  return reinterpret_cast<const char* (*)(int)>(program_.at(*points_.refusals))(code);
}

int LoadedEntry::step(glue::Step step, const Arguments& arguments, MPI_Request* request, int* flag) const {
  return call_collective(collective_, program_.at(points_.function), arguments, request, flag, static_cast<int>(step),
                         choices_.data());
}

std::span<char> LoadedEntry::state() const {
  char* begin = nullptr;
  char* end = nullptr;
  if (points_.state) reinterpret_cast<void (*)(char**, char**)>(program_.at(*points_.state))(&begin, &end);
  return {begin, end};
}

void LoadedEntry::restore_state() const { std::copy(first_state_.begin(), first_state_.end(), state().begin()); }

int LoadedEntry::begin(MPI_Comm comm) {
  std::copy_n(state().begin(), first_state_.size(), first_state_.begin());
  const int code = step(glue::Step::comm_setup, {.comm = comm});
  if (code != MPI_SUCCESS) restore_state();
  return code;
}

int LoadedEntry::end(MPI_Comm comm) {
  const int code = step(glue::Step::comm_cleanup, {.comm = comm});
  restore_state();
  return code;
}

}  // namespace collcheck
