// A search that learns from the code: it keeps the cases that reach new branches, varies them, and steers them
// towards the constants that the code compares with.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <unordered_set>

#include "common/basics/random.hpp"
#include "driver/run/search.hpp"
#include "driver/search/corpus.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {

class GuidedSearch : public Search {
 public:
  // Without `seconds` it is one job, whose cases depend on nothing but the code and the seed. That ends when it stops
  // gaining, or has done its share of work.
  GuidedSearch(Generator generator, Admissible admissible, std::optional<double> seconds, std::int64_t budget,
               std::uint64_t seed, Shard shard, Corpus corpus);

  Job next() override;
  void conclude(Tally& tally, Results& results) override;

 private:
  void run_round(const Examine& examine, std::uint64_t round);
  bool can_afford(const Case& c, std::int64_t share);
  std::vector<Case> next_cases(std::uint64_t round);
  std::vector<Case> next_to_study(std::uint64_t round);
  void keep_if_new(const Attributed& result);
  void plan_steering(const Attributed& result);

  Generator generator_;
  Admissible admissible_;
  std::optional<double> seconds_;
  std::int64_t budget_;  // in the unit of work_of
  std::uint64_t seed_;
  Shard shard_;
  Corpus corpus_;
  Stopwatch clock_;
  std::uint64_t rounds_ = 0;

  std::mutex mutex_;  // guards all below
  std::uint64_t next_generated_;
  std::int64_t spent_ = 0;
  std::uint64_t last_gain_ = 0;  // the round that has reached something new, or met a new comparison
  std::unordered_set<std::uint32_t> features_;
  std::vector<Case> kept_;
  std::vector<Case> unstudied_;  // kept, but their comparisons are not yet known
  std::deque<Case> planned_;
  std::map<std::pair<std::uint32_t, std::int64_t>, int> attempts_;  // by comparison
};

}  // namespace collcheck
