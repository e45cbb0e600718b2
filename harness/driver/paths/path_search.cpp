// The search of `paths`: each case traced, again with shared scratch, and again with failures injected.
#include <cmath>

#include "common/keys/edits.hpp"
#include "driver/paths/paths.hpp"

namespace collcheck {
namespace {

constexpr std::size_t cases_a_batch = 100;

RunOptions tracing() { return {.trace = true, .paths = true}; }

bool has_unfreed(const std::vector<AllocationPaths>& allocations) {
  return std::ranges::any_of(allocations, [](const AllocationPaths& site) {
    return std::ranges::any_of(site.pairings, [](const Pairing& pairing) { return pairing.free_site.empty(); });
  });
}

// Few paths depend on more than the layout, the root, in_place and the size, so one leap does what shrinking would.
std::vector<Case> plainer_than(const Case& c) {
  Case plain(c.target);
  plain.nodes = c.comm_nodes();
  plain = with_nodes(plain, plain.nodes);
  plain.call = c.call;
  plain.call.ignored = Ignored::valid;
  plain.fail = c.fail;
  std::vector<Case> cases = {plain};
  if (!c.call.operation->moves_data()) return cases;
  Call& bare = cases.emplace_back(plain).call;
  bare = {c.call.operation, c.call.root};
  bare.in_place = c.call.in_place;
  cases.push_back(cases.back());
  cases.back().call.count = static_cast<int>((c.call.largest_count() * c.call.type.map().size() + 3) / 4);
  return cases;
}

class PathSearch : public Search {
 public:
  PathSearch(SearchPlan plan, InjectionKinds inject, Symbolizer& symbolizer)
      : plan_(std::move(plan)), inject_(inject), symbolizer_(symbolizer) {}

  // One job does it all, since what it injects into a case depends on the cases before.
  Job next() override {
    if (std::exchange(started_, true)) return {};
    return [this](const Examine& examine) {
      Stopwatch clock;
      const std::uint64_t end = plan_.budget.cases.value_or(UINT64_MAX);
      for (std::uint64_t index = plan_.shard.index;
           index < end && clock.seconds() <= plan_.budget.seconds.value_or(INFINITY);) {
        std::vector<Case> cases;
        for (; index < end && cases.size() < cases_a_batch; index += plan_.shard.count)
          cases.push_back(plan_.generator.at(index));
        explore(examine, std::move(cases));
      }
      simplify_examples(examine);
    };
  }

  void conclude(Tally& /*tally*/, Results& results) override {
    if (!started_) return;
    summary_.allocations = sites_.allocations(symbolizer_);
    // The simulator makes each such block a finding, unless the user has allowed it.
    summary_.keeps_blocks = target_.name.family->is_real_library && has_unfreed(summary_.allocations);
    summary_.has_failed_all = inject_.allocations && inject_.communications && target_.engine->fails_communications;
    if (target_.is_compiled && target_.obstacle.empty()) summary_.unreached = sites_.unreached(symbolizer_);
    results.paths.push_back(std::move(summary_));
  }

 private:
  void explore(const Examine& examine, std::vector<Case> cases) {
    // Other collectives' sites are not this target's.
    for (Case& c : cases) {
      std::erase_if(c.after, [&](const Call& call) { return call.operation != c.call.operation; });
      // A rank has one role throughout the case.
      for (Call& call : c.after) call.root = c.call.root;
      c.inner.clear();
      c.words.erase("selector");
    }
    // Failures go into the first case of each kind, which should be a small one.
    std::ranges::stable_sort(cases, is_smaller);
    const std::vector<Attributed> traced = examine(cases, batches_++, tracing());
    std::vector<Case> injected;
    for (const Attributed& result : traced) {
      if (!result.verdict.refusal.empty() && !result.verdict.refusal.has_run) continue;
      sites_.add(result.c, result.verdict);
      // A case that fails as it is would only fail again.
      if (result.verdict.passed() && !result.c.fail) append(injected, planner_.plan(result.c, result.verdict.trace));
    }
    share_scratch(examine, traced);
    for (std::size_t done = 0; done < injected.size(); done += cases_a_batch)
      inject(examine, std::span(injected).subspan(done, std::min(injected.size() - done, cases_a_batch)));
  }

  void share_scratch(const Examine& examine, std::span<const Attributed> traced) {
    std::vector<Case> cases;
    for (const Attributed& result : traced) {
      if (!result.verdict.passed() || result.c.fail) continue;
      summary_.peak_scratch = std::max(summary_.peak_scratch, result.verdict.trace.peak_scratch);
      if (!summary_.shares_scratch) continue;
      Case& shared = cases.emplace_back(result.c);
      shared.scratch = ScratchMode::shared;
      shared.comms = 1;
      shared.traffic = Traffic::none;
    }
    for (const Attributed& result : examine(cases, batches_++, tracing())) {
      const Trace& trace = result.verdict.trace;
      summary_.peak_scratch_shared = std::max(summary_.peak_scratch_shared, trace.peak_scratch + trace.shared_scratch);
    }
  }

  void inject(const Examine& examine, std::span<const Case> cases) {
    std::vector<Case> onward;
    for (const Attributed& result : examine(cases, batches_++, tracing())) {
      const Injection& fail = *result.c.fail;
      const Trace& trace = result.verdict.trace;
      const bool is_allocation = fail.of == Injection::Of::allocation;
      sites_.add(result.c, result.verdict);
      ++(is_allocation ? summary_.failed_allocations : summary_.failed_communications);
      // Failing all from then on differs only if the rank tried again.
      const bool gave_up = !trace.allocations.empty() && trace.allocations[fail.rank] <= fail.ordinal;
      if (is_allocation && !fail.onward && !gave_up) onward.emplace_back(result.c).fail->onward = true;
    }
    if (!onward.empty()) inject(examine, onward);
  }

  void simplify_examples(const Examine& examine) {
    std::vector<Case> cases;
    for (const Case& example : sites_.examples()) {
      for (const Case& c : plainer_than(example)) {
        const bool is_new = c != example && !contains(cases, c);
        if (is_new && is_valid(c) && plan_.admissible(c)) cases.push_back(c);
      }
    }
    for (const Attributed& result : examine(cases, batches_++, tracing())) {
      if (result.verdict.refusal.empty() || result.verdict.refusal.has_run) sites_.add(result.c, result.verdict);
    }
  }

  SearchPlan plan_;
  const Target& target_ = plan_.target;
  InjectionKinds inject_;
  Symbolizer& symbolizer_;
  InjectionPlanner planner_{
      inject_, target_.engine->has_dear_processes() ? 1 : target_.name.family->effort.failed_cases_a_profile};
  SiteTable sites_{target_};
  TargetPaths summary_{.target = target_.name, .shares_scratch = target_.engine->shares_scratch};
  std::uint64_t batches_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Search> path_search(const SearchPlan& plan, InjectionKinds inject, Symbolizer& symbolizer) {
  return std::make_unique<PathSearch>(plan, inject, symbolizer);
}

}  // namespace collcheck
