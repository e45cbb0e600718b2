// A search that learns from the code: it keeps the cases that reach new branches, varies them, and steers them
// towards the constants that the code compares with.

#include <deque>
#include <unordered_set>

#include "common/model/layout.hpp"
#include "driver/search/corpus.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

constexpr std::size_t round_size = 120;
constexpr std::size_t generated_a_round = 30;
constexpr std::size_t studied_a_round = 6;
constexpr std::size_t comparisons_a_case = 6;
constexpr std::size_t most_planned = 4000;

// Of a search that is not timed.
constexpr std::uint64_t most_rounds = 16;
constexpr std::uint64_t rounds_of_patience = 2;

// Cases of no more work than this are free. The others come out of one budget.
constexpr std::int64_t small_work = 2000;

// Another case's call, world or circumstances.
Case crossed(Random& random, Case c, const Case& other) {
  switch (random.below(3)) {
    case 0:
      c.call = other.call;
      c.call.root %= c.comm_size();
      return c;
    case 1: {
      Case moved = other;
      moved.call = c.call;
      moved.call.root %= moved.comm_size();
      return moved;
    }
    default:
      c.call.in_place = other.call.in_place;
      c.call.ignored = other.call.ignored;
      c.send = other.send;
      c.timing = other.timing;
      c.poison = other.poison;
      c.data = other.data;
      return c;
  }
}

class GuidedSearch : public Search {
 public:
  GuidedSearch(SearchPlan plan, Corpus corpus) : plan_(std::move(plan)), corpus_(std::move(corpus)) {}

  Job next() override {
    if (rounds_ > 0 && (!plan_.budget.seconds || clock_.seconds() >= *plan_.budget.seconds)) return {};
    return [this, first = rounds_++](const Examine& examine) {
      std::uint64_t round = first;
      do {
        run_round(examine, round++);
      } while (!plan_.budget.seconds && round < most_rounds && round <= last_gain_ + rounds_of_patience);
    };
  }

  void conclude(Tally& tally, Results& /*results*/) override {
    if (!plan_.budget.seconds) return;
    corpus_.save(kept_);
    tally.remark = fmt::format("guided by coverage: {} reached {} branches and constants",
                               plural(std::ssize(kept_), "kept case"), features_.size());
    if (!corpus_.stored().empty())
      tally.remark += fmt::format(", going on from {}", plural(std::ssize(corpus_.stored()), "stored case"));
  }

 private:
  void run_round(const Examine& examine, std::uint64_t round) {
    constexpr std::uint64_t first_order = 2 * first_undrawn_order;
    for (const bool studying : {false, true}) {
      const std::vector<Attributed> results =
          examine(studying ? next_to_study(round) : next_cases(round), first_order + 2 * round + (studying ? 1 : 0),
                  {.comparisons = studying});
      const std::lock_guard lock(mutex_);
      const std::size_t known = features_.size();
      for (const Attributed& result : results) studying ? plan_steering(result) : keep_if_new(result);
      if (features_.size() > known || !unstudied_.empty()) last_gain_ = round;
    }
  }

  // This one may use up no more than the share of the budget.
  bool can_afford(const Case& c, std::int64_t share) {
    if (!is_valid(c) || !plan_.admissible(c)) return false;
    const std::int64_t work = work_of(c);
    if (work <= small_work) return true;
    const auto budget =
        static_cast<std::int64_t>(plan_.budget.seconds ? clock_.seconds() * 1e6 / 2 : 0) + plan_.target.most_work;
    if (spent_ + work > budget / share) return false;
    spent_ += work;
    return true;
  }

  std::vector<Case> next_cases(std::uint64_t round) {
    Random random({plan_.seed, plan_.shard.index, corpus_.stored().size(), round});
    std::vector<Case> cases;
    const std::lock_guard lock(mutex_);
    for (; cases.size() < round_size - generated_a_round && !planned_.empty(); planned_.pop_front()) {
      if (can_afford(planned_.front(), 1)) cases.push_back(std::move(planned_.front()));
    }
    const std::size_t steered = cases.size();
    std::vector<std::int64_t> most_work(steered);
    while (cases.size() < round_size - generated_a_round && !kept_.empty()) {
      // The latest have got furthest.
      const Case& parent =
          kept_[static_cast<std::size_t>(std::max(random.below(kept_.size()), random.below(kept_.size())))];
      const std::vector<Case> neighbours = neighbours_of(parent);
      for (int left = 8; left > 0; --left) {
        cases.push_back(crossed(random, parent, plan_.generator.at(random.next())));
        if (!neighbours.empty()) cases.push_back(random.pick(neighbours));
      }
      // Only a comparison is a reason to grow.
      most_work.resize(cases.size(), std::max(small_work, 2 * work_of(parent)));
    }
    constexpr std::int64_t share_of_variants = 4;
    std::erase_if(cases, [&, next = std::size_t{0}](const Case& c) mutable {
      const std::size_t index = next++;
      return index >= steered && (work_of(c) > most_work[index] || !can_afford(c, share_of_variants));
    });
    // Beside a timed search, no other runs the large ones.
    for (std::size_t left = generated_a_round; left > 0; --left, next_generated_ += plan_.shard.count) {
      if (Case c = plan_.generator.at(next_generated_); plan_.budget.seconds || work_of(c) <= small_work)
        cases.push_back(std::move(c));
    }
    return cases;
  }

  std::vector<Case> next_to_study(std::uint64_t round) {
    const std::lock_guard lock(mutex_);
    std::vector<Case> cases;
    for (; cases.size() < studied_a_round && !unstudied_.empty(); unstudied_.pop_back())
      cases.push_back(unstudied_.back());
    // A case that is studied again gets the comparisons that have been tried least by then.
    if (cases.empty() && planned_.empty() && !kept_.empty()) cases.push_back(Random({plan_.seed, round}).pick(kept_));
    std::erase_if(cases, [&](const Case& c) { return !can_afford(c, 1); });
    return cases;
  }

  void keep_if_new(const Attributed& result) {
    const std::size_t known = features_.size();
    features_.insert(result.verdict.feedback.features.begin(), result.verdict.feedback.features.end());
    if (features_.size() == known) return;
    kept_.push_back(result.c);
    unstudied_.push_back(result.c);
  }

  void plan_steering(const Attributed& result) {
    std::vector<Comparison> comparisons = result.verdict.feedback.comparisons;
    const auto attempts = [&](const Comparison& comparison) -> int& {
      return attempts_[{comparison.site, comparison.wanted}];
    };
    std::ranges::stable_sort(comparisons,
                             [&](const Comparison& a, const Comparison& b) { return attempts(a) < attempts(b); });
    std::set<std::string> lines = {case_line(result.c)};
    for (std::size_t index = 0; index < comparisons.size(); ++index) {
      // One that has never been tried goes first, however many there are.
      const bool is_untried = attempts(comparisons[index]) == 0;
      if (!is_untried && (index >= comparisons_a_case || planned_.size() > most_planned)) break;
      ++attempts(comparisons[index]);
      for (Case& guess : steer_towards(result.c, comparisons[index])) {
        if ((is_untried || !is_heavy(guess)) && lines.insert(case_line(guess)).second)
          planned_.insert(is_untried ? planned_.begin() : planned_.end(), std::move(guess));
      }
    }
  }

  SearchPlan plan_;
  Corpus corpus_;
  Stopwatch clock_;
  std::uint64_t rounds_ = 0;

  std::mutex mutex_;  // guards all below
  // A run that goes on from a corpus should not draw the same cases again.
  std::uint64_t next_generated_ = plan_.shard.index + (corpus_.stored().size() << 32) * plan_.shard.count;
  std::int64_t spent_ = 0;
  std::uint64_t last_gain_ = 0;  // the round that has reached something new, or met a new comparison
  std::unordered_set<std::uint32_t> features_;
  std::vector<Case> kept_;
  std::vector<Case> unstudied_;  // kept, but their comparisons are not yet known
  std::deque<Case> planned_{corpus_.stored().begin(), corpus_.stored().end()};
  std::map<std::pair<std::uint32_t, std::int64_t>, int> attempts_;  // by comparison
};

}  // namespace

std::unique_ptr<Search> guided_search(const SearchPlan& plan, const std::string& corpus) {
  return std::make_unique<GuidedSearch>(plan, Corpus(corpus, plan.target.name));
}

}  // namespace collcheck
