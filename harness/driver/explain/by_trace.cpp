#include "driver/explain/by_trace.hpp"

#include <fmt/format.h>

#include <utility>

#include "common/basics/ranges.hpp"
#include "common/reference/fold.hpp"
#include "common/reference/reference.hpp"
#include "driver/explain/story.hpp"

namespace collcheck {
namespace {

// A comparison in the code's own loop leaves no trace in the winner, so only an operand that no loop has read is surely
// missing. Those must account for the value.
Judgement judge_selection(const FlowGraph& graph, const ResultPlace& byte, const ResultPlace& whole,
                          const Judgement& judgement, const Reference& reference, const std::vector<std::byte>& found) {
  Origins unread;
  std::vector<std::byte> rest;
  const Scalar& scalar = *whole.spot().scalar;
  for (const Origin& operand : byte.due()) {
    const std::vector<Holder> holders = graph.holders_of(operand);
    const std::byte* value = reference.input(operand.rank, operand.block) + whole.former().offset;
    if (contains(judgement.absent, operand) &&
        std::ranges::none_of(holders, [](const Holder& holder) { return holder.is_loaded; })) {
      unread.push_back(operand);
    } else if (rest.empty()) {
      rest.assign(value, value + scalar.size);
    } else {
      fold(whole.call().op, scalar, rest.data(), value, rest.data(), 1);
    }
  }
  if (unread == judgement.absent) return judgement;
  const bool accounts =
      !rest.empty() && !unread.empty() &&
      first_difference(scalar, likeness_of_results(whole.call()), 1, rest.data(), found.data(), 1) < 0;
  return accounts ? lacking(byte, unread) : Judgement();
}

// In place, a result that was never written lacks the others' operands too. It is unwritten if it was made elsewhere.
bool is_made_elsewhere(const FlowGraph& graph, const ResultPlace& place, const Origin& absent) {
  const std::vector<Holder> holders = graph.holders_of(absent);
  return std::ranges::any_of(holders, [&](const Holder& holder) {
    return graph.move(holder.move).rank == place.former().rank &&
           judge_origins(place, graph.lineage_of(holder).origins).summary.empty();
  });
}

}  // namespace

TracedExplanation explain_by_trace(const Flow& flow, const ResultPlace& place, const std::vector<std::byte>& found,
                                   Symbolizer& symbolizer, const std::string& entry) {
  const FlowGraph graph(flow, place);
  const Origin& former = place.former();
  // A scalar may be torn, so its bytes are followed one by one. The first that has gone wrong speaks for it.
  std::optional<std::pair<ResultPlace, Lineage>> chosen;
  bool has_hole = false;
  for (const Field& field : place.spot().scalar->fields) {
    for (int at = field.offset; at < field.offset + field.value_bytes; ++at) {
      const ResultPlace byte(place.c(), former.rank, former.call, former.block, former.offset + at);
      std::optional<Lineage> lineage = graph.lineage_of_result(byte, found.at(static_cast<std::size_t>(at)));
      if (!lineage) return {};
      has_hole |= has_type(lineage->origins, Origin::Type::unseen);
      const bool is_wrong =
          first_miscomputed(*lineage) != nullptr || !judge_origins(byte, lineage->origins).summary.empty();
      if (is_wrong && !chosen) chosen.emplace(byte, std::move(*lineage));
    }
  }
  if (!chosen) return {};
  const auto& [byte, lineage] = *chosen;
  Judgement judgement = judge_origins(byte, lineage.origins, !lineage.parents.empty());
  const Lineage* miscomputed = first_miscomputed(lineage);
  // Own arithmetic on a part of a scalar, or on one load, may be right in a way that cannot be followed.
  const bool is_other_op = miscomputed != nullptr && miscomputed->parents.size() > 1 &&
                           (graph.move(miscomputed->move).type == Move::Type::reduce ||
                            (place.spot().scalar->fields.size() == 1 && !place.op_selects()));
  has_hole |= miscomputed != nullptr && !is_other_op;
  if (has_hole) {
    judgement = {};
  } else if (is_other_op && judgement.diagnosis != Diagnosis::unset) {
    judgement = {Diagnosis::unknown, fmt::format("{} is not what the op makes of {}", place.name(),
                                                 miscomputed->parents.size() == 2 ? "two operands" : "its operands")};
  } else if (judgement.diagnosis == Diagnosis::missing && place.op_selects()) {
    const Reference reference(place.call(), place.c().comm_size(), data_seed(place.c(), former.call));
    judgement = judge_selection(graph, byte, place, judgement, reference, found);
  }
  if (judgement.diagnosis == Diagnosis::missing && lineage.parents.empty() &&
      lineage.origins.front() == byte.before_the_call() && is_made_elsewhere(graph, byte, judgement.absent.front()))
    judgement = never_written(byte);
  TracedExplanation traced{judgement, tell_story(flow, graph, byte, lineage, judgement, symbolizer, entry)};
  if (has_hole) traced = {std::nullopt, {.steps = traced.explanation.steps}};
  return traced;
}

}  // namespace collcheck
