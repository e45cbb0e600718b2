// What a run changes in the files that later runs read. Other runs may change them too in the meantime.
#include "driver/cli/records.hpp"

#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/run/campaign.hpp"
#include "driver/shrink/triggers.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

// SimGrid's algorithms run one another, so a mistake in one's code is the same in whichever target it shows.
Way way_of(const Finding& finding, const Trigger& trigger, Means means) {
  const Case& c = trigger.c;
  Conditions needs = trigger.needs;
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

// It takes the place of the entries of the cause's known findings, and has their ways too.
SuppressionChanges::Addition addition_for(const Cause& cause, const Results& results) {
  Suppression entry;
  std::set<std::size_t> replaced;
  for (const std::size_t index : cause.findings) {
    const Finding& finding = results.findings[index];
    if (finding.suppression && replaced.insert(*finding.suppression).second) {
      const Suppression& old = results.suppressions[*finding.suppression].entry;
      if (entry.ways.empty()) entry = {{}, old.reason, {}, old.library_build};
      append(entry.ways, old.ways);
    } else if (finding.is_new() && finding.needs) {
      if (entry.ways.empty())
        entry.reason = fmt::format("{}; {}{}", finding.summary(), Suppression::example_mark, case_line(finding.c));
      for (const Trigger& trigger : finding.triggers()) entry.ways.push_back(way_of(finding, trigger, results.means));
    }
  }
  entry.ways = joined(std::move(entry.ways));
  return {entry, transformed(replaced, [&](std::size_t index) { return results.suppressions[index].entry; })};
}

// Whether the entry's smallest case is checked, and neither it nor any case of the run shows the fault.
bool is_mended(const Suppression& entry, const Target& target, const ThreadPool& pool, const Results& results) {
  const SuppressionSet alone({entry}, results.library_builds);
  const auto show_it = [&](const std::vector<Finding>& findings) {
    return std::ranges::any_of(
        findings, [&](const Finding& finding) { return alone.match(finding.c, finding.fault.signature).has_value(); });
  };
  const std::optional<Case> example = entry.example();
  if (!example || show_it(results.findings)) return false;
  try {
    Results there;
    const SuppressionSet none;
    Replay{{*example}, {target}}.run(pool, none, there);
    return there.targets.front().checked() > 0 && !show_it(there.findings);
  } catch (const std::exception&) {
    return false;  // the run's own reports matter more
  }
}

// The file may hold records that the run has not read, such as another shard's. Its outcomes go on top of those.
void take_in_records(const std::vector<PassRecord>& records, const std::vector<Target>& targets, PassHistory& history,
                     Results& results) {
  std::vector<PassRecord>& own = results.pass_records;
  for (const Target& target : targets) {
    for (const PassRecord& record : records) {
      if (record.target != target.name) continue;
      std::erase_if(own,
                    [&](const PassRecord& each) { return each.target == target.name && each.series == record.series; });
      own.insert(own.begin(), record);
    }
    if (contains(records, target.name, &PassRecord::target)) history.write(target);
  }
}

}  // namespace

std::vector<Suppression> mended_entries(const SuppressionFile& before, const std::vector<Target>& targets,
                                        const ThreadPool& pool, Results& results) {
  if (before.entries.empty() || results.command == "replay" || results.interrupted || results.breakdown) return {};
  std::set<std::string> applied;
  for (const SuppressionUse& use : results.suppressions) applied.insert(use.entry.line());
  // A fault may need another engine, tool or build of the library.
  const auto has_run = [&](const Way& way) {
    return contains(targets, way.target, &Target::name) && !way.is_unsteady &&
           way.can_show(results.means, before.records);
  };
  std::vector<Suppression> mended = filtered(before.entries, [&](const Suppression& entry) {
    return !applied.contains(entry.line()) && std::ranges::all_of(entry.ways, has_run) &&
           (entry.library_build.empty() || entry.library_build == build_of(entry.target(), results.library_builds)) &&
           is_mended(entry, *find_by(targets, entry.target(), &Target::name), pool, results);
  });
  for (const Suppression& entry : mended)
    results.remarks.push_back(
        fmt::format("{} is dropped, since its case no longer shows it: {}", entry.origin, entry.line()));
  return mended;
}

void write_suppressions(const Options& options, const SuppressionFile& before, const std::vector<Suppression>& mended,
                        const std::vector<Target>& targets, PassHistory& history, Results& results) {
  SuppressionChanges changes{.dropped = mended};
  // What was in the file is not added again, so that what was taken out during the run stays out.
  std::set<std::string> had;
  for (const Suppression& entry : before.entries) had.insert(entry.line());
  std::vector<SuppressionChanges::Addition> of_causes;
  std::set<std::string> replaced;
  for (const Cause& cause : results.causes) {
    if (!cause.is_new && !options.regroup) continue;
    const SuppressionChanges::Addition addition = addition_for(cause, results);
    if (!addition.entry.ways.empty()) of_causes.push_back(addition);
    for (const Suppression& old : addition.replaced) replaced.insert(old.origin);
  }
  for (const SuppressionUse& use : results.suppressions) {
    const bool is_wanted = !use.is_dropped && (!use.is_shipped || use.matches > 0);
    if (is_wanted && !replaced.contains(use.entry.origin) && !had.contains(use.entry.line()))
      changes.added.push_back({use.entry});
  }
  append(changes.added, of_causes);
  std::ranges::stable_sort(changes.added, {}, [](const auto& addition) { return addition.entry.target().text(); });
  const std::string& path = options.write_suppressions;
  update_whole(path, [&](const std::string& content) {
    take_in_records(SuppressionFile::parse(content, path).records, targets, history, results);
    changes.records = filtered(results.pass_records, [](const PassRecord& record) { return !record.is_shipped; });
    return rewritten_suppressions(content, path, changes, results.library_builds);
  });
}

void drop_unused_entries(Results& results) {
  if (results.interrupted || results.breakdown) return;
  const auto was_checked = [&](const Way& way) {
    const Tally* tally = find_by(results.targets, way.target, &Tally::target);
    return tally != nullptr && tally->is_whole();
  };
  for (SuppressionUse& use : results.suppressions) {
    if (!use.is_unused() || use.is_shipped) continue;
    if (!std::ranges::all_of(use.entry.ways, was_checked)) {
      results.remarks.push_back(use.entry.origin + " stays, since not all of its targets were checked in full");
      continue;
    }
    if (is_stream(use.file)) throw HarnessError("--drop-unused cannot change {}, which is no regular file", use.file);
    update_whole(use.file, [&](const std::string& content) {
      return rewritten_suppressions(content, use.file, {.dropped = {use.entry}}, results.library_builds);
    });
    use.is_dropped = true;
    results.remarks.push_back(
        fmt::format("{} is dropped, since no case shows it: {}", use.entry.origin, use.entry.line()));
  }
}

void add_new_cases(const std::string& path, const Results& results) {
  update_whole(path, [&](std::string content) {
    std::set<std::string> present;
    const auto note = [&](std::string_view line, int /*number*/ = 0) {
      return present.insert(case_line(parse_case(line))).second;
    };
    for_each_line(content, "the case file", note);
    const char* ending = content.find("\r\n") == std::string::npos ? "\n" : "\r\n";
    for (const Finding& finding : results.findings) {
      for (const Trigger& way : finding.triggers()) {
        if (!finding.is_new() || !note(case_line(way.c))) continue;
        if (!content.empty() && content.back() != '\n') content += ending;
        content += fmt::format("{}  # {}{}", case_line(way.c), name_of(finding.kind()), ending);
      }
    }
    return content;
  });
}

}  // namespace collcheck
