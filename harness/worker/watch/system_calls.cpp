// Enters the mappings and file descriptors of loaded code in its rank's ledger.
#include <dirent.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "common/basics/system_limits.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/watch/hooks.hpp"

namespace collcheck::watch {
namespace {

// The code may look at errno afterwards.
void change_ledger(const void* return_address, const std::function<void(Rank&)>& change) {
  if (running_rank() == nullptr) return;
  const int error = errno;
  const HookLock lock;
  const Frames site = return_address == nullptr ? Frames() : loaded_caller(return_address);
  const Scoped where(rank().site, &site);
  change(rank());
  errno = error;
}

void note_mapping(const void* return_address, void* pages, std::size_t size, void* old = nullptr,
                  std::size_t old_size = 0) {
  const auto whole_pages = [page = static_cast<std::size_t>(getpagesize())](std::size_t bytes) {
    return (bytes + page - 1) / page * page;
  };
  change_ledger(return_address, [&](Rank& own) {
    own.ledger.unmap(value_of(old), whole_pages(old_size));
    own.ledger.unmap(value_of(pages), whole_pages(size));
    if (size > 0) own.ledger.make({Sort::mapping, value_of(pages)}, own, whole_pages(size));
  });
}

void* on_mmap(void* place, std::size_t size, int protection, int flags, int file, off_t offset) {
  // No fewer fill the address space.
  constexpr int endless_streak = 100;
  static int streak = 0;
  void* pages = mmap(place, size, protection, flags, file, offset);
  if (pages != MAP_FAILED) {
    ++streak;
    if (const auto low = reinterpret_cast<std::int64_t>(pages); (flags & MAP_SHARED) != 0 && running_rank() != nullptr)
      current_run()->shared_memory.push_back({low, low + static_cast<std::int64_t>(size)});
    note_mapping(__builtin_return_address(0), pages, size);
  } else if (errno == ENOMEM && size < alloc::Heap::absurd_bytes && (flags & MAP_HUGETLB) == 0 &&
             (address_limit() || std::exchange(streak, 0) >= endless_streak)) {
    rank().reporter->stop_without_memory(!address_limit(), {});
  }
  return pages;
}

void* on_mremap(void* old, std::size_t old_size, std::size_t size, int flags, void* place) {
  void* pages = mremap(old, old_size, size, flags, place);
  if (pages != MAP_FAILED) note_mapping(__builtin_return_address(0), pages, size, old, old_size);
  return pages;
}

int on_munmap(void* pages, std::size_t size) {
  const int code = munmap(pages, size);
  if (code == 0) note_mapping(nullptr, nullptr, 0, pages, size);
  return code;
}

// As for MPI's functions, four words serve for any of these.
template <auto Function, class Result = int>
Result call_with(long first, long second, long third, long fourth) {
  return reinterpret_cast<Result (*)(long, long, long, long)>(reinterpret_cast<void*>(Function))(first, second, third,
                                                                                                 fourth);
}

// `Pair` is the position of the array in which the function returns two descriptors, if it does.
template <auto Function, int Pair = -1>
int on_opening(long first, long second, long third, long fourth) {
  const int result = call_with<Function>(first, second, third, fourth);
  if (result < 0) return result;
  const int* made =
      Pair < 0 ? &result : from_value<const int*>(static_cast<std::uintptr_t>(Pair == 0 ? first : fourth));
  change_ledger(__builtin_return_address(0), [&](Rank& own) {
    for (const int file : std::span(made, Pair < 0 ? 1 : 2)) {
      own.ledger.release({Sort::descriptor, value_of(file)});
      own.ledger.make({Sort::descriptor, value_of(file)}, own);
    }
  });
  return result;
}

// A stream takes the descriptor over, and is itself a block.
template <auto Function>
long on_closing(long file, long second) {
  change_ledger(nullptr, [&](Rank& own) { own.ledger.release({Sort::descriptor, value_of(static_cast<int>(file))}); });
  return call_with<Function, long>(file, second, 0, 0);
}

}  // namespace

void hook_system_calls(Module& copy) {
  const auto redirect = [&](const std::string& name, auto* hook) {
    for (const char* ending : {"", "64"}) copy.redirect(name + ending, reinterpret_cast<void*>(hook));
  };
  redirect("mmap", &on_mmap);
  redirect("mremap", &on_mremap);
  redirect("munmap", &on_munmap);
  redirect("open", &on_opening<&open>);
  redirect("openat", &on_opening<&openat>);
  redirect("creat", &on_opening<&creat>);
  redirect("mkstemp", &on_opening<&mkstemp>);
  redirect("shm_open", &on_opening<&shm_open>);
  redirect("memfd_create", &on_opening<&memfd_create>);
  redirect("eventfd", &on_opening<&eventfd>);
  redirect("dup", &on_opening<&dup>);
  redirect("socket", &on_opening<&socket>);
  redirect("accept", &on_opening<&accept>);
  redirect("pipe", &on_opening<&pipe, 0>);
  redirect("pipe2", &on_opening<&pipe2, 0>);
  redirect("socketpair", &on_opening<&socketpair, 3>);
  redirect("close", &on_closing<&close>);
  redirect("fdopen", &on_closing<&fdopen>);
  redirect("fdopendir", &on_closing<&fdopendir>);
}

}  // namespace collcheck::watch
