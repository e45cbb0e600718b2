#include "driver/report/reports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/report/summary.hpp"

namespace collcheck {
namespace {

// Messages quote the checked code's own output, which must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0 && letter != '\n'; }, '?');
  return text;
}

std::string block_text(const Results& results, const Finding& finding, const std::string& facts,
                       std::vector<std::string> lines) {
  constexpr std::size_t facts_column = 66;
  const std::string title =
      fmt::format("{}  {}{}", name_of(finding.kind()), finding.c.target.text(), finding.suppression ? "  (known)" : "");
  if (finding.fault.symptom.detector != Tool::native)
    lines.push_back("reported by " + name_of(finding.fault.symptom.detector));
  if (!finding.confirmed) lines.emplace_back("neither confirmed nor shrunk, since the run ended early");
  lines.push_back(results.replay_command(finding));
  return fmt::format("{}\n  {}\n", facts.empty() ? title : fmt::format("{:{}}  {}", title, facts_column, facts),
                     fmt::join(lines, "\n  "));
}

std::string cause_text(const Results& results, const Cause& cause, Detail detail) {
  std::vector<std::string> lines = account_of(results.lead_of(cause), cause.location, detail);
  append(lines, needs_lines(cause.needs, detail));
  append(lines, other_showings(results, cause));
  return block_text(results, results.lead_of(cause), cause_facts(results, cause), lines);
}

}  // namespace

std::string finding_text(const Results& results, const Finding& finding) {
  std::vector<std::string> lines = account_of(finding, finding.fault.location, Detail::full);
  append(lines, needs_lines(finding.sure_needs(), Detail::full));
  const std::string seen =
      finding.out_of == 0 ? "" : fmt::format("{} of {}", finding.seen, plural(finding.out_of, "case"));
  return printable(block_text(results, finding, seen, lines));
}

std::string text_report(const Results& results, bool show_known, Detail detail) {
  std::string text;
  for (const TargetPaths& paths : results.paths) text += paths_text(results, paths) + "\n";
  for (const Cause& cause : results.causes) {
    if (show_known || cause.is_new) text += cause_text(results, cause, detail) + "\n";
  }
  return printable(fmt::format("{}{}\n", text, fmt::join(summary_lines(results, detail), "\n")));
}

std::string target_list_text(const std::vector<TargetInfo>& targets, bool show_known) {
  std::size_t width = 0;
  for (const TargetInfo& target : targets) width = std::max(width, target.name.size());
  std::string text;
  for (const TargetInfo& target : targets) {
    std::vector<Kind> kinds;
    for (const KnownFault& fault : target.known_faults) kinds.push_back(fault.way.signature.kind);
    std::vector<std::string> facts = target.restrictions;
    if (!kinds.empty()) facts.push_back("known faults: " + kinds_text(kinds));
    text += fmt::format("{}\n", trim(fmt::format("{:{}}  {}", target.name, width, fmt::join(facts, "; "))));
    std::string reason;
    for (const KnownFault& fault : show_known ? target.known_faults : std::vector<KnownFault>()) {
      if (std::exchange(reason, fault.reason) != fault.reason) text += printable(fmt::format("    {}\n", reason));
      text += fmt::format("      {} needs {}\n", name_of(fault.way.signature.kind),
                          conditions_phrase(fault.way.conditions));
    }
  }
  return text;
}

}  // namespace collcheck
