#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace collcheck {

struct ElfSymbols {
  std::set<std::string> defined;
  std::set<std::string> functions;  // among the defined
  std::set<std::string> needed;
  std::set<std::string> strong;  // those of the defined that no other file may define too
};

// The global ones of an object file or a shared object. None for any other file.
ElfSymbols elf_symbols(const std::filesystem::path& file);

}  // namespace collcheck
