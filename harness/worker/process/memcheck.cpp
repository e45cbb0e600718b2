#include "worker/process/memcheck.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "common/basics/errors.hpp"
#include "worker/loader/call_stack.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"
#include "worker/process/tracked_heap.hpp"

namespace collcheck::real {
namespace {

bool has_reported_error = false;
bool is_reporting_errors = false;

// Valgrind's own memcpy and the like stand in for the C library's.
void drop_stand_ins(Backtrace& stack) {
  std::erase_if(stack, [](const void* address) {
    Dl_info info{};
    return dladdr(address, &info) == 0 || std::string_view(info.dli_fname).find("vgpreload") != std::string_view::npos;
  });
}

bool is_noise(const ToolError& error) {
  // An access to memory that is not there raises a signal, which tells more.
  if (!is_of_rank(error.where) || (error.is_wild && error.kind == Kind::overflow)) return true;
  if (error.kind != Kind::uninitialized) return false;
  // Libraries send the padding of their headers, and of the user's types. After a failure, buffers stay unfilled.
  return error.is_of_system_call || activity.has_injected;
}

Symptom symptom_of(const ToolError& error) {
  const auto place_of = [](const Backtrace& stack) { return stack_of(checked_frames(stack)); };
  Symptom symptom = describe_tool_error(error, Tool::valgrind, deed_of(error), place_of(error.where), place_of);
  symptom.rank = activity.rank;
  symptom.details.push_back("valgrind says: " + error.headline);
  return symptom;
}

// After a bad access the rank plays dead.
void report_memcheck_errors() {
  if (!memcheck->has_new_errors() || std::exchange(is_reporting_errors, true)) return;
  const Tracking off(false);
  for (ToolError& error : memcheck->take_errors()) {
    for (Backtrace* stack : {&error.where, &error.freed, &error.allocated}) drop_stand_ins(*stack);
    if (is_noise(error)) continue;
    has_reported_error = true;
    report_symptom(symptom_of(error));
    if (has(error.kind, KindFact::ends_case)) play_dead();
  }
  is_reporting_errors = false;
}

}  // namespace

void attach_memcheck() {
  const char* log = std::getenv(tool_log_variable);
  if (log == nullptr) return;
  memcheck = find_valgrind().release();
  if (memcheck == nullptr)
    throw HarnessError("Valgrind was missing when collcheck was built; install it, and build again");
  memcheck->log_descriptor = std::stoi(log);
  memcheck->mute();
  may_remember_stacks = false;
  before_telling = &report_memcheck_errors;
}

void check_memcheck() {
  constexpr std::size_t size = 8;
  memcheck->take_errors();
  {
    const std::unique_ptr<std::byte, void (*)(void*)> block(allocate_tracked(size), &std::free);
    const Tracking on(true);
    [[maybe_unused]] const volatile std::byte past_end = block.get()[size];
  }
  const std::vector<ToolError> errors = memcheck->take_errors();
  const auto is_seen = [](const ToolError& error) { return error.kind == Kind::overflow && !is_noise(error); };
  if (std::none_of(errors.begin(), errors.end(), is_seen))
    throw HarnessError("valgrind misses the overflow of the self-check, so nothing can be vouched for");
}

bool has_memcheck_reported() { return has_reported_error; }

}  // namespace collcheck::real
