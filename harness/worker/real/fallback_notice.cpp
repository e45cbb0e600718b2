#include "worker/real/fallback_notice.hpp"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "worker/process/blame.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

// An algorithm such as `smp` runs the same collective on a part of the ranks, where it is not meant to apply. The
// function that reads the variable and gives notice is then on the stack twice.
bool is_notice_of_inner_call() {
  const auto function_at = [](const void* address) {
    return _Unwind_FindEnclosingFunction(const_cast<void*>(address));
  };
  const alloc::Frames frames = checked_frames();
  return frames.depth > 0 && std::any_of(frames.begin() + 1, frames.end(), [&](const void* address) {
           return function_at(address) == function_at(*frames.begin());
         });
}

ssize_t on_error_output(void* /*cookie*/, const char* bytes, std::size_t size) {
  const Tracking off(false);
  const std::string_view text(bytes, size);
  if (text.starts_with("User set collective algorithm is not usable")) {
    if (!is_notice_of_inner_call()) report_refusal(outside_contract("MPICH falls back to another algorithm"));
  } else if (!text.ends_with(" cannot be applied.\n")) {
    return write(STDERR_FILENO, bytes, size);
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void listen_for_fallbacks() {
  stderr = fopencookie(nullptr, "w", {nullptr, &on_error_output, nullptr, nullptr});
  setvbuf(stderr, nullptr, _IONBF, 0);
}

}  // namespace collcheck::real
