#include "driver/real_mpi/core_claim.hpp"

#include <sched.h>

#include <mutex>
#include <set>
#include <vector>

namespace collcheck {
namespace {

std::mutex claims_mutex;
std::set<std::size_t> claimed_places;

std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

}  // namespace

CoreClaim::CoreClaim() {
  const std::lock_guard lock(claims_mutex);
  while (!claimed_places.insert(place_).second) ++place_;
}

CoreClaim::~CoreClaim() {
  const std::lock_guard lock(claims_mutex);
  claimed_places.erase(place_);
}

std::optional<int> CoreClaim::core() const {
  static const std::vector<int> cores = allowed_cores();
  const std::lock_guard lock(claims_mutex);
  return claimed_places.size() == cores.size() && place_ < cores.size() ? std::optional(cores[place_]) : std::nullopt;
}

}  // namespace collcheck
