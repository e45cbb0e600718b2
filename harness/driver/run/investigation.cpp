#include "driver/run/investigation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/basics/random.hpp"
#include "driver/run/clusters.hpp"
#include "driver/run/diagnosis.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/shrink/neighbours.hpp"
#include "driver/shrink/shrinker.hpp"
#include "driver/shrink/simpler.hpp"
#include "driver/shrink/widening.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_faults_a_signature = 8;
constexpr std::size_t most_triggers_a_site = 3;

// A case that runs out of time, or that runs every algorithm in turn, costs as much as dozens of others.
constexpr int usual_effort = 200;
constexpr int effort_on_costly_cases = 25;
constexpr std::size_t neighbour_stride_on_costly_cases = 3;
constexpr std::size_t usual_cases_a_question = 20;
constexpr std::size_t cases_a_question_if_costly = 4;

// A huge case takes seconds, so these count single runs.
constexpr int huge_cases_to_shrink = 12;
constexpr int huge_neighbours = 5;

constexpr std::uint64_t donor_count = 300;

// After that many, the rest of a group is taken to be unsteady too.
constexpr std::size_t most_unconfirmed = 12;
constexpr std::size_t most_unconfirmed_on_real_ranks = 3;

void sort_by_size(std::vector<Failure>& failures) {
  std::stable_sort(failures.begin(), failures.end(),
                   [](const Failure& a, const Failure& b) { return is_smaller(a.c, b.c); });
}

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

class Investigator {
 public:
  Investigator(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
               Signature signature)
      : checker_(checker), target_(target), settings_(settings), known_(known), signature_(std::move(signature)) {}

  void consider(const Failure& failure) {
    spoils_its_job_ = failure.c.fail || failure.fault.symptom.detector != Tool::native;
    if (is_explained(failure.c)) return;
    const auto is_alike = [&](const Cluster& cluster) { return hold_for_some_call(cluster.qualities(), failure.c); };
    const auto alike = std::find_if(clusters_.begin(), clusters_.end(), is_alike);
    if (is_one_fault() && alike != clusters_.end()) {
      alike->absorb({{failure.c}, {}});
    } else if (clusters_.size() == most_clusters()) {
      nearest_cluster(clusters_, failure.c).absorb({{failure.c}, {}});
    } else if (has_given_up_confirming() && !failure.may_be_only_slow()) {
      unconfirmed_.push_back(failure);
    } else if (const std::optional<Case> confirmed = confirm(failure)) {
      open_cluster(*confirmed, failure);
    }
  }

  Investigation conclude(const std::vector<Failure>& failures, std::int64_t total) {
    widen_needs();
    account_for_unconfirmed(total, std::ssize(failures));
    for (Cluster& cluster : clusters_) cluster.finding.seen = 0;
    for (const Failure& failure : failures) {
      const auto home = std::find_if(clusters_.begin(), clusters_.end(),
                                     [&](const Cluster& cluster) { return cluster.covers(failure.c); });
      if (home != clusters_.end()) ++home->finding.seen;
    }
    for (Cluster& cluster : clusters_) {
      cluster.finding.needs = cluster.needs;
      // The failures that were not kept are taken to divide like those that were.
      cluster.finding.seen = std::max<std::int64_t>(1, cluster.finding.seen * total / std::ssize(failures));
    }
    if (is_one_fault()) join_triggers(clusters_);
    for (Cluster& cluster : clusters_) result_.findings.push_back(std::move(cluster.finding));
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_explained(const Case& c) const {
    return known_.match(c, signature_) ||
           std::any_of(clusters_.begin(), clusters_.end(), [&](const Cluster& cluster) { return cluster.covers(c); });
  }

  [[nodiscard]] bool is_one_fault() const { return is_named_by_site(signature_.kind, target_.name); }

  // Real ranks must be started again after each case that shows it.
  [[nodiscard]] bool costs_a_launch() const {
    return !target_.engine->is_simulated && (has(signature_.kind, KindFact::ends_case) || spoils_its_job_);
  }

  // Each case that shows it is run dozens of times, and such leaks come several at once.
  [[nodiscard]] bool is_real_librarys_leak() const {
    return !target_.engine->is_simulated && !target_.name.family->is_loaded() &&
           has(signature_.kind, KindFact::accumulates);
  }

  [[nodiscard]] std::size_t most_clusters() const {
    return is_one_fault() || costs_a_launch() ? most_triggers_a_site : most_faults_a_signature;
  }

  [[nodiscard]] bool is_in_bounds(const Case& c) const {
    return settings_.admits(c) && restriction_broken_by(target_, c).empty();
  }

  // A wide case costs many launches' worth of ranks, so only a fault that needs one is tried on them.
  [[nodiscard]] bool is_worth_trying(const Case& c, const Case& failing) const {
    const EngineRow& engine = *target_.engine;
    return is_in_bounds(c) &&
           (!engine.is_wide(c.world_size()) || engine.is_wide(failing.world_size()) || settings_.has("ranks"));
  }

  [[nodiscard]] bool has_given_up_confirming() const {
    return is_unsteady_ ||
           unconfirmed_.size() >= (target_.engine->is_simulated ? most_unconfirmed : most_unconfirmed_on_real_ranks);
  }

  // The case, with the earlier ones if it needs them, provided that a fresh process shows the fault.
  std::optional<Case> confirm(const Failure& failure) {
    const RunOptions thorough{.thorough = true};
    const Verdict fresh = checker_.check_one(target_, failure.c, thorough);
    if (fresh.find(signature_) != nullptr) return failure.c;
    const bool timed_out = failure.fault.symptom.timed_out;
    if (!failure.earlier.cases.empty() && !timed_out) {
      Case sequence = failure.c;
      sequence.earlier.assign(failure.earlier.cases.begin(), failure.earlier.cases.end());
      if (checker_.check_one(target_, sequence, thorough).find(signature_) != nullptr) return sequence;
    }
    if (follow_up(failure, fresh)) return std::nullopt;
    // The search follows the growth of a library's memory only briefly, and a pool may take longer to fill.
    if (failure.may_be_only_slow() || (is_real_librarys_leak() && !failure.c.fail)) {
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
    if (is_all_by_chance) unconfirmed_.insert(unconfirmed_.end(), only_slow_.begin(), only_slow_.end());
    result_.only_slow = is_all_by_chance ? 0 : std::ssize(only_slow_);
    if (unconfirmed_.empty()) return;
    std::vector<Case> cases;
    for (const Failure& failure : unconfirmed_) cases.push_back(failure.c);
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
    return checker_.first_showing(target_, std::span(&direct, 1), signature_) ? direct : c;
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
    Evidence evidence;
    const auto add_failing = [&](const Case& c) {
      remember_showing(c);
      if (!is_explained(c) || (own != nullptr && own->covers(c))) {
        evidence.failing.push_back(c);
      } else if (!known_.match(c, signature_)) {
        evidence.failing_otherwise.push_back(c);
      }
    };
    std::vector<Case> untried;
    for (const Case& c : cases) has_shown(c) ? add_failing(c) : untried.push_back(c);
    for (auto c = untried.begin(); const Verdict& verdict : checker_.check(target_, untried)) {
      if (verdict.find(signature_) != nullptr) {
        add_failing(*c);
      } else if (verdict.refusal.empty() &&
                 (!may_hide(verdict) || (smallest != nullptr && is_smaller(*c, *smallest)))) {
        // A case that another fault cuts short says nothing of this one. But what shrinking could not take away is a
        // need until some failure does without it, or an entry would cover cases in which the fault was never seen.
        evidence.passing.push_back(*c);
      }
      ++c;
    }
    return evidence;
  }

  // Clusters that shrink towards one another, and a cluster's questions, meet the same cases again.
  [[nodiscard]] bool has_shown(const Case& c) const { return std::count(shown_.begin(), shown_.end(), c) > 0; }

  void remember_showing(const Case& c) {
    if (costs_a_launch() && !has_shown(c)) shown_.push_back(c);
  }

  std::optional<std::size_t> first_showing(std::span<const Case> cases) {
    const auto known = std::find_if(cases.begin(), cases.end(), [&](const Case& c) { return has_shown(c); });
    const std::span<const Case> untried(cases.begin(), known);
    const std::size_t first = checker_.first_showing(target_, untried, signature_).value_or(untried.size());
    if (first == cases.size()) return std::nullopt;
    remember_showing(cases[first]);
    return first;
  }

  Evidence gather_evidence(const Case& smallest, bool is_costly) {
    std::vector<Case> neighbours = neighbours_of(smallest);
    if (smallest.call.huge) {
      std::erase_if(neighbours, [&, left = huge_neighbours](const Case& c) mutable {
        return !is_in_bounds(c) || (c.call.huge && left-- <= 0);
      });
      is_costly = false;
    }
    std::erase_if(neighbours, [&, index = std::size_t{0}](const Case& c) mutable {
      // A simpler case mostly passes, which real ranks survive.
      const bool is_cheap = costs_a_launch() && !is_smaller(smallest, c);
      return !is_worth_trying(c, smallest) ||
             (is_costly && !is_cheap && index++ % neighbour_stride_on_costly_cases != 0);
    });
    Evidence evidence = try_cases(neighbours, nullptr, &smallest);
    evidence.failing.insert(evidence.failing.begin(), smallest);
    return evidence;
  }

  // Last, so that no cluster grows over a fault that is still to be told apart from it.
  void widen_needs() {
    const Generator generator = target_.generator(settings_, stable_hash(signature_.site));
    std::vector<Case> donors;
    for (auto cluster = clusters_.begin(); cluster != clusters_.end(); ++cluster) {
      const Case smallest = cluster->evidence.failing.front();
      // In another case, the same injection or the same earlier worlds mean something else.
      if (smallest.fail || !smallest.earlier.empty() || smallest.call.huge) continue;
      while (donors.size() < donor_count) donors.push_back(generator.at(donors.size()));
      cluster->finding.untried = shared_qualities(donors);
      Variants variants = variants_of(smallest, donors);
      for (std::vector<Case>* cases : {&variants.near, &variants.far})
        std::erase_if(*cases, [&](const Case& c) { return !is_worth_trying(c, smallest); });
      const Widening widening{[&](std::span<const Case> cases) { return try_cases(cases, &*cluster); },
                              cluster->is_costly ? cases_a_question_if_costly : usual_cases_a_question, is_one_fault()};
      widening.run(cluster->evidence, variants);
      cluster->needs = infer_needs(cluster->evidence);
    }
    drop_covered_clusters(clusters_);
  }

  [[nodiscard]] static bool may_hide(const Verdict& verdict) {
    return std::any_of(verdict.faults.begin(), verdict.faults.end(),
                       [](const Fault& fault) { return has(fault.signature.kind, KindFact::hides_others); });
  }

  std::optional<std::size_t> first_showing_within(std::span<const Case> cases, int& huge_cases_left) {
    const auto is_huge = [](const Case& c) { return c.call.huge; };
    if (std::none_of(cases.begin(), cases.end(), is_huge)) return first_showing(cases);
    for (std::size_t index = 0; index < cases.size(); ++index) {
      if (is_huge(cases[index]) && huge_cases_left-- <= 0) continue;
      if (first_showing(cases.subspan(index, 1))) return index;
    }
    return std::nullopt;
  }

  void open_cluster(const Case& confirmed, const Failure& failure) {
    const bool is_costly =
        failure.fault.symptom.timed_out || target_.name.runs_siblings() || costs_a_launch() || is_real_librarys_leak();
    int huge_cases_left = huge_cases_to_shrink;
    // It must stay outside what is explained, or it would shrink into the first fault with this signature.
    const Case smallest = shrink(
        past_binding(confirmed),
        [&](std::span<const Case> cases) { return first_showing_within(cases, huge_cases_left); },
        [&](const Case& c) { return is_in_bounds(c) && !is_explained(c); },
        is_costly ? effort_on_costly_cases : usual_effort);
    std::optional<Finding> finding = diagnose(checker_, target_, through_binding_if_possible(smallest), signature_);
    const bool shrunk = finding && !finding->unsteady;
    if (!shrunk) finding = diagnose(checker_, target_, confirmed, signature_);
    if (!finding || finding->unsteady) {
      is_unsteady_ = true;
      unconfirmed_.push_back(failure);
      return;
    }
    if (shrunk) name_inner_algorithms(*finding);
    Cluster cluster{std::move(*finding), gather_evidence(shrunk ? smallest : confirmed, is_costly), {}, is_costly};
    cluster.absorb({{confirmed}, {}});
    cluster.finding.usual_release = usual_release(checker_, target_, cluster);
    add_cluster(clusters_, std::move(cluster));
  }

  Checker& checker_;
  const Target& target_;
  const Settings& settings_;
  const SuppressionSet& known_;
  Signature signature_;
  bool may_follow_up_ = true;
  bool spoils_its_job_ = false;
  bool is_unsteady_ = false;  // a case has shown it in one fresh process and not in another
  std::vector<Failure> unconfirmed_;
  std::vector<Failure> only_slow_;
  std::vector<Case> shown_;  // if that costs a launch
  Clusters clusters_;
  Investigation result_;
};

}  // namespace

Investigation investigate(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
                          std::vector<Failure> failures, std::int64_t total) {
  sort_by_size(failures);
  Investigator investigator(checker, target, settings, known, failures.front().fault.signature);
  for (const Failure& failure : failures) investigator.consider(failure);
  return investigator.conclude(failures, total);
}

Investigation investigate_regression(Checker& checker, const Target& target, std::vector<Failure> failures,
                                     std::int64_t total, const std::string& origin) {
  sort_by_size(failures);
  Investigation result;
  const Failure* vanished = nullptr;
  for (std::size_t tried = 0; const Failure& failure : failures) {
    if (tried == most_unconfirmed) break;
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
