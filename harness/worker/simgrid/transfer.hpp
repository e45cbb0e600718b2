// A record of SimGrid's requests: what each rank has posted, what has met its match, and what is left at the end.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Of the messages with one communicator, source, destination and tag, which are received by their numbers.
struct MessageCounts {
  unsigned sent = 0;
  unsigned received = 0;
  std::set<unsigned> cancelled;  // SimGrid would keep all later ones waiting for these
};

struct Transfer {
  Rank* rank = nullptr;  // the one that made the request
  Frames site;
  const std::byte* buffer = nullptr;
  const TypeMap* map = nullptr;  // the request keeps its type alive
  std::int64_t bytes = 0;
  std::int64_t matched_bytes = 0;
  aid_t peer = 0;
  int tag = 0;
  unsigned flags = 0;
  int message = -1;         // in the trace
  bool is_checked = false;  // made by the target, not by the application
  bool active = false;      // started, and not yet completed
  bool unmatched = false;   // started, and no peer has taken it up
  bool given_up = false;    // freed while active
  std::shared_ptr<AttachedBuffer> buffered_in = nullptr;
  const char* mpi_call = nullptr;
  std::shared_ptr<const TypeMap> packed_from = nullptr;
  const Transfer* matched_send = nullptr;  // until the receive is complete
  std::int64_t order = 0;
  std::int64_t call = 0;
  int communicator = 0;                   // its id
  long polled_at = -1;                    // by the count of yields
  const std::byte* first_byte = nullptr;  // of its data, if it has any

  [[nodiscard]] const TypeMap& signature() const { return packed_from ? *packed_from : *map; }
  std::pair<MessageCounts*, unsigned> number{};  // of a send
  bool is_cancelled = false;

  [[nodiscard]] bool sends() const { return (flags & request_flag::send) != 0; }
  [[nodiscard]] bool is_collective() const { return !sends() && !receives(); }
  [[nodiscard]] bool receives() const { return (flags & request_flag::receive) != 0; }
};

inline std::unordered_map<MPI_Request, Transfer> transfers_by_request;

inline Transfer* transfer_of(MPI_Request request) {
  const auto entry = transfers_by_request.find(request);
  return entry == transfers_by_request.end() ? nullptr : &entry->second;
}

// Whether SimGrid still holds a request, so that its state is not fit for another world.
[[nodiscard]] inline bool has_open_requests() { return !transfers_by_request.empty(); }

// "a send of 8 bytes to rank 2"
std::string describe(const Transfer& transfer);

// One of the rank's transfers that may still read or write the range.
const Transfer* pending_transfer_in(const Rank& rank, const std::byte* low, const std::byte* high);

std::vector<const Transfer*> checked_transfers_in_order();

}  // namespace collcheck::sim
