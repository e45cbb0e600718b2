// All the series of one target, one after the other, and the lines of its code that they reach.
#include <atomic>

#include "common/model/layout.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

class WholeSearch : public Search {
 public:
  WholeSearch(const Target& target, Searches series, bool tries_failures, Symbolizer& symbolizer)
      : target_(target), series_(std::move(series)), tries_failures_(tries_failures), symbolizer_(symbolizer) {}

  Job next() override {
    Job job;
    while (current_ < series_.size() && !(job = series_[current_]->next())) ++current_;
    if (!target_.is_compiled || !target_.obstacle.empty()) return job;
    if (job) {
      ++open_jobs_;
    } else if (current_++ > series_.size()) {
      return {};
    }
    return [this, job](const Examine& examine) {
      const auto covering = [&](std::span<const Case> cases, std::uint64_t order, RunOptions options) {
        options.coverage = true;
        std::vector<Attributed> results = examine(cases, order, options);
        note(results);
        return results;
      };
      if (job) job(covering);
      if (--open_jobs_ == 0 && tries_failures_) try_failures(examine);
    };
  }

  void conclude(Tally& tally, Results& results) override {
    for (const std::unique_ptr<Search>& each : series_) each->conclude(tally, results);
    if (!reached_.empty()) tally.coverage = coverage();
  }

 private:
  void note(std::span<const Attributed> results) {
    const std::lock_guard lock(mutex_);
    for (const Attributed& result : results) {
      if (result.verdict.feedback.features.empty()) continue;
      const auto c = std::make_shared<const Case>(result.c);
      for (const std::uint32_t branch : result.verdict.feedback.features) {
        if (std::shared_ptr<const Case>& first = reached_[branch]; !first || comes_first(*c, *first)) first = c;
      }
    }
  }

  // What these cases show is for `paths` to say.
  void try_failures(const Examine& examine) {
    constexpr std::size_t most_traced = 24;
    constexpr std::size_t most_failed = 150;
    if (coverage().lines(Coverage::Reach::none) == 0) return;
    std::set<Case, decltype(&comes_first)> firsts(&comes_first);
    for (const auto& [branch, c] : reached_) {
      if (!is_heavy(*c) && !c->call.huge) firsts.insert(*c);
    }
    const std::vector<Case> cases(firsts.begin(), std::next(firsts.begin(), std::min(firsts.size(), most_traced)));
    InjectionPlanner planner({true, true}, 0);
    std::vector<Case> failed;
    for (const Attributed& result : examine(cases, 0, {.trace = true, .paths = true, .only_coverage = true})) {
      if (result.verdict.passed()) append(failed, planner.plan(result.c, result.verdict.trace));
    }
    if (failed.size() > most_failed) failed.resize(most_failed);
    for (const Attributed& result : examine(failed, 0, {.coverage = true, .only_coverage = true}))
      reached_by_failure_.insert(result.verdict.feedback.features.begin(), result.verdict.feedback.features.end());
  }

  [[nodiscard]] Coverage coverage() const {
    Coverage coverage;
    const std::string& library = target_.code.library;
    for (const CodeFile::Function* function : functions_reached_from(library, target_.code.symbol, symbolizer_)) {
      const CodeAddress start{library, function->start + 1};
      const std::vector<Branch> branches = branches_of(start, symbolizer_);
      if (branches.empty() || symbolizer_.frame(start).is_generated) continue;
      for (const Branch& branch : branches) {
        const Coverage::Reach reach = reached_.contains(branch.site)              ? Coverage::Reach::by_cases
                                      : reached_by_failure_.contains(branch.site) ? Coverage::Reach::by_failure
                                                                                  : Coverage::Reach::none;
        // What only an exception reaches is mostly the compiler's own clean-up.
        if (reach != Coverage::Reach::by_cases && !branch.is_ordinary) continue;
        for (const auto& [address, line] : branch.lines) coverage.add(line.file, line.line, reach);
      }
    }
    return coverage;
  }

  const Target& target_;
  Searches series_;
  bool tries_failures_;
  Symbolizer& symbolizer_;
  std::size_t current_ = 0;
  std::atomic<int> open_jobs_ = 1;  // the one is the last job, until that has been handed out

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<const Case>> reached_;  // by branch, the smallest case that was first there
  std::set<std::uint64_t> reached_by_failure_;
};

}  // namespace

std::unique_ptr<Search> whole_search(const Target& target, Searches series, bool tries_failures,
                                     Symbolizer& symbolizer) {
  return std::make_unique<WholeSearch>(target, std::move(series), tries_failures, symbolizer);
}

}  // namespace collcheck
