// What the process that runs checked code takes of memory and output, as seen at intervals.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <utility>

#include "common/basics/system_limits.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/loader/captured_output.hpp"

namespace collcheck {

// From the moment at which it is made. The process must share this one's captured output.
class Consumption {
 public:
  explicit Consumption(pid_t process) : process_(process) {}

  // Returns the limit that the process is past, if any.
  Overrun look(std::size_t most_bytes) {
    constexpr std::size_t most_printed_bytes = std::size_t{64} << 20;
    const ProcessStatus before = std::exchange(latest_, process_status(process_).value_or(latest_));
    const std::size_t output_before = std::exchange(latest_output_, trim_output());
    busy_looks_ += static_cast<int>(latest_.processor_seconds > before.processor_seconds);
    printing_looks_ += static_cast<int>(latest_output_ > output_before);
    growing_looks_ += static_cast<int>(latest_.resident_bytes > before.resident_bytes ||
                                       latest_.address_bytes > before.address_bytes);
    if (latest_output_ > first_output_ + most_printed_bytes) return Overrun::output;
    return latest_.resident_bytes > first_.resident_bytes + most_bytes ? Overrun::memory : Overrun::none;
  }

  [[nodiscard]] const ProcessStatus& status() const { return latest_; }
  [[nodiscard]] double processor_seconds() const { return latest_.processor_seconds - first_.processor_seconds; }

  // For when time has run out: what the process has kept doing.
  [[nodiscard]] Overrun habit() const {
    const auto is_most = [&](int looks) { return looks > 1 && 4 * looks >= 3 * busy_looks_; };
    return is_most(printing_looks_) ? Overrun::output : is_most(growing_looks_) ? Overrun::memory : Overrun::time;
  }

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
