#include "worker/simgrid/callers.hpp"

#include <filesystem>

#include "common/basics/text.hpp"
#include "worker/simgrid/speedups.hpp"

namespace collcheck::sim {
namespace {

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
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); }) ? Owner::simulator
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

}  // namespace

Caller stock_caller(const void* return_address) {
  Caller caller{owner_at(return_address), Frames(return_address)};
  if (caller.owner != Owner::unknown) return caller;
  caller.frames = {};
  unwind_from(return_address, base_of_current_stack(), [&](const void* address) {
    caller.owner = owner_at(address);
    if (simgrid_library().contains(address)) caller.frames.push(address);
    return caller.owner == Owner::unknown;
  });
  return caller;
}

Frames checked_caller(const void* return_address) {
  return world->is_stock ? stock_caller(return_address).frames : loaded_caller(return_address);
}

Frames checked_frames(std::span<const void* const> backtrace) {
  Frames frames = loaded_frames(backtrace);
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
    if (frames.depth == 0 && is_in_loaded_code(address)) return checked_frames(backtrace);
    if (!simgrid_library().contains(address)) continue;
    // The simulator's blocks are its own, whoever called it.
    const Owner owner = owner_at(address);
    if (owner == Owner::simulator) return {};
    frames.push(address);
    if (owner != Owner::unknown) break;
  }
  return frames;
}

Stack to_stack(const Frames& frames) {
  static const std::string simgrid_path = std::filesystem::canonical(simgrid_library().path());
  Stack stack;
  for (const void* address : frames) {
    if (std::optional<CodeAddress> own = address_in_loaded_code(address)) {
      stack.push_back(std::move(*own));
    } else if (simgrid_library().contains(address)) {
      stack.push_back({simgrid_path,
                       static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - simgrid_library().base())});
    }
  }
  return stack;
}

}  // namespace collcheck::sim
