#include "worker/simgrid/callers.hpp"

#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "common/basics/text.hpp"
#include "worker/loader/call_stack.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/stacks.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/simgrid/tool_reports.hpp"

namespace collcheck::sim {
namespace {

struct RegisteredCopy {
  const Module* module;
  std::string path;
};

std::map<const void*, RegisteredCopy> copies_by_base;

const RegisteredCopy* copy_at(const void* address) {
  const auto after = copies_by_base.upper_bound(address);
  return after != copies_by_base.begin() && std::prev(after)->second.module->contains(address)
             ? &std::prev(after)->second
             : nullptr;
}

std::vector<const Module*> linked_libraries;

// AddressSanitizer wraps functions of the C library, and is a part of this program.
bool is_in_wrapper(const void* address) {
  if (!memory_tool || memory_tool->traits.tool != Tool::asan) return false;
  static const Module program(&linked_libraries);
  const Module::Symbol* symbol = program.contains(address) ? program.symbol_at(address) : nullptr;
  const auto own = {"collcheck_", "smpi_", "__sanitizer_cov", "_Z"};
  return symbol != nullptr &&
         std::none_of(own.begin(), own.end(), [&](const char* prefix) { return symbol->name.starts_with(prefix); });
}

bool is_in_linked_library(const void* address) {
  return std::any_of(linked_libraries.begin(), linked_libraries.end(),
                     [&](const Module* library) { return library->contains(address); }) ||
         is_in_wrapper(address);
}

Owner owner_by_name(std::string_view name) {
  name = name.substr(0, name.find('('));
  constexpr std::string_view smpi = "simgrid::smpi::";
  if (name.starts_with(smpi)) {
    name.remove_prefix(smpi.size());
    if (name == "Comm::init_smp") return Owner::node_tables;
    if (name == "Request::init_buffer") return Owner::request_buffers;
    return name.starts_with("colls::") || name.find("::") == std::string_view::npos ? Owner::algorithm
                                                                                    : Owner::simulator;
  }
  if (name.starts_with("PMPI_")) return Owner::binding;
  if (name.starts_with("smpi_coll")) return Owner::algorithm;
  const auto prefixes = {"simgrid::", "xbt_", "_xbt_", "smpi_", "sg_", "simcall_", "TRACE_", "_simgrid_"};
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const char* prefix) { return name.starts_with(prefix); })
             ? Owner::simulator
             : Owner::unknown;
}

Owner owner_at(const void* return_address) {
  static std::unordered_map<const void*, Owner> known;
  const auto [entry, is_new] = known.try_emplace(return_address, Owner::simulator);
  if (is_new && simgrid_library().contains(return_address)) {
    // A call that never returns may be its function's last instruction.
    const Module::Symbol* symbol = simgrid_library().symbol_at(static_cast<const char*>(return_address) - 1);
    entry->second = symbol == nullptr ? Owner::unknown : owner_by_name(demangle(symbol->name));
  }
  return entry->second;
}

// Null if the stack is too deep to remember, or a tool would object to the look at it.
const std::vector<const void*>* whole_known_stack() {
  if (memory_tool || running == nullptr) return nullptr;
  const Scoped own_allocations(running->phase, Phase::harness);
  const std::vector<const void*>& stack = remembered_call_stack(world->is_stock ? base_of_current_stack() : nullptr);
  return stack.size() < most_remembered_frames ? &stack : nullptr;
}

// Calls `visit` on each return address from `first` outwards, until it returns false.
template <class Visitor>
void unwind_from(const void* first, Visitor visit) {
  if (const std::vector<const void*>* stack = whole_known_stack()) {
    auto address = std::find(stack->begin(), stack->end(), first);
    while (address != stack->end() && visit(*address)) ++address;
    return;
  }
  bool reached = false;
  auto step = [&](const void* address) { return !(reached |= address == first) || visit(address); };
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* function) {
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
        return (*static_cast<decltype(step)*>(function))(address) ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &step);
}

}  // namespace

Caller stock_caller(const void* return_address) {
  Caller caller{owner_at(return_address), Frames(return_address)};
  if (caller.owner != Owner::unknown) return caller;
  caller.frames = {};
  unwind_from(return_address, [&](const void* address) {
    caller.owner = owner_at(address);
    if (simgrid_library().contains(address)) caller.frames.push(address);
    return caller.owner == Owner::unknown;
  });
  return caller;
}

Frames loaded_caller(const void* return_address) {
  Frames frames;
  unwind_from(return_address, [&](const void* address) {
    if (copy_at(address) == nullptr) return is_in_linked_library(address);
    frames.push(address);
    return frames.depth < frames.addresses.size();
  });
  return frames;
}

Frames checked_frames(std::span<const void* const> backtrace) {
  Frames frames;
  for (const void* address : backtrace) {
    if (copy_at(address) != nullptr) frames.push(address);
  }
  if (frames.depth > 0) return frames;
  for (const void* address : backtrace) {
    const Owner owner = owner_at(address);
    if (owner == Owner::simulator) {
      frames = {};
      continue;
    }
    frames.push(address);
    if (owner != Owner::unknown) return frames;
  }
  return {};
}

Frames allocating_frames(std::span<const void* const> backtrace) {
  Frames frames;
  for (const void* address : backtrace) {
    if (frames.depth == 0 && copy_at(address) != nullptr) return checked_frames(backtrace);
    if (!simgrid_library().contains(address)) continue;
    // The simulator's blocks are its own, whoever called it.
    const Owner owner = owner_at(address);
    if (owner == Owner::simulator) return {};
    frames.push(address);
    if (owner != Owner::unknown) break;
  }
  return frames;
}

void register_copy(const Module& copy, const std::string& path) { copies_by_base[copy.base()] = {&copy, path}; }

void register_linked_library(const Module& library) { linked_libraries.push_back(&library); }

Stack to_stack(const Frames& frames) {
  static const std::string simgrid_path = std::filesystem::canonical(simgrid_library().path());
  Stack stack;
  for (const void* address : frames) {
    const RegisteredCopy* copy = copy_at(address);
    const Module& module = copy != nullptr ? *copy->module : simgrid_library();
    if (!module.contains(address)) continue;
    stack.push_back({copy != nullptr ? copy->path : simgrid_path,
                     static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - module.base())});
  }
  return stack;
}

}  // namespace collcheck::sim
