// Whose code made a call: the algorithm's, the binding's, or the simulator's own.
#pragma once

#include <span>

#include "common/model/observation.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

enum class Owner {
  algorithm,
  node_tables,      // Comm::init_smp, which keeps tables for the algorithms
  request_buffers,  // Request::init_buffer: packed copies of messages, and what a nonblocking reduction folds into
  binding,
  simulator,
  unknown,  // a static or template function: it works for whoever called it
};

struct Caller {
  Owner owner;
  Frames frames;  // up to the first frame whose owner is known
};

// For a return address in SimGrid that is on the current stack.
Caller stock_caller(const void* return_address);

// That, or loaded_caller, by the sort of target.
Frames checked_caller(const void* return_address);

// The frames of the checked code, out of a whole backtrace.
Frames checked_frames(std::span<const void* const> backtrace);

// Of an allocation's backtrace, what a hook records. Unlike checked_frames it makes do with a backtrace that is cut
// short.
Frames allocating_frames(std::span<const void* const> backtrace);

Stack to_stack(const Frames& frames);

}  // namespace collcheck::sim
