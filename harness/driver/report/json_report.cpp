#include "driver/report/reports.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/keys/case_line.hpp"
#include "driver/report/cause_words.hpp"
#include "driver/report/coverage_report.hpp"

namespace collcheck {
namespace {

using Json = nlohmann::ordered_json;

Json json_header(const Results& results) {
  return {{"format", 1},
          {"command", results.command},
          {"seed", results.seed},
          {"seconds", results.seconds},
          {"library", results.library}};
}

std::string dumped(const Json& json) { return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json finding_json(const Results& results, const Finding& finding) {
  Json json = {{"target", finding.c.target.text()},
               {"kind", name_of(finding.kind())},
               {"site", finding.fault.signature.site.text()},
               {"location", finding.fault.location},
               {"case", case_line(finding.c)},
               {"suppressed", finding.suppression.has_value()},
               {"detector", name_of(finding.fault.symptom.detector)},
               {"message", fmt::to_string(fmt::join(finding.message_lines(), "\n"))},
               {"rank", finding.fault.symptom.rank},
               {"seen", finding.seen},
               {"confirmed", finding.confirmed},
               {"steady", !finding.unsteady},
               {"replay", results.replay_command(finding)}};
  if (finding.needs) json["needs"] = conditions_text(*finding.needs);
  for (const Trigger& other : finding.other_triggers)
    json["other_triggers"].push_back({{"needs", conditions_text(other.needs)}, {"case", case_line(other.c)}});
  const Explanation& explanation = finding.fault.explanation;
  if (!explanation.diagnosis.empty() || has(finding.kind(), KindFact::is_of_data)) {
    json["diagnosis"] = explanation.diagnosis.empty() ? "unknown" : explanation.diagnosis;
    json["steps"] = Json::array();
  }
  for (const Step& step : explanation.steps)
    json["steps"].push_back({{"rank", step.rank}, {"location", step.location}, {"what", step.what}});
  if (!finding.trace.output.empty()) json["output"] = finding.trace.output;
  if (finding.unsteady) json["showings"] = {{"shown", finding.unsteady->shown}, {"tries", finding.unsteady->tries}};
  if (!finding.regression.empty()) json["regression"] = finding.regression;
  if (finding.growth) json["growth"] = name_of(*finding.growth);
  if (finding.suppression) json["reason"] = results.suppressions[*finding.suppression].entry.reason;
  return json;
}

Json cause_json(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  Json json = {{"id", cause.id},
               {"summary", cause_summary(results, cause)},
               {"location", cause.location},
               {"plain", cause.is_plain},
               {"suppressed", !cause.is_new},
               {"replay", results.replay_command(lead)}};
  for (const Conditions& needs : cause.needs) json["needs"].push_back(conditions_text(needs));
  return json;
}

Json paths_json(const Results& results, const TargetPaths& paths) {
  Json allocations = Json::array();
  for (const AllocationPaths& allocation : paths.allocations) {
    Json frees = Json::array();
    for (const Pairing& pairing : allocation.pairings) {
      frees.push_back({{"site", pairing.free_site},
                       {"location", pairing.free_location},
                       {"role", pairing.role},
                       {"blocks", pairing.blocks},
                       {"case", case_line(pairing.example)}});
    }
    allocations.push_back({{"site", allocation.site}, {"location", allocation.location}, {"frees", frees}});
  }
  return {{"target", paths.target.text()},
          {"verified", is_verified(results, paths)},
          {"allocations", allocations},
          {"unreached", paths.unreached ? Json(*paths.unreached) : Json()},
          {"failed_allocations", paths.failed_allocations},
          {"failed_communications", paths.failed_communications},
          {"peak_scratch", paths.peak_scratch},
          {"peak_scratch_shared", paths.peak_scratch_shared}};
}

}  // namespace

std::string json_report(const Results& results) {
  Json json = json_header(results);
  json["interrupted"] = results.interrupted;
  // No kind is a mere note, but scripts may still read that list.
  for (const char* list : {"targets", "causes", "findings", "notes", "suppressions"}) json[list] = Json::array();
  const std::vector<TargetFindings> targets = findings_by_target(results);
  for (std::size_t index = 0; index < results.targets.size(); ++index) {
    const Tally& tally = results.targets[index];
    Json& target = json["targets"].emplace_back(Json{{"name", tally.target.text()},
                                                     {"cases", tally.cases()},
                                                     {"passed", tally.passed},
                                                     {"failed", tally.failed},
                                                     {"unsupported", tally.unsupported()},
                                                     {"unchecked", tally.unchecked}});
    if (tally.drawn) target["drawn"] = *tally.drawn;
    if (const Coverage& coverage = tally.coverage; coverage.lines() > 0) {
      target["coverage"] = {{"lines", coverage.lines()},
                            {"reached", coverage.lines(Coverage::Reach::by_cases)},
                            {"unreached", lines_with(coverage, Coverage::Reach::none, false)},
                            {"after_failure", lines_with(coverage, Coverage::Reach::by_failure, false)}};
    }
    for (const auto& [refusal, times] : tally.refusals) target["unsupported_because"][refusal.why] = times;
    if (!tally.is_whole()) target["shortfalls"] = tally.shortfalls();
    if (!tally.remark.empty()) target["remark"] = tally.remark;
    if (const std::string summary = target_summary(results, targets[index]); !summary.empty())
      target["summary"] = summary;
  }
  for (const Finding& finding : results.findings) json["findings"].push_back(finding_json(results, finding));
  for (const Cause& cause : results.causes) {
    json["causes"].push_back(cause_json(results, cause));
    for (const std::size_t index : cause.findings) json["findings"][index]["cause"] = cause.id;
  }
  for (const SuppressionUse& use : results.suppressions) {
    if (use.in_scope || use.matches > 0)
      json["suppressions"].push_back({{"entry", use.entry.line()},
                                      {"origin", use.entry.origin},
                                      {"matches", use.matches},
                                      {"unused", use.is_unused()}});
  }
  for (const TargetPaths& paths : results.paths) json["paths"].push_back(paths_json(results, paths));
  json["skipped"] = Json::array();
  for (const TargetName& target : results.skipped) json["skipped"].push_back(target.text());
  json["remarks"] = results.remarks;
  json["not_checked"] = results.not_checked;
  json["shortfalls"] = results.shortfalls();
  return dumped(json);
}

std::string json_target_list(const Results& results, const std::vector<TargetInfo>& targets) {
  Json json = json_header(results);
  json["targets"] = Json::array();
  for (const TargetInfo& target : targets) {
    Json faults = Json::array();
    for (const KnownFault& fault : target.known_faults) {
      faults.push_back({{"kind", name_of(fault.way.signature.kind)},
                        {"site", fault.way.signature.site.text()},
                        {"needs", conditions_text(fault.way.conditions)},
                        {"reason", fault.reason}});
    }
    json["targets"].push_back({{"name", target.name}, {"restrictions", target.restrictions}, {"known_faults", faults}});
  }
  return dumped(json);
}

}  // namespace collcheck
