#include "driver/run/refusals.hpp"

#include <fmt/core.h>

namespace collcheck {
namespace {

bool tells_of_refusal(const Symptom& symptom) { return symptom.refused_call >= 0; }

// Unless the ranks are known to wait in a later call, one of them has not come back from the refused one.
bool stalls_in(const Symptom& symptom, std::int64_t call) {
  if (symptom.kind != Kind::deadlock && symptom.kind != Kind::hang) return false;
  std::vector<PendingTransfer> transfers = symptom.pending;
  std::erase_if(transfers, [](const PendingTransfer& each) { return each.form == PendingTransfer::Form::position; });
  return transfers.empty() || std::ranges::any_of(transfers, [&](const auto& each) { return each.call <= call; });
}

}  // namespace

// An engine leaves some checks out once it has had a symptom. So a first run tells which cases are refused, and a
// second, in which the ranks say nothing of that, checks those.
std::vector<Observation> observe_with_refusals(const Target& target, std::span<const Case> cases,
                                               const RunOptions& options, const Observe& observe,
                                               std::map<std::size_t, Refusal>& refusals) {
  if (target.code.refusals.empty()) return observe(target, cases, options);
  Target telling = target;
  telling.code.tells_refusals = true;
  RunOptions first_options = options;
  if (options.stop_at == Kind::unshared_scratch) first_options.stop_at.reset();
  std::vector<Observation> observations = observe(telling, cases, first_options);

  std::vector<Case> refused;
  std::vector<std::size_t> indexes;
  for (std::size_t index = 0; index < observations.size(); ++index) {
    if (std::ranges::none_of(observations[index].symptoms, tells_of_refusal)) continue;
    refused.push_back(cases[index]);
    indexes.push_back(index);
  }
  if (refused.empty()) return observations;
  RunOptions to_the_end = options;
  to_the_end.stop_at.reset();
  to_the_end.long_limits |= std::exchange(to_the_end.patient, false);
  for (std::size_t next = 0; Observation & second : observe(target, refused, to_the_end)) {
    const std::size_t index = indexes[next++];
    Observation& seen = observations[index];
    const Symptom told = *std::ranges::find_if(seen.symptoms, tells_of_refusal);
    const auto is_left_waiting = [&](const Symptom& symptom) { return stalls_in(symptom, told.refused_call); };
    if (std::ranges::any_of(second.symptoms, is_left_waiting)) {
      second.symptoms.insert(
          second.symptoms.begin(),
          {Kind::error_return, told.rank,
           fmt::format("returns {} while another rank waits, but `refuses` is for errors that every rank returns",
                       told.what)});
    }
    refusals[index] = {.why = "the code refuses it with " + told.what, .has_run = true};
    second.feedback = std::move(seen.feedback);
    second.cases_before = seen.cases_before;
    seen = std::move(second);
  }
  return observations;
}

}  // namespace collcheck
