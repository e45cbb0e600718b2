#include "driver/real_mpi/open_mpi_fallbacks.hpp"

#include <algorithm>
#include <bit>

namespace collcheck {
namespace {

// `segment` is in bytes.
bool is_too_short_for_segments(const Call& call, int ranks, std::int64_t segment) {
  const std::int64_t size = call.type.map().size();
  if (size == 0 || segment < size || segment >= size * call.count) return true;
  return call.count < ranks * (segment / size + (segment % size > size / 2 ? 1 : 0));
}

std::int64_t segment_size(const std::vector<Control>& controls) {
  const auto found =
      std::ranges::find_if(controls, [](const Control& control) { return control.variable.ends_with("_segmentsize"); });
  return found == controls.end() ? 0 : found->value;
}

bool falls_back(const Call& call, int ranks, const std::string& algorithm, const std::vector<Control>& controls) {
  const std::string_view name = call.operation->name;
  const bool blocks = call.operation.form == Form::blocking;
  const bool commutes = call.op != Op::user_noncommutative;
  const auto power_of_two = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)));
  // A component's other demands are conditions, which its row has.
  if (controls.front().variable.ends_with("_priority")) {
    constexpr int sm_control_size = 4096;
    return algorithm == "sm" && call.operation->reduces() && call.type.map().size() > sm_control_size;
  }
  if (algorithm == "rabenseifner")
    return !commutes || call.count < power_of_two || (!blocks && name == "reduce" && ranks == 2);
  if (name == "allgather" && algorithm == "recursive_doubling") return ranks != power_of_two;
  if (!blocks) return false;
  // One rank is served by the `self` component, and an exchange in place by one algorithm of its own.
  if (ranks == 1 || (name.starts_with("alltoall") && call.in_place)) return true;
  // It answers other sizes with an error, which would cost a launch.
  if (algorithm == "two_proc") return ranks != 2;
  if (algorithm == "neighbor") return ranks % 2 == 1;
  if (algorithm == "split_binary_tree")
    return call.count < 2 || segment_size(controls) > call.count / 2 * call.type.map().size();
  if (algorithm == "segmented_ring") return is_too_short_for_segments(call, ranks, segment_size(controls));
  if (algorithm.starts_with("scatter_allgather") || (name == "allreduce" && algorithm == "ring"))
    return call.count < ranks;
  return name == "reduce_scatter_block" && algorithm == "recursive_halving" && !commutes;
}

}  // namespace

bool open_mpi_falls_back(const Case& c, const std::vector<Control>& controls) {
  const auto is_handed_on = [&](const Call& call) {
    return call.operation == c.target.operation && falls_back(call, c.comm_size(), c.target.algorithm, controls);
  };
  return is_handed_on(c.call) || std::ranges::any_of(c.after, is_handed_on);
}

}  // namespace collcheck
