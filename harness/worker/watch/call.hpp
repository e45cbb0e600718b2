// One MPI call of loaded code, and the row of the table that says what its arguments are.
#pragma once

#include <string>
#include <tuple>

#include "common/model/collective.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::watch {

enum Trait : unsigned {
  local = 0,
  communicates = 1,      // it may be failed, and is then not carried out
  completes = 2,         // it may be failed, after it has been carried out
  releases = 4,          // it is never failed, since code can do nothing about that
  frees = releases | 8,  // its one parameter points to a handle
  agreed = 16,           // it is collective over its first communicator
  may_fail = 32,         // an error of it is no proof of a misuse, as that of a callback is not
  persists = 64,         // its request is a persistent one
  builds = communicates | agreed,
};

class MpiCall;

struct Row {
  std::string name;

  // A letter for each parameter. C, T, O, G, I, W and E are the handles of a communicator, datatype, op, group, info,
  // window and error handler. The small letter points to one that the call makes or frees, as do k, r and m to a key
  // value, a request and a message. = and 8 point to a result of an int or of 8 bytes, and s to a status.
  std::string parameters;
  unsigned traits = local;

  // Checks the rest, and carries the call out.
  int (*rule)(MpiCall&) = nullptr;

  Operation operation{};     // of a collective
  bool is_large = false;     // its counts are MPI_Count
  void* function = nullptr;  // the library's own, or the engine's repair of it
};

class MpiCall {
 public:
  MpiCall(const Row& its_row, const Words& words, bool is_by_caller)
      : row(its_row), is_callers(is_by_caller), words_(words) {}

  template <class T>
  [[nodiscard]] T get(std::size_t position) const {
    return from_value<T>(words_.at(position));
  }
  [[nodiscard]] std::int64_t count(std::size_t position) const {
    return row.is_large ? get<std::int64_t>(position) : get<int>(position);
  }

  template <class T>
  void replace(std::size_t position, T value) {
    words_.at(position) = value_of(value);
  }

  [[nodiscard]] std::size_t last() const { return row.parameters.size() - 1; }

  [[nodiscard]] int carry_out() {
    const auto call = [this](auto... words) {
      return reinterpret_cast<int (*)(decltype(words)...)>(row.function)(words...);
    };
    if (!hook_.lock) return std::apply(call, words_);
    // Another thread may make a call meanwhile, and must find the rank in none.
    Rank& own = rank();
    const Scoped<const Frames*> site(own.site, nullptr);
    const Scoped name(own.mpi_call, "MPI");
    const Scoped depth(own.depth, 0);
    const Scoped in_op(own.is_in_op, false);
    hook_.lock.unlock();
    const int code = std::apply(call, words_);
    hook_.lock.lock();
    return code;
  }

  const Row& row;
  bool is_callers;  // the collective's caller completes a request, which need not be the code's
  Pending pending;  // of the request that it makes

 private:
  Words words_;
  HookLock hook_;
};

}  // namespace collcheck::watch
