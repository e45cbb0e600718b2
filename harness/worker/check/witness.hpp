// A rank as the checks know it: who it is, which MPI call it is in, and where it reports to. Nothing in this folder
// reads a global or names an engine.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "allocation.hpp"
#include "common/model/observation.hpp"

namespace collcheck {

using alloc::Frames;

// An engine's side of the checks.
class Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void report(Symptom symptom) = 0;
  [[nodiscard]] virtual bool has_reported(Kind kind) = 0;

  // The case cannot go on.
  [[noreturn]] virtual void stop() = 0;

  // The rank can get no more memory. That is a fault if it asks for it without end, and else the case is unchecked.
  [[noreturn]] virtual void stop_without_memory(bool is_endless, const Frames& site) = 0;

  [[nodiscard]] virtual Stack stack_of(const Frames& frames) = 0;
  // The checked code's frames, from a return address on the current stack outwards.
  [[nodiscard]] virtual Frames frames_from(const void* return_address) = 0;

  // For a debugger: the running rank calls MPI, allocates, throws, or writes to its caller's buffer.
  virtual void pass_site(const Frames& /*site*/) {}
  virtual void note_injected(int /*attempts*/) {}

  // Not once the running rank has been failed on purpose, nor where scratch buffers overlap by design.
  [[nodiscard]] virtual bool judges_buffers() { return true; }

  // A tool would report the reading of unset bytes.
  [[nodiscard]] virtual bool may_read_unset_bytes() { return true; }

  // Of an active request: is it sure that no peer has taken it up, or at least possible?
  [[nodiscard]] virtual bool is_unmatched(std::uintptr_t /*request*/) { return false; }
  [[nodiscard]] virtual bool may_be_unmatched(std::uintptr_t /*request*/) { return true; }
};

struct Witness {
  Reporter* reporter = nullptr;
  int rank = -1;  // in the case's communicator

  // While the checked code is inside a call of the library: which one, and where it made it.
  const char* mpi_call = "MPI";
  const Frames* site = nullptr;

  [[nodiscard]] Frames current_site() const { return site == nullptr ? Frames() : *site; }

  // A place that has no frames is left out.
  [[nodiscard]] Symptom symptom(Kind kind, std::string what, Role role = Role::called, const Frames& where = {}) const {
    Symptom made{kind, rank, std::move(what)};
    add_place(made, role, where);
    return made;
  }

  void add_place(Symptom& symptom, Role role, const Frames& where) const {
    if (Stack stack = reporter->stack_of(where); !stack.empty()) symptom.places.push_back({role, std::move(stack)});
  }

  [[noreturn]] void report_and_stop(Symptom symptom) const {
    reporter->report(std::move(symptom));
    reporter->stop();
    std::abort();  // a compiler does not trust a virtual function never to return
  }

  // Of two places that do not go together. The case goes on.
  void misuse(std::string what, const Frames& where, Role other_role = Role::called, const Frames& other = {}) const {
    Symptom made = symptom(Kind::misuse, std::move(what), Role::called, where);
    add_place(made, other_role, other);
    reporter->report(std::move(made));
  }

  // These end the case. `how` follows "calls MPI_Send ".
  [[noreturn]] void refuse(std::string_view how, Role other_role = Role::called, const Frames& other = {}) const {
    Symptom made = symptom(Kind::misuse, fmt::format("calls {} {}", mpi_call, how), Role::called, current_site());
    add_place(made, other_role, other);
    report_and_stop(std::move(made));
  }

  void require(bool condition, const char* otherwise) const {
    if (!condition) refuse(otherwise);
  }

  // Of two ranks' calls, where either may be the wrong one. The finding's site does not depend on which came first.
  [[noreturn]] void refuse_pair(std::string what, Stack own, Stack other) const {
    if (own.empty() || (!other.empty() && other < own)) std::swap(own, other);
    Symptom made{Kind::misuse, rank, std::move(what)};
    if (!own.empty()) made.places.push_back({Role::called, own});
    if (!other.empty() && other != own) made.places.push_back({Role::also_called, other});
    report_and_stop(std::move(made));
  }
};

// Gives a variable another value until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  Scoped(Scoped&&) = delete;
  ~Scoped() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace collcheck
