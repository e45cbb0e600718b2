// The rules of the MPI functions that take more than a look at their handles.
#pragma once

#include <vector>

#include "worker/watch/call.hpp"

namespace collcheck::watch {

// Once a call has made it. Unless it is persistent, it is started too.
void note_request(MPI_Request request, Pending pending);

// Each of these is for the blocking, the nonblocking and the persistent form.
int send_rule(MpiCall& call);
int buffered_send_rule(MpiCall& call);
int receive_rule(MpiCall& call);

int sendrecv_rule(MpiCall& call);
int replace_rule(MpiCall& call);
int probe_rule(MpiCall& call);
int matched_receive_rule(MpiCall& call);
int attach_rule(MpiCall& call);
int detach_rule(MpiCall& call);

int start_rule(MpiCall& call);
int startall_rule(MpiCall& call);

// For the eight wait and test calls, which their parameters tell apart: l is the list of requests, after their number
// if there are several. f is the flag, x the index, n how many are complete and X which, and S a list of statuses.
int completion_rule(MpiCall& call);
int get_status_rule(MpiCall& call);
int cancel_rule(MpiCall& call);
int request_free_rule(MpiCall& call);
int generalized_rule(MpiCall& call);

// For every form of every collective.
int collective_rule(MpiCall& call);

int reduce_local_rule(MpiCall& call);

// Without their functions, which are the engine's to fill in.
std::vector<Row> watched_functions();

}  // namespace collcheck::watch
