#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/overrun.hpp"
#include "driver/system/owned_descriptor.hpp"

namespace collcheck {

// A program in a process group of its own. It ends with this object, as does all that it has started. It has a socket
// to this process.
class ChildProcess {
 public:
  // `spare` leaves it to the owner to end a program that must clean up first.
  enum class OnInterruption { kill, spare };

  // The child finds its end of the socket at each of `descriptors`. `environment` holds NAME=VALUE additions.
  ChildProcess(const std::vector<std::string>& command, const std::vector<int>& descriptors,
               std::vector<std::string> environment = {}, OnInterruption on_interruption = OnInterruption::kill);
  ~ChildProcess();

  [[nodiscard]] int socket() const { return socket_.get(); }

  // From now on it is killed if it gets far more processes than it has.
  void limit_growth();

  // Why it was killed: for its processes, or for being the largest when all together had too much memory.
  [[nodiscard]] Overrun overrun() const;

  void ask_to_end() const;

  // Lowers its soft limit, which the processes that it starts from then on inherit.
  void limit_open_files(std::size_t most) const;

  // As a shell gives it, if the program has ended. It does not wait.
  [[nodiscard]] std::optional<int> exit_status() const;

  // Returns the wait status.
  int wait();

 private:
  std::string mark_;  // NAME=VALUE, in the environment of all its processes
  pid_t pid_ = 0;
  OwnedDescriptor socket_{-1};
};

struct CommandResult {
  bool succeeded;
  std::string output;  // standard output and standard error
};

// Throws HarnessError if the command fails for want of space, memory, files or processes.
CommandResult capture_output_of(const std::vector<std::string>& command,
                                const std::vector<std::string>& environment = {});

[[nodiscard]] bool is_program(const std::string& name);

// Throws InputError, naming the package, if the program is not on the PATH.
std::string require_program(const std::string& name, const std::string& package);

}  // namespace collcheck
