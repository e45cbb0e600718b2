// Leaks that always show together need one investigation between them.

#include "driver/run/investigation.hpp"

namespace collcheck {

Companions::Companions(Checker& checker, const Target& target, const SuppressionSet& known, Signature lead,
                       std::vector<Signature> candidates)
    : checker_(checker), target_(target), known_(known), lead_(std::move(lead)), candidates_(std::move(candidates)) {
  if (!candidates_.empty()) checker_.on_verdict = [this](const Case& c, const Verdict& verdict) { watch(c, verdict); };
}

Companions::~Companions() { checker_.on_verdict = {}; }

void Companions::watch(const Case& c, const Verdict& verdict) {
  std::set<Signature> shown;
  for (const Fault& fault : verdict.faults) shown.insert(fault.signature);
  const auto state_of = [&](const Signature& signature) {
    return std::pair(shown.contains(signature), shown.contains(signature) && known_.match(c, signature));
  };
  std::erase_if(candidates_,
                [&, of_lead = state_of(lead_)](const Signature& each) { return state_of(each) != of_lead; });
  for (const TracedBlock& block : verdict.trace.blocks) {
    if (target_.is_compiled && !block.freed.empty()) releases_.try_emplace(block.allocated, block.freed);
  }
}

std::vector<Finding> Companions::findings_like(const Investigation& of_lead) {
  if (candidates_.empty() || of_lead.findings.size() != 1) return {};
  const Finding& model = of_lead.findings.front();
  if (model.unsteady || model.fault.signature != lead_) return {};
  const Verdict verdict = checker_.check_one(target_, model.c, thorough({.trace = is_worth_tracing(model.c)}));
  if (verdict.find(lead_) == nullptr) return {};
  std::vector<Finding> findings;
  for (const Signature& signature : candidates_) {
    Finding& finding = findings.emplace_back(model);
    finding.fault = *verdict.find(signature);
    finding.trace = verdict.trace;
    finding.growth.reset();
    const std::vector<Place>& places = finding.fault.symptom.places;
    finding.usual_release = places.empty() ? Stack() : releases_[places.front().stack];
  }
  measure_growth(checker_, target_, findings);
  for (Finding& finding : findings) name_inner_algorithms(finding);
  return findings;
}

}  // namespace collcheck
