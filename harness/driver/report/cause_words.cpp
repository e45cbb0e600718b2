#include "driver/report/cause_words.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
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

}  // namespace

std::vector<TargetFindings> findings_by_target(const Results& results) {
  std::vector<TargetFindings> targets;
  targets.reserve(results.targets.size());
  for (const Tally& tally : results.targets) targets.push_back({tally, {}});
  for (const Finding& finding : results.findings) {
    TargetFindings* target = find_by(targets, finding.c.target, [](const auto& each) { return each.tally.target; });
    if (target == nullptr) target = &targets.emplace_back(TargetFindings{Tally{finding.c.target}, {}});
    target->findings.push_back(&finding);
  }
  return targets;
}

std::string cause_summary(const Results& results, const Cause& cause) {
  const Finding& lead = results.lead_of(cause);
  return fmt::format("{} in {}: {}", name_of(lead.kind()), lead.c.target.text(), lead.summary());
}

std::vector<std::string> account_of(const Finding& finding, const std::string& location) {
  std::vector<std::string> lines;
  std::set<std::string> quoted;
  const auto quote = [&](const std::string& place) {
    if (const std::string line = source_line(place); !line.empty() && quoted.insert(place).second)
      lines.push_back(line);
  };
  const Fault& fault = finding.fault;
  for (const std::string& line : finding.message_lines()) {
    lines.push_back(line);
    if (fault.explanation.steps.empty() && !fault.places.empty() && line == fault.places.front()) quote(location);
  }
  std::string caller;
  for (const Step& step : fault.explanation.steps) {
    if (step.is_call) {
      caller = " from " + step.location;
      continue;
    }
    lines.push_back(fmt::format("  rank {} {}{}{}{}", step.rank, step.what, step.location.empty() ? "" : ", at ",
                                step.location, std::exchange(caller, "")));
    if (step.is_key) quote(step.location);
  }
  if (quoted.empty()) quote(location);
  if (!finding.trace.output.empty()) lines.emplace_back("it printed:");
  std::istringstream output(finding.trace.output);
  for (std::string line; std::getline(output, line);) lines.push_back("  > " + line);
  return lines;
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

std::string target_summary(const Results& results, const TargetFindings& target) {
  const TargetName& name = target.tally.target;
  if (results.command == "replay" || !target.tally.is_whole()) return "";
  std::vector<Conditions> ways;
  for (const Finding& finding : results.findings) {
    // Every call of an algorithm passes through the binding.
    const bool is_its_binding = name.is_behind_binding() && finding.c.target == name.binding();
    if (finding.c.target != name && !is_its_binding) continue;
    if (!finding.needs || finding.unsteady) return "fails, and it is not known on which cases";
    ways.push_back(triggers_in(*finding.needs));
    for (const Trigger& other : finding.other_triggers) ways.push_back(triggers_in(other.needs));
  }
  if (ways.empty()) return target.tally.failed == 0 ? "clean" : "";
  std::set<std::string> exceptions;
  for (const Conditions& triggers : join_alike(ways)) {
    if (triggers.empty()) return "fails on ordinary cases";
    exceptions.insert(conditions_phrase(triggers, " and "));
  }
  return fmt::format("clean, apart from {}", fmt::join(exceptions, "; or "));
}

}  // namespace collcheck
