#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/processes.hpp"
#include "common/keys/case_line.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"
#include "common/protocol/overrun.hpp"
#include "driver/real_mpi/case_coordinator.hpp"
#include "driver/real_mpi/core_claim.hpp"
#include "driver/real_mpi/job_pool.hpp"
#include "driver/real_mpi/mpi_engine.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

Observation unsupported(Refusal refusal) { return {{}, std::move(refusal)}; }

// With room for the earlier cases too.
NodeSizes nodes_needed(const Case& c) {
  NodeSizes sizes = node_sizes(c.nodes);
  for (const Case& before : c.earlier) {
    const NodeSizes more = node_sizes(before.nodes);
    sizes.resize(std::max(sizes.size(), more.size()));
    std::transform(more.begin(), more.end(), sizes.begin(), sizes.begin(), [](int a, int b) { return std::max(a, b); });
  }
  return sizes;
}

// The most ranks of a case that is not wide, if the batch has many layouts.
int ranks_to_foresee(std::span<const Case> cases, const EngineRow& engine) {
  constexpr std::size_t many_layouts = 8;
  std::set<NodeSizes> layouts;
  int ranks = 0;
  for (const Case& c : cases) {
    if (engine.is_wide(c.world_size())) continue;
    layouts.insert(node_sizes(c.nodes));
    ranks = std::max(ranks, c.world_size());
  }
  return layouts.size() >= many_layouts ? ranks : 0;
}

// A thread has an engine for each family of targets, but only one of them has use for jobs at a time.
std::shared_ptr<JobPool> pool_of_this_thread(const std::vector<std::string>& launcher, Tool tool) {
  thread_local std::weak_ptr<JobPool> existing;
  std::shared_ptr<JobPool> pool = existing.lock();
  if (!pool) existing = pool = std::make_shared<JobPool>(launcher, tool);
  return pool;
}

struct JobKilled : std::exception {};

class MpiEngine final : public Engine {
 public:
  MpiEngine(const MpiLibrary& library, const std::vector<std::string>& launcher, Tool tool)
      : library_(library), pool_(pool_of_this_thread(launcher, tool)) {}

  const Greeting& greeting() override { return library_.greeting; }

  std::vector<Observation> run(std::span<const Case> cases, const CodeLocation& code,
                               const RunOptions& options) override {
    if (cases.empty()) until_no_job_is_killed([&] { load(code); });
    std::vector<Observation> observations;
    first_case_on_.clear();
    const bool expects_an_end = cases.size() == 1 && options.stop_at && has(*options.stop_at, KindFact::ends_case);
    usual_job_ = expects_an_end ? JobPool::Wanted::expendable : JobPool::Wanted::any;
    pool_->foresee(options.stop_at ? 0 : ranks_to_foresee(cases, *library_.engine));
    const CoreClaim claim;
    for (const Case& c : cases) {
      Order order{{}, code, options, {}, library_.controls_of(c)};
      if (pool_->is_local()) order.core = claim.core();
      pool_->dedicate(library_, code.library, order.controls);
      const Refusal refusal = refusal_of(c, order);
      Observation& seen = observations.emplace_back(unsupported(refusal));
      if (refusal.empty()) until_no_job_is_killed([&] { seen = observe(c, order, observations.size() - 1); });
      const auto stops = [&](const Symptom& symptom) { return options.stops_after(symptom); };
      if (seen.refusal.empty() && std::ranges::any_of(seen.symptoms, stops)) break;
    }
    return observations;
  }

 private:
  // Code whose job is killed time after time does that itself.
  void until_no_job_is_killed(const std::function<void()>& work) {
    for (tries_ = 1;; ++tries_) {
      try {
        return work();
      } catch (const JobKilled&) {
        continue;
      }
    }
  }

  // What ranks say when a part of their job has gone, or has no space for its shared memory, is not about the case.
  CaseOutcome coordinate_whole(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds) {
    CaseOutcome outcome = coordinate(job, c, order, idle_rounds);
    if (outcome.observation.symptoms.empty()) return outcome;
    if (pool_->is_local()) require_space_in_tmpdir(1);
    if (job.is_whole()) return outcome;
    const Overrun overrun = job.overrun();
    if (overrun == Overrun::processes) return {{{overrun_symptom(overrun)}}, true, true};
    if (tries_ < tries_if_killed) {
      end(job);
      throw JobKilled();
    }
    if (overrun == Overrun::memory)
      throw HarnessError("{}",
                         past_memory_limit(order.lines.empty() ? "loading the code" : "'" + order.lines.front() + "'"));
    outcome.job_is_spent = true;
    return outcome;
  }

  void end(const MpiJob& job) {
    first_case_on_.erase(&job);
    pool_->end(&job);
  }

  void load(const CodeLocation& code) {
    pool_->dedicate(library_, code.library, {});
    constexpr std::int64_t most_idle_rounds = 500;
    const CaseOutcome loading = coordinate_whole(*pool_->job_for({1}), Case(), {{}, code, {}, {0}}, most_idle_rounds);
    if (loading.job_is_spent)
      throw InputError("cannot load the code: a rank {}", loading.observation.symptoms.at(0).what);
  }

  [[nodiscard]] Refusal refusal_of(const Case& c, const Order& order) const {
    if (c.fail && c.fail->of != Injection::Of::allocation) return unchecked("only the simulator fails MPI calls");
    if (c.scratch == ScratchMode::shared) return unchecked("only the simulator shares scratch");
    if (c.send == SendMode::sync && !c.target.family->takes_sync_sends)
      return unchecked("a real library chooses its own send mode");
    if (pool_->is_local() && c.world_size() > limits::real_ranks)
      return unchecked(fmt::format("more than {} processes need a --launcher", limits::real_ranks));
    if (library_.falls_back != nullptr && !order.controls.empty() && library_.falls_back(c, order.controls))
      return outside_contract(
          fmt::format("{} falls back to another algorithm, or refuses this one", library_.engine->title));
    return {};
  }

  Observation observe(const Case& c, const Order& order, std::size_t index) {
    const bool fresh = (order.options.fresh && index == 0) || !c.earlier.empty();
    MpiJob* job = pool_->job_for(nodes_needed(c), fresh ? JobPool::Wanted::fresh : usual_job_);
    if (job == nullptr)
      return unsupported(
          unchecked("the launcher's ranks cannot be laid out on nodes like this; give its layout with --set nodes="));
    const std::size_t first = first_case_on_.try_emplace(job, index).first->second;
    for (const Case& before : c.earlier) {
      if (run_on(*job, before, {{}, order.code, {}, {}, library_.controls_of(before)}).job_is_spent)
        return unsupported(unchecked("one of its earlier= cases ends the process"));
    }
    CaseOutcome outcome = run_on(*job, c, order);
    Observation& seen = outcome.observation;
    seen.cases_before = fresh ? 0 : index - first;
    seen.has_called = outcome.has_called;
    seen.has_injected = outcome.has_injected;
    seen.has_ended_job = outcome.job_is_spent;
    return std::move(seen);
  }

  CaseOutcome run_on(MpiJob& job, Case c, Order order) {
    c.earlier.clear();

    order.lines = {case_line(c)};
    order.job_ranks = job.job_ranks_for(c.nodes).value();
    // A round is some 15 ms, in which a message may still be on its way.
    constexpr std::int64_t bytes_a_round = 4 << 20;
    // A patient case that stands still is a finding even if it never does so again, so it is waited for longest.
    const std::int64_t patience = order.options.patient ? 50 : order.options.long_limits ? 10 : 1;
    const std::int64_t rounds =
        (4 + timed_bytes(c.call, c.shape()) / bytes_a_round) * patience * (pool_->is_local() ? 1 : 5);
    CaseOutcome outcome = coordinate_whole(job, c, order, rounds);
    if (outcome.job_is_spent) end(job);
    return outcome;
  }

  const MpiLibrary& library_;
  std::shared_ptr<JobPool> pool_;
  std::map<const MpiJob*, std::size_t> first_case_on_;  // of the current batch
  JobPool::Wanted usual_job_ = JobPool::Wanted::any;    // likewise
  int tries_ = 1;                                       // of the current case
};

}  // namespace

std::unique_ptr<Engine> make_mpi_engine(const MpiLibrary& library, const std::vector<std::string>& launcher,
                                        Tool tool) {
  return std::make_unique<MpiEngine>(library, launcher, tool);
}

}  // namespace collcheck
