#include "driver/cli/suppression_output.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/report/records.hpp"
#include "driver/run/replay.hpp"
#include "driver/suppress/rewriting.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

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
    bool has_any = false;
    for (const PassRecord& record : records) {
      if (record.target != target.name) continue;
      has_any = true;
      std::erase_if(own,
                    [&](const PassRecord& each) { return each.target == target.name && each.series == record.series; });
      own.insert(own.begin(), record);
    }
    if (has_any) history.write(target);
  }
}

}  // namespace

SuppressionOutput::SuppressionOutput(const Options& options) : options_(options) {
  const std::string& path = options.write_suppressions;
  if (is_stream(path) || !std::filesystem::exists(path)) return;
  const std::string content = read_text_file(path);
  first_entries_ = parse_suppressions(content, path);
  first_records_ = parse_pass_records(content, path);
}

// Not if the fault may need another engine, tool or build of the library.
bool SuppressionOutput::can_judge(const Suppression& entry, const std::vector<Target>& targets,
                                  const Results& results) const {
  const auto has_run = [&](const Way& way) {
    return contains(targets, way.target, &Target::name) && !way.is_unsteady &&
           way.can_show(results.means, first_records_);
  };
  return std::ranges::all_of(entry.ways, has_run) &&
         (entry.library_build.empty() || entry.library_build == build_of(entry.target(), results.library_builds));
}

void SuppressionOutput::find_mended(const std::vector<Target>& targets, const ThreadPool& pool, Results& results) {
  if (options_.command == "replay" || results.interrupted || results.breakdown) return;
  std::set<std::string> applied;
  for (const SuppressionUse& use : results.suppressions) applied.insert(use.entry.line());
  for (const Suppression& entry : first_entries_) {
    if (applied.contains(entry.line()) || !can_judge(entry, targets, results) ||
        !is_mended(entry, *find_by(targets, entry.target(), &Target::name), pool, results))
      continue;
    mended_.push_back(entry);
    results.remarks.push_back(
        fmt::format("{} is dropped, since its case no longer shows it: {}", entry.origin, entry.line()));
  }
}

void SuppressionOutput::write(const std::vector<Target>& targets, PassHistory& history, Results& results) const {
  const std::string& path = options_.write_suppressions;
  update_whole(path, [&](const std::string& content) {
    take_in_records(parse_pass_records(content, path), targets, history, results);
    SuppressionChanges changes = suppression_changes(results, options_.regroup);
    changes.dropped = mended_;
    // What was taken out of the file during the run stays out.
    std::set<std::string> first_lines;
    for (const Suppression& entry : first_entries_) first_lines.insert(entry.line());
    std::erase_if(changes.added, [&](const SuppressionChanges::Addition& addition) {
      return !addition.entry.origin.empty() && first_lines.contains(addition.entry.line());
    });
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

}  // namespace collcheck
