// Follows SimGrid's requests, and checks each message as it is posted and as it meets its match.
#pragma once

#include "worker/simgrid/transfer.hpp"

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

// A poll that has failed since the last message moved will fail again. So once a rank has waited longer than any other
// is late, most of its polls are answered here, and a few let the others run for as long as all would have.
bool is_surely_in_vain(std::int64_t& polled_at);

}  // namespace collcheck::sim
