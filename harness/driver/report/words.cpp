// What several formats say alike: of a cause, of what a target can be relied on for, and of the whole run.
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "common/basics/text.hpp"
#include "driver/causes/causes.hpp"
#include "driver/report/reports.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

// "   44 | memcpy(...);" for "ring.c:44". Empty unless that line can be read.
std::string source_line(const std::string& location) {
  const std::size_t colon = location.rfind(':');
  std::error_code unreadable;
  if (colon == std::string::npos || !std::filesystem::is_regular_file(location.substr(0, colon), unreadable)) return "";
  std::ifstream file(location.substr(0, colon));
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (std::to_string(number) == location.substr(colon + 1)) return fmt::format("{:>7} | {:.160}", number, trim(line));
  }
  return "";
}

std::string some_of(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t most = 4;
  const std::ptrdiff_t left = std::max<std::ptrdiff_t>(0, std::ssize(items) - most);
  return fmt::format("{}{}", fmt::join(items.begin(), items.end() - left, ", "),
                     left == 0 ? "" : fmt::format(" and {} more", left));
}

// "allocated at ring.c:31 from main.c:9, and not freed by the return at ring.c:44"
std::string places_in_brief(const std::vector<NamedPlace>& places, const std::string& location) {
  std::vector<std::string> parts;
  for (const NamedPlace& place : places) {
    const std::vector<Frame>& frames = place.frames;
    std::string part =
        fmt::format("{} {} {}", place.role, frames.front().file.empty() ? "in" : "at", frames.front().location());
    // The first place gets one caller, which is the one at fault if that is further out.
    const Frame* caller = find_by(frames, location, &Frame::location);
    if (parts.empty() && frames.size() > 1)
      part += " from " + (caller == nullptr || caller == frames.data() ? frames[1].location() : location);
    parts.push_back(std::move(part));
  }
  if (parts.size() > 1) parts.back().insert(0, "and ");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> printed_lines(const Finding& finding, Detail detail) {
  constexpr std::ptrdiff_t last_words = 3;
  std::vector<std::string> lines;
  std::istringstream output(finding.trace.output);
  for (std::string line; std::getline(output, line);) lines.push_back("  > " + line);
  if (detail == Detail::brief) {
    const std::ptrdiff_t kept = has(finding.kind(), KindFact::ends_case) ? std::min(last_words, std::ssize(lines)) : 0;
    lines.erase(lines.begin(), lines.end() - kept);
  }
  if (!lines.empty()) lines.insert(lines.begin(), "it printed:");
  return lines;
}

}  // namespace

std::vector<std::string> account_of(const Finding& finding, const std::string& location, Detail detail) {
  const auto& [diagnosis, summary, steps, culprit] = finding.fault.explanation;
  const std::vector<NamedPlace>& places = finding.fault.places;
  std::vector<std::string> lines = {finding.headline()};
  std::set<std::string> quoted;
  const auto quote = [&](const std::string& place) {
    if (const std::string line = source_line(place); !line.empty() && quoted.insert(place).second)
      lines.push_back(line);
  };
  if (!summary.empty()) lines.push_back(summary);
  const bool has_key_step = std::ranges::any_of(steps, &Step::is_key);
  const bool has_further_places = places.size() > 1;
  if (detail == Detail::full) {
    for (const NamedPlace& place : places) lines.push_back(place.text());
  } else if (has_further_places || (!places.empty() && !has_key_step)) {
    lines.push_back(places_in_brief(places, location));
  }
  const std::size_t before_quotes = lines.size();
  // The way out says more of a leak than the allocation does.
  if (!has_key_step && !(has_further_places && has(finding.kind(), KindFact::accumulates))) quote(location);
  if (has_further_places) quote(places.back().frames.front().location());
  if (detail == Detail::brief && lines.size() > before_quotes && !places.empty()) lines[before_quotes - 1] += ":";
  std::string caller;
  for (const Step& step : steps) {
    const std::string from = std::exchange(caller, step.is_call ? " from " + step.location : "");
    if (step.is_call || (detail == Detail::brief && !step.is_key && (has_key_step || !diagnosis.empty()))) continue;
    lines.push_back(fmt::format("  rank {} {}{}{}{}", step.rank, step.what, step.location.empty() ? "" : ", at ",
                                step.location, from));
    if (step.is_key) quote(step.location);
  }
  append(lines, finding.details());
  append(lines, printed_lines(finding, detail));
  return lines;
}

std::vector<std::string> needs_lines(const std::vector<Conditions>& needs, Detail detail) {
  constexpr std::size_t most_in_brief = 3;
  std::vector<std::string> lines;
  if (detail == Detail::brief && (needs.size() > most_in_brief || contains(needs, Conditions()))) return lines;
  for (const Conditions& each : needs) lines.push_back((lines.empty() ? "needs: " : "or: ") + conditions_phrase(each));
  return lines;
}

std::string cause_facts(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  std::vector<std::string> facts;
  const bool has_ints = is_plain(lead.c) && lead.c.call.operation->moves_data() && lead.c.call.type == Call().type;
  if (cause.is_plain) facts.emplace_back(has_ints ? "on plain ints" : "on plain arguments");
  // One case may show several of its findings, so their counts cannot be added.
  std::int64_t seen = 0;
  for (const std::size_t index : cause.findings) {
    if (results.findings[index].c.target == lead.c.target) seen = std::max(seen, results.findings[index].seen);
  }
  if (lead.out_of > 0) facts.push_back(fmt::format("{} of {}", seen, plural(lead.out_of, "case")));
  return fmt::to_string(fmt::join(facts, "; "));
}

std::vector<std::string> other_showings(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  std::vector<std::string> effects;
  std::vector<std::string> targets;
  const auto add = [](std::vector<std::string>& items, const std::string& item) {
    if (!contains(items, item)) items.push_back(item);
  };
  for (const std::size_t index : cause.findings) {
    const Finding& finding = results.findings[index];
    const std::string& location = finding.fault.location;
    if (finding.kind() != lead.kind() || (location != lead.fault.location && !location.empty()))
      add(effects, name_of(finding.kind()) + (location.empty() ? "" : " at " + location));
    if (finding.c.target != lead.c.target) add(targets, finding.c.target.text());
  }
  std::vector<std::string> lines;
  if (!effects.empty()) lines.push_back("also shows as: " + some_of(effects));
  if (!targets.empty()) lines.push_back("also shows in: " + some_of(targets));
  return lines;
}

std::vector<Tally> tallies_with_bindings(const Results& results) {
  std::vector<Tally> tallies = results.targets;
  for (const Finding& finding : results.findings) {
    if (!contains(tallies, finding.c.target, &Tally::target)) tallies.push_back({finding.c.target});
  }
  return tallies;
}

std::string target_summary(const Results& results, const Tally& tally) {
  const TargetName& name = tally.target;
  if (results.command == "replay" || !tally.is_whole()) return "";
  std::vector<Conditions> ways;
  for (const Finding& finding : results.findings) {
    // Every call of an algorithm passes through the binding.
    const bool is_its_binding = name.is_behind_binding() && finding.c.target == name.binding();
    if (finding.c.target != name && !is_its_binding) continue;
    if (!finding.needs || finding.unsteady ||
        (finding.is_new() && !finding.has_sure_needs && triggers_in(*finding.needs).empty()))
      return "fails, and it is not known on which cases";
    for (const Trigger& way : finding.triggers()) ways.push_back(triggers_in(way.needs));
  }
  if (ways.empty()) return tally.failed == 0 ? "clean" : "";
  std::set<std::string> exceptions;
  for (const Conditions& triggers : join_alike(ways)) {
    if (triggers.empty()) return "fails on ordinary cases";
    exceptions.insert(conditions_phrase(triggers, " and "));
  }
  constexpr std::size_t most_exceptions = 3;
  if (exceptions.size() > most_exceptions) return fmt::format("fails on {} sorts of case", exceptions.size());
  return fmt::format("clean, apart from {}", fmt::join(exceptions, "; or "));
}

std::string why_unverified(const Results& results, const TargetPaths& paths) {
  const Tally* tally = find_by(results.targets, paths.target, &Tally::target);
  if (!results.findings_of(paths.target).empty()) return "not verified: it has findings";
  if (tally == nullptr || !tally->is_whole()) return "not verified: not all of its cases were checked";
  if (paths.keeps_blocks) return "not verified: real ranks cannot tell a block that is kept from one that is lost once";
  if (!paths.unreached)
    return "every block that these cases allocated was freed; without the source, sites that none reached are not "
           "checked";
  if (!paths.unreached->empty())
    return fmt::format("not verified: no case reached {}", plural(std::ssize(*paths.unreached), "site"));
  if (paths.has_failed_all) return "";
  return "not verified: some ways out need both allocations and MPI calls to fail, as by default in the simulator";
}

std::vector<std::pair<Way, std::string>> known_faults_of(const Results& results, const TargetName& target) {
  std::vector<std::pair<Way, std::string>> faults;
  for (const SuppressionUse& use : results.suppressions) {
    for (const Way& way : use.entry.ways) {
      if (way.target == target) faults.emplace_back(way, use.entry.reason);
    }
  }
  return faults;
}

}  // namespace collcheck
