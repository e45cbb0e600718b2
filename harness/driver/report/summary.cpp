// The lines that end a text report.
#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/report/reports.hpp"

namespace collcheck {
namespace {

using SummaryLines = std::vector<std::string>;

void add_listed(SummaryLines& lines, const SummaryLines& items, const std::string& indent = "  ") {
  constexpr std::size_t most = 20;
  for (std::size_t index = 0; index < std::min(items.size(), most); ++index) lines.push_back(indent + items[index]);
  if (items.size() > most) lines.push_back(fmt::format("  and {} more; --json lists them", items.size() - most));
}

// "139,892"
std::string grouped(std::int64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3;) text.insert(end -= 3, ",");
  return text;
}

std::string many(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string entries_text(std::int64_t count) { return fmt::format("{} {}", count, count == 1 ? "entry" : "entries"); }

Tally all_cases(const Results& results) {
  Tally all;
  for (const Tally& tally : results.targets) {
    all.passed += tally.passed;
    all.failed += tally.failed;
    all.outside += tally.outside;
    all.unchecked += tally.unchecked;
  }
  return all;
}

void add_account(SummaryLines& lines, const Results& results) {
  const Tally all = all_cases(results);
  lines.push_back("library: " + results.library);
  lines.push_back(fmt::format("{} on {}: {} passed, {} failed, {} unsupported", plural(all.cases(), "case"),
                              plural(std::ssize(results.targets), "target"), all.passed, all.failed,
                              all.unsupported()));
  for (const Tally& tally : results.targets) {
    SummaryLines facts = results.interrupted || results.breakdown ? SummaryLines() : tally.shortfalls();
    facts.push_back(tally.remark);
    if (tally.named || results.targets.size() <= 3 ||
        std::ranges::any_of(results.findings_of(tally.target), &Finding::is_new)) {
      facts.push_back(target_summary(results, tally));
      if (tally.outside > 0 && tally.checked() > 0)
        facts.push_back(fmt::format("{} unsupported: {}", tally.outside, tally.commonest_refusal(false)));
    }
    for (const std::string& fact : facts) {
      if (!fact.empty()) lines.push_back(fmt::format("  {}: {}", tally.target.text(), fact));
    }
  }
  const auto known = std::ranges::count_if(results.suppressions, &SuppressionUse::matches);
  if (known > 0) lines.push_back(plural(known, "known fault") + " met and suppressed; --show-known prints them");
  for (const SuppressionUse& use : results.suppressions) {
    if (use.matches > 0 && !use.is_shipped)
      lines.push_back(
          fmt::format("  {} matched {}: {}", plural(use.matches, "failure"), use.entry.origin, use.entry.line()));
  }
}

// Most of a shipped baseline's rarer faults are missed by any one run.
void add_unused_entries(SummaryLines& lines, const Results& results, Detail detail) {
  const bool lists_them = detail == Detail::full || results.fails_on_unused;
  SummaryLines unused;
  bool can_drop = false;
  for (const SuppressionUse& use : results.suppressions) {
    if (!use.is_unused() || (use.is_shipped && !lists_them)) continue;
    unused.push_back(fmt::format("{}: {}", use.entry.origin, use.entry.line()));
    can_drop |= !use.is_shipped && results.command != "replay";
  }
  if (unused.empty() || (!lists_them && !can_drop)) return;
  lines.push_back(fmt::format("{} matched nothing{}", entries_text(std::ssize(unused)),
                              can_drop ? "; add --drop-unused to take out what is mended" : ""));
  if (lists_them) add_listed(lines, unused);
}

void add_unreached(SummaryLines& lines, const Results& results, Detail detail) {
  constexpr std::size_t most_in_brief = 4;
  const Coverage coverage = results.coverage();
  SummaryLines places = coverage.places(Coverage::Reach::none, true);
  if (const std::size_t all = places.size(); detail == Detail::brief && all > most_in_brief + 1) {
    places.resize(most_in_brief);
    places.back() += fmt::format(" and {} more", all - most_in_brief);
  }
  std::string line = places.empty() ? "" : fmt::format("not reached: {}", fmt::join(places, ", "));
  if (const int left = coverage.lines(Coverage::Reach::by_failure); left > 0)
    line += fmt::format("{}`paths` checks the {} that only a failure reaches", line.empty() ? "" : "; ",
                        many(left, "line"));
  if (!line.empty()) lines.push_back(line);
}

void add_gaps(SummaryLines& lines, const Results& results, Detail detail) {
  if (detail == Detail::full) {
    for (const std::string& gap : results.not_checked) lines.push_back("not checked: " + gap);
    return;
  }
  SummaryLines gaps = results.not_checked_in_brief;
  if (const Tally all = all_cases(results); all.outside > 0 && all.checked() > 0) {
    const Tally& most = *std::ranges::max_element(results.targets, {}, &Tally::outside);
    gaps.insert(gaps.begin(),
                fmt::format("{} outside the contract ({})", many(all.outside, "case"), most.commonest_refusal(false)));
  }
  if (!gaps.empty()) lines.push_back(fmt::format("not checked: {} (--verbose says more)", fmt::join(gaps, "; ")));
  // What ended a run early is told by whoever catches it.
  if (!results.breakdown) add_listed(lines, results.shortfalls(), "");
}

// "41 targets on SimGrid 3.32, seed 1: 40 clean. 139,892 cases in 58 s."
std::string overview_line(const Results& results) {
  std::int64_t clean = 0;
  std::int64_t known = 0;
  std::int64_t partial = 0;
  for (const Tally& tally : results.targets) {
    const std::vector<const Finding*> findings = results.findings_of(tally.target);
    if (!tally.is_whole()) {
      ++partial;
    } else if (std::ranges::none_of(findings, &Finding::is_new)) {
      ++(findings.empty() && tally.failed == 0 ? clean : known);
    }
  }
  std::string states;
  for (const auto& [count, state] : {std::pair(clean, results.command == "replay" ? "passed" : "clean"),
                                     {known, "with known faults only"},
                                     {partial, "not checked in full"}}) {
    if (count > 0) states += fmt::format("{} {} {}", states.empty() ? ":" : ",", count, state);
  }
  std::string effort = fmt::format("{} in {:.{}f} s", many(all_cases(results).cases(), "case"), results.seconds,
                                   results.seconds < 10 ? 1 : 0);
  if (const Coverage coverage = results.coverage(); coverage.lines() > 0)
    effort += fmt::format(" reached {} of {}", grouped(coverage.lines(Coverage::Reach::by_cases)),
                          many(coverage.lines(), "line"));
  return fmt::format("{}{}{}{}. {}{}.", plural(std::ssize(results.targets), "target"),
                     results.library_title.empty() ? "" : " on " + results.library_title,
                     results.command == "replay" ? "" : fmt::format(", seed {}", results.seed), states,
                     results.interrupted ? "It was interrupted; " : "", effort);
}

// "1 new cause: a leak"
std::string verdict_line(const Results& results) {
  std::vector<Kind> kinds;
  for (const Cause& cause : results.causes) {
    if (cause.is_new) kinds.push_back(results.lead_of(cause).kind());
  }
  const bool falls_short = !results.shortfalls().empty();
  const auto partial = std::ssize(results.targets) - std::ranges::count_if(results.targets, &Tally::is_whole);
  const std::string caveat =
      results.breakdown ? "the run ended early" : fmt::format("{} not checked in full", plural(partial, "target"));
  if (kinds.empty() && falls_short) return "no verdict: " + caveat;
  if (kinds.empty() && results.has_failing_entries())
    return fmt::format("{} unused, so --fail-on-unused fails the run",
                       entries_text(std::ranges::count_if(results.suppressions, &SuppressionUse::is_unused)));
  if (kinds.empty()) return "no new findings";
  const std::string& first = name_of(kinds.front());
  const bool opens_with_vowel = first.find_first_of("aeio") == 0 || first.starts_with("un");
  return fmt::format("{}: {}{}", plural(std::ssize(kinds), "new cause"),
                     kinds.size() > 1 ? kinds_text(kinds) : (opens_with_vowel ? "an " : "a ") + first,
                     falls_short ? "; " + caveat : "");
}

}  // namespace

std::string kinds_text(const std::vector<Kind>& kinds) {
  std::map<std::string, int> counts;
  for (const Kind kind : kinds) ++counts[name_of(kind)];
  std::string text;
  for (const auto& [kind, count] : counts) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, kind);
  return text;
}

std::vector<std::string> summary_lines(const Results& results, Detail detail) {
  SummaryLines lines = {overview_line(results)};
  if (detail == Detail::full) add_account(lines, results);
  if (!results.paths.empty()) {
    const auto verified = std::ranges::count_if(
        results.paths, [&](const TargetPaths& paths) { return why_unverified(results, paths).empty(); });
    lines.push_back(fmt::format("{} of {} verified", verified, plural(std::ssize(results.paths), "target")));
  }
  add_unreached(lines, results, detail);
  add_gaps(lines, results, detail);
  add_unused_entries(lines, results, detail);
  append(lines, results.remarks);
  lines.push_back(verdict_line(results));
  return lines;
}

}  // namespace collcheck
