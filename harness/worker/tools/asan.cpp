// The same objects are linked with and without the sanitizer's runtime, so its functions are weak here.
#include <unordered_map>

#include "worker/tools/memory_tool.hpp"

namespace collcheck {

#define COLLCHECK_IF_LINKED(symbol) __asm__(symbol) __attribute__((weak))
void* asan_first_poisoned(const void* from, std::size_t size) COLLCHECK_IF_LINKED("__asan_region_is_poisoned");
void asan_check_load(const void* from, std::size_t size) COLLCHECK_IF_LINKED("__asan_loadN_noabort");
void asan_on_error(void (*callback)(const char*)) COLLCHECK_IF_LINKED("__asan_set_error_report_callback");
void asan_set_log(std::intptr_t descriptor) COLLCHECK_IF_LINKED("__sanitizer_set_report_fd");
int asan_check_leaks() COLLCHECK_IF_LINKED("__lsan_do_recoverable_leak_check");
void asan_leave_stack(void** fake_stack, const void* next, std::size_t size)
    COLLCHECK_IF_LINKED("__sanitizer_start_switch_fiber");
void asan_enter_stack(void* fake_stack, const void** left, std::size_t* size)
    COLLCHECK_IF_LINKED("__sanitizer_finish_switch_fiber");
#undef COLLCHECK_IF_LINKED

namespace {

unsigned asan_errors = 0;

// LeakSanitizer reads its own frames too, and would take what earlier calls left in their gaps for live pointers.
__attribute__((noinline)) void wipe_stack() {
  const std::array<std::byte, std::size_t{1} << 16> below{};
  __asm__ volatile("" : : "r"(below.data()) : "memory");
}

class Asan final : public MemoryTool {
 public:
  Asan() : MemoryTool({.tool = Tool::asan, .slowdown = 10, .needs_switches = true}) {}

  void attach() override {
    asan_set_log(tool_log_descriptor);
    asan_on_error([](const char* /*report*/) { ++asan_errors; });
  }

  const void* first_forbidden_byte(const void* from, std::size_t size) override {
    // For a range that leaves the address space, the runtime names its end. The first bad byte comes long before that.
    constexpr std::size_t longest = std::size_t{8} << 30;
    constexpr std::uintptr_t user_space = std::uintptr_t{1} << 47;
    if (reinterpret_cast<std::uintptr_t>(from) >= user_space - longest)
      size = std::min(size, user_space - 1 - reinterpret_cast<std::uintptr_t>(from));
    return asan_first_poisoned(from, std::min(size, longest));
  }

  void log_access(const void* address) override { asan_check_load(address, 1); }

  void log_leaks(std::span<std::byte> /*payload*/) override {
    wipe_stack();
    asan_check_leaks();
  }

  // Without the stack's bounds it records no callers, and LeakSanitizer passes over a block that has none.
  void switch_to_stack(std::span<const std::byte> stack) override {
    void*& fake_stack = fake_stacks_[stack.data()];
    asan_leave_stack(std::exchange(fake_stack_in_use_, &fake_stack), stack.data(), stack.size());
    asan_enter_stack(fake_stack, nullptr, nullptr);
  }

 private:
  unsigned error_count() override { return asan_errors; }

  // Where the runtime keeps each stack's variables when it looks for uses after return.
  std::unordered_map<const void*, void*> fake_stacks_;
  void** fake_stack_in_use_ = &fake_stacks_[nullptr];
};

}  // namespace

std::unique_ptr<MemoryTool> find_asan() { return &asan_check_leaks == nullptr ? nullptr : std::make_unique<Asan>(); }

}  // namespace collcheck
