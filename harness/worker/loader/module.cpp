#include "worker/loader/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "common/basics/errors.hpp"

namespace collcheck {
namespace {

// The relocations that put a symbol's address into a pointer.
bool fills_pointer(std::uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// ELF does not store the number of dynamic symbols, but the last chain of the hash table ends at the last one.
std::size_t count_symbols(const std::uint32_t* gnu_hash) {
  const std::uint32_t first_hashed = gnu_hash[1];
  const std::span buckets(gnu_hash + 4 + std::size_t{2} * gnu_hash[2], gnu_hash[0]);
  const std::uint32_t* chains = buckets.data() + buckets.size();
  std::uint32_t last = *std::ranges::max_element(buckets);
  if (last < first_hashed) return first_hashed;
  while ((chains[last - first_hashed] & 1) == 0) ++last;
  return last + 1;
}

}  // namespace

Module::Module(const void* address_inside) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(address_inside, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0)
    throw HarnessError("no loaded library holds address {}", address_inside);
  path_ = info.dli_fname;
  base_ = static_cast<std::byte*>(info.dli_fbase);
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(base_);
  segments_ = {reinterpret_cast<const ElfW(Phdr)*>(base_ + header->e_phoff), header->e_phnum};
  for (const auto& segment : segments_) {
    if (segment.p_type == PT_LOAD) end_ = base_ + segment.p_vaddr + segment.p_memsz;
  }
  dynamic_ = map->l_ld;
  strings_ = table<char>(DT_STRTAB);

  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const auto* gnu_hash = table<std::uint32_t>(DT_GNU_HASH);
  const std::size_t count = gnu_hash != nullptr ? count_symbols(gnu_hash) : table<std::uint32_t>(DT_HASH)[1];
  for (const auto& symbol : std::span(symbols, count)) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
    symbols_.push_back({strings_ + symbol.st_name, base_ + symbol.st_value, symbol.st_size, type == STT_FUNC});
  }
  std::ranges::sort(symbols_, [](const Symbol& a, const Symbol& b) { return a.address < b.address; });

  for (const auto& [start, size] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    for (const auto& entry : std::span(table<ElfW(Rela)>(start), dynamic_value(size) / sizeof(ElfW(Rela)))) {
      if (!fills_pointer(ELF64_R_TYPE(entry.r_info))) continue;
      slots_.push_back({reinterpret_cast<const void**>(base_ + entry.r_offset), &symbols[ELF64_R_SYM(entry.r_info)],
                        entry.r_addend});
    }
  }
}

std::size_t Module::dynamic_value(ElfW(Sxword) tag) const {
  for (const auto* entry = dynamic_; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

std::vector<std::string_view> Module::needed_libraries() const {
  std::vector<std::string_view> names;
  for (const auto* entry = dynamic_; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED) names.emplace_back(strings_ + entry->d_un.d_val);
  }
  return names;
}

std::vector<std::string_view> Module::needed_symbols() const {
  std::vector<std::string_view> names;
  for (const Slot& slot : slots_) {
    if (slot.symbol->st_shndx == SHN_UNDEF) names.emplace_back(strings_ + slot.symbol->st_name);
  }
  return names;
}

const Module::Symbol* Module::symbol_at(const void* address) const {
  const auto after = std::ranges::partition_point(symbols_, [&](const Symbol& s) { return s.address <= address; });
  if (after == symbols_.begin()) return nullptr;
  const Symbol& symbol = *std::prev(after);
  return address < symbol.address + symbol.size ? &symbol : nullptr;
}

template <class Replacement>
bool Module::rewrite_slots(Replacement replacement_for) {
  for (const auto& segment : segments_) {
    if (segment.p_type != PT_GNU_RELRO || std::exchange(unprotected_, true)) continue;
    const std::size_t lead = segment.p_vaddr % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    if (mprotect(base_ + segment.p_vaddr - lead, segment.p_memsz + lead, PROT_READ | PROT_WRITE) != 0)
      throw HarnessError("cannot make the relocations of {} writable", path_);
  }
  bool found = false;
  for (const Slot& slot : slots_) {
    if (const void* replacement = replacement_for(slot)) {
      *slot.place = replacement;
      found = true;
    }
  }
  return found;
}

bool Module::redirect(std::string_view name, const void* replacement) {
  return rewrite_slots([&](const Slot& slot) {
    const char* own = strings_ + slot.symbol->st_name;
    return own[0] == name[0] && own[1] == name[1] && own == name ? replacement : nullptr;
  });
}

bool Module::redirect_address(const void* original, const void* replacement) {
  return rewrite_slots([&](const Slot& slot) {
    return slot.symbol->st_shndx != SHN_UNDEF && base_ + slot.symbol->st_value == original ? replacement : nullptr;
  });
}

void Module::bind_to_itself() {
  rewrite_slots([&](const Slot& slot) -> const void* {
    const bool is_own = slot.symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(slot.symbol->st_info) != STT_GNU_IFUNC;
    return is_own ? base_ + slot.symbol->st_value + slot.addend : nullptr;
  });
}

void Module::bind_to(const Module& other, std::string_view prefix) {
  std::unordered_map<std::string_view, std::byte*> defined;
  for (const Symbol& symbol : other.symbols_) {
    if (symbol.name.starts_with(prefix)) defined.emplace(symbol.name, symbol.address);
  }
  if (defined.empty()) return;
  rewrite_slots([&](const Slot& slot) -> const void* {
    const auto found = defined.find(strings_ + slot.symbol->st_name);
    return found == defined.end() || (prefix.empty() && slot.symbol->st_shndx != SHN_UNDEF)
               ? nullptr
               : found->second + slot.addend;
  });
}

}  // namespace collcheck
