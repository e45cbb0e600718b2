#include "worker/simgrid/hooks.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <unordered_map>

#include "common/basics/decoder.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/reference/reference.hpp"
#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {
namespace {

using Distance = std::int32_t;  // from the end of the instruction

constexpr std::uintptr_t code_page_bytes = 4096;

// Taking away the right to execute also makes Valgrind translate the code again.
template <class T>
void overwrite(std::byte* place, const T& value, int protection_after) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(place) % code_page_bytes;
  const auto protect = [&](int protection) {
    if (mprotect(place - lead, lead + sizeof value, protection) != 0)
      throw HarnessError("this SimGrid is linked with -Bsymbolic-functions, and its code may not be changed here: {}",
                         std::strerror(errno));
  };
  protect(PROT_READ | PROT_WRITE);
  std::memcpy(place, &value, sizeof value);
  protect(protection_after);
}

// Whether the instruction that ends there calls the function, jumps to it or takes its address.
bool is_reference(Decoder& decoder, std::byte* end, const void* function) {
  const auto* start = static_cast<const std::byte*>(_Unwind_FindEnclosingFunction(end));
  if (start == nullptr) return false;  // padding
  constexpr std::size_t longest_instruction = 15;
  const cs_insn* last = nullptr;
  const auto refers_if_read = [&](const std::byte* at) {
    while (at < end && (last = decoder.first_of({reinterpret_cast<const char*>(at), longest_instruction},
                                                reinterpret_cast<std::uint64_t>(at))) != nullptr)
      at += last->size;
    if (at != end) return false;
    const cs_x86_op* operands = last->detail->x86.operands;
    if (last->id == X86_INS_LEA) return operands[1].mem.base == X86_REG_RIP;
    return last->size > sizeof(Distance) &&
           std::count(last->detail->groups, last->detail->groups + last->detail->groups_count, CS_GRP_BRANCH_RELATIVE) >
               0 &&
           operands[0].imm == reinterpret_cast<std::int64_t>(function);
  };
  // Reading falls into step within a few instructions, and whole functions would take a quarter of a second.
  constexpr std::ptrdiff_t run_up = 64;
  if ((end - start > run_up && refers_if_read(end - run_up)) || refers_if_read(start)) return true;
  if (last != nullptr) return false;
  throw HarnessError("cannot read SimGrid's instructions before {}, so a call might go unwatched",
                     static_cast<void*>(end));
}

// Within a Distance of all of the library's code.
std::span<std::byte> map_near(std::byte* library) {
  constexpr std::size_t bytes = 2 * code_page_bytes;
  constexpr std::ptrdiff_t reach = 1 << 30;
  constexpr std::ptrdiff_t stride = 1 << 22;
  for (std::ptrdiff_t offset = stride; reach > offset; offset = offset > 0 ? -offset : stride - offset) {
    void* pages = mmap(library + offset, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) continue;
    if (std::abs(static_cast<std::byte*>(pages) - library) < reach) return {static_cast<std::byte*>(pages), bytes};
    munmap(pages, bytes);
  }
  throw HarnessError("there is no free address near SimGrid's code");
}

// A library linked with -Bsymbolic-functions has no relocation slots for its own functions. Its instructions hold
// their distance to the function, and its tables the address. This finds and rewrites both.
class DirectReferences {
 public:
  explicit DirectReferences(const Module& library) : free_stubs_(map_near(library.base())) {
    std::vector<bool> starts_function(static_cast<std::size_t>(library.symbols().back().address - library.base()) + 1);
    for (const Module::Symbol& symbol : library.symbols())
      starts_function[symbol.address - library.base()] = symbol.is_function;
    const auto note = [&](auto& references, const std::byte* target, std::byte* place) {
      const auto offset = static_cast<std::size_t>(target - library.base());
      if (offset < starts_function.size() && starts_function[offset]) references.emplace(target, place);
    };
    for (const auto& segment : library.segments()) {
      if (segment.p_type != PT_LOAD) continue;
      std::byte* place = library.base() + segment.p_vaddr;
      const std::byte* end = place + segment.p_filesz;
      if ((segment.p_flags & PF_X) != 0) {
        for (; place + sizeof(Distance) <= end; ++place)
          note(distances_, place + sizeof(Distance) + load<Distance>(place), place);
      } else if ((segment.p_flags & PF_W) != 0) {
        place -= segment.p_vaddr % sizeof(void*);
        for (; place + sizeof(void*) <= end; place += sizeof(void*)) note(addresses_, load<std::byte*>(place), place);
      }
    }
  }

  // Returns whether the library refers to that exported function at all.
  bool redirect(const void* function, const void* replacement) {
    const std::byte* stub = stub_for(replacement);
    bool found = false;
    for (auto [entry, last] = distances_.equal_range(function); entry != last; ++entry) {
      std::byte* end = entry->second + sizeof(Distance);
      if (!is_reference(decoder_, end, function)) continue;
      overwrite(entry->second, static_cast<Distance>(stub - end), PROT_READ | PROT_EXEC);
      found = true;
    }
    for (auto [entry, last] = addresses_.equal_range(function); entry != last; ++entry) {
      overwrite(entry->second, stub, PROT_READ | PROT_WRITE);
      found = true;
    }
    return found;
  }

 private:
  // The replacement is too far away for a Distance. A jump leaves the caller's return address as it is.
  std::byte* stub_for(const void* replacement) {
    const struct {
      std::array<std::uint8_t, 8> jump_to_next_word{0xff, 0x25, 2, 0, 0, 0};
      const void* target;
    } stub{.target = replacement};
    if (free_stubs_.size() < sizeof stub) throw HarnessError("there is no room for more hooks");
    std::byte* place = free_stubs_.data();
    free_stubs_ = free_stubs_.subspan(sizeof stub);
    overwrite(place, stub, PROT_READ | PROT_EXEC);
    return place;
  }

  std::unordered_multimap<const void*, std::byte*> distances_;  // four bytes that may well be something else
  std::unordered_multimap<const void*, std::byte*> addresses_;
  std::span<std::byte> free_stubs_;
  Decoder decoder_;
};

}  // namespace

Module& simgrid_library() {
  static Module library(code_address(&smpi::colls::set_collectives));
  return library;
}

bool hook_if_called(const void* original, const void* replacement) {
  // Every SimGrid calls this function, so it shows how the library is linked.
  static const void* const witness = code_address(&smpi::Request::start);
  static const bool has_slots = simgrid_library().redirect_address(witness, witness);
  if (has_slots) return simgrid_library().redirect_address(original, replacement);
  static DirectReferences references(simgrid_library());
  return references.redirect(original, replacement);
}

void hook_if_called(const char* symbol, const void* replacement) {
  hook_if_called(dlsym(RTLD_DEFAULT, symbol), replacement);
}

void hook_address(const void* original, const void* replacement) {
  if (hook_if_called(original, replacement)) return;
  const Module::Symbol* symbol = simgrid_library().symbol_at(original);
  throw HarnessError(
      "{} calls {} in a way that cannot be watched; was it compiled by Clang, or with -fno-semantic-interposition?",
      simgrid_library().path(), symbol == nullptr ? "one of its functions" : demangle(symbol->name));
}

}  // namespace collcheck::sim
