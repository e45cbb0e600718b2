#include "common/keys/real_draws.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "common/keys/random_type.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"

namespace collcheck {
namespace {

const EngineRow& engine_for(const Draw& draw, const Case& c) { return draw.plan.settings.engine_of(c.target); }

bool is_wide(const Draw& draw, const Case& c) { return engine_for(draw, c).is_wide(c.world_size()); }

bool is_size_free(const Settings& settings) {
  return !settings.has("ranks") && !settings.has("nodes") && !settings.has("comm");
}

// A library has far fewer rules for its other forms.
bool is_chosen_by_library(const TargetName& target) {
  return !target.family->is_loaded() && target.algorithm == "default" && target.operation.form == Form::blocking;
}

// Each real rank works out every rank's input for itself, which is most of a large case's cost.
bool has_one_input(const Call& call) {
  return call.operation->send.who == Who::root && call.operation->send.holds == Holds::one;
}

}  // namespace

std::optional<int> draw_wide_ranks(Draw& draw, const Case& c) {
  const EngineRow& engine = engine_for(draw, c);
  const int percent = !is_chosen_by_library(c.target) ? 3 : draw.plan.plain ? 8 : 20;
  if (engine.wide_ranks == 0 || !is_size_free(draw.plan.settings) || !draw.random.percent(percent)) return std::nullopt;
  return draw.random.percent(75) ? engine.wide_ranks : draw.random.between(engine.usual_ranks + 1, engine.wide_ranks);
}

std::optional<std::vector<int>> draw_wide_nodes(Draw& draw, const Case& c) {
  if (!is_wide(draw, c) || !is_size_free(draw.plan.settings)) return std::nullopt;
  std::vector<int> nodes(c.nodes.size());
  if (draw.random.percent(60)) return nodes;
  const bool is_round_robin = draw.random.percent(50);
  for (std::size_t rank = 0; rank < nodes.size(); ++rank)
    nodes[rank] = static_cast<int>(is_round_robin ? rank % most_wide_nodes : rank * most_wide_nodes / nodes.size());
  return nodes;
}

std::optional<std::pair<Datatype, Datatype>> draw_wide_types(Draw& draw, const Case& c) {
  if (!is_wide(draw, c) || c.call.operation->reduces() || !draw.random.percent(60)) return std::nullopt;
  // Mostly of unequal sizes, so that the ranks' counts differ too.
  const auto types = random_matching_types(draw.random);
  return types.first.elements_of(types.second) > 1 ? types : random_matching_types(draw.random);
}

std::optional<int> draw_large_count(Draw& draw, const Case& c) {
  const Call& call = c.call;
  const std::int64_t size = call.type.map().size();
  const int percent = is_wide(draw, c) ? (has_one_input(call) ? 50 : 15) : is_chosen_by_library(c.target) ? 3 : 0;
  if (!engine_for(draw, c).has_whole_mpi || draw.bounds || size == 0 || !draw.random.percent(percent))
    return std::nullopt;
  constexpr int sample = 64;
  const std::int64_t budget = std::int64_t{has_one_input(call) ? 256 : 48} << 20;
  const std::int64_t element = buffer_bytes(with_count(call, sample), c.shape()) / sample + 1;
  const std::int64_t most = budget / element / (c.calls + std::ssize(c.after));
  const auto top = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min(most * size, std::int64_t{1} << largest_block_log2))));
  const auto threshold = static_cast<int>(((top >> draw.random.pick({0, 0, 0, 0, 0, 1, 2})) + size - 1) / size);
  return std::max(1, threshold + draw.random.pick({-1, 0, 1, 1, 1, draw.random.between(0, threshold / 2)}));
}

std::vector<const Scalar*> draw_scalar_choices(Draw& draw, const Case& c) {
  const bool is_fortran =
      engine_for(draw, c).has_whole_mpi && draw.random.percent(c.call.operation->reduces() ? 45 : 15);
  std::vector<const Scalar*> choices;
  for (const Scalar& scalar : is_fortran ? fortran_scalars() : c_scalars()) {
    // The others have a twin in C, whose code a library uses.
    choices.insert(choices.end(), scalar.fields.front().is_quadruple() ? 4 : 1, &scalar);
  }
  return choices;
}

bool is_segment_size(std::string_view parameter) {
  const auto endings = {"_segsize", "_segmentsize", "_segment_size", "_chunk_size", "_pipeline_msg_size"};
  return std::ranges::any_of(endings,
                             [name = lower_case(parameter)](const char* ending) { return name.ends_with(ending); });
}

int count_within_segments(const Case& c, int segments) {
  std::int64_t most = limits::count;
  if (c.target.family->is_loaded()) return limits::count;
  for (const auto& [key, value] : c.words) {
    const std::int64_t bytes = is_segment_size(key) ? std::strtol(value.c_str(), nullptr, 10) : 0;
    const std::int64_t size = std::max<std::int64_t>(1, c.call.type.map().size());
    if (bytes > 0) most = std::min(most, segments * std::max<std::int64_t>(1, bytes / size));
  }
  return static_cast<int>(most);
}

}  // namespace collcheck
