// What the process that runs checked code takes of memory and output, as seen at intervals.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "common/basics/processes.hpp"
#include "common/protocol/overrun.hpp"

namespace collcheck {

// From the moment at which it is made. The process must share this one's captured output.
class Consumption {
 public:
  explicit Consumption(pid_t process);

  // Returns the limit that the process is past, if any.
  Overrun look(std::size_t most_bytes);

  [[nodiscard]] const ProcessStatus& status() const { return latest_; }
  [[nodiscard]] double processor_seconds() const { return latest_.processor_seconds - first_.processor_seconds; }

  // For when time has run out: what the process has kept doing.
  [[nodiscard]] Overrun habit() const;

 private:
  pid_t process_;
  ProcessStatus first_;
  ProcessStatus latest_;
  std::size_t first_output_;
  std::size_t latest_output_;
  int busy_looks_ = 0;
  int printing_looks_ = 0;
  int growing_looks_ = 0;
};

}  // namespace collcheck
