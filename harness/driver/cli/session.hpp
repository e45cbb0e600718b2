// What every command sets up before its own work, and does after it.
#pragma once

#include <chrono>

#include "driver/cli/options.hpp"
#include "driver/cli/outputs.hpp"
#include "driver/project/signature.hpp"
#include "driver/run/checker.hpp"

namespace collcheck {

enum ExitCode { exit_clean = 0, exit_findings = 1, exit_bad_input = 2, exit_unchecked = 3, exit_interrupted = 130 };

class Session {
 public:
  explicit Session(const Options& options);

  [[nodiscard]] Catalog& catalog() { return catalog_; }
  [[nodiscard]] Results& results() { return results_; }
  [[nodiscard]] Symbolizer& symbolizer() { return symbolizer_; }
  [[nodiscard]] ThreadPool thread_pool();
  [[nodiscard]] PassHistory pass_history();

  // The user's files, and with `shipped` the known faults of the library under those targets.
  SuppressionSet load_suppressions(const std::vector<Target>& targets, bool shipped);

  // Compiles the targets, makes sure that their code loads, and notes what cannot be checked in it.
  void prepare(std::vector<Target>& targets);

  // Prints and writes the reports. Then it throws what ended the run early, if anything did.
  ExitCode finish(const std::vector<Target>& targets, PassHistory& history);

 private:
  Greeting open_simgrid();
  [[nodiscard]] std::map<const EngineRow*, const Greeting*> libraries_of(const std::vector<Target>& targets) const;
  void load_file(const std::filesystem::path& path, const std::string& name, bool is_shipped);
  void load_baseline(const EngineRow& engine, const std::string& version);
  void require_entry(Engine& loader, const std::vector<DescribedFunction>& described, Target& target);

  const Options& options_;
  Outputs outputs_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Symbolizer symbolizer_;
  std::unique_ptr<Engine> spare_engine_;  // started to ask what the library has, and then handed to the first thread
  std::mutex spare_mutex_;
  Greeting simgrid_;
  std::vector<std::string> launcher_;
  int jobs_ = 1;
  Catalog catalog_;
  Results results_;
  SuppressionFile written_before_;  // what the file of --write-suppressions held at the start
};

// `run` and `paths`.
ExitCode search_command(Options options);
ExitCode replay_command(const Options& options);
ExitCode export_command(const Options& options);

}  // namespace collcheck
