#include "worker/loader/loaded_frames.hpp"

#include <map>

#include "worker/loader/call_stack.hpp"
#include "worker/tools/memory_tool.hpp"

namespace collcheck {
namespace {

struct RegisteredCopy {
  const Module* module;
  std::string path;
};

std::map<const void*, RegisteredCopy> copies_by_base;
std::vector<const Module*> linked_libraries;

const RegisteredCopy* copy_at(const void* address) {
  const auto after = copies_by_base.upper_bound(address);
  return after != copies_by_base.begin() && std::prev(after)->second.module->contains(address)
             ? &std::prev(after)->second
             : nullptr;
}

// AddressSanitizer wraps functions of the C library, and is a part of this program.
bool is_in_wrapper(const void* address) {
  static const Module* const program = wanted_tool() == "asan" ? new Module(&linked_libraries) : nullptr;
  const Module::Symbol* symbol =
      program != nullptr && program->contains(address) ? program->symbol_at(address) : nullptr;
  const auto own = {"collcheck_", "smpi_", "__sanitizer_cov", "_Z"};
  return symbol != nullptr &&
         std::none_of(own.begin(), own.end(), [&](const char* prefix) { return symbol->name.starts_with(prefix); });
}

}  // namespace

void register_copy(const Module& copy, const std::string& path) { copies_by_base[copy.base()] = {&copy, path}; }
void register_linked_library(const Module& library) { linked_libraries.push_back(&library); }

bool is_in_loaded_code(const void* address) { return copy_at(address) != nullptr; }

std::optional<CodeAddress> address_in_loaded_code(const void* address) {
  const RegisteredCopy* copy = copy_at(address);
  if (copy == nullptr) return std::nullopt;
  return CodeAddress{copy->path,
                     static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - copy->module->base())};
}

alloc::Frames loaded_caller(const void* return_address) {
  alloc::Frames frames;
  unwind_from(return_address, nullptr, [&](const void* address) {
    const auto has_it = [&](const Module* library) { return library->contains(address); };
    if (!is_in_loaded_code(address))
      return std::any_of(linked_libraries.begin(), linked_libraries.end(), has_it) || is_in_wrapper(address);
    frames.push(address);
    return frames.depth < frames.addresses.size();
  });
  return frames;
}

alloc::Frames loaded_frames(std::span<const void* const> backtrace) {
  alloc::Frames frames;
  for (const void* address : backtrace) {
    if (is_in_loaded_code(address)) frames.push(address);
  }
  return frames;
}

}  // namespace collcheck
