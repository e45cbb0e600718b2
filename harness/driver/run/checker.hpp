// One thread's way from cases to verdicts.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "driver/engine/engine.hpp"
#include "driver/judge/judge.hpp"
#include "driver/run/scratch_probes.hpp"
#include "driver/run/target.hpp"

namespace collcheck {

using EngineFactory = std::function<std::unique_ptr<Engine>(const Target&)>;

// A verdict, with SimGrid's binding and the algorithm told apart.
struct Attributed {
  Case c;  // with entry=direct if the binding was in the way
  Verdict verdict;
  std::optional<std::pair<Case, Verdict>> of_binding;
};

class Checker {
 public:
  Checker(EngineFactory make_engine, Symbolizer& symbolizer)
      : make_engine_(std::move(make_engine)), symbolizer_(symbolizer) {}

  // The first case runs in a fresh process. Returns fewer verdicts than cases only because of `stops_after`.
  std::vector<Verdict> check(const Target& target, std::span<const Case> cases, const RunOptions& options = {});
  Verdict check_one(const Target& target, const Case& c, const RunOptions& options = {});

  // A failure that the binding may have caused is tried on the binding alone, and then on the algorithm alone.
  std::vector<Attributed> check_and_attribute(const Target& target, std::span<const Case> cases,
                                              const RunOptions& options = {});

  [[nodiscard]] Symbolizer& symbolizer() { return symbolizer_; }

  // If it is set, it hears of each case that runs.
  std::function<void(const Case&, const Verdict&)> on_verdict;

 private:
  Engine& engine_for(const Target& target);
  void follow_new_growth(const Target& target, const Case& c, RunOptions options, Observation& seen);
  void forgive_library(const Target& target, const Case& c, RunOptions options, Observation& seen);

  void forgive_ignored_error(const Target& target, const Case& c, Verdict& verdict);
  bool uses_tmp_buffers(const Target& target);
  std::vector<Observation> observe(const Target& target, std::span<const Case> cases, RunOptions options);
  Observation observe_one(const Target& target, const Case& c, const RunOptions& options);

  EngineFactory make_engine_;
  Symbolizer& symbolizer_;
  std::map<const Family*, std::unique_ptr<Engine>> engines_;
  GrowthProbe growth_;

  // How many cases have shown a leak in the usual test for growth. A site that leaks for each communicator may not
  // count on one alone, so the key is the operation, whether there is only one, and the site.
  std::map<std::tuple<std::string, bool, Stack>, int> leaks_;
};

Target binding_of(const Target& target);

// Why the case is outside what the target is declared to take; empty if it is inside.
std::string restriction_broken_by(const Target& target, const Case& c);

// Why its engine or its algorithm cannot take the case at all; empty if they can.
Refusal why_out_of_reach(const Target& target, const Case& c);

using Task = std::function<void(Checker&)>;

struct ThreadPool {
  int threads = 1;
  EngineFactory make_engine;
  Symbolizer& symbolizer;

  // Called about five times a second while tasks run.
  std::function<void()> on_tick;

  // Runs tasks until `next` has none while none is running. `next` is called by one thread at a time, and is told
  // whether the others are idle. An exception ends the work and is returned, so that what was done can
  // still be reported. An interruption just ends it.
  [[nodiscard]] std::exception_ptr work(const std::function<Task(bool all_idle)>& next) const;
};

}  // namespace collcheck
