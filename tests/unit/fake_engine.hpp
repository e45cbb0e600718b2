// An engine that runs nothing: a function says what each case shows. It lets the whole driver run in milliseconds.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/run/campaign.hpp"
#include "driver/search/searches.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {

// What the code under test could tell about the process that it runs in.
struct FakeProcess {
  std::vector<Case> before;
  bool has_long_limits = false;
  bool is_fresh = false;
  GrowthTest growth = GrowthTest::usual;
  bool has_plain_collectives = false;
};

using Behaviour = std::function<Observation(const Case&, const FakeProcess&)>;

inline Observation showing(Kind kind, bool applies = true) {
  Observation observation;
  if (applies) observation.symptoms.emplace_back().kind = kind;
  return observation;
}

inline bool holds(const std::string& conditions, const Case& c) { return all_hold(parse_conditions(conditions), c); }

inline Behaviour fails_if(const std::string& conditions, Kind kind = Kind::wrong_result) {
  return [kind, parsed = parse_conditions(conditions)](const Case& c, const FakeProcess& /*process*/) {
    return showing(kind, hold_for_some_call(parsed, c));
  };
}

class FakeEngine : public Engine {
 public:
  explicit FakeEngine(Behaviour behaviour) : behaviour_(std::move(behaviour)) {}

  const Greeting& greeting() override { return greeting_; }

  std::vector<Observation> run(std::span<const Case> cases, const CodeLocation& /*code*/,
                               const RunOptions& options) override {
    std::vector<Observation> observations;
    FakeProcess process{{}, options.has_long_limits(), options.fresh, options.growth, options.plain_collectives};
    for (const Case& c : cases) {
      const std::size_t cases_before = process.before.size();
      process.before.insert(process.before.end(), c.earlier.begin(), c.earlier.end());
      Observation& seen = observations.emplace_back(behaviour_(c, process));
      seen.cases_before = cases_before;
      process.before.resize(cases_before);
      process.before.push_back(c);
      if (seen.symptoms.empty()) continue;
      if (options.stops_after(seen.symptoms.front())) break;
      if (has(seen.symptoms.back().kind, KindFact::ends_case)) process.before.clear();
    }
    return observations;
  }

 private:
  Behaviour behaviour_;
  Greeting greeting_;
};

// `collcheck run` on one target.
struct FakeRun {
  Behaviour behaviour;
  std::uint64_t cases = 200;
  std::uint64_t seed = 1;
  std::string suppressions;  // the text of a file
  bool writes_suppressions = false;
  int threads = 2;
  double seconds_before_first_looks = 1e9;
  Shard shard;
  Target target{.name = TargetName::parse("user/reduce/f"), .named = true};

  Results operator()() const {
    Campaign campaign;
    campaign.targets = {target};
    campaign.seconds_before_first_looks = seconds_before_first_looks;
    campaign.searches.push_back(std::make_unique<NumberedSearch>(target.generator({}, seed), Budget{cases, {}}, shard));
    Results results;
    const std::vector<Suppression> entries = parse_suppressions(suppressions, "known.txt");
    for (const Suppression& entry : entries) results.suppressions.push_back({entry});
    results.pass_records = parse_pass_records(suppressions, "known.txt");
    PassHistory history(results, visit_series, {.seed = seed});
    if (writes_suppressions) history.start_recording(shard.count);
    Symbolizer symbolizer;
    const auto make_engine = [&](const Target& /*target*/) { return std::make_unique<FakeEngine>(behaviour); };
    campaign.run({threads, make_engine, symbolizer, {}}, SuppressionSet(entries, {}), history, results);
    return results;
  }
};

}  // namespace collcheck::test
