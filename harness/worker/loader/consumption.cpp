#include "worker/loader/consumption.hpp"

#include <utility>

namespace collcheck {

Overrun Consumption::look(std::size_t most_bytes) {
  constexpr std::size_t most_printed_bytes = std::size_t{64} << 20;
  const ProcessStatus before = std::exchange(latest_, process_status(process_).value_or(latest_));
  const std::size_t output_before = std::exchange(latest_output_, trim_output());
  busy_looks_ += static_cast<int>(latest_.processor_seconds > before.processor_seconds);
  printing_looks_ += static_cast<int>(latest_output_ > output_before);
  growing_looks_ +=
      static_cast<int>(latest_.resident_bytes > before.resident_bytes || latest_.address_bytes > before.address_bytes);
  if (latest_output_ > first_output_ + most_printed_bytes) return Overrun::output;
  return latest_.resident_bytes > first_.resident_bytes + most_bytes ? Overrun::memory : Overrun::none;
}

Overrun Consumption::habit() const {
  const auto is_most = [&](int looks) { return looks > 1 && 4 * looks >= 3 * busy_looks_; };
  return is_most(printing_looks_) ? Overrun::output : is_most(growing_looks_) ? Overrun::memory : Overrun::time;
}

}  // namespace collcheck
