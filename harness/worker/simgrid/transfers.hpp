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
  MPI_Datatype type = nullptr;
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

  [[nodiscard]] const TypeMap& signature() const;
  std::pair<MessageCounts*, unsigned> number{};  // of a send
  bool is_cancelled = false;

  [[nodiscard]] bool sends() const { return (flags & request_flag::send) != 0; }
  [[nodiscard]] bool receives() const { return (flags & request_flag::receive) != 0; }
};

void hook_transfers();

// "a send of 8 bytes to rank 2"
std::string describe(const Transfer& transfer);

Transfer* transfer_of(MPI_Request request);

// For data that the running call moves without a message: it must fit `room`, by its amount and by its types.
void check_arrival(const TypeMap& sent, std::int64_t bytes, const Elements& room);

// Request::unref, for collcheck's own calls, which no hook sees.
void release_request(MPI_Request* request);

// One of the rank's transfers that may still read or write the range.
const Transfer* pending_transfer_in(const Rank& rank, const std::byte* low, const std::byte* high);

// Whether SimGrid still holds a request, so that its state is not fit for another world.
[[nodiscard]] bool has_open_requests();

// Reports messages that nobody received and requests that nobody completed.
void report_open_requests();

std::vector<const Transfer*> checked_transfers_in_order();

}  // namespace collcheck::sim
