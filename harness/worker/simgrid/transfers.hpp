// Follows SimGrid's requests, and checks each message as it is posted and as it meets its match.
#pragma once

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Of the messages of collcheck's own collectives. Negative, so that no receive of the application can match it.
constexpr int standard_tag = -9001;

void hook_transfers();
// On the first rank. Throws HarnessError unless SimGrid gives its requests the flags that are read here.
void check_request_flags();

// For data that the running call moves without a message: it must fit `room`, by its amount and by its types.
void check_arrival(const TypeMap& sent, std::int64_t bytes, const Elements& room);

// Request::unref, for collcheck's own calls, which no hook sees.
void release_request(MPI_Request* request);

// Reports messages that nobody received, and the requests of stock code that nobody completed.
void report_open_requests();

// "a send of 8 bytes to rank 2"
std::string describe(const Transfer& transfer);

// One of the rank's transfers that may still read or write the range.
const Transfer* pending_transfer_in(const Rank& rank, const std::byte* low, const std::byte* high);

std::vector<const Transfer*> checked_transfers_in_order();

}  // namespace collcheck::sim
