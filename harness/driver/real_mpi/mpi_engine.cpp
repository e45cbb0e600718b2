// Runs cases on the processes of a real MPI library.
#include <fmt/core.h>

#include <bit>
#include <mutex>
#include <numeric>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "common/keys/settings.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"
#include "driver/real_mpi/mpi_job.hpp"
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

constexpr std::size_t most_jobs = 3;

int total(const NodeSizes& sizes) { return std::accumulate(sizes.begin(), sizes.end(), 0); }

bool holds(const NodeSizes& hosts, const NodeSizes& guests) {
  return guests.size() <= hosts.size() && std::equal(guests.begin(), guests.end(), hosts.begin(), std::less_equal());
}

// The smallest that holds every layout of that many ranks.
NodeSizes room_for_any_layout(int ranks) {
  NodeSizes sizes;
  for (int node = 1; node <= ranks; ++node) sizes.push_back(ranks / node);
  return sizes;
}

NodeSizes dealt_out(int ranks, int nodes) {
  NodeSizes sizes;
  for (int node = 0; node < std::min(nodes, ranks); ++node) sizes.push_back((ranks - node + nodes - 1) / nodes);
  return sizes;
}

// The jobs that one thread keeps running. A launch costs as much as a hundred cases, so a case borrows the ranks that
// it needs from a job that has them.
class JobPool {
 public:
  // Without a launcher's words, the library's own mpiexec starts the ranks on this machine.
  JobPool(std::vector<std::string> launcher, Tool tool) : launcher_(std::move(launcher)), tool_(tool) {}

  // A job serves one library, and one file of loaded code or none. Ends the jobs that serve others.
  void dedicate(const MpiLibrary& library, const std::string& code, const std::vector<Control>& controls) {
    std::vector<std::string> settings;
    for (const Control& control : controls) {
      if (control.is_constant) settings.push_back(library.control_prefix + control.variable + "=" + control.word);
    }
    if (&library != library_ || code != code_ || settings != settings_) jobs_.clear();
    library_ = &library;
    code_ = code;
    settings_ = std::move(settings);
  }

  enum class Wanted {
    any,
    expendable,  // for a case that will probably end it: on this machine, one with few other ranks
    fresh,       // it has run nothing, and on this machine has no other ranks
  };

  // The most ranks that one of the cases to come needs; 0 if they are too few to start a large job for.
  void foresee(int ranks) { foreseen_ranks_ = ranks; }

  // Null if no job can have such nodes.
  MpiJob* job_for(const NodeSizes& sizes, Wanted wanted = Wanted::any) {
    ++cases_served_;
    const std::size_t most_ranks = wanted == Wanted::fresh ? 0
                                   : wanted == Wanted::expendable && is_local()
                                       ? 2 * static_cast<std::size_t>(total(sizes))
                                       : SIZE_MAX;
    for (const auto& job : jobs_) {
      if (job->nodes().size() <= most_ranks && holds(node_sizes(job->nodes()), sizes)) return job.get();
    }
    return is_local() ? start_locally(sizes, wanted == Wanted::any) : start_by_launcher(sizes);
  }

  void end(const MpiJob* job) {
    std::erase_if(jobs_, [&](const auto& each) { return each.get() == job; });
    constexpr int cases_worth_a_large_job = 30;
    constexpr int most_caution = 8;
    caution_ = cases_served_ < cases_worth_a_large_job ? std::min(2 * caution_, most_caution) : 1;
    ranks_started_ = cases_served_ = 0;
  }

  [[nodiscard]] bool is_local() const { return launcher_.empty(); }

 private:
  MpiJob* start(const std::function<MpiLaunch(const std::filesystem::path&)>& make_launch) {
    const auto with_settings = [&](const std::filesystem::path& directory) {
      MpiLaunch launch = make_launch(directory);
      append(launch.settings, settings_);
      if (tool_ == Tool::valgrind) launch.tool = valgrind_for_real_rank();
      return launch;
    };
    auto job = std::make_unique<MpiJob>(*library_, with_settings);
    const auto is_no_smaller = [&](const auto& other) { return other->nodes().size() >= job->nodes().size(); };
    const auto place = std::ranges::find_if(jobs_, is_no_smaller);
    return jobs_.insert(place, std::move(job))->get();
  }

  // Where cases keep crashing, small jobs are cheapest. So a large one is started only when the small ones that it
  // would have saved have cost half as much, or more if they have ended soon. While none has, foreseen cases count too.
  MpiJob* start_locally(const NodeSizes& sizes, bool may_go_large) {
    const bool is_foreseen = caution_ == 1 && total(sizes) <= foreseen_ranks_;
    const int ranks = is_foreseen ? foreseen_ranks_ : total(sizes);
    const EngineRow& engine = *library_->engine;
    NodeSizes roomy = room_for_any_layout(
        engine.is_wide(ranks) ? engine.wide_ranks : static_cast<int>(std::bit_ceil(static_cast<unsigned>(ranks))));
    if (engine.is_wide(ranks)) roomy.resize(most_wide_nodes);
    const bool pays = is_foreseen || 2 * ranks_started_ >= caution_ * total(roomy);
    const bool goes_large = may_go_large && pays && holds(roomy, sizes) && obstacle_to(roomy).empty();
    const NodeSizes& chosen = goes_large ? roomy : sizes;
    ranks_started_ += total(chosen);
    // The smallest is the cheapest to start again.
    if (jobs_.size() == most_jobs) jobs_.erase(jobs_.begin());
    NodeSizes together = chosen;
    for (const auto& other : jobs_) append(together, node_sizes(other->nodes()));
    if (!obstacle_to(together).empty()) jobs_.clear();
    MpiJob* job = start_with_retries(chosen);
    return holds(node_sizes(job->nodes()), sizes) ? job : nullptr;
  }

  [[nodiscard]] std::string obstacle_to(const NodeSizes& sizes) const {
    const int nodes = static_cast<int>(sizes.size());
    return obstacle_to_ranks(total(sizes), nodes, nodes * library_->tmpdir_mib_a_node);
  }

  // A launcher does not tell whether one of its processes was killed from outside.
  MpiJob* start_with_retries(const NodeSizes& sizes) {
    if (const std::string why = obstacle_to(sizes); !why.empty())
      throw HarnessError("for {} of {}, {}", plural(total(sizes), "rank"), library_->engine->title, why);
    for (int tries = 1;; ++tries) {
      require_space_in_tmpdir(1 + sizes.size() * static_cast<std::size_t>(library_->tmpdir_mib_a_node));
      try {
        return start([&](const std::filesystem::path& directory) { return local_launch(*library_, sizes, directory); });
      } catch (const HarnessError&) {
        if (tries == tries_if_killed) throw;
      }
    }
  }

  MpiJob* start_by_launcher(const NodeSizes& sizes) {
    const int asked = gives_rank_count(launcher_) ? 0 : total(sizes);
    MpiJob* plain = nullptr;
    if (!placements_.contains(asked)) {
      plain = launch(asked, 1);
      placements_[asked] = node_sizes(plain->nodes());
    }
    const NodeSizes& placement = placements_[asked];
    if (holds(placement, sizes)) return plain != nullptr ? plain : launch(asked, 1);
    const int cliques = static_cast<int>(sizes.size());
    if (!library_->has_cliques || placement.size() > 1 || !holds(dealt_out(total(placement), cliques), sizes))
      return nullptr;
    MpiJob* job = launch(asked, cliques);
    return holds(node_sizes(job->nodes()), sizes) ? job : nullptr;
  }

  // A cluster may not grant a second job while the first runs.
  MpiJob* launch(int ranks, int cliques) {
    jobs_.clear();
    MpiJob* job =
        start([&](const std::filesystem::path& /*directory*/) { return launch_with(launcher_, ranks, cliques); });
    if (const auto got = std::ssize(job->nodes()); ranks != 0 && got != ranks) {
      throw InputError("{} -n {} gives a world of {}; is it a launcher for {}?", launcher_.front(), ranks, got,
                       library_->engine->title);
    }
    return job;
  }

  std::vector<std::string> launcher_;
  Tool tool_;
  const MpiLibrary* library_ = nullptr;
  std::string code_;
  std::vector<std::string> settings_;
  std::vector<std::unique_ptr<MpiJob>> jobs_;  // the smallest first
  int foreseen_ranks_ = 0;
  int ranks_started_ = 0;                // since a case last ended a job
  int cases_served_ = 0;                 // likewise
  int caution_ = 1;                      // grows while jobs end in quick succession
  std::map<int, NodeSizes> placements_;  // what the launcher gives, by the ranks asked for
};

// A thread has an engine for each family of targets, but only one of them has use for jobs at a time.
std::shared_ptr<JobPool> pool_of_this_thread(const std::vector<std::string>& launcher, Tool tool) {
  thread_local std::weak_ptr<JobPool> existing;
  std::shared_ptr<JobPool> pool = existing.lock();
  if (!pool) existing = pool = std::make_shared<JobPool>(launcher, tool);
  return pool;
}

std::mutex claims_mutex;
std::set<std::size_t> claimed_places;

// Ranks wait for one another thousands of times a second. While there is a busy job for each core, that costs a
// quarter less if each job keeps to a core of its own. A thread holds a claim for as long as it runs cases on
// this machine's real ranks.
class CoreClaim {
 public:
  CoreClaim() {
    const std::lock_guard lock(claims_mutex);
    while (!claimed_places.insert(place_).second) ++place_;
  }

  CoreClaim(CoreClaim&&) = delete;

  ~CoreClaim() {
    const std::lock_guard lock(claims_mutex);
    claimed_places.erase(place_);
  }

  // By the system's number. None while there are cores to spare, so that the ranks use those too.
  [[nodiscard]] std::optional<int> core() const {
    static const std::vector<int> cores = usable_cores();
    const std::lock_guard lock(claims_mutex);
    return claimed_places.size() == cores.size() && place_ < cores.size() ? std::optional(cores[place_]) : std::nullopt;
  }

 private:
  std::size_t place_ = 0;
};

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
  Observation coordinate_whole(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds) {
    Observation outcome = coordinate(job, c, order, idle_rounds);
    if (outcome.symptoms.empty()) return outcome;
    if (pool_->is_local()) require_space_in_tmpdir(1);
    if (job.is_whole()) return outcome;
    const Overrun overrun = job.overrun();
    if (overrun == Overrun::processes) return {.symptoms = {overrun_symptom(overrun)}, .has_ended_job = true};
    if (tries_ < tries_if_killed) {
      end(job);
      throw JobKilled();
    }
    if (overrun == Overrun::memory)
      throw HarnessError("{}",
                         past_memory_limit(order.lines.empty() ? "loading the code" : "'" + order.lines.front() + "'"));
    outcome.has_ended_job = true;
    return outcome;
  }

  void end(const MpiJob& job) {
    first_case_on_.erase(&job);
    pool_->end(&job);
  }

  void load(const CodeLocation& code) {
    pool_->dedicate(library_, code.library, {});
    constexpr std::int64_t most_idle_rounds = 500;
    const Observation loading = coordinate_whole(*pool_->job_for({1}), Case(), {{}, code, {}, {0}}, most_idle_rounds);
    if (loading.has_ended_job) throw InputError("cannot load the code: a rank {}", loading.symptoms.at(0).what);
  }

  [[nodiscard]] Refusal refusal_of(const Case& c, const Order& order) const {
    if (c.fail && c.fail->of != Injection::Of::allocation) return unchecked("only the simulator fails MPI calls");
    if (c.scratch == ScratchMode::shared) return unchecked("only the simulator shares scratch");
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
      if (run_on(*job, before, {{}, order.code, {}, {}, library_.controls_of(before)}).has_ended_job)
        return unsupported(unchecked("one of its earlier= cases ends the process"));
    }
    Observation seen = run_on(*job, c, order);
    seen.cases_before = fresh ? 0 : index - first;
    return seen;
  }

  Observation run_on(MpiJob& job, Case c, Order order) {
    c.earlier.clear();
    order.lines = {case_line(c)};
    order.job_ranks = job.job_ranks_for(c.nodes);
    // A round is some 15 ms, in which a message may still be on its way.
    constexpr std::int64_t bytes_a_round = 4 << 20;
    // A patient case that stands still is a finding even if it never does so again, so it is waited for longest.
    const std::int64_t patience = order.options.patient ? 50 : order.options.long_limits ? 10 : 1;
    const std::int64_t rounds =
        (4 + timed_bytes(c.call, c.shape()) / bytes_a_round) * patience * (pool_->is_local() ? 1 : 5);
    Observation outcome = coordinate_whole(job, c, order, rounds);
    if (outcome.has_ended_job) end(job);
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
