#include "worker/process/shared_traffic.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace collcheck::real {
namespace {

// To read a page that nobody has used would take space in /dev/shm.
std::uint64_t sample_of_used_pages(std::uintptr_t from, std::uintptr_t to) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t stride = 256;
  std::vector<unsigned char> is_used((to - from) / page);
  mincore(reinterpret_cast<void*>(from), to - from, is_used.data());
  std::uint64_t sum = 0;
  for (std::uintptr_t at = from; at < to; at += stride) {
    if ((is_used[(at - from) / page] & 1) != 0) sum += *reinterpret_cast<const volatile std::uint64_t*>(at);
  }
  return sum;
}

std::vector<std::string> shared_mappings(const std::string& name) {
  std::vector<std::string> lines;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    if (has(" rw-s ") && has(name) && (has("/dev/shm/") || !name.empty())) lines.push_back(line);
  }
  return lines;
}

}  // namespace

bool has_shared_memory_changed() {
  constexpr int hexadecimal = 16;
  static std::uint64_t latest = 0;
  // The name is MPICH's own business. If no mapping has it, all of /dev/shm are looked at.
  static const std::string name = shared_mappings("/mpich_").empty() ? "" : "/mpich_";
  std::uint64_t sum = 0;
  for (const std::string& line : shared_mappings(name))
    sum += sample_of_used_pages(std::stoull(line, nullptr, hexadecimal),
                                std::stoull(line.substr(line.find('-') + 1), nullptr, hexadecimal));
  return std::exchange(latest, sum) != sum;
}

}  // namespace collcheck::real
