
#include "common/basics/text.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/reports.hpp"

namespace collcheck {
namespace {

pugi::xml_node add_test_of(pugi::xml_node suite, const TargetName& target, const SourceLine& source = {}) {
  const std::string group = fmt::format("{}.{}", target.family->name, target.operation.name());
  if (source.file.empty()) return add_element(suite, "testcase", {{"classname", group}, {"name", target.text()}});
  return add_element(suite, "testcase",
                     {{"classname", group}, {"name", target.text()}, {"file", source.file}, {"line", source.line}});
}

// Of the target's first new cause that has one.
SourceLine line_to_mark(const Results& results, const TargetName& target) {
  const auto is_its = [&](std::size_t index) { return results.findings[index].c.target == target; };
  for (const Cause& cause : results.causes) {
    if (cause.is_new && !cause.source.file.empty() && std::ranges::any_of(cause.findings, is_its)) return cause.source;
  }
  return {};
}

// Most CI systems show one failure for a test case, so that holds all of the target's new findings.
void add_test_case(pugi::xml_node suite, const Results& results, const Tally& tally) {
  const pugi::xml_node test = add_test_of(suite, tally.target, line_to_mark(results, tally.target));
  std::string output = fmt::format("{}: {} passed, {} failed, {} unsupported\n", plural(tally.cases(), "case"),
                                   tally.passed, tally.failed, tally.unsupported());
  if (!tally.remark.empty()) output += tally.remark + "\n";
  std::string failure;
  std::string summary;
  std::set<std::string> kinds;
  for (const Finding* finding : results.findings_of(tally.target)) {
    (finding->is_new() ? failure : output) += "\n" + finding_text(results, *finding);
    if (!finding->is_new()) continue;
    if (summary.empty()) summary = name_of(finding->kind()) + ": " + finding->headline();
    kinds.insert(name_of(finding->kind()));
  }
  if (!failure.empty()) {
    add_element(test, "failure", {{"type", fmt::format("{}", fmt::join(kinds, ","))}, {"message", summary}}, failure);
  } else if (!tally.is_whole()) {
    add_element(test, "skipped", {{"message", fmt::to_string(fmt::join(tally.shortfalls(), "; "))}});
  }
  add_element(test, "system-out", {}, output);
}

}  // namespace

std::string junit_report(const Results& results) {
  pugi::xml_document document;
  const pugi::xml_node suites = add_element(document, "testsuites", {{"name", "collcheck"}});
  const pugi::xml_node suite = add_element(suites, "testsuite", {{"name", "collcheck " + results.command}});
  const pugi::xml_node properties = add_element(suite, "properties");
  add_element(properties, "property", {{"name", "library"}, {"value", results.library}});
  add_element(properties, "property", {{"name", "seed"}, {"value", results.seed}});
  add_element(properties, "property", {{"name", "interrupted"}, {"value", results.interrupted}});
  for (const Tally& tally : tallies_with_bindings(results)) add_test_case(suite, results, tally);
  for (const TargetName& target : results.skipped)
    add_element(add_test_of(suite, target), "skipped", {{"message", "unchanged since a green run"}});

  // A skipped test case alone would leave the report green.
  if (const std::vector<std::string> shortfalls = results.shortfalls(); !shortfalls.empty()) {
    const pugi::xml_node test = add_element(suite, "testcase", {{"classname", "collcheck"}, {"name", results.command}});
    add_element(test, "error", {{"message", shortfalls.front()}}, fmt::to_string(fmt::join(shortfalls, "\n")));
  }

  for (pugi::xml_node totals : {suites, suite}) {
    totals.append_attribute("tests") = suite.select_nodes("testcase").size();
    totals.append_attribute("failures") = suite.select_nodes("testcase/failure").size();
    totals.append_attribute("errors") = suite.select_nodes("testcase/error").size();
    totals.append_attribute("skipped") = suite.select_nodes("testcase/skipped").size();
    totals.append_attribute("time") = fmt::format("{:.3f}", results.seconds).c_str();
  }
  return markup_of(document, pugi::format_default);
}

}  // namespace collcheck
