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

}  // namespace

bool has_shared_memory_changed() {
  constexpr int hexadecimal = 16;
  static std::uint64_t latest = 0;
  std::uint64_t sum = 0;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.find(" rw-s ") == std::string::npos || line.find("/mpich_") == std::string::npos) continue;
    sum += sample_of_used_pages(std::stoull(line, nullptr, hexadecimal),
                                std::stoull(line.substr(line.find('-') + 1), nullptr, hexadecimal));
  }
  return std::exchange(latest, sum) != sum;
}

}  // namespace collcheck::real
