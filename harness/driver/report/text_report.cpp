// The formats of plain text.
#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/report/reports.hpp"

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

// Every site and pairing of a target, and whether they add up to "verified".
std::string paths_text(const Results& results, const TargetPaths& paths) {
  std::string text = fmt::format("paths  {}\n", paths.target.text());
  for (const AllocationPaths& allocation : paths.allocations) {
    text += fmt::format("  allocated at {}  ({})\n", allocation.location, allocation.site);
    for (const Pairing& pairing : allocation.pairings) {
      text += fmt::format("    {:<44} {:>7} on {:<11}  '{}'\n",
                          pairing.free_site.empty() ? "NEVER FREED" : "freed at " + pairing.free_location,
                          pairing.blocks, pairing.role, case_line(pairing.example));
    }
  }
  if (paths.allocations.empty()) text += "  no case allocated anything\n";
  for (const std::string& site : paths.unreached.value_or(std::vector<std::string>()))
    text += fmt::format("  not reached: {}\n", site);
  text += fmt::format("  injected: {}, {}\n", plural(paths.failed_allocations, "failed allocation"),
                      plural(paths.failed_communications, "failed MPI call"));
  text += "  peak scratch of all ranks: " + plural(paths.peak_scratch, "byte");
  if (paths.shares_scratch)
    text += "; in replay mode, with shared buffers: " + plural(paths.peak_scratch_shared, "byte");
  const std::string doubt = why_unverified(results, paths);
  return fmt::format("{}\n  {}\n", text,
                     doubt.empty() ? "verified: every way out was taken, and every block was freed on each" : doubt);
}

}  // namespace

std::string finding_text(const Results& results, const Finding& finding) {
  std::vector<std::string> lines = account_of(finding, finding.fault.location, Detail::full);
  if (finding.has_sure_needs)
    append(lines, needs_lines(transformed(finding.triggers(), &Trigger::needs), Detail::full));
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

std::string target_list_text(const Results& results, const std::vector<Target>& targets, bool show_known) {
  std::size_t width = 0;
  for (const Target& target : targets) width = std::max(width, target.name.text().size());
  std::string text;
  for (const Target& target : targets) {
    std::vector<Kind> kinds;
    std::string faults;
    std::string last_reason;
    for (const auto& [way, reason] : known_faults_of(results, target.name)) {
      kinds.push_back(way.signature.kind);
      if (std::exchange(last_reason, reason) != reason) faults += printable(fmt::format("    {}\n", reason));
      faults += fmt::format("      {} needs {}\n", name_of(way.signature.kind), conditions_phrase(way.conditions));
    }
    std::vector<std::string> facts = transformed(target.restrictions, &Restriction::phrase);
    if (!kinds.empty()) facts.push_back("known faults: " + kinds_text(kinds));
    const std::string line = fmt::format("{:{}}  {}", target.name.text(), width, fmt::join(facts, "; "));
    text += fmt::format("{}\n{}", trim(line), show_known ? faults : "");
  }
  return text;
}

std::string lcov_report(const Results& results) {
  std::string text = "TN:collcheck\n";
  for (const auto& [file, lines] : results.coverage().files) {
    // The format has no way to quote a line break.
    if (file.find('\n') != std::string::npos) continue;
    const Coverage own{{{file, lines}}};
    text += fmt::format("SF:{}\n", std::filesystem::absolute(file).string());
    for (const auto& [line, reach] : lines)
      text += fmt::format("DA:{},{:d}\n", line, reach == Coverage::Reach::by_cases);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", own.lines(), own.lines(Coverage::Reach::by_cases));
  }
  return text;
}

}  // namespace collcheck
