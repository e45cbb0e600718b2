#include "driver/causes/causes.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "driver/causes/cause_key.hpp"
#include "driver/shrink/simpler.hpp"

namespace collcheck {
namespace {

// Plain, and as near to the mistake as can be: in the target whose own code it is, of a kind that names a place.
bool is_more_telling(const Finding& a, const Finding& b) {
  const auto rank = [](const Finding& f) {
    // A site has a function's namespaces too.
    const bool is_own = f.c.target.family->is_loaded() ||
                        f.fault.signature.site.outer_function().find(entry_function(f.c.target)) != std::string::npos;
    const bool is_explained = !f.fault.explanation.culprit.empty() || is_named_by_site(f.kind(), f.c.target);
    const std::size_t topics = topics_of(f.needs.value_or(Conditions())).size();
    const bool names_a_race = has(f.kind(), KindFact::is_of_data) && f.fault.symptom.places.size() > 1;
    return std::tuple(!names_a_race, f.unsteady.has_value(), !is_plain(f.c), !is_own, topics > 1, !is_explained,
                      row_of(f.kind()).rank, has(f.kind(), KindFact::accumulates));
  };
  return rank(a) != rank(b) ? rank(a) < rank(b) : is_smaller(a.c, b.c);
}

// Whether `later` has the subject of `first`, and fails only where that is set off.
bool follows_from(const Clues& later, const Clues& first) {
  const Finding& one = *first.finding;
  const Finding& other = *later.finding;
  // What the first fault leaves behind may meet a later call.
  const bool is_late = later.trigger.contains(Theme::timing) && one.needs && hold_for_some_call(*one.needs, other.c);
  if (one.c.target != other.c.target || !(is_late || std::ranges::includes(later.present, first.trigger))) return false;
  // A fault of ordinary cases has no trigger to share.
  if (later.subject == first.subject)
    return first.subject.kind || is_late || !first.trigger.empty() || later.trigger.empty();
  // A block or a handle is one subject, in each of the ways in which one mistake can mishandle it.
  const bool is_alike =
      (one.kind() == other.kind() && first.subject.kind && !has(one.kind(), KindFact::stands_alone)) ||
      row_of(one.kind()).comes_with.contains(other.kind()) || row_of(other.kind()).comes_with.contains(one.kind());
  return is_alike && std::ranges::any_of(other.fault.symptom.places, [&](const Place& place) {
           return contains(one.fault.symptom.places, place.stack, &Place::stack);
         });
}

// A finding has the key of its first fault, which is the simplest finding that it follows from. The line in that key is
// taken from the most telling of all that follow from it. Nothing follows from a follower, so there are no chains.
std::vector<CauseKey> keys_of(const std::vector<Finding>& findings, Symbolizer& symbolizer, bool regroup) {
  std::vector<Clues> all;
  for (const Finding& finding : findings) {
    if (regroup || finding.is_new()) all.emplace_back(finding, symbolizer);
  }
  std::ranges::stable_sort(all, {}, [](const Clues& each) {
    const bool is_unsure = !each.finding->has_sure_needs;
    return std::tuple(each.trigger.contains(Theme::timing), is_unsure, is_unsure && each.trigger.empty(),
                      each.trigger.contains(Theme::many_ranks), each.trigger.size(), -each.finding->seen);
  });
  std::vector<std::vector<const Clues*>> faults;
  for (const Clues& clues : all) {
    const auto first = std::ranges::find_if(faults, [&](const auto& fault) { return follows_from(clues, *fault[0]); });
    (first == faults.end() ? faults.emplace_back() : *first).push_back(&clues);
  }
  std::vector<CauseKey> keys(findings.size());
  for (const std::vector<const Clues*>& fault : faults) {
    const auto finding_of = [](const Clues* clues) -> const Finding& { return *clues->finding; };
    CauseKey key = std::ranges::min(fault, is_more_telling, finding_of)->key;
    if (!key.trigger.empty()) key.trigger = fault.front()->key.trigger;
    for (const Clues* clues : fault) keys[static_cast<std::size_t>(clues->finding - findings.data())] = key;
  }
  // An entry is never divided.
  std::map<std::size_t, CauseKey> of_entries;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (const std::optional<std::size_t> entry = findings[index].suppression)
      keys[index] = of_entries.try_emplace(*entry, regroup ? keys[index] : CauseKey{.entry = entry}).first->second;
  }
  return keys;
}

// Alternatives, or none if the evidence is too thin. What one way needs, another may merely have.
std::vector<Conditions> needs_of(const Cause& cause, const std::vector<Finding>& findings) {
  std::vector<Conditions> ways;
  Conditions sure;
  for (const std::size_t index : cause.findings) {
    if (findings[index].has_sure_needs) append(sure, findings[index].needs.value_or(Conditions()));
  }
  for (const std::size_t index : cause.findings) {
    const Finding& finding = findings[index];
    if (!finding.needs) continue;
    Conditions& way = ways.emplace_back(*finding.needs);
    std::ranges::copy_if(finding.shared, std::back_inserter(way), [&](const Condition& each) {
      return contains(sure, each) && !contains(*finding.needs, each);
    });
    for (const Trigger& other : finding.other_triggers) ways.push_back(other.needs);
  }
  ways = simplest_alternatives(ways);
  const auto sure_ones =
      std::ranges::count_if(cause.findings, [&](std::size_t index) { return findings[index].has_sure_needs; });
  return sure_ones >= (ways.size() > 1 ? std::ssize(cause.findings) : 1) ? ways : std::vector<Conditions>();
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
  std::map<CauseKey, std::size_t> positions;
  for (std::size_t index = 0; const CauseKey& key : keys_of(findings, symbolizer, regroup)) {
    const auto [position, is_first] = positions.try_emplace(key, causes.size());
    Cause& cause = is_first ? causes.emplace_back() : causes[position->second];
    const Finding& finding = findings[cause.findings.emplace_back(index++)];
    cause.is_new |= finding.is_new();
    cause.is_plain |= is_plain(finding.c);
    for (const Trigger& other : finding.other_triggers) cause.is_plain |= is_plain(other.c);
  }
  std::multiset<std::string> names;
  for (Cause& cause : causes) {
    std::ranges::stable_sort(cause.findings, is_more_telling,
                             [&](std::size_t index) -> const Finding& { return findings[index]; });
    cause.needs = needs_of(cause, findings);
    const Finding& lead = findings[cause.findings.front()];
    if (const std::optional<Frame> frame = Clues(lead, symbolizer).frame) {
      cause.location = frame->location();
      cause.source = {frame->file, frame->line};
    }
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
