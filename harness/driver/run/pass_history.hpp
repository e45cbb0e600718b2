// Keeps a suppression from hiding a new fault: a case that passed when it was written may not fail now.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "driver/results/results.hpp"
#include "driver/run/target.hpp"

namespace collcheck {

// The batches of the edges and of steered cases rank from here on.
constexpr std::uint64_t first_undrawn_order = std::uint64_t{1} << 40;

// The first `count` cases of a series, or all if it has fewer. Throws InputError if the target has no such series.
using CasesOfSeries = std::function<void(const Target&, const CaseSeries&, std::size_t count,
                                         const std::function<void(const Case&)>& visit)>;

// Threads may share one.
class PassHistory {
 public:
  // It reads the results' records, and notes there what it cannot check. A series with no seed of its own, as in a
  // replay, is held to the records of every seed.
  PassHistory(Results& results, CasesOfSeries cases_of, CaseSeries series, bool is_any_seed = false)
      : results_(results), cases_of_(std::move(cases_of)), series_(std::move(series)), is_any_seed_(is_any_seed) {}

  // For a failure that an entry covers in this way: where the case is recorded as passed, or nothing.
  std::string contradiction(const Target& target, const Case& c, const Way& way);

  [[nodiscard]] std::string where_passed(const Target& target, const Case& c);

  // After the search: why the records that there are for its seed cannot guard it. Empty if they can.
  std::string why_unfit(const Target& target);

  // From now on it keeps each case's outcome, for `write`. A shard runs one case in `stride`.
  void start_recording(std::uint64_t stride) { stride_ = stride; }
  void note_outcome(const Case& c, bool passed, bool is_of_series);

  // Brings the results' record of this series up to date. Cases that did not run stay as they were.
  void write(const Target& target);

 private:
  // What the records say of one target.
  struct Recorded {
    std::unordered_map<std::uint64_t, const std::string*> origins;  // of passed cases, by the hash of their line
    std::unordered_map<std::uint32_t, const std::string*> origins_of_others;  // by a part of that hash
    bool fits = false;                                                        // one of them is of this run's very cases
    const PassRecord* misfit = nullptr;  // one of this run's seed, engine and tool that is not
    bool has_known_fault = false;        // an entry has covered a failure
  };

  [[nodiscard]] CaseSeries series_of(const Target& target) const;
  [[nodiscard]] std::vector<std::uint64_t> hashes_of(const Target& target, const CaseSeries& series,
                                                     std::size_t count) const;
  Recorded& recorded_for(const Target& target);

  std::mutex mutex_;
  Results& results_;
  CasesOfSeries cases_of_;
  CaseSeries series_;
  bool is_any_seed_;
  std::uint64_t stride_ = 0;
  std::map<std::string, Recorded> recorded_;                                 // by target
  std::map<std::string, std::unordered_map<std::uint64_t, bool>> outcomes_;  // likewise
  std::map<std::string, std::uint64_t> cases_run_;
  std::map<std::string, std::vector<Case>> others_;  // outside the series
};

}  // namespace collcheck
