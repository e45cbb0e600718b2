// A run: every target's search, then an investigation of each new kind of failure.
#include "driver/run/campaign.hpp"

#include <fmt/core.h>

#include <atomic>
#include <deque>

#include "driver/run/batch_runner.hpp"
#include "driver/run/investigation.hpp"
#include "driver/run/run_log.hpp"
#include "driver/system/interruption.hpp"

namespace collcheck {
namespace {

class Scheduler {
 public:
  Scheduler(Campaign& campaign, const SuppressionSet& known, PassHistory& history, Results& results, RunLog& log)
      : campaign_(campaign),
        known_(known),
        results_(results),
        log_(log),
        running_jobs_(campaign.targets.size()),
        clocks_(campaign.targets.size()) {
    for (const Target& target : campaign.targets) runners_.emplace_back(target, known, history, campaign.has_tool);
  }

  [[nodiscard]] bool has_searched(std::size_t target) const {
    return target < searching_ && running_jobs_[target] == 0;
  }

  Task next(bool all_idle) {
    for (; investigated_ < searching_ && running_jobs_[investigated_] == 0; ++investigated_) {
      // A binding goes on reporting from the algorithms behind it.
      const TargetName& done = campaign_.targets[investigated_].name;
      if (!done.is_binding()) queue_investigations(&done);
    }
    if (queue_.empty()) {
      if (Task job = next_job()) return job;
      if (investigated_ < searching_ && running_jobs_[investigated_] == 0) return next(all_idle);
    }
    while (queue_.empty() && all_idle && !closing_stages_.empty()) {
      (this->*closing_stages_.front())();
      closing_stages_.pop_front();
    }
    if (queue_.empty()) return {};
    Task task = std::move(queue_.front());
    queue_.pop_front();
    return task;
  }

 private:
  Task next_job() {
    for (; searching_ < campaign_.targets.size(); ++searching_) {
      Job job = campaign_.searches[searching_]->next();
      if (!job) continue;
      ++running_jobs_[searching_];
      const bool is_long = clocks_[searching_].seconds() >= campaign_.seconds_before_first_looks;
      return [this, is_long, job = std::move(job), index = searching_](Checker& checker) {
        if (is_long) take_first_looks(checker);
        job([&](std::span<const Case> cases, std::uint64_t order, const RunOptions& options) {
          if (options.only_coverage) return checker.check_and_attribute(campaign_.targets[index], cases, options);
          std::vector<Attributed> batch = runners_[index].run(checker, cases, options);
          log_.record(index, campaign_.targets[index], batch, order);
          return batch;
        });
        --running_jobs_[index];
      };
    }
    return {};
  }

  void take_first_looks(Checker& checker) {
    for (const auto& [group, failure] : log_.take_unseen())
      group->first_look = look_into(checker, group->target, campaign_.settings, known_, failure);
  }

  Investigation investigate_group(Checker& checker, const FailureGroup& group) {
    std::vector<Failure> failures = transformed(group.kept, [](const auto& kept) { return kept.second; });
    if (!group.regression.empty())
      return investigate_regression(checker, group.target, std::move(failures), group.total, group.regression);
    if (group.fault().symptom.is_of_op) return investigate_ops(checker, group.target, campaign_.settings, failures);
    return investigate(checker, group.target, campaign_.settings, known_, std::move(failures), group.total);
  }

  void investigate_together(Checker& checker, std::map<Signature, FailureGroup*> groups) {
    while (!groups.empty()) {
      FailureGroup& lead = *groups.extract(groups.begin()).mapped();
      Companions companions(checker, lead.target, known_, lead.fault().signature,
                            transformed(groups, [](const auto& other) { return other.first; }));
      Investigation investigation = investigate_group(checker, lead);
      for (Finding& finding : companions.findings_like(investigation)) {
        FailureGroup& group = *groups.extract(finding.fault.signature).mapped();
        log_.settle(group, {{std::move(finding)}});
      }
      log_.settle(lead, std::move(investigation));
    }
  }

  void queue_investigations(const TargetName* target) {
    std::vector<std::map<Signature, FailureGroup*>> bundles;
    for (FailureGroup* group : log_.take_groups(target)) {
      const auto bundle =
          std::ranges::find_if(bundles, [&](const auto& each) { return group->goes_with(*each.begin()->second); });
      (bundle == bundles.end() ? bundles.emplace_back() : *bundle).emplace(group->fault().signature, group);
    }
    for (const auto& bundle : bundles)
      queue_.emplace_back([this, bundle](Checker& checker) { investigate_together(checker, bundle); });
  }

  void queue_bindings() { queue_investigations(nullptr); }

  void queue_unsteady() {
    for (const auto& excused : log_.excused_as_unsteady()) {
      queue_.emplace_back([this, &excused](Checker& checker) {
        log_.add(investigate_if_steady(checker, campaign_.settings, known_, excused.second));
      });
    }
  }

  [[nodiscard]] Target target_of(const Case& c) const {
    const Target* found = find_by(campaign_.targets, c.target, &Target::name);
    return found != nullptr ? *found : Target{c.target};
  }

  void queue_example(std::size_t entry) {
    const std::optional<Case> example = results_.suppressions[entry].entry.example();
    if (!example) return;
    queue_.emplace_back([this, entry, c = *example](Checker& checker) {
      // On a busy machine, a case may run out of time before its fault shows.
      const Kind kind = results_.suppressions[entry].entry.ways.front().signature.kind;
      const Verdict verdict = checker.check_one(target_of(c), c, kind == Kind::hang ? RunOptions() : thorough());
      log_.record_example(entry, c, verdict);
    });
  }

  void queue_examples() {
    for (std::size_t entry = 0; entry < results_.suppressions.size(); ++entry) {
      if (campaign_.try_examples && results_.suppressions[entry].is_unused()) queue_example(entry);
    }
  }

  // The entry's own example is smaller than any case that the search met.
  void queue_traces() {
    if (!campaign_.trace_known_faults) return;
    for (auto& known_finding : log_.known_findings()) {
      queue_.emplace_back([this, &known_finding](Checker& checker) {
        Finding& finding = known_finding.second;
        const std::optional<Case> example = results_.suppressions[*finding.suppression].entry.example();
        for (const Case& c : {example && example->target == finding.c.target ? *example : finding.c, finding.c}) {
          Verdict verdict = checker.check_one(target_of(c), c, {.trace = is_worth_tracing(c)});
          if (verdict.find(finding.fault.signature) == nullptr) continue;
          finding.c = c;
          finding.fault = *verdict.find(finding.fault.signature);
          finding.trace = std::move(verdict.trace);
          break;
        }
      });
    }
  }

  Campaign& campaign_;
  const SuppressionSet& known_;
  Results& results_;
  RunLog& log_;
  std::vector<std::atomic<int>> running_jobs_;  // by target
  std::vector<Stopwatch> clocks_;               // likewise
  std::deque<BatchRunner> runners_;             // likewise
  std::size_t searching_ = 0;
  std::size_t investigated_ = 0;
  std::deque<Task> queue_;
  std::deque<void (Scheduler::*)()> closing_stages_ = {&Scheduler::queue_bindings, &Scheduler::queue_unsteady,
                                                       &Scheduler::queue_examples, &Scheduler::queue_traces};
};

}  // namespace

void Campaign::run(ThreadPool pool, const SuppressionSet& known, PassHistory& history, Results& results) {
  for (const Target& target : targets) {
    results.targets.push_back({.target = target.name, .named = target.named, .doubts = target.doubts});
    for (SuppressionUse& use : results.suppressions) use.in_scope |= use.entry.target() == target.name;
  }
  RunLog log(results, known, history);
  Scheduler scheduler(*this, known, history, results, log);
  const auto rewrite_line = [](const std::string& text) { show(stderr, fmt::format("\r{}\033[K", text)); };
  if (show_progress) pool.on_tick = [&] { rewrite_line(log.progress()); };
  results.breakdown = pool.work([&](bool all_idle) { return scheduler.next(all_idle); });
  if (show_progress) rewrite_line("");
  results.throw_if_never_begun();
  log.close();
  for (std::size_t index = 0; index < targets.size(); ++index) {
    Tally& tally = results.targets[index];
    if (!scheduler.has_searched(index))
      tally.doubts.emplace_back(results.breakdown ? "the run ended early" : "the run was interrupted");
    searches[index]->conclude(tally, results);
    if (std::string why = history.why_unfit(targets[index]); !why.empty()) tally.doubts.push_back(std::move(why));
    history.write(targets[index]);
  }
}

}  // namespace collcheck
