// Ranks wait for one another thousands of times a second. While there is a busy job for each core, that costs a
// quarter less if each job keeps to a core of its own.
#pragma once

#include <cstddef>
#include <optional>

namespace collcheck {

// Held by a thread for as long as it runs cases on this machine's real ranks.
class CoreClaim {
 public:
  CoreClaim();
  CoreClaim(const CoreClaim&) = delete;
  CoreClaim& operator=(const CoreClaim&) = delete;
  ~CoreClaim();

  // By the system's number. None while there are cores to spare, so that the ranks use those too.
  [[nodiscard]] std::optional<int> core() const;

 private:
  std::size_t place_ = 0;
};

}  // namespace collcheck
