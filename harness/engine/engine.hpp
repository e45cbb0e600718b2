// Something that runs cases and says what it saw.
#pragma once

#include <memory>
#include <span>

#include "engine/mpi_library.hpp"
#include "engine/tool.hpp"
#include "model/case.hpp"
#include "protocol/protocol.hpp"

namespace collcheck {

// For one thread, and for one library of loaded code or none.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual const Greeting& greeting() = 0;

  // The first case runs in a fresh process; real ranks are fresh only for a `patient` run. Returns fewer observations
  // than cases only because of `stop_at`.
  virtual std::vector<Observation> run(std::span<const Case> cases, const CodeLocation& code,
                                       const RunOptions& options) = 0;
};

std::unique_ptr<Engine> make_simgrid_engine(Tool tool);

// For the calling thread. Without a launcher's words, the ranks run on this machine.
std::unique_ptr<Engine> make_mpi_engine(const MpiLibrary& library, const std::vector<std::string>& launcher);

}  // namespace collcheck
