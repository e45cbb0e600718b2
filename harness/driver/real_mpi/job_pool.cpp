#include "driver/real_mpi/job_pool.hpp"

#include <bit>
#include <numeric>

#include "common/basics/errors.hpp"
#include "common/basics/processes.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/real_draws.hpp"
#include "driver/engine/tool_launch.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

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

}  // namespace

void JobPool::dedicate(const MpiLibrary& library, const std::string& code, const std::vector<Control>& controls) {
  std::vector<std::string> settings;
  for (const Control& control : controls) {
    if (control.is_constant) settings.push_back(library.control_prefix + control.variable + "=" + control.word);
  }
  if (&library != library_ || code != code_ || settings != settings_) jobs_.clear();
  library_ = &library;
  code_ = code;
  settings_ = std::move(settings);
}

MpiJob* JobPool::start(const std::function<MpiLaunch(const std::filesystem::path&)>& make_launch) {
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

MpiJob* JobPool::job_for(const NodeSizes& sizes, Wanted wanted) {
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

// Where cases keep crashing, small jobs are cheapest. So a large one is started only when the small ones that it would
// have saved have cost half as much, or more if they have ended soon. While none has, foreseen cases count too.
MpiJob* JobPool::start_locally(const NodeSizes& sizes, bool may_go_large) {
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
  for (const auto& other : jobs_) {
    for (const int size : node_sizes(other->nodes())) together.push_back(size);
  }
  if (!obstacle_to(together).empty()) jobs_.clear();
  MpiJob* job = start_with_retries(chosen);
  return holds(node_sizes(job->nodes()), sizes) ? job : nullptr;
}

std::string JobPool::obstacle_to(const NodeSizes& sizes) const {
  const int nodes = static_cast<int>(sizes.size());
  return obstacle_to_ranks(total(sizes), nodes, nodes * library_->tmpdir_mib_a_node);
}

// A launcher does not tell whether one of its processes was killed from outside.
MpiJob* JobPool::start_with_retries(const NodeSizes& sizes) {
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

MpiJob* JobPool::start_by_launcher(const NodeSizes& sizes) {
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
MpiJob* JobPool::launch(int ranks, int cliques) {
  jobs_.clear();
  MpiJob* job =
      start([&](const std::filesystem::path& /*directory*/) { return launch_with(launcher_, ranks, cliques); });
  if (const auto got = std::ssize(job->nodes()); ranks != 0 && got != ranks) {
    throw InputError("{} -n {} gives a world of {}; is it a launcher for {}?", launcher_.front(), ranks, got,
                     library_->engine->title);
  }
  return job;
}

void JobPool::end(const MpiJob* job) {
  std::erase_if(jobs_, [&](const auto& each) { return each.get() == job; });
  constexpr int cases_worth_a_large_job = 30;
  constexpr int most_caution = 8;
  caution_ = cases_served_ < cases_worth_a_large_job ? std::min(2 * caution_, most_caution) : 1;
  ranks_started_ = cases_served_ = 0;
}

}  // namespace collcheck
