// What the standard asks of single arguments of the running rank's MPI call. Each ends the case if that is not met.
#pragma once

#include <span>

#include "worker/watch/library.hpp"

namespace collcheck::watch {

inline void require(bool condition, const char* otherwise) { rank().require(condition, otherwise); }
[[noreturn]] inline void refuse_call(std::string_view how, Role other_role = Role::called, const Frames& other = {}) {
  rank().refuse(how, other_role, other);
}

// The library checks some arguments itself. Any other error is no proof of a misuse.
[[nodiscard]] bool is_argument_error(int code);
void refuse_if_argument_error(int code);

// It is not null and has not been freed. Only an info may be null.
void check_handle(Resource handle);
inline void check_type(MPI_Datatype type) { check_handle({Sort::datatype, value_of(type)}); }

// The handle at that address.
Resource handle_at(Sort sort, const void* place);
[[nodiscard]] std::size_t handle_size(Sort sort);

[[nodiscard]] std::uintptr_t null_handle(Sort sort);
void note_made(Resource handle);

// False, with a finding, if the handle is not the running rank's to free.
[[nodiscard]] bool may_free(Resource handle);

// For a handle that the running rank frees. Its object is kept for a while, and then `release` runs: otherwise the next
// object would get the same value, and the stale handle would work.
void retire(Resource handle, std::function<void()> release);
void release_retired_handles(std::size_t but_latest = 0);

// The standard's name; null for a user's op.
const char* predefined_name(MPI_Op op);
void check_op_on_type(MPI_Op op, MPI_Datatype type);

void check_peer(int peer, int ranks);
void check_tag(int tag);

// The count is not negative, the type is committed and the buffer is not MPI_IN_PLACE.
Elements checked_elements(const void* buffer, std::int64_t count, MPI_Datatype type);

// MPI's own loads and stores are not instrumented.
void check_transfer(const Elements& elements, bool writes);
// For the buffers that the call uses at once: they exist, lie apart, and no pending call has borrowed them.
void check_buffers(std::span<const Elements> read, std::span<const Elements> written);

// An array or a result that the checked code has sized.
template <class T>
std::span<T> checked_list(T* list, std::int64_t length) {
  require(length >= 0, "with a negative count");
  require(list != nullptr || length == 0, "with a null pointer for an array or a result");
  const std::span items(list, static_cast<std::size_t>(length));
  constexpr bool writes = !std::is_const_v<T>;
  checked_memory().check_range(list, items.size_bytes(),
                               {writes, writes ? "lets MPI write" : "lets MPI read", &rank(), rank().site});
  return items;
}

template <class T>
T& checked_result(T* place) {
  return checked_list(place, 1).front();
}

// Compares the running call with what the other ranks have called in its place.
void agree(const CommFacts& comm, Terms terms = {}, std::vector<Amount> amounts = {});

}  // namespace collcheck::watch
