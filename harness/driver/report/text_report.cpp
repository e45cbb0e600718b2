#include "driver/report/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/basics/text.hpp"
#include "driver/report/cause_words.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_listed = 20;

// Messages quote the checked code's own output, which must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0 && letter != '\n'; }, '?');
  return text;
}

std::string listed(const std::vector<std::string>& lines, const std::string& indent = "  ") {
  std::string text;
  for (std::size_t index = 0; index < std::min(lines.size(), most_listed); ++index)
    text += indent + lines[index] + "\n";
  return lines.size() > most_listed
             ? text + fmt::format("  and {} more; --json lists them\n", lines.size() - most_listed)
             : text;
}

// "2 crash, 1 leak"
std::string tally_text(const std::map<std::string, int>& by_kind) {
  std::string text;
  for (const auto& [kind, count] : by_kind) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, kind);
  return text;
}

std::string counts_text(const Results& results) {
  Tally all;
  for (const Tally& tally : results.targets) {
    all.passed += tally.passed;
    all.failed += tally.failed;
    all.outside += tally.outside;
    all.unchecked += tally.unchecked;
  }
  const std::string seed = results.command == "replay" ? "" : fmt::format(", seed {}", results.seed);
  return fmt::format("{}{} on {} in {:.1f} s{}: {} passed, {} failed, {} unsupported\n",
                     results.interrupted ? "interrupted after " : "", plural(all.cases(), "case"),
                     plural(std::ssize(results.targets), "target"), results.seconds, seed, all.passed, all.failed,
                     all.unsupported());
}

std::string targets_text(const Results& results) {
  std::vector<std::string> lines;
  std::vector<std::string> summaries;
  std::int64_t unlisted = 0;
  std::vector<TargetFindings> targets = findings_by_target(results);
  targets.resize(results.targets.size());
  for (const TargetFindings& target : targets) {
    const Tally& tally = target.tally;
    const bool is_of_interest = tally.named || targets.size() <= 3;
    const auto add = [&](const std::string& text) {
      lines.push_back(fmt::format("{}: {}", tally.target.text(), text));
    };
    if (!tally.remark.empty()) add(tally.remark);
    if (is_of_interest || std::ranges::any_of(target.findings, &Finding::is_new)) {
      if (const std::string summary = target_summary(results, target); !summary.empty())
        summaries.push_back(tally.target.text() + ": " + summary);
    }
    if (results.interrupted || results.breakdown) continue;
    for (const std::string& why : tally.shortfalls()) add(why);
    if (tally.outside == 0 || tally.checked() == 0) continue;
    if (is_of_interest) add(fmt::format("{} unsupported: {}", tally.outside, tally.commonest_refusal(false)));
    unlisted += static_cast<int>(!is_of_interest);
  }
  std::string text = listed(summaries) + listed(lines);
  if (unlisted == 0) return text;
  return fmt::format("{}  {} with some unsupported cases; --json says why\n", text,
                     plural(unlisted, lines.empty() ? "target" : "other target"));
}

std::string suppressions_text(const Results& results, bool show_known) {
  std::vector<std::string> matched;
  std::vector<std::string> unused;
  std::int64_t known = 0;
  std::int64_t shipped_unused = 0;
  for (const SuppressionUse& use : results.suppressions) {
    const std::string entry = fmt::format("{}: {}", use.entry.origin, use.entry.line());
    known += static_cast<int>(use.matches > 0);
    shipped_unused += static_cast<int>(use.is_unused() && use.is_shipped);
    if (use.matches > 0 && !use.is_shipped)
      matched.push_back(fmt::format("{} matched {}", plural(use.matches, "failure"), entry));
    if (use.is_unused()) unused.push_back(entry);
  }
  std::string text;
  if (known > 0)
    text += fmt::format("{} met and suppressed{}\n{}", plural(known, "known fault"),
                        show_known ? "" : "; see them with --show-known", listed(matched));
  if (unused.empty()) return text;
  // Most of a shipped baseline's rarer faults are missed by any one run.
  const bool too_many = shipped_unused == std::ssize(unused) && unused.size() > most_listed;
  text += fmt::format("{} unused, having matched nothing{}\n", plural(std::ssize(unused), "suppression"),
                      too_many ? "; --json lists them" : ":");
  return too_many ? text : text + listed(unused);
}

std::string verdict_text(const Results& results) {
  std::map<std::string, int> by_kind;
  std::set<std::string> targets;
  std::int64_t total = 0;
  for (const Finding& finding : results.findings) {
    if (!finding.is_new()) continue;
    ++by_kind[name_of(finding.kind())];
    targets.insert(finding.c.target.text());
    ++total;
  }
  const bool falls_short = !results.shortfalls().empty();
  const auto partial = std::ssize(results.targets) - std::ranges::count_if(results.targets, &Tally::is_whole);
  const std::string caveat =
      results.breakdown ? "the run ended early" : fmt::format("{} not checked in full", plural(partial, "target"));
  if (total == 0) return falls_short ? fmt::format("no verdict: {}\n", caveat) : "no new findings\n";
  const auto causes = std::ranges::count_if(results.causes, &Cause::is_new);
  return fmt::format("{}, seen as {} in {}: {}{}\n", plural(causes, "cause"), plural(total, "new finding"),
                     plural(std::ssize(targets), "target"), tally_text(by_kind), falls_short ? "; " + caveat : "");
}

// Without a list of findings, it is of the lead alone.
std::string cause_text(const Results& results, const Cause& cause, const Finding& lead) {
  const std::vector<Conditions>& needs = cause.needs;
  constexpr std::size_t most_alternatives = 4;
  std::string text = fmt::format("{}  {}{}{}\n", name_of(lead.kind()), lead.c.target.text(),
                                 lead.suppression ? "  (known)" : "", cause.is_plain ? "      on plain arguments" : "");
  for (const std::string& line : account_of(lead, cause.location)) text += "  " + line + "\n";
  if (lead.fault.symptom.detector != Tool::native)
    text += "  reported by " + name_of(lead.fault.symptom.detector) + "\n";
  if (!lead.confirmed) text += "  neither confirmed nor shrunk, since the run ended early\n";
  std::vector<std::string> facts;
  if (!needs.empty()) facts.push_back("needs: " + conditions_phrase(needs.front()));
  if (lead.out_of > 0) facts.push_back(fmt::format("seen in {} of {}", lead.seen, plural(lead.out_of, "case")));
  if (!facts.empty()) text += fmt::format("  {}\n", fmt::join(facts, "      "));
  for (std::size_t index = 1; index < std::min(needs.size(), most_alternatives); ++index)
    text += "  or: " + conditions_phrase(needs[index]) + "\n";
  if (needs.size() > most_alternatives) text += "  or more that --json lists\n";
  return text + (cause.findings.empty() ? "" : listed(other_showings(results, cause))) + "  " +
         results.replay_command(lead) + "\n";
}

}  // namespace

std::string finding_text(const Results& results, const Finding& finding) {
  std::vector<Conditions> needs;
  if (finding.needs) needs.push_back(*finding.needs);
  for (const Trigger& other : finding.other_triggers) needs.push_back(other.needs);
  return printable(cause_text(results, {.location = finding.fault.location, .needs = needs}, finding));
}

std::string text_report(const Results& results, bool show_known) {
  std::string text;
  for (const TargetPaths& paths : results.paths) text += paths_text(results, paths) + "\n";
  for (const Cause& cause : results.causes) {
    if (!show_known && !cause.is_new) continue;
    text += cause_text(results, cause, results.lead_of(cause)) + "\n";
  }
  text += "library: " + results.library + "\n" + counts_text(results) + targets_text(results) +
          suppressions_text(results, show_known);
  if (!results.paths.empty()) {
    const auto verified =
        std::ranges::count_if(results.paths, [&](const TargetPaths& paths) { return is_verified(results, paths); });
    text += fmt::format("{} of {} verified\n", verified, plural(std::ssize(results.paths), "target"));
  }
  text += listed(results.remarks, "");
  for (const std::string& gap : results.not_checked) text += "not checked: " + gap + "\n";
  return printable(text + verdict_text(results));
}

std::string target_list_text(const std::vector<TargetInfo>& targets, bool show_known) {
  std::size_t width = 0;
  for (const TargetInfo& target : targets) width = std::max(width, target.name.size());
  std::string text;
  for (const TargetInfo& target : targets) {
    std::map<std::string, int> by_kind;
    for (const KnownFault& fault : target.known_faults) ++by_kind[name_of(fault.way.signature.kind)];
    std::vector<std::string> facts = target.restrictions;
    if (!by_kind.empty()) facts.push_back("known faults: " + tally_text(by_kind));
    text += fmt::format("{}\n", trim(fmt::format("{:{}}  {}", target.name, width, fmt::join(facts, "; "))));
    for (const KnownFault& fault : show_known ? target.known_faults : std::vector<KnownFault>()) {
      text +=
          fmt::format("    {} needs {}\n", name_of(fault.way.signature.kind), conditions_phrase(fault.way.conditions));
    }
  }
  return text;
}

}  // namespace collcheck
