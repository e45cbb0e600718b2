// Takes real ranks through one case: answers their questions, gathers what they see, and decides when it is over.
#pragma once

#include "common/model/case.hpp"
#include "driver/real_mpi/mpi_job.hpp"

namespace collcheck {

// The ranks stand still once each has polled in vain, `idle_rounds` times over, after all the others last did. That
// counts polls and not time, so a loaded machine changes nothing.
Observation coordinate(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds);

}  // namespace collcheck
