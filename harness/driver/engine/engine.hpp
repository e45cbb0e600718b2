// Something that runs cases and says what it saw.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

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

struct Launch {
  std::vector<std::string> command;  // the worker's own arguments follow
  std::vector<std::string> environment;
};

// The tool writes to the file `log`. Throws InputError, naming the package, if the tool is missing.
Launch worker_launch(Tool tool, const std::filesystem::path& log);

// The words between a launcher and the worker of a real rank.
std::vector<std::string> valgrind_for_real_rank();

}  // namespace collcheck
