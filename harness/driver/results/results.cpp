#include "driver/results/results.hpp"

#include <fmt/core.h>

#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

std::string describe_rank(const Case& c, int rank) {
  if (rank < 0 || rank >= c.comm_size()) return "a rank";
  const std::vector<int> nodes = c.comm_nodes();
  const int node = c.node_of(rank);
  const bool is_first = std::ranges::find(nodes, node) - nodes.begin() == rank;
  const char* place = std::ranges::count(nodes, node) == 1 ? "alone on" : is_first ? "first on" : "on";
  const bool is_root = c.call.operation->has_root() && rank == c.call.root;
  const CommShape shape = c.shape();
  const std::string group = !c.intercomm ? ""
                                         : fmt::format("rank {} of the {} group, ", rank - shape.group_of(rank).first,
                                                       shape.is_in_second_group(rank) ? "second" : "first");
  return fmt::format("rank {} ({}{}{} node {})", rank, is_root ? "root, " : "", group, place, node);
}

std::int64_t longest_block(const Case& c) {
  std::int64_t longest = 0;
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    for (const std::int64_t count : block_counts(c.call, c.shape(), rank, Side::send))
      longest = std::max(longest, count);
  }
  return longest;
}

}  // namespace

const char* name_of(LeakGrowth growth) {
  return std::array{"once", "communicator", "call"}.at(static_cast<std::size_t>(growth));
}

std::string Finding::headline() const {
  std::string text = fmt::format("{} {}", describe_rank(c, fault.symptom.rank), fault.symptom.what);
  if (!growth) return text;
  if (growth == LeakGrowth::once) return text + ", once for the process";
  return fmt::format("{}, again {} every {}", text, growth == LeakGrowth::call ? "on" : "for", name_of(*growth));
}

std::string Finding::summary() const {
  return fault.explanation.summary.empty() ? headline() : fault.explanation.summary;
}

std::vector<std::string> Finding::message_lines() const {
  std::vector<std::string> lines = {headline()};
  if (!fault.explanation.summary.empty()) lines.push_back(fault.explanation.summary);
  append(lines, fault.places);
  append(lines, fault.symptom.details);
  if (c.call.huge && c.call.reach != Reach::offset)
    lines.push_back(fmt::format("with huge=yes, the longest block has {} elements", longest_block(c)));
  if (unsteady)
    lines.push_back(fmt::format("unsteady: it was seen, and then showed in {} of {} fresh processes", unsteady->shown,
                                unsteady->tries));
  if (!regression.empty())
    lines.push_back(fmt::format("a regression: an entry covers it, but {} has this case as passed", regression));
  return lines;
}

void Tally::count(const Refusal& refusal, std::int64_t times) {
  constexpr std::ptrdiff_t most_reasons = 8;
  (refusal.is_unchecked ? unchecked : outside) += times;
  const auto is_alike = [&](const auto& other) { return other.first.is_unchecked == refusal.is_unchecked; };
  if (refusals.contains(refusal) || std::ranges::count_if(refusals, is_alike) < most_reasons)
    refusals[refusal] += times;
}

std::string Tally::commonest_refusal(bool of_unchecked) const {
  std::pair<std::int64_t, std::string> commonest;
  for (const auto& [refusal, times] : refusals) {
    if (refusal.is_unchecked == of_unchecked && times > commonest.first) commonest = {times, refusal.why};
  }
  return commonest.second;
}

std::vector<std::string> Tally::shortfalls() const {
  std::vector<std::string> lines = doubts;
  if (unchecked > 0) {
    lines.push_back(fmt::format("{} of {} unchecked: {}", unchecked, plural(cases(), "case"), commonest_refusal(true)));
  } else if (checked() == 0 && lines.empty()) {
    lines.push_back(outside == 0 ? "nothing checked: no case was run"
                                 : "nothing checked, all unsupported: " + commonest_refusal(false));
  }
  return lines;
}

std::vector<std::string> Results::shortfalls() const {
  try {
    if (breakdown) std::rethrow_exception(breakdown);
  } catch (const std::exception& error) {
    return {fmt::format("the run ended early: {}", error_text(error))};
  }
  if (interrupted) return {};
  const bool any_checked = !skipped.empty() || std::ranges::any_of(targets, &Tally::checked);
  std::vector<std::string> lines;
  for (const Tally& tally : targets) {
    if (!tally.named && any_checked) continue;
    for (const std::string& why : tally.shortfalls()) lines.push_back(fmt::format("{}: {}", tally.target.text(), why));
  }
  return lines;
}

std::string Results::replay_command(const Finding& finding) const {
  // A case line has no quote in it.
  return fmt::format("{} '{}'{}", replay_prefix, case_line(finding.c), replay_suffix);
}

void Results::throw_if_never_begun() const {
  if (breakdown && std::ranges::none_of(targets, &Tally::cases)) std::rethrow_exception(breakdown);
}

void Results::note_unchecked(const std::string& what) {
  if (!contains(not_checked, what)) not_checked.push_back(what);
}

}  // namespace collcheck
