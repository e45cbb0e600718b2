#include "driver/report/records.hpp"

#include <fmt/core.h>

#include <functional>
#include <set>
#include <utility>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {

namespace {

// SimGrid's algorithms run one another, so a mistake in one's code is the same in whichever target it shows.
Way way_of(const Finding& finding, const Case& c, Conditions needs, Means means) {
  for (const Condition& condition : finding.untried) {
    if (condition.holds(c) && !contains(needs, condition)) needs.push_back(condition);
  }
  const Signature& signature = finding.fault.signature;
  const bool is_in_own_code = row_of(signature.kind).site != SiteValue::none && signature.site == entry_site(c.target);
  return {c.target,
          signature,
          needs,
          finding.unsteady.has_value(),
          c.target.family->has_binding && (is_in_own_code || is_named_by_site(signature.kind, c.target)),
          {c.target.family->is_loaded() ? means.engine : &simulator, means.tool}};
}

// Ways that show the same and are set off alike need no more than they have in common.
std::vector<Way> joined(std::vector<Way> ways) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Way& way : ways) {
      for (const Way& other : ways) {
        const bool is_same_code = way.target == other.target || !way.target.family->is_loaded();
        if (way.signature.kind != other.signature.kind || way.is_unsteady != other.is_unsteady || !is_same_code ||
            way.relative_site() != other.relative_site() || !are_triggered_alike(way.conditions, other.conditions))
          continue;
        const Conditions common = common_needs(way.conditions, other.conditions);
        has_changed |= std::exchange(way.conditions, common) != common;
        way.is_anywhere |= other.is_anywhere && other.conditions == common;
      }
    }
  }
  // What several targets show alike at one site is the site's doing.
  for (Way& way : ways) {
    std::set<std::string> targets;
    for (const Way& other : ways) {
      if (other.signature == way.signature && other.conditions == way.conditions) targets.insert(other.target.text());
    }
    way.is_anywhere |= way.target.family->has_binding && targets.size() >= 3 && !triggers_in(way.conditions).empty();
  }
  std::set<std::string> seen;
  std::erase_if(ways, [&](const Way& way) { return !seen.insert(Suppression{{way}}.line()).second; });
  return ways;
}

// With the ways of the entries that it takes the place of, which are added to `replaced`.
std::optional<Suppression> entry_for(const Cause& cause, const Results& results, std::set<std::size_t>& replaced) {
  Suppression entry;
  for (const std::size_t index : cause.findings) {
    const Finding& finding = results.findings[index];
    if (finding.suppression && replaced.insert(*finding.suppression).second) {
      const Suppression& old = results.suppressions[*finding.suppression].entry;
      if (entry.ways.empty()) entry = {{}, old.reason, {}, old.library_build};
      append(entry.ways, old.ways);
    } else if (finding.is_new() && finding.needs) {
      if (entry.ways.empty())
        entry.reason = fmt::format("{}; {}{}", finding.summary(), Suppression::example_mark, case_line(finding.c));
      entry.ways.push_back(way_of(finding, finding.c, *finding.needs, results.means));
      for (const Trigger& other : finding.other_triggers)
        entry.ways.push_back(way_of(finding, other.c, other.needs, results.means));
    }
  }
  entry.ways = joined(std::move(entry.ways));
  return entry.ways.empty() ? std::nullopt : std::optional(entry);
}

}  // namespace

SuppressionChanges suppression_changes(const Results& results, bool regroup) {
  std::vector<SuppressionChanges::Addition> of_causes;
  std::set<std::size_t> replaced;
  for (const Cause& cause : results.causes) {
    if (!cause.is_new && !regroup) continue;
    const std::set<std::size_t> before = replaced;
    std::optional<Suppression> entry = entry_for(cause, results, replaced);
    if (!entry) continue;
    of_causes.push_back({std::move(*entry)});
    for (const std::size_t index : replaced) {
      if (!before.contains(index)) of_causes.back().replaced.push_back(results.suppressions[index].entry);
    }
  }
  SuppressionChanges changes{.records = results.pass_records};
  for (std::size_t index = 0; const SuppressionUse& use : results.suppressions) {
    if (!replaced.contains(index++) && !use.is_dropped && (!use.is_shipped || use.matches > 0))
      changes.added.push_back({use.entry});
  }
  append(changes.added, of_causes);
  std::ranges::stable_sort(
      changes.added, [](const auto& a, const auto& b) { return a.entry.target().text() < b.entry.target().text(); });
  std::erase_if(changes.records, std::mem_fn(&PassRecord::is_shipped));
  return changes;
}

std::string cases_file(const Results& results, std::string existing) {
  std::set<std::string> present;
  for_each_line(existing, "the case file",
                [&](std::string_view line, int /*number*/) { present.insert(case_line(parse_case(line))); });
  const char* ending = existing.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  for (const Finding& finding : results.findings) {
    if (!finding.is_new()) continue;
    const auto add = [&](const Case& c) {
      const std::string line = case_line(c);
      if (!present.insert(case_line(parse_case(line))).second) return;
      if (!existing.empty() && existing.back() != '\n') existing += ending;
      existing += fmt::format("{}  # {}{}", line, name_of(finding.kind()), ending);
    };
    add(finding.c);
    for (const Trigger& other : finding.other_triggers) add(other.c);
  }
  return existing;
}

}  // namespace collcheck
