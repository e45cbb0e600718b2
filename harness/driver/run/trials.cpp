#include "driver/run/trials.hpp"
#include "common/model/layout.hpp"

#include <algorithm>
#include <set>

namespace collcheck {

void Trials::price_like(const Case& c, const Fault& fault) {
  const bool ends_its_process =
      has(signature_.kind, KindFact::ends_case) || c.fail || fault.symptom.detector != Tool::native;
  takes_a_launch_ |= ends_its_process && target_.engine->has_dear_processes();
  if (ends_its_process) price_ = std::max(price_, target_.engine->process_cost);
  // Each of these is as much work as dozens of cases. Wrong ops are cheap, but come by the dozen.
  const bool needs_growth = target_.name.family->is_real_library && has(signature_.kind, KindFact::accumulates);
  if (target_.name.runs_siblings() || needs_growth || fault.symptom.is_of_op)
    price_ = std::max(price_, EngineRow::dear);
  if (fault.symptom.timed_out || (is_heavy(c) && !c.call.huge)) price_ = 3 * EngineRow::dear;
}

std::size_t Trials::affordable(const Case& c) const {
  return c.call.huge ? huge_budget / EngineRow::dear : budget / price_;
}

// Those that have no outcome yet.
void Trials::run(std::span<const Case> cases, const RunOptions& options) {
  std::vector<Case> untried;
  std::set<std::string> lines;
  for (const Case& c : cases) {
    if (const std::string line = case_line(c); !outcomes_.contains(line) && lines.insert(line).second)
      untried.push_back(c);
  }
  // Of most kinds, a case reports only the first fault.
  const auto hides = [&](const Fault& fault) {
    const Kind kind = fault.signature.kind;
    return has(kind, KindFact::hides_others) || (kind == signature_.kind && !has(kind, KindFact::accumulates));
  };
  for (auto c = untried.begin(); const Verdict& verdict : checker_.check(target_, untried, options)) {
    outcomes_[case_line(*c++)] = verdict.find(signature_) != nullptr          ? Outcome::shows
                                 : !verdict.refusal.empty()                   ? Outcome::is_refused
                                 : std::ranges::any_of(verdict.faults, hides) ? Outcome::is_cut_short
                                                                              : Outcome::passes;
  }
}

std::vector<Trials::Outcome> Trials::outcomes_of(std::span<const Case> cases) {
  run(cases, {});
  std::vector<Outcome> outcomes;
  for (const Case& c : cases) outcomes.push_back(outcomes_.at(case_line(c)));
  return outcomes;
}

std::optional<std::size_t> Trials::first_showing(std::span<const Case> cases, int& left) {
  // No batch goes past a case that must be paid for first, or that would make the rest needless.
  const auto ends_batch = [&](const Case& c) {
    const auto known = outcomes_.find(case_line(c));
    return c.call.huge || (known != outcomes_.end() && known->second == Outcome::shows);
  };
  for (auto c = cases.begin(); c != cases.end() && left > 0; ++c) {
    const std::string line = case_line(*c);
    if (!outcomes_.contains(line)) {
      if (c->call.huge && left <= budget - huge_budget) continue;
      if (c->call.huge) left -= EngineRow::dear;
      run({c, c->call.huge ? c + 1 : std::find_if(c, cases.end(), ends_batch)}, {.stop_at = signature_.kind});
    }
    if (outcomes_.at(line) != Outcome::shows) continue;
    if (!c->call.huge) left -= price_;
    return c - cases.begin();
  }
  return std::nullopt;
}

Case Trials::shrink(const Case& failing, const Admissible& admissible) {
  int left = budget;
  return collcheck::shrink(
      failing, [&](std::span<const Case> cases) { return first_showing(cases, left); }, admissible);
}

}  // namespace collcheck
