#include "driver/report/reports.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "build_paths.hpp"
#include "common/basics/ranges.hpp"

namespace collcheck {
namespace {

using Sarif = nlohmann::ordered_json;

// In a message, braces would be placeholders and "[text](target)" a link.
Sarif sarif_message(std::string_view text) {
  std::string literal;
  for (const char letter : text) {
    if (letter == '(' && literal.ends_with(']')) literal += ' ';
    literal.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return {{"text", literal}};
}

Sarif physical_location(const std::string& file, int line) {
  Sarif location = {{"artifactLocation", {{"uri", (file.starts_with('/') ? "file://" : "") + percent_encoded(file)}}}};
  if (line > 0) location["region"] = {{"startLine", line}};
  return location;
}

Sarif sarif_result(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  std::vector<std::string> lines = lead.message_lines();
  lines.front().insert(0, fmt::format("{} in {}: ", name_of(lead.kind()), lead.c.target.text()));
  append(lines, needs_lines(cause.needs, Detail::brief));
  append(lines, other_showings(results, cause));
  lines.push_back(results.replay_command(lead));
  Sarif location = {{"logicalLocations", Sarif::array({{{"fullyQualifiedName", lead.c.target.text()}}})}};
  if (!cause.source.file.empty())
    location["physicalLocation"] = physical_location(cause.source.file, cause.source.line);
  Sarif result = {{"ruleId", name_of(lead.kind())},
                  {"level", "error"},
                  {"message", sarif_message(fmt::to_string(fmt::join(lines, "\n")))},
                  {"locations", Sarif::array({location})},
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

std::string sarif_report(const Results& results) {
  Sarif run = {{"tool", {{"driver", {{"name", "collcheck"}, {"version", build_paths::version}}}}}};
  for (const KindRow& row : kind_rows)
    run["tool"]["driver"]["rules"].push_back({{"id", row.name}, {"shortDescription", {{"text", row.meaning}}}});
  // An empty list of results alone would say that all is well.
  const std::vector<std::string> shortfalls = results.shortfalls();
  Sarif invocation = {{"executionSuccessful", shortfalls.empty() && !results.interrupted}};
  for (const std::string& shortfall : shortfalls)
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", sarif_message(shortfall)}});
  run["invocations"].push_back(invocation);
  run["results"] = Sarif::array();
  for (const Cause& cause : results.causes) {
    if (cause.is_new) run["results"].push_back(sarif_result(results, cause));
  }
  const Sarif log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                     {"version", "2.1.0"},
                     {"runs", Sarif::array({run})}};
  return log.dump(1, ' ', false, Sarif::error_handler_t::replace) + "\n";
}

}  // namespace collcheck
