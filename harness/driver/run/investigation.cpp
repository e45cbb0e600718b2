#include "driver/run/investigation.hpp"

#include "common/model/layout.hpp"
#include "driver/run/trials.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_faults_a_signature = 8;
constexpr std::size_t most_triggers_a_site = 3;

// Of a failure that a fresh process has just not shown.
Finding unsteady_finding(Checker& checker, const Target& target, const Failure& failure) {
  Finding finding{failure.c, failure.fault};
  finding.unsteady = count_showings(checker, target, failure.c, failure.fault.signature, {0, 1});
  return finding;
}

// Leaks whose blocks are otherwise freed together come from one skipped clean-up.
Stack usual_release(Checker& checker, const Target& target, const Cluster& cluster) {
  constexpr std::size_t most_cases = 24;
  const Finding& finding = cluster.finding;
  const std::vector<Place>& places = finding.fault.symptom.places;
  if (!has(finding.kind(), KindFact::accumulates) || !target.is_compiled || finding.trace.blocks.empty() ||
      places.empty())
    return {};
  std::vector<Case> cases = {finding.c};
  for (const Case& c : cluster.evidence.passing) {
    if (cases.size() < most_cases && is_worth_tracing(c)) cases.push_back(c);
  }
  for (const Verdict& verdict : checker.check(target, cases, {.trace = true})) {
    for (const TracedBlock& block : verdict.trace.blocks) {
      if (!block.freed.empty() && block.allocated == places.front().stack) return block.freed;
    }
  }
  return {};
}

// Turns the failures that share a signature into findings.
//
// It takes them smallest first. One that no cluster explains yet is confirmed in a fresh process, shrunk, diagnosed and
// tried with its neighbours, and so opens a cluster: the failures that one set of needs explains. Shrinking stays
// outside the other clusters and the known faults, so that a second fault cannot slip into the first. At the end, each
// cluster's needs are put to the test on random variants. A failure that fresh processes do not show again is never
// dropped: it is put down to earlier cases or to slowness, or else it is an unsteady finding.
//
// Which cases show the fault is asked of `trials_`, which has the cache and the budget. Only confirming and diagnosing
// go to the checker, since they repeat a case on purpose.
class Investigator {
 public:
  Investigator(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
               Signature signature)
      : checker_(checker),
        target_(target),
        settings_(settings),
        known_(known),
        signature_(std::move(signature)),
        trials_(checker, target, signature_) {}

  void consider(const Failure& failure) {
    if (is_explained(failure.c)) return;
    trials_.price_like(failure.c, failure.fault);
    const auto is_alike = [&](const Cluster& cluster) { return hold_for_some_call(cluster.qualities(), failure.c); };
    const auto alike = std::ranges::find_if(clusters_, is_alike);
    if (is_one_fault() && alike != clusters_.end()) {
      alike->absorb({{failure.c}, {}});
    } else if (clusters_.size() >=
               (is_one_fault() || trials_.takes_a_launch() ? most_triggers_a_site : most_faults_a_signature)) {
      nearest_cluster(clusters_, failure.c).absorb({{failure.c}, {}});
    } else if (has_given_up_confirming() && !failure.may_be_only_slow()) {
      unconfirmed_.push_back(failure);
    } else if (const std::optional<Case> confirmed = confirm(failure)) {
      open_cluster(*confirmed, failure);
    }
  }

  Investigation conclude(const std::vector<Failure>& failures, std::int64_t total) {
    try_random_cases();
    if (row_of(signature_.kind).site == SiteValue::none) divide_clusters(failures);
    widen_needs();
    account_for_unconfirmed(total, std::ssize(failures));
    for (Cluster& cluster : clusters_) {
      const std::vector<Case> drawn = failures_of(cluster, failures);
      state_needs(cluster, drawn);
      // The failures that were not kept are taken to divide like those that were.
      cluster.finding.seen = std::max<std::int64_t>(1, std::ssize(drawn) * total / std::ssize(failures));
    }
    if (is_one_fault()) join_triggers(clusters_);
    for (Cluster& cluster : clusters_) result_.findings.push_back(std::move(cluster.finding));
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_explained(const Case& c) const {
    return known_.match(c, signature_) ||
           std::ranges::any_of(clusters_, [&](const Cluster& cluster) { return cluster.covers(c); });
  }

  // A failure belongs to the first cluster that covers it.
  [[nodiscard]] std::vector<Case> failures_of(const Cluster& cluster, const std::vector<Failure>& failures) const {
    std::vector<Case> cases;
    for (const Failure& failure : failures) {
      const auto home = std::ranges::find_if(clusters_, [&](const Cluster& each) { return each.covers(failure.c); });
      if (home != clusters_.end() && &*home == &cluster) cases.push_back(failure.c);
    }
    return cases;
  }

  // In another case, the same injection or the same earlier worlds mean something else.
  static bool has_variants(const Cluster& cluster) {
    const Case& smallest = cluster.evidence.failing.front();
    return !smallest.fail && smallest.earlier.empty() && !smallest.call.huge && !is_heavy(smallest);
  }

  // All other evidence lies around a smallest case, where another fault may cut every case short.
  void try_random_cases() {
    constexpr std::uint64_t donor_count = 300;
    constexpr std::int64_t most_bytes = 1 << 18;
    const auto first = std::ranges::find_if(clusters_, has_variants);
    if (first == clusters_.end()) return;
    const Generator generator = target_.generator(settings_, stable_hash(signature_.site.text()));
    std::vector<Case> cases;
    while (donors_.size() < donor_count) {
      const Case& c = donors_.emplace_back(generator.at(donors_.size()));
      if (cases.size() < trials_.affordable(c) / 5 && c.after.empty() &&
          buffer_bytes(c.call, c.shape()) <= most_bytes && is_worth_trying(c, first->finding.c))
        cases.push_back(c);
    }
    const std::vector<Case> passing = try_cases(cases).passing;
    for (Cluster& cluster : clusters_) {
      if (has_variants(cluster)) cluster.evidence.spared = passing;
    }
  }

  // With no line to say that they are one, two ways to fail may be two mistakes. So each gets a cluster.
  void divide_clusters(const std::vector<Failure>& failures) {
    for (std::size_t index = clusters_.size(); index-- > 0;) {
      Cluster& cluster = clusters_[index];
      const auto ways = two_alternatives(cluster.needs, cluster.evidence, failures_of(cluster, failures));
      if (!ways) continue;
      cluster.needs = ways->first;
      std::erase_if(cluster.evidence.failing, [&](const Case& c) { return !cluster.covers(c); });
      for (const Failure& failure : failures) {
        if (hold_for_some_call(ways->second, failure.c)) consider(failure);
      }
    }
  }

  // A cluster's needs also keep it apart from the cases that other faults cut short. The finding's are what
  // passing cases bear out.
  void state_needs(Cluster& cluster, const std::vector<Case>& drawn) {
    Evidence evidence = cluster.evidence;
    std::erase_if(evidence.passing, [&](const Case& c) {
      return trials_.outcomes_of(std::span(&c, 1)).front() != Trials::Outcome::passes;
    });
    std::ranges::copy_if(evidence.spared, std::back_inserter(evidence.passing),
                         [&](const Case& c) { return !cluster.covers(c); });
    append(evidence.failing, drawn);
    Finding& finding = cluster.finding;
    finding.shared = shared_triggers(evidence.failing);
    // What every case of the run has, as under --set, tells no two faults apart.
    for (const Condition& each : donors_.empty() ? Conditions() : shared_triggers(donors_))
      std::erase(finding.shared, each);
    Conditions needs = infer_needs(evidence);
    // An argument that shrinking has had to keep stays a need, or an entry would cover cases that never showed the
    // fault.
    for (const Condition& kept : cluster.qualities()) {
      if (!is_circumstance(kept) && !contains(needs, kept) &&
          !std::ranges::includes(topics_of(needs), topics_of({kept})))
        needs.push_back(kept);
    }
    const auto ways = two_alternatives(needs, evidence, drawn);
    const SoundNeeds sound = ways ? SoundNeeds{ways->first, true} : sound_needs(needs, evidence, drawn);
    finding.needs = sound.needs;
    finding.has_sure_needs = sound.are_sure;
    if (!ways) return;
    std::erase_if(evidence.failing, [&](const Case& c) { return hold_for_some_call(ways->first, c); });
    if (!evidence.failing.empty())
      finding.other_triggers.push_back({*std::ranges::min_element(evidence.failing, is_smaller), ways->second});
  }

  [[nodiscard]] bool is_one_fault() const { return is_named_by_site(signature_.kind, target_.name); }

  [[nodiscard]] bool is_in_bounds(const Case& c) const {
    return settings_.admits(c) && restriction_broken_by(target_, c).empty();
  }

  // A wide case costs many launches' worth of ranks, so only a fault that needs one is tried on them.
  [[nodiscard]] bool is_worth_trying(const Case& c, const Case& failing) const {
    const EngineRow& engine = *target_.engine;
    return is_in_bounds(c) &&
           (!engine.is_wide(c.world_size()) || engine.is_wide(failing.world_size()) || settings_.has("ranks"));
  }

  // The rest of the failures are then taken to be unsteady too.
  [[nodiscard]] bool has_given_up_confirming() const {
    return is_unsteady_ || std::ssize(unconfirmed_) >= target_.engine->fresh_tries / 2;
  }

  // The case, with the earlier ones if it needs them, provided that a fresh process shows the fault.
  std::optional<Case> confirm(const Failure& failure) {
    const Verdict fresh = checker_.check_one(target_, failure.c, thorough());
    if (fresh.find(signature_) != nullptr) return failure.c;
    const bool timed_out = failure.fault.symptom.timed_out;
    if (!failure.earlier.cases.empty() && !timed_out) {
      Case sequence = failure.c;
      sequence.earlier.assign(failure.earlier.cases.begin(), failure.earlier.cases.end());
      if (checker_.check_one(target_, sequence, thorough()).find(signature_) != nullptr) return sequence;
    }
    if (follow_up(failure, fresh)) return std::nullopt;
    // The search follows the growth of a library's memory only briefly, and a pool may take longer to fill.
    const bool may_be_pool =
        target_.name.family->is_real_library && has(signature_.kind, KindFact::accumulates) && !failure.c.fail;
    if (failure.may_be_only_slow() || may_be_pool) {
      if (fresh.passed()) only_slow_.push_back(failure);
      if (!fresh.refusal.empty()) result_.late_refusals.push_back(fresh.refusal);
    } else {
      unconfirmed_.push_back(failure);
    }
    return std::nullopt;
  }

  // Spoilt memory shows in many ways. Whether the fresh process has shown something else in the failure's place.
  bool follow_up(const Failure& failure, const Verdict& fresh) {
    bool has_other = false;
    for (const Fault& other : may_follow_up_ ? fresh.faults : std::vector<Fault>()) {
      if (failure.seen_with && failure.seen_with->contains(other.signature)) continue;
      has_other = true;
      Investigator instead(checker_, target_, settings_, known_, other.signature);
      instead.may_follow_up_ = false;
      const Failure seen{failure.c, other, {}, {}};
      instead.consider(seen);
      for (Finding& finding : instead.conclude({seen}, 1).findings) result_.findings.push_back(std::move(finding));
    }
    return has_other;
  }

  // They belong to a fault that is known to depend on earlier cases, or else they are a finding of their own.
  void account_for_unconfirmed(std::int64_t total, std::int64_t kept) {
    std::erase_if(unconfirmed_, [&](const Failure& failure) { return is_explained(failure.c); });
    // Beside a hang that comes and goes, a case that passes the second time was hardly just slow.
    const bool is_all_by_chance = !unconfirmed_.empty() && clusters_.empty();
    if (is_all_by_chance) append(unconfirmed_, only_slow_);
    result_.only_slow = is_all_by_chance ? 0 : std::ssize(only_slow_);
    if (unconfirmed_.empty()) return;
    std::vector<Case> cases = transformed(unconfirmed_, &Failure::c);
    for (Cluster& cluster : clusters_) {
      if (cluster.finding.c.earlier.empty()) continue;
      for (Case& c : cases) c.earlier = cluster.finding.c.earlier;
      return cluster.absorb({cases, {}});
    }
    Finding& finding = result_.findings.emplace_back(unsteady_finding(checker_, target_, unconfirmed_.front()));
    finding.needs = shared_qualities(cases);
    finding.seen = std::max<std::int64_t>(1, std::ssize(cases) * total / kept);
  }

  // Past SimGrid's binding, a smaller case cannot slip into one of the binding's own faults.
  Case past_binding(const Case& c) {
    if (!target_.name.is_behind_binding() || settings_.has("entry")) return c;
    Case direct = c;
    direct.entry = Entry::direct;
    return trials_.outcomes_of(std::span(&direct, 1)).front() == Trials::Outcome::shows ? direct : c;
  }

  Case through_binding_if_possible(const Case& c) {
    if (c.entry == Entry::binding || settings_.has("entry")) return c;
    Case plain = c;
    plain.entry = Entry::binding;
    const Attributed result = checker_.check_and_attribute(target_, std::span(&plain, 1)).front();
    return !result.of_binding && result.verdict.find(signature_) != nullptr ? plain : c;
  }

  // Failures that another cluster or a known fault explains are left out.
  Evidence try_cases(std::span<const Case> cases, const Cluster* own = nullptr, const Case* smallest = nullptr) {
    using enum Trials::Outcome;
    Evidence evidence;
    for (auto next = cases.begin(); const Trials::Outcome outcome : trials_.outcomes_of(cases)) {
      const Case& c = *next++;
      if (outcome == shows && (!is_explained(c) || (own != nullptr && own->covers(c)))) {
        evidence.failing.push_back(c);
      } else if (outcome == shows && !known_.match(c, signature_)) {
        evidence.failing_otherwise.push_back(c);
      } else if (outcome == passes || (outcome == is_cut_short && smallest != nullptr && is_smaller(c, *smallest))) {
        // A case that another fault cuts short says nothing of this one. But what shrinking could not take away is a
        // need until some failure does without it, or an entry would cover cases in which the fault was never seen.
        evidence.passing.push_back(c);
      }
    }
    return evidence;
  }

  // Of the neighbours that cost something, it takes an even spread that is affordable.
  Evidence gather_evidence(const Case& smallest) {
    std::vector<Case> neighbours = neighbours_of(smallest);
    std::erase_if(neighbours, [&](const Case& c) { return !is_worth_trying(c, smallest); });
    const auto costs = [&](const Case& c) {
      // A simpler case mostly passes, which real ranks survive.
      const bool is_cheap = smallest.call.huge ? !c.call.huge : trials_.takes_a_launch() && !is_smaller(smallest, c);
      return !is_cheap && !trials_.knows(c);
    };
    const std::size_t stride = 1 + std::ranges::count_if(neighbours, costs) / (trials_.affordable(smallest) + 1);
    std::erase_if(neighbours,
                  [&, index = std::size_t{0}](const Case& c) mutable { return costs(c) && index++ % stride != 0; });
    Evidence evidence = try_cases(neighbours, nullptr, &smallest);
    evidence.failing.insert(evidence.failing.begin(), smallest);
    return evidence;
  }

  // Last, so that no cluster grows over a fault that is still to be told apart from it.
  void widen_needs() {
    for (auto cluster = clusters_.begin(); cluster != clusters_.end(); ++cluster) {
      if (!has_variants(*cluster)) continue;
      const Case smallest = cluster->evidence.failing.front();
      cluster->finding.untried = shared_qualities(donors_);
      Variants variants = variants_of(smallest, donors_);
      for (std::vector<Case>* cases : {&variants.near, &variants.far})
        std::erase_if(*cases, [&](const Case& c) { return !is_worth_trying(c, smallest); });
      const Widening widening{[&](std::span<const Case> cases) { return try_cases(cases, &*cluster); },
                              Widening::share_of(trials_.affordable(smallest)), is_one_fault()};
      widening.run(cluster->evidence, variants);
      cluster->needs = infer_needs(cluster->evidence);
    }
    drop_covered_clusters(clusters_);
  }

  void open_cluster(const Case& confirmed, const Failure& failure) {
    const Case smallest =
        trials_.shrink(past_binding(confirmed), [&](const Case& c) { return is_in_bounds(c) && !is_explained(c); });
    std::optional<Finding> finding = diagnose(checker_, target_, through_binding_if_possible(smallest), signature_);
    const bool shrunk = finding && !finding->unsteady;
    if (!shrunk) finding = diagnose(checker_, target_, confirmed, signature_);
    if (!finding || finding->unsteady) {
      is_unsteady_ = true;
      unconfirmed_.push_back(failure);
      return;
    }
    if (shrunk) name_inner_algorithms(*finding);
    Cluster cluster{std::move(*finding), gather_evidence(shrunk ? smallest : confirmed)};
    cluster.absorb({{confirmed}, {}});
    cluster.finding.usual_release = usual_release(checker_, target_, cluster);
    add_cluster(clusters_, std::move(cluster));
  }

  Checker& checker_;
  const Target& target_;
  const Settings& settings_;
  const SuppressionSet& known_;
  Signature signature_;
  Trials trials_;
  bool may_follow_up_ = true;
  bool is_unsteady_ = false;  // a case has shown it in one fresh process and not in another
  std::vector<Failure> unconfirmed_;
  std::vector<Failure> only_slow_;
  std::vector<Case> donors_;  // random cases of the target
  Clusters clusters_;
  Investigation result_;
};

}  // namespace

Investigation investigate(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
                          std::vector<Failure> failures, std::int64_t total) {
  std::ranges::stable_sort(failures, is_smaller, &Failure::c);
  Investigator investigator(checker, target, settings, known, failures.front().fault.signature);
  for (const Failure& failure : failures) investigator.consider(failure);
  return investigator.conclude(failures, total);
}

std::optional<Finding> look_into(Checker& checker, const Target& target, const Settings& settings,
                                 const SuppressionSet& known, const Failure& failure) {
  const Signature& signature = failure.fault.signature;
  Trials trials(checker, target, signature);
  trials.price_like(failure.c, failure.fault);
  const auto is_new = [&](const Case& c) { return settings.admits(c) && !known.match(c, signature); };
  return diagnose(checker, target, trials.shrink(failure.c, is_new), signature);
}

Investigation investigate_ops(Checker& checker, const Target& target, const Settings& settings,
                              const std::vector<Failure>& failures) {
  Investigation result;
  const Signature& signature = failures.front().fault.signature;
  Trials trials(checker, target, signature);
  for (const Failure& failure : failures) {
    Case view = failure.c;
    view.call = call_at(failure.c, failure.fault.symptom.wrong_value.value_or(WrongValue()).call);
    const Conditions needs = {Condition::as_in(view, *find_trait("op")), Condition::as_in(view, *find_trait("scalar"))};
    if (Finding* same = find_by(result.findings, needs, &Finding::needs)) {
      ++same->seen;
      continue;
    }
    trials.price_like(failure.c, failure.fault);
    const Case smallest =
        trials.shrink(failure.c, [&](const Case& c) { return settings.admits(c) && hold_for_some_call(needs, c); });
    // The rank has tried the op by itself, so no fresh process need confirm it.
    const Verdict verdict = checker.check_one(target, smallest);
    const Fault* fault = verdict.find(signature);
    Finding& finding = result.findings.emplace_back(fault != nullptr ? Finding{smallest, *fault, needs}
                                                                     : Finding{failure.c, failure.fault, needs});
    finding.has_sure_needs = true;
    finding.fault.explanation = explain_wrong_data(checker, target, finding.c, finding.fault);
  }
  return result;
}

Investigation investigate_regression(Checker& checker, const Target& target, std::vector<Failure> failures,
                                     std::int64_t total, const std::string& origin) {
  std::ranges::stable_sort(failures, is_smaller, &Failure::c);
  Investigation result;
  const Failure* vanished = nullptr;
  for (int tried = 0; const Failure& failure : failures) {
    if (tried == target.engine->fresh_tries) break;
    if (std::optional<Finding> finding = diagnose(checker, target, failure.c, failure.fault.signature)) {
      result.findings.push_back(std::move(*finding));
      break;
    }
    result.only_slow += static_cast<int>(failure.may_be_only_slow());
    if (!failure.may_be_only_slow() && tried++ == 0) vanished = &failure;
  }
  if (result.findings.empty() && vanished != nullptr)
    result.findings.push_back(unsteady_finding(checker, target, *vanished));
  for (Finding& finding : result.findings) {
    finding.regression = origin;
    finding.seen = total;
  }
  return result;
}

}  // namespace collcheck
