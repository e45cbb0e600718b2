// Carries out a case's plan on one rank, between MPI_Init and MPI_Finalize. It uses standard MPI only.
#pragma once

#include "worker/call/host.hpp"

namespace collcheck {

// Which rank starts its nonblocking or persistent calls when. Taking turns, a rank starts them before the later ranks
// have come, so all stand still if it waits for one of those. The two orders put each rank before each other one.
enum class StartOrder { free, upwards, downwards };

[[nodiscard]] inline bool can_take_turns(const Case& c) {
  return c.call.operation.form != Form::blocking && c.comm_size() > 1 && !c.fail && c.history == History::none &&
         c.rounds == 1;
}

// Makes the case's rounds `repeat` times over, with fresh data each time, and stops early once something is
// reported.
void run_rank(const Case& c, std::int64_t repeat, Host& host, StartOrder order);

}  // namespace collcheck
