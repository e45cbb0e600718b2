#include "driver/causes/same_mistake.hpp"

#include <algorithm>
#include <optional>

#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

bool is_within(const Topics& part, const Topics& whole) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

bool have_nested_topics(const Clues& a, const Clues& b) {
  return is_within(a.topics, b.topics) || is_within(b.topics, a.topics);
}

bool share_a_spot(const Clues& a, const Clues& b) {
  // All wrong data of a function passes much the same lines.
  const Explanation& one = a.finding.fault.explanation;
  const Explanation& other = b.finding.fault.explanation;
  if (!one.diagnosis.empty() && !other.diagnosis.empty())
    return !one.culprit.empty() && one.culprit == other.culprit && one.culprit_caller == other.culprit_caller;
  return std::ranges::any_of(a.spots, [&](const std::string& spot) { return b.spots.contains(spot); });
}

bool is_in_real_library(const Clues& clues) { return clues.finding.c.target.family->is_real_library; }

// The name of the function that it shows in, or failing that of its target's.
const std::string& function_name(const Clues& clues) {
  return clues.frames.empty() ? clues.target_function : clues.frames.back().function;
}

// A selector passes its cases on to other targets' code, so one target may show the mistakes of several functions.
bool are_in_same_code(const Clues& a, const Clues& b) {
  const bool is_same_target = a.finding.c.target == b.finding.c.target;
  if (is_in_real_library(a)) return is_same_target;
  if (a.finding.c.target.family->is_loaded())
    return is_same_target && (a.block_spot.empty() || b.block_spot.empty() || a.block_spot == b.block_spot);
  if (function_name(a) != function_name(b)) return false;
  // Another collective's algorithm is often just the last to pass wrong data on.
  const auto is_there = [](const Clues& clues) {
    return row_of(clues.finding.kind()).site != SiteValue::none && !clues.spot.empty();
  };
  const bool is_either_its_target = a.target_function == function_name(a) || b.target_function == function_name(a);
  return is_same_target || (is_there(a) && is_there(b)) ||
         (is_either_its_target && a.finding.c.target.operation == b.finding.c.target.operation);
}

// Callers add needs of their own to those of the code that they share. Code that needs nothing special to fail, and
// only in other targets than its own, is just where their mistakes show.
bool is_reached_through(const Clues& inner, const Clues& outer) {
  return is_within(inner.topics, outer.topics) &&
         (!inner.topics.empty() || inner.target_function == function_name(inner));
}

// Like a `return` ahead of a row of frees.
bool skip_same_cleanup(const Clues& a, const Clues& b, Symbolizer& symbolizer) {
  const Stack& of_a = a.finding.usual_release;
  const Stack& of_b = b.finding.usual_release;
  const auto [one, other] = std::mismatch(of_a.begin(), of_a.end(), of_b.begin(), of_b.end());
  return one != of_a.end() && other != of_b.end() && one->module == other->module &&
         symbolizer.file(one->module).runs_straight(one->offset, other->offset);
}

bool are_same_lone_mistake(const Clues& a, const Clues& b, Symbolizer& symbolizer) {
  const Kind kind = a.finding.kind();
  const Kind other = b.finding.kind();
  if (kind != other) {
    const bool may_go_together = row_of(kind).comes_with.contains(other) || row_of(other).comes_with.contains(kind);
    return may_go_together && share_a_spot(a, b) && have_nested_topics(a, b);
  }
  if (a.frames.empty() || b.frames.empty()) return false;
  const bool is_same_call = a.frames.front().location() == b.frames.front().location();
  if (a.spot == b.spot && (is_same_call || a.topics == b.topics)) return true;
  if (skip_same_cleanup(a, b, symbolizer)) return true;
  // The blocks of one lost object.
  if (is_in_real_library(a)) {
    const bool are_of_communicator =
        a.finding.growth == LeakGrowth::communicator && b.finding.growth == a.finding.growth;
    return a.finding.c == b.finding.c &&
           (are_of_communicator || a.callers.contains(b.function) || b.callers.contains(a.function));
  }
  // Without lines, an optimiser's copies of one call look like several calls.
  const Frame& frame = a.frames.front();
  return frame.file.empty() && a.callers == b.callers && frame.callee == b.frames.front().callee &&
         topics_of_arguments(a.topics) == topics_of_arguments(b.topics);
}

// A real library names few places, but its targets share code: a default runs one of the algorithms, and an algorithm
// has several forms. Its wait and test calls serve all collectives.
bool fail_alike_in_shared_code(const Clues& a, const Clues& b) {
  const auto is_of_completion = [](const Topic& topic) { return is_on_trait(topic, "complete"); };
  if (std::ranges::any_of(a.topics, is_of_completion)) return a.topics == b.topics;
  const TargetName& one = a.finding.c.target;
  const TargetName& other = b.finding.c.target;
  Case moved = a.finding.c;
  moved.target = other;
  moved.call.operation = other.operation;
  const bool may_share_code = one.algorithm == other.algorithm || TargetName::is_selector(one.algorithm) ||
                              TargetName::is_selector(other.algorithm);
  return may_share_code && one.operation.collective == other.operation.collective && moved == b.finding.c &&
         a.finding.fault.symptom.fingerprint == b.finding.fault.symptom.fingerprint;
}

// Without the calls by which each rank gets into the code that the other's steps lie in.
std::vector<std::pair<int, std::string>> steps_within(const std::vector<Step>& steps, const std::vector<Step>& others) {
  std::vector<std::pair<int, std::string>> kept;
  std::set<int> ranks_inside;
  for (const Step& step : steps) {
    const auto is_there = [&](const Step& other) { return other.location == step.location; };
    if (!step.is_call || std::ranges::any_of(others, is_there)) ranks_inside.insert(step.rank);
    if (ranks_inside.contains(step.rank)) kept.emplace_back(step.rank, step.location);
  }
  return kept;
}

// Sharing the helpers that send, receive and copy is not enough.
bool lose_data_in_shared_code(const Explanation& a, const Explanation& b) {
  const auto nearest_call = [](const Explanation& of) {
    return of.culprit_caller.substr(0, of.culprit_caller.find(" < "));
  };
  const bool is_same_use = !a.culprit.empty() && a.culprit == b.culprit && nearest_call(a) == nearest_call(b);
  return a.diagnosis == b.diagnosis &&
         (is_same_use || steps_within(a.steps, b.steps) == steps_within(b.steps, a.steps));
}

// A long message is sent synchronously.
bool leans_on_buffering(const Clues& clues) {
  return has(clues.finding.kind(), KindFact::may_stall) && !clues.topics.empty() &&
         is_within(clues.topics, {Theme::size, Condition::parse("send=sync")});
}

// A message that is left over, or a receive that is, meets a later call.
bool spoils_later_call(const Clues& first, const Clues& later) {
  return has(first.finding.kind(), KindFact::may_stall) && later.topics == Topics{Theme::timing} &&
         first.finding.c.target.family->is_loaded();
}

// A wrong count, peer or offset has many effects.
bool are_effects_of_one_mistake(const Clues& a, const Clues& b) {
  const bool is_same_kind = a.finding.kind() == b.finding.kind();
  const bool is_same_target = a.finding.c.target == b.finding.c.target;
  const bool have_spots = !a.spot.empty() && !b.spot.empty();
  const bool are_alike = is_same_target || is_in_real_library(a) ? have_nested_topics(a, b)
                                                                 : is_reached_through(a, b) || is_reached_through(b, a);
  const Explanation& one = a.finding.fault.explanation;
  const Explanation& other = b.finding.fault.explanation;
  const auto is_traced = [](const Explanation& each) { return !each.diagnosis.empty() && !each.steps.empty(); };
  if (!is_same_target && a.finding.c.target.family->is_loaded() && is_traced(one) && is_traced(other))
    return have_nested_topics(a, b) && lose_data_in_shared_code(one, other);
  if (is_same_kind && !a.spot.empty() && a.spot == b.spot) {
    // A helper may just be where the mistakes of its callers show.
    if (!is_same_target && (a.block_spot != b.block_spot || (a.is_in_wrapper && a.block_spot.empty()))) return false;
    if (is_named_by_site(a.finding.kind(), a.finding.c.target) && (is_same_target || !a.block_spot.empty()))
      return true;
    if (a.finding.c.target.family->is_loaded() ? a.topics == b.topics : are_alike) return true;
    if (leans_on_buffering(a) && leans_on_buffering(b)) return true;
  }
  if (!a.block_spot.empty() && a.block_spot == b.block_spot && have_nested_topics(a, b)) return true;
  if (is_in_real_library(a) && is_same_kind && !is_same_target) return !have_spots && fail_alike_in_shared_code(a, b);
  if (is_same_target && share_a_spot(a, b) && have_nested_topics(a, b)) return true;
  if (is_same_target && (spoils_later_call(a, b) || spoils_later_call(b, a))) return true;
  if (!are_in_same_code(a, b)) return false;
  if (!is_same_target) return is_same_kind && a.block_spot == b.block_spot && are_alike;
  // Of a case that was not shrunk, it is not known what it needs.
  if (a.topics != b.topics || (!(a.finding.needs && b.finding.needs) && a.finding.c != b.finding.c)) return false;
  if (have_spots && is_traced(one) && is_traced(other) && one.diagnosis != other.diagnosis) return false;
  // Two that need nothing special, and can both show in one case, are only one if a line says so.
  const auto ends_case = [](const Clues& clues) { return has(clues.finding.kind(), KindFact::ends_case); };
  const bool have_lines = have_spots && !a.frames.empty() && !a.frames.front().file.empty();
  return !a.topics.empty() || !have_lines || ends_case(a) || ends_case(b);
}

// A library's ops have one piece of code for all the names of a C type.
bool compute_alike(const Datatype& a, const Datatype& b) {
  const Field& one = a.scalar().fields.front();
  const Field& other = b.scalar().fields.front();
  return one.representation == other.representation && one.value_bytes == other.value_bytes;
}

}  // namespace

bool show_same_mistake(const Clues& a, const Clues& b, Symbolizer& symbolizer) {
  const Finding& one = a.finding;
  const Finding& other = b.finding;
  if (one.c.target.family != other.c.target.family) return false;
  if (one.fault.signature.site == site_of_ops() || other.fault.signature.site == site_of_ops())
    return one.fault.signature == other.fault.signature && compute_alike(one.c.call.type, other.c.call.type);
  if (has(one.kind(), KindFact::stands_alone) || has(other.kind(), KindFact::stands_alone))
    return are_same_lone_mistake(a, b, symbolizer);
  return are_effects_of_one_mistake(a, b);
}

}  // namespace collcheck
