// Notes where a stock algorithm calls the library, so that whatever goes wrong inside has a site.
#pragma once

#include <optional>

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Marks a call for as long as it lives. Calls that the library makes within it change nothing.
class LibraryCall {
 public:
  explicit LibraryCall(const void* return_address) {
    if (running != nullptr && running->site == nullptr && running->is_checked() && world->is_stock)
      enter(return_address);
  }
  LibraryCall(LibraryCall&&) = delete;
  ~LibraryCall() {
    if (rank_ != nullptr) rank_->site = nullptr;
  }

  [[nodiscard]] bool is_from_stock_code() const { return rank_ != nullptr; }

 private:
  void enter(const void* return_address);

  Rank* rank_ = nullptr;
  std::optional<Frames> site_;
};

void hook_library_calls();

}  // namespace collcheck::sim
