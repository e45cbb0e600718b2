// collcheck's own JSON, and SARIF.
#include <nlohmann/json.hpp>

#include "build_paths.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/reports.hpp"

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

Json target_json(const Results& results, const Tally& tally) {
  Json json = {{"name", tally.target.text()},
               {"cases", tally.cases()},
               {"passed", tally.passed},
               {"failed", tally.failed},
               {"unsupported", tally.unsupported()},
               {"unchecked", tally.unchecked}};
  if (tally.drawn) json["drawn"] = *tally.drawn;
  if (const Coverage& coverage = tally.coverage; coverage.lines() > 0) {
    json["coverage"] = {{"lines", coverage.lines()},
                        {"reached", coverage.lines(Coverage::Reach::by_cases)},
                        {"unreached", coverage.places(Coverage::Reach::none, false)},
                        {"after_failure", coverage.places(Coverage::Reach::by_failure, false)}};
  }
  for (const auto& [refusal, times] : tally.refusals) json["unsupported_because"][refusal.why] = times;
  if (!tally.is_whole()) json["shortfalls"] = tally.shortfalls();
  if (!tally.remark.empty()) json["remark"] = tally.remark;
  if (const std::string summary = target_summary(results, tally); !summary.empty()) json["summary"] = summary;
  return json;
}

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
               {"summary", fmt::format("{} in {}: {}", name_of(lead.kind()), lead.c.target.text(), lead.summary())},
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
          {"verified", why_unverified(results, paths).empty()},
          {"allocations", allocations},
          {"unreached", paths.unreached ? Json(*paths.unreached) : Json()},
          {"failed_allocations", paths.failed_allocations},
          {"failed_communications", paths.failed_communications},
          {"peak_scratch", paths.peak_scratch},
          {"peak_scratch_shared", paths.peak_scratch_shared}};
}

// In a message, braces would be placeholders and "[text](target)" a link.
Json sarif_message(std::string_view text) {
  std::string literal;
  for (const char letter : text) {
    if (letter == '(' && literal.ends_with(']')) literal += ' ';
    literal.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return {{"text", literal}};
}

Json physical_location(const std::string& file, int line) {
  Json location = {{"artifactLocation", {{"uri", (file.starts_with('/') ? "file://" : "") + percent_encoded(file)}}}};
  if (line > 0) location["region"] = {{"startLine", line}};
  return location;
}

Json sarif_result(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  std::vector<std::string> lines = lead.message_lines();
  lines.front().insert(0, fmt::format("{} in {}: ", name_of(lead.kind()), lead.c.target.text()));
  append(lines, needs_lines(cause.needs, Detail::brief));
  append(lines, other_showings(results, cause));
  lines.push_back(results.replay_command(lead));
  Json location = {{"logicalLocations", Json::array({{{"fullyQualifiedName", lead.c.target.text()}}})}};
  if (!cause.source.file.empty())
    location["physicalLocation"] = physical_location(cause.source.file, cause.source.line);
  Json result = {{"ruleId", name_of(lead.kind())},
                 {"level", "error"},
                 {"message", sarif_message(fmt::to_string(fmt::join(lines, "\n")))},
                 {"locations", Json::array({location})},
                 {"partialFingerprints", {{"collcheckCause/v1", cause.id}}}};
  for (int id = 0; const NamedPlace& place : lead.fault.places) {
    const Frame& frame = place.frames.front();
    if (frame.file.empty() || frame.location() == cause.location) continue;
    result["relatedLocations"].push_back({{"id", ++id},
                                          {"physicalLocation", physical_location(frame.file, frame.line)},
                                          {"message", sarif_message(place.role)}});
  }
  return result;
}

}  // namespace

std::string json_report(const Results& results) {
  Json json = json_header(results);
  json["interrupted"] = results.interrupted;
  // No kind is a mere note, but scripts may still read that list.
  for (const char* list : {"targets", "causes", "findings", "notes", "suppressions"}) json[list] = Json::array();
  for (const Tally& tally : results.targets) json["targets"].push_back(target_json(results, tally));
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
  json["skipped"] = transformed(results.skipped, &TargetName::text);
  json["remarks"] = results.remarks;
  json["not_checked"] = results.not_checked;
  json["shortfalls"] = results.shortfalls();
  return dumped(json);
}

std::string json_target_list(const Results& results, const std::vector<Target>& targets) {
  Json json = json_header(results);
  json["targets"] = Json::array();
  for (const Target& target : targets) {
    Json faults = Json::array();
    for (const auto& [way, reason] : known_faults_of(results, target.name)) {
      faults.push_back({{"kind", name_of(way.signature.kind)},
                        {"site", way.signature.site.text()},
                        {"needs", conditions_text(way.conditions)},
                        {"reason", reason}});
    }
    const std::vector<std::string> restrictions = transformed(target.restrictions, &Restriction::phrase);
    json["targets"].push_back({{"name", target.name.text()}, {"restrictions", restrictions}, {"known_faults", faults}});
  }
  return dumped(json);
}

std::string sarif_report(const Results& results) {
  Json run = {{"tool", {{"driver", {{"name", "collcheck"}, {"version", build_paths::version}}}}}};
  for (const KindRow& row : kind_rows)
    run["tool"]["driver"]["rules"].push_back({{"id", row.name}, {"shortDescription", {{"text", row.meaning}}}});
  // An empty list of results alone would say that all is well.
  const std::vector<std::string> shortfalls = results.shortfalls();
  Json invocation = {{"executionSuccessful", shortfalls.empty() && !results.interrupted}};
  for (const std::string& shortfall : shortfalls)
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", sarif_message(shortfall)}});
  run["invocations"].push_back(invocation);
  run["results"] = Json::array();
  for (const Cause& cause : results.causes) {
    if (cause.is_new) run["results"].push_back(sarif_result(results, cause));
  }
  return dumped({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}});
}

}  // namespace collcheck
