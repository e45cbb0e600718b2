#include "driver/causes/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "common/basics/random.hpp"
#include "driver/causes/same_mistake.hpp"
#include "driver/shrink/simpler.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

// Each finding's group, named by one of its members.
std::vector<std::size_t> group(const std::vector<Finding>& findings, Symbolizer& symbolizer, bool regroup) {
  std::vector<std::size_t> groups(findings.size());
  std::iota(groups.begin(), groups.end(), 0);
  std::map<std::size_t, std::size_t> group_of_entry;
  std::map<std::size_t, Clues> clues;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    if (finding.suppression) groups[index] = group_of_entry.try_emplace(*finding.suppression, index).first->second;
    if (regroup || finding.is_new()) clues.try_emplace(index, finding, symbolizer);
  }
  for (auto later = clues.begin(); later != clues.end(); ++later) {
    for (auto earlier = clues.begin(); earlier != later; ++earlier) {
      const std::size_t from = groups[later->first];
      const std::size_t to = groups[earlier->first];
      if (from != to && show_same_mistake(earlier->second, later->second, symbolizer))
        std::ranges::replace(groups, from, to);
    }
  }
  return groups;
}

// Plain, and as near to the mistake as can be: in the target whose own code it is, of a kind that names a place.
bool is_more_telling(const Finding& a, const Finding& b) {
  const auto rank = [](const Finding& f) {
    // A site has a function's namespaces too.
    const auto is_targets = [&](const std::string& name) {
      return name.find(entry_function(f.c.target)) != std::string::npos;
    };
    const Site& site = f.fault.signature.site;
    const bool is_own = is_targets(site.call.function) || is_targets(site.outer_function());
    const bool is_explained = !f.fault.explanation.culprit.empty() || is_named_by_site(f.kind(), f.c.target);
    return std::tuple(f.unsteady.has_value(), !is_plain(f.c), !is_own, !is_explained, row_of(f.kind()).rank);
  };
  return rank(a) != rank(b) ? rank(a) < rank(b) : is_smaller(a.c, b.c);
}

// What all of its ways need, if that is anything special. Otherwise each way's.
std::vector<Conditions> needs_of(const Cause& cause, const std::vector<Finding>& findings) {
  std::vector<Conditions> ways;
  for (const std::size_t index : cause.findings) {
    const Finding& finding = findings[index];
    if (finding.needs) ways.push_back(*finding.needs);
    for (const Trigger& other : finding.other_triggers) ways.push_back(other.needs);
  }
  if (ways.empty()) return ways;
  const Conditions common = std::accumulate(ways.begin(), ways.end(), ways.front(), common_needs);
  const auto is_ordinary = [](const Conditions& needs) { return triggers_in(needs).empty(); };
  return !is_ordinary(common) || std::ranges::any_of(ways, is_ordinary) ? std::vector<Conditions>{common}
                                                                        : join_alike(ways);
}

}  // namespace

bool is_plain(const Case& c) {
  const auto is_plain_call = [](const Call& call) {
    return !call.type.is_derived() && !(call.alt_type && call.alt_type->is_derived()) && !is_user_op(call.op);
  };
  return c.comm == CommKind::world && !c.intercomm && !c.fail && is_plain_call(c.call) &&
         std::ranges::all_of(c.after, is_plain_call);
}

std::vector<Cause> find_causes(const std::vector<Finding>& findings, Symbolizer& symbolizer, bool regroup) {
  std::vector<Cause> causes;
  std::map<std::size_t, std::size_t> positions;
  for (std::size_t index = 0; const std::size_t name : group(findings, symbolizer, regroup)) {
    const auto [position, is_first] = positions.try_emplace(name, causes.size());
    Cause& cause = is_first ? causes.emplace_back() : causes[position->second];
    const Finding& finding = findings[cause.findings.emplace_back(index++)];
    cause.is_new |= finding.is_new();
    cause.is_plain |= is_plain(finding.c);
    for (const Trigger& other : finding.other_triggers) cause.is_plain |= is_plain(other.c);
  }
  std::multiset<std::string> names;
  for (Cause& cause : causes) {
    std::ranges::stable_sort(cause.findings,
                             [&](std::size_t a, std::size_t b) { return is_more_telling(findings[a], findings[b]); });
    cause.needs = needs_of(cause, findings);
    const Finding& lead = findings[cause.findings.front()];
    const std::string spot = lead.is_new() ? Clues(lead, symbolizer).spot : "";
    cause.location = spot.empty() || spot.find('<') != std::string::npos ? lead.fault.location : spot;
    const std::string name =
        fmt::format("{} {} {}", lead.c.target.family->name, name_of(lead.kind()), lead.fault.signature.site.text());
    cause.id = fmt::format("{:08x}", static_cast<std::uint32_t>(Random({stable_hash(name), names.count(name)}).next()));
    names.insert(name);
  }
  std::ranges::stable_sort(causes, [](const Cause& a, const Cause& b) {
    return std::pair(a.is_new, a.is_plain) > std::pair(b.is_new, b.is_plain);
  });
  return causes;
}

}  // namespace collcheck
