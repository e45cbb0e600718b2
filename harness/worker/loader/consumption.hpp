// What the process that runs checked code takes of memory and output, as seen at intervals.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "common/basics/system_limits.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/loader/captured_output.hpp"

namespace collcheck {

// From the moment at which it is made. The process must share this one's captured output.
class Consumption {
 public:
  explicit Consumption(pid_t process) : process_(process) {}

  // Returns the limit that the process is past, if any.
  Overrun look(std::size_t most_bytes);

  [[nodiscard]] const ProcessStatus& status() const { return latest_; }
  [[nodiscard]] double processor_seconds() const { return latest_.processor_seconds - first_.processor_seconds; }

  // For when time has run out: what the process has kept doing.
  [[nodiscard]] Overrun habit() const;

 private:
  pid_t process_;
  ProcessStatus first_ = process_status(process_).value_or(ProcessStatus());
  ProcessStatus latest_ = first_;
  std::size_t first_output_ = trim_output();
  std::size_t latest_output_ = first_output_;
  int busy_looks_ = 0;
  int printing_looks_ = 0;
  int growing_looks_ = 0;
};

}  // namespace collcheck
