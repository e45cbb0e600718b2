// The diagnosis of a wrong value from the moves of its case, and the steps that tell how it came about.
#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/reference/reference.hpp"
#include "driver/explain/flow_graph.hpp"

namespace collcheck {
namespace {

// A comparison in the code's own loop leaves no trace in the winner, so only an operand that no loop has read is surely
// missing. Those must account for the value.
Judgement judge_selection(const FlowGraph& graph, const ResultPlace& byte, const ResultPlace& whole,
                          const Judgement& judgement, const std::vector<std::byte>& found) {
  const Origins unread = filtered(judgement.absent, [&](const Origin& operand) {
    return !contains(graph.holders_of(operand), true, &Holder::is_loaded);
  });
  if (unread == judgement.absent) return judgement;
  const Origins rest =
      filtered(whole.due(), [&](const Origin& each) { return !contains(unread, each.rank, &Origin::rank); });
  const bool accounts = !unread.empty() && first_difference(*whole.spot().scalar, likeness_of_results(whole.call()), 1,
                                                            value_from(whole, rest).data(), found.data(), 1) < 0;
  return accounts ? lacking(byte, unread) : Judgement();
}

// In place, a result that was never written lacks the others' operands too. It is unwritten if it was made elsewhere.
bool is_made_elsewhere(const FlowGraph& graph, const ResultPlace& place, const Origin& absent) {
  return std::ranges::any_of(graph.holders_of(absent), [&](const Holder& holder) {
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
      std::optional<Lineage> lineage = graph.lineage_of_result(byte, found.at(at));
      if (!lineage) return {};
      has_hole |= has_type(lineage->origins, Origin::Type::unseen);
      const bool is_wrong =
          !lineage->miscomputing_moves.empty() || !judge_origins(byte, lineage->origins).summary.empty();
      if (is_wrong && !chosen) chosen.emplace(byte, std::move(*lineage));
    }
  }
  if (!chosen) return {};
  const auto& [byte, lineage] = *chosen;
  Judgement judgement = judge_origins(byte, lineage.origins, !lineage.parents.empty());
  // Own arithmetic on a part of a scalar, or on one load, may be right in a way that cannot be followed.
  const auto [move, operands] = lineage.miscomputing_moves.empty() ? std::pair<const int, std::size_t>(-1, 0)
                                                                   : *lineage.miscomputing_moves.begin();
  const bool is_other_op = operands > 1 && (graph.move(move).type == Move::Type::reduce ||
                                            (place.spot().scalar->fields.size() == 1 && !place.op_selects()));
  has_hole |= move >= 0 && !is_other_op;
  if (has_hole) return {std::nullopt, {.steps = tell_story(graph, byte, lineage, {}, symbolizer, entry).steps}};
  if (is_other_op && judgement.diagnosis != Diagnosis::unset) {
    judgement = {Diagnosis::unknown, fmt::format("{} is not what the op makes of {}", place.name(),
                                                 operands == 2 ? "two operands" : "its operands")};
  } else if (judgement.diagnosis == Diagnosis::missing && place.op_selects()) {
    judgement = judge_selection(graph, byte, place, judgement, found);
  }
  if (judgement.diagnosis == Diagnosis::missing && lineage.parents.empty() &&
      lineage.origins.front() == byte.before_the_call() && is_made_elsewhere(graph, byte, judgement.absent.front()))
    judgement = never_written(byte);
  return {judgement, tell_story(graph, byte, lineage, judgement, symbolizer, entry)};
}

}  // namespace collcheck
