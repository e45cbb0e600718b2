#include "driver/suppress/suppressions.hpp"

#include "common/basics/ranges.hpp"

namespace collcheck {

SuppressionSet::SuppressionSet(std::vector<Suppression> entries, LibraryBuilds builds)
    : entries_(std::move(entries)), builds_(std::move(builds)) {
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    for (const Way& way : entries_[index].ways) by_target_[way.target.text()].push_back({index, &way});
  }
  for (auto& [target, ways] : by_target_)
    std::stable_partition(ways.begin(), ways.end(), [](const Match& known) { return !known.way->is_unsteady; });
}

bool SuppressionSet::is_same_site(const Match& known, const Signature& signature) const {
  const auto& [kind, site] = known.way->signature;
  const Site& seen = signature.site;
  if (kind != signature.kind && (kind != Kind::uninitialized || site.effect != signature.kind)) return false;
  const std::string& build = entries_[known.entry].library_build;
  if (!build.empty() && build != build_of(known.way->target, builds_))
    return site.outer_function() == (site.has_any_caller ? seen.call.function : seen.outer_function());
  // A native run names the effect of an unset value and where that shows; Valgrind names only a place.
  const bool may_lack_effect = kind == Kind::uninitialized && !seen.effect;
  return site.call == seen.call && (site.has_any_caller || site.caller == seen.caller) &&
         (may_lack_effect || site.effect == seen.effect);
}

std::optional<Match> SuppressionSet::match(const Case& c, const Signature& signature) const {
  if (const auto own = by_target_.find(c.target.text()); own != by_target_.end()) {
    for (const Match& known : own->second) {
      if (is_same_site(known, signature) && hold_for_some_call(known.way->conditions, c)) return known;
    }
  }
  return match_in_other_target(c, signature);
}

std::optional<Match> SuppressionSet::match_of(std::size_t entry, const Case& c, const Signature& signature) const {
  for (const Way& way : entries_[entry].ways) {
    const Match known{entry, &way};
    if (way.target == c.target && is_same_site(known, signature) && hold_for_some_call(way.conditions, c)) return known;
  }
  return std::nullopt;
}

std::optional<Match> SuppressionSet::foreseen_end_of(const Case& c, const std::function<bool(Kind)>& is_an_end) const {
  for (const TargetName& target : {c.target, c.target.binding()}) {
    const auto found = by_target_.find(target.text());
    if (found == by_target_.end()) continue;
    for (const Match& known : found->second) {
      if (is_an_end(known.way->signature.kind) && hold_for_some_call(known.way->conditions, c)) return known;
    }
  }
  return std::nullopt;
}

// A target that runs another's code meets that code's known faults.
std::optional<Match> SuppressionSet::match_in_other_target(const Case& c, const Signature& signature) const {
  std::optional<Match> by_inner_choice;
  for (const auto& [name, of_target] : by_target_) {
    const TargetName& other = of_target.front().way->target;
    if (other.family != c.target.family || other == c.target) continue;
    const bool can_be_chosen = other.family->has_binding && other.operation.form == Form::blocking;
    const bool is_sibling = other.operation == c.target.operation;
    const InnerChoice choice{other.operation.collective, other.algorithm};
    const bool is_chosen =
        can_be_chosen && !is_sibling && (other.algorithm == c.selector() || contains(c.inner, choice));
    // A fault with no place of its own, such as a wrong result, is put down to the case's target.
    const bool may_be_its =
        (is_chosen || (is_sibling && c.target.runs_siblings())) && signature.site == entry_site(c.target);
    const Signature as_its = may_be_its ? Signature{signature.kind, entry_site(other)} : signature;
    for (const Match& known : of_target) {
      if (!is_same_site(known, as_its)) continue;
      // `automatic` runs all its siblings. Any other target has run the one in whose own function the fault lies.
      const bool has_run = can_be_chosen && is_sibling &&
                           (c.target.runs_siblings() || signature.site.outer_function() == entry_function(other));
      // All of a library's collectives share its ops.
      const bool is_shared = has_run || known.way->is_anywhere || signature.site == site_of_ops();
      if (is_shared && hold_for_some_call(known.way->conditions, c)) return known;
      // An inner call has other arguments than the case, so there the algorithm, the kind and the site must do.
      if (is_chosen && !by_inner_choice) by_inner_choice = {known.entry, known.way, true};
    }
  }
  return by_inner_choice;
}

}  // namespace collcheck
