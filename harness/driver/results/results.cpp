#include "driver/results/results.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

std::string describe_rank(const Case& c, int rank, bool with_node) {
  if (rank < 0 || rank >= c.comm_size()) return "a rank";
  std::vector<std::string> facts;
  if (c.call.operation->has_root() && rank == c.call.root) facts.emplace_back("root");
  if (const CommShape shape = c.shape(); c.intercomm)
    facts.push_back(fmt::format("rank {} of the {} group", rank - shape.group_of(rank).first,
                                shape.is_in_second_group(rank) ? "second" : "first"));
  if (with_node) {
    const std::vector<int> nodes = c.comm_nodes();
    const int node = c.node_of(rank);
    const bool is_first = std::ranges::find(nodes, node) - nodes.begin() == rank;
    const char* place = std::ranges::count(nodes, node) == 1 ? "alone on" : is_first ? "first on" : "on";
    facts.push_back(fmt::format("{} node {}", place, node));
  }
  return facts.empty() ? fmt::format("rank {}", rank) : fmt::format("rank {} ({})", rank, fmt::join(facts, ", "));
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

std::vector<Trigger> Finding::triggers() const {
  std::vector<Trigger> all = {{c, needs.value_or(Conditions())}};
  append(all, other_triggers);
  return all;
}

bool Finding::may_depend_on_nodes() const {
  static const Condition shares_one = Condition::parse("shared_node");
  const auto is_of_nodes = [](const Condition& need) { return need.trait->key == shares_one.trait->key; };
  return (needs && std::ranges::any_of(*needs, is_of_nodes)) || (!has_sure_needs && shares_one.holds(c));
}

std::string Finding::headline() const {
  std::string text =
      fmt::format("{} {}", describe_rank(c, fault.symptom.rank, may_depend_on_nodes()), fault.symptom.what);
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
  for (const NamedPlace& place : fault.places) lines.push_back(place.text());
  append(lines, details());
  return lines;
}

std::vector<std::string> Finding::details() const {
  std::vector<std::string> lines = fault.symptom.details;
  if (c.call.huge && c.call.reach != Reach::offset)
    lines.push_back(fmt::format("with huge=yes, the longest block has {} elements", longest_block(c)));
  if (unsteady)
    lines.push_back(fmt::format("unsteady: it was seen, and then showed in {} of {} fresh processes", unsteady->shown,
                                unsteady->tries));
  if (!regression.empty())
    lines.push_back(fmt::format("a regression: an entry covers it, but {} has this case as passed", regression));
  return lines;
}

std::vector<std::string> Coverage::places(Reach wanted, bool as_ranges) const {
  std::vector<std::string> places;
  for (const auto& [file, lines] : files) {
    int first = 0;
    for (const auto& [line, own] : lines) {
      if (own != wanted) {
        first = 0;
      } else if (first == 0 || !as_ranges) {
        places.push_back(fmt::format("{}:{}", file, first = line));
      } else {
        places.back() = fmt::format("{}:{}-{}", file, first, line);
      }
    }
  }
  return places;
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

Coverage Results::coverage() const {
  Coverage all;
  for (const Tally& tally : targets) {
    for (const auto& [file, lines] : tally.coverage.files) {
      for (const auto& [line, reach] : lines) all.add(file, line, reach);
    }
  }
  return all;
}

std::vector<const Finding*> Results::findings_of(const TargetName& target) const {
  std::vector<const Finding*> own;
  for (const Finding& finding : findings) {
    if (finding.c.target == target) own.push_back(&finding);
  }
  return own;
}

std::string Results::replay_command(const Finding& finding) const {
  // A case line has no quote in it.
  return fmt::format("{} '{}'{}", replay_prefix, case_line(finding.c), replay_suffix);
}

void Results::throw_if_never_begun() const {
  if (breakdown && std::ranges::none_of(targets, &Tally::cases)) std::rethrow_exception(breakdown);
}

bool Results::has_failing_entries() const {
  return fails_on_unused && std::ranges::any_of(suppressions, &SuppressionUse::is_unused);
}

void Results::note_unchecked(const std::string& what, const std::string& in_brief) {
  if (!contains(not_checked, what)) not_checked.push_back(what);
  const std::string& brief = in_brief.empty() ? what : in_brief;
  if (!contains(not_checked_in_brief, brief)) not_checked_in_brief.push_back(brief);
}

}  // namespace collcheck
