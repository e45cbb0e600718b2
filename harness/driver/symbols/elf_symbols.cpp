#include <gelf.h>

#include <cstdio>

#include "driver/symbols/code_file.hpp"

namespace collcheck {

ElfSymbols elf_symbols(const std::filesystem::path& file) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "re"), &std::fclose);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(
      stream ? elf_begin(fileno(stream.get()), ELF_C_READ_MMAP, nullptr) : nullptr, elf_end);
  ElfSymbols symbols;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
      continue;
    GElf_Sym symbol;
    for (auto index = static_cast<int>(header.sh_info);
         gelf_getsym(elf_getdata(section, nullptr), index, &symbol) != nullptr; ++index) {
      const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (name == nullptr) continue;
      (symbol.st_shndx == SHN_UNDEF ? symbols.needed : symbols.defined).emplace(name);
      if (symbol.st_shndx != SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL) symbols.strong.emplace(name);
      if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) symbols.functions.emplace(name);
    }
  }
  return symbols;
}

}  // namespace collcheck
