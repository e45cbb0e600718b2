// Something that runs cases and says what it saw.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "common/model/case.hpp"
#include "common/model/tool.hpp"
#include "common/protocol/protocol.hpp"

namespace collcheck {

// For one thread, and for one library of loaded code or none.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual const Greeting& greeting() = 0;

  // The first case runs in a fresh process; real ranks are fresh only on request. Returns fewer observations
  // than cases only because of `stops_after`.
  virtual std::vector<Observation> run(std::span<const Case> cases, const CodeLocation& code,
                                       const RunOptions& options) = 0;
};

std::unique_ptr<Engine> make_simgrid_engine(Tool tool);

// A native one that has greeted. If it cannot start, the error says what to install.
std::unique_ptr<Engine> start_first_simgrid_engine();

// Under RunOptions::debug, `on_stop` gets the stopped process, and the run ends with it.
using StopHandler = std::function<void(const event::Stopped&)>;
std::unique_ptr<Engine> make_debugging_engine(StopHandler on_stop);

}  // namespace collcheck
