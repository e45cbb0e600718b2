#include "driver/judge/judge.hpp"

#include <fmt/core.h>

#include "common/basics/ranges.hpp"

namespace collcheck {
namespace {

// A wait or test call finishes whatever is pending, and code without a symbol could be anybody's.
bool says_whose_code(const std::string& function) {
  const auto prefixes = {"Request::", "PMPI_Wait", "PMPI_Test", "static_function"};
  return std::ranges::none_of(prefixes, [&](const char* prefix) { return function.starts_with(prefix); });
}

// Where an error arose, or how the function that should have freed something was left.
std::optional<Place> place_on_trail(const Symptom& symptom, Symbolizer& symbolizer) {
  if (symptom.trail.empty() || !symbolizer.can_read(symptom.trail)) return std::nullopt;
  if (symptom.kind == Kind::error_return) {
    const auto origin = origin_of_constant(symptom.trail, static_cast<std::int32_t>(symptom.fingerprint), symbolizer);
    return origin ? std::optional(Place{Role::arose, {*origin}}) : std::nullopt;
  }
  if (symptom.retention != Retention::lost || symptom.places.empty() || !symbolizer.can_read(symptom.places[0].stack))
    return std::nullopt;
  const auto way =
      way_out_of(symptom.trail, owner_in(symbolizer.shown(symptom.places[0].stack), symbolizer), symbolizer);
  return way ? std::optional(Place{Role::left, {*way}}) : std::nullopt;
}

Fault name_fault(const TargetName& target, Symptom symptom, Symbolizer& symbolizer) {
  Fault fault{{symptom.kind, symptom.is_of_op ? site_of_ops() : entry_site(target)}, "", {}, {}};
  const bool has_site = row_of(symptom.kind).site != SiteValue::none;
  for (const Place& place : symptom.places) {
    if (place.stack.empty() || !symbolizer.can_read(place.stack)) continue;
    const std::vector<Frame> frames = symbolizer.frames(place.stack);
    if (fault.places.empty()) {
      fault.location = frames.front().location();
      if (is_named_by_site(symptom.kind, target) || (has_site && target.family->is_loaded())) {
        fault.signature.site = Site::at(frames, is_named_by_site(symptom.kind, target), !target.family->is_loaded());
      } else if (has_site && target.family->has_binding && says_whose_code(frames.back().function)) {
        // An optimiser copies a call many times over, and which copy trips first depends on the case.
        fault.signature.site = Site::of_function(frames.back().function);
      }
    }
    fault.places.push_back({name_of(place.role), symbolizer.frames(symbolizer.shown(place.stack))});
  }
  // It comes after the site is settled, since only some runs have a trail.
  if (const std::optional<Place> place = place_on_trail(symptom, symbolizer)) {
    fault.places.push_back({name_of(place->role), symbolizer.frames(symptom.places.emplace_back(*place).stack)});
    if (fault.location.empty()) fault.location = fault.places.back().frames.front().location();
  }
  if (!symptom.pending.empty()) fault.explanation = explain_waiting(symptom, symbolizer);
  fault.symptom = std::move(symptom);
  return fault;
}

// Unless the ranks are known to wait in a later call, one of them has not come back from the declined one.
bool stalls_in(const Symptom& symptom, std::int64_t call) {
  if (symptom.kind != Kind::deadlock && symptom.kind != Kind::hang) return false;
  std::vector<PendingTransfer> transfers = symptom.pending;
  std::erase_if(transfers, [](const PendingTransfer& each) { return each.form == PendingTransfer::Form::position; });
  return transfers.empty() || std::ranges::any_of(transfers, [&](const auto& each) { return each.call <= call; });
}

void judge_declined(const Declined& declined, std::vector<Symptom>& symptoms, Refusal& refusal) {
  if (symptoms.empty()) refusal = {.why = "the code refuses it with " + declined.error, .has_run = true};
  if (std::ranges::none_of(symptoms, [&](const Symptom& symptom) { return stalls_in(symptom, declined.call); })) return;
  symptoms.insert(
      symptoms.begin(),
      {Kind::error_return, declined.rank,
       fmt::format("returns {} while another rank waits, but `refuses` is for errors that every rank returns",
                   declined.error)});
}

}  // namespace

std::string NamedPlace::text() const {
  constexpr std::size_t most_frames = 3;
  std::string text = fmt::format("{} {}", role, frames.front().phrase());
  for (std::size_t depth = 1; depth < std::min(frames.size(), most_frames); ++depth)
    text += ", called " + frames[depth].phrase();
  return text;
}

const Fault* Verdict::find(const Signature& signature) const { return find_by(faults, signature, &Fault::signature); }

bool is_named_by_site(Kind kind, const TargetName& target) {
  const SiteValue site = row_of(kind).site;
  return site == SiteValue::mistake || (site == SiteValue::mistake_if_compiled && target.family->is_loaded());
}

Signature as_uninitialized(const Signature& seen) {
  Signature signature{Kind::uninitialized, seen.site};
  signature.site.effect = seen.kind;
  return signature;
}

std::string entry_function(const TargetName& target) {
  if (target.is_binding()) return target.operation.mpi_name();
  return fmt::format(fmt::runtime(target.family->function_name), target.operation.name(), target.algorithm);
}

Verdict judge(const TargetName& target, Observation observation, Symbolizer& symbolizer) {
  Verdict verdict{observation.refusal,
                  {},
                  observation.binding_involved,
                  std::move(observation.trace),
                  std::move(observation.feedback)};
  if (!verdict.refusal.empty()) return verdict;
  if (observation.declined) judge_declined(*observation.declined, observation.symptoms, verdict.refusal);
  std::set<Kind> kinds;
  for (Symptom& symptom : observation.symptoms) {
    const auto is_cause = [&](Kind earlier) { return row_of(symptom.kind).follows_from.contains(earlier); };
    if (std::ranges::any_of(kinds, is_cause)) continue;
    kinds.insert(symptom.kind);
    Fault fault = name_fault(target, std::move(symptom), symbolizer);
    if (Fault* same = find_by(verdict.faults, fault.signature, &Fault::signature)) {
      if (fault.symptom.retention == Retention::lost) same->symptom.retention = Retention::lost;
      same->symptom.leaked += fault.symptom.leaked;
      same->symptom.leaked_bytes += fault.symptom.leaked_bytes;
    } else {
      verdict.faults.push_back(std::move(fault));
    }
  }
  return verdict;
}

}  // namespace collcheck
