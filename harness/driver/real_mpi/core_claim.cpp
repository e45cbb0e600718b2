#include "driver/real_mpi/core_claim.hpp"

#include <mutex>
#include <set>
#include <vector>

#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

std::mutex claims_mutex;
std::set<std::size_t> claimed_places;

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
  static const std::vector<int> cores = usable_cores();
  const std::lock_guard lock(claims_mutex);
  return claimed_places.size() == cores.size() && place_ < cores.size() ? std::optional(cores[place_]) : std::nullopt;
}

}  // namespace collcheck
