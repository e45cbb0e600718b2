#include "driver/cli/session.hpp"

#include <fmt/format.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/catalog/fidelity.hpp"
#include "driver/causes/causes.hpp"
#include "driver/cli/blind_spots.hpp"
#include "driver/cli/restriction_hints.hpp"
#include "driver/project/flags.hpp"
#include "driver/project/signature.hpp"
#include "driver/real_mpi/mpi_engine.hpp"
#include "driver/report/records.hpp"
#include "driver/report/reports.hpp"
#include "driver/search/series.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/resources.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

std::string replay_options(const Options& options) {
  std::string text;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) text += " " + option_words(name, value);
  };
  const UserCode& user = options.user;
  add("--project", user.project);
  for (const std::string& source : user.sources) add("--source", source);
  add("--library", user.library);
  for (const std::string& entry : user.entries) add("--entry", entry);
  add("--cleanup", user.cleanup);
  for (const std::string& flags : user.cflags) add("--cflags", flags);
  add("--colls", user.colls);
  if (user.allow_kept) text += " --allow-kept";
  if (options.tool != Tool::native) add("--tool", name_of(options.tool));
  if (&options.engine_of_loaded_code() != options.project.engine) add("--engine", std::string(options.engine->name));
  add("--launcher", options.launcher);
  if (options.repeat > 1) add("--repeat", std::to_string(options.repeat));
  return text;
}

std::vector<Stack> new_places(const Results& results) {
  std::vector<Stack> stacks;
  for (const Finding& finding : results.findings) {
    if (!finding.is_new()) continue;
    for (const Place& place : finding.fault.symptom.places) stacks.push_back(place.stack);
  }
  return stacks;
}

}  // namespace

Session::Session(const Options& options)
    : options_(options),
      outputs_(options),
      launcher_(split_flags(options.launcher, "--launcher")),
      catalog_(options.user, options.project, [this] { return open_simgrid(); }, options.engine,
               {.tool = options.tool,

                .jobs = share_among_jobs(options.jobs > 0 ? options.jobs : core_count(), false).jobs,
                .on_input = [this](const fs::path& input) { outputs_.protect(input, FileKind::source); }}) {
  outputs_.protect(catalog_.project());
  outputs_.protect_other_files();
  if (!options.write_suppressions.empty()) suppression_output_.emplace(options);
  results_.command = options.command;
  results_.remarks = catalog_.project().remarks;
  results_.seed = options.seed;
  results_.fails_on_unused = options.fail_on_unused;
  results_.means = {&options.engine_of_loaded_code(), options.tool};
  results_.replay_prefix = options.program + " replay";
  results_.replay_suffix = replay_options(options);
}

Greeting Session::open_simgrid() {
  spare_engine_ = start_first_simgrid_engine();
  library_ = spare_engine_->greeting();
  // A tool is slow to start, so its engine waits for the first case. Making it shows whether the tool is there.
  if (options_.tool != Tool::native) spare_engine_ = make_simgrid_engine(options_.tool);
  results_.library_builds[&simulator] = symbolizer_.file(library_.library).build_id();
  return library_;
}

ThreadPool Session::thread_pool() {
  const auto make_engine = [this](const Target& target) {
    if (const MpiLibrary* library = catalog_.real_library_of(target.name))
      return make_mpi_engine(*library, launcher_, options_.tool);
    const std::lock_guard lock(spare_mutex_);
    return spare_engine_ ? std::move(spare_engine_) : make_simgrid_engine(options_.tool);
  };
  return {jobs_, make_engine, symbolizer_, {}};
}

void Session::choose_jobs(const std::vector<Target>& targets) {
  // Each thread starts jobs of its own, and a cluster may not grant several.
  const int usual_jobs = launcher_.empty() ? core_count() : 1;
  const JobCount count =
      share_among_jobs(options_.jobs > 0 ? options_.jobs : usual_jobs, !real_libraries_of(targets).empty());
  jobs_ = count.jobs;
  if (!count.limit.empty())
    results_.remarks.push_back(fmt::format("{} leaves room for {}", count.limit, plural(jobs_, "job")));
}

PassHistory Session::pass_history() {
  CaseSeries series{.tool = options_.tool};
  if (!options_.exhaustive) series.seed = options_.seed;
  for (const std::string& typed : options_.settings)
    series.settings.push_back(fmt::to_string(fmt::join(split_words(typed), "")));
  std::ranges::sort(series.settings);
  return {results_, visit_series, series, options_.command == "replay"};
}

std::vector<const MpiLibrary*> Session::real_libraries_of(const std::vector<Target>& targets) const {
  std::vector<const MpiLibrary*> libraries;
  for (const Target& target : targets) {
    const MpiLibrary* library = catalog_.real_library_of(target.name);
    if (library != nullptr && !contains(libraries, library)) libraries.push_back(library);
  }
  return libraries;
}

void Session::name_libraries(const std::vector<Target>& targets) {
  std::vector<std::string> titles;
  std::vector<std::string> names;
  const auto add = [&](const EngineRow& engine, const Greeting& greeting) {
    titles.push_back(fmt::format("{} {}", engine.title, greeting.version));
    names.push_back(fmt::format("{} ({})", greeting.library, titles.back()));
  };
  if (contains(targets, &simulator, &Target::engine)) add(simulator, library_);
  for (const MpiLibrary* library : real_libraries_of(targets)) {
    results_.library_builds[library->engine] = symbolizer_.file(library->greeting.library).build_id();
    add(*library->engine, library->greeting);
  }
  results_.library = fmt::to_string(fmt::join(names, ", "));
  results_.library_title = fmt::to_string(fmt::join(titles, " and "));
}

void Session::load_file(const fs::path& path, const std::string& name, bool is_shipped,
                        std::vector<Suppression>& entries) {
  const std::string content = read_text_file(path);
  for (PassRecord& record : parse_pass_records(content, name))
    results_.pass_records.emplace_back(std::move(record)).is_shipped = is_shipped;
  for (Suppression& entry : parse_suppressions(content, name)) {
    results_.suppressions.push_back({.entry = entry, .is_shipped = is_shipped, .file = path});
    entries.push_back(std::move(entry));
  }
}

void Session::load_baseline(const EngineRow& engine, const std::string& version, std::vector<Suppression>& entries) {
  const std::size_t before = entries.size();
  for (const char* folder : {"suppressions", "suppressions/passed"}) {
    const std::string name = fmt::format("{}/{}-{}.txt", folder, engine.name, version);
    if (fs::exists(data_path(name))) load_file(data_path(name), name, true, entries);
  }
  const bool has_own = !options_.suppression_files.empty() || !catalog_.project().suppressions.empty();
  if (entries.size() > before || has_own) return;
  results_.remarks.push_back(
      fmt::format("there is no baseline of known faults for {} {}, so all findings are shown", engine.title, version));
}

SuppressionSet Session::load_suppressions(const std::vector<Target>& targets, bool shipped) {
  name_libraries(targets);
  std::vector<Suppression> entries;
  for (const std::string& file : options_.suppression_files) load_file(file, file, false, entries);
  const Project& project = catalog_.project();
  for (const Snippet& file : options_.no_suppressions ? std::vector<Snippet>() : project.suppressions) {
    const auto is_it = [&](const std::string& other) {
      return fs::weakly_canonical(other) == fs::weakly_canonical(file.text);
    };
    const std::vector<std::string>& given = options_.suppression_files;
    if (std::ranges::any_of(given, is_it)) continue;
    if (fs::exists(file.text)) {
      load_file(file.text, file.text, false, entries);
    } else if (!is_it(options_.write_suppressions)) {
      throw InputError("{}there is no file {}; make it with {}", project.place(file.line), file.text,
                       option_words("--write-suppressions", file.text));
    }
  }
  std::set<const EngineRow*> loaded;
  for (const Target& target : targets) {
    const EngineRow* engine = target.name.family->engine;
    if (!shipped || options_.no_suppressions || engine == nullptr || !loaded.insert(engine).second) continue;
    const MpiLibrary* library = catalog_.real_library_of(target.name);
    load_baseline(*engine, (library != nullptr ? library->greeting : library_).version, entries);
  }
  for (SuppressionUse& use : results_.suppressions)
    use.can_show = use.entry.ways.front().can_show(results_.means, results_.pass_records);
  return {std::move(entries), results_.library_builds};
}

void Session::require_abilities(const Target& target) const {
  const EngineRow& engine = *target.engine;
  const auto require = [&](bool is_asked_for, bool is_able, const char* what) {
    if (is_asked_for && !is_able)
      throw InputError("{} needs the simulator, and does not work on {}", what, engine.title);
  };
  require(options_.tool == Tool::asan, engine.takes_asan, "--tool asan");
}

void Session::prepare(std::vector<Target>& targets) {
  if (!options_.launcher.empty() && (real_libraries_of(targets).size() != 1 || launcher_.empty()))
    throw InputError("--launcher takes a command, and targets that run on one of mpich and openmpi");
  for (const Target& target : targets) require_abilities(target);
  if (!launcher_.empty() && !is_program(launcher_.front()))
    throw InputError("--launcher: there is no program {}", readable_word(launcher_.front()));
  note_blind_spots(options_, targets, results_);
  if (const std::vector<std::string>& others = catalog_.project().passed_over; !others.empty())
    results_.note_unchecked(
        fmt::format("what matches a `symbol` but has another signature: {}", fmt::join(others, ", ")),
        "functions with another signature");
  choose_jobs(targets);
  catalog_.build(targets);

  // A missing symbol is refused before anything runs. Code that is built for ASan loads only with its runtime.
  std::unique_ptr<Engine> loader;
  std::vector<DescribedFunction> described;
  for (Target& target : targets) {
    if (!target.name.family->is_users || !target.obstacle.empty()) continue;
    const MpiLibrary* library = catalog_.real_library_of(target.name);
    if (!loader) {
      loader = library != nullptr ? make_mpi_engine(*library, launcher_)
                                  : make_simgrid_engine(options_.tool == Tool::asan ? Tool::asan : Tool::native);
      described = functions_described_in(target.code.library);
      for (const std::string& other : target.code.companions) append(described, functions_described_in(other));
    }
    require_entry(*loader, described, target);
  }
}

void Session::require_entry(Engine& loader, const std::vector<DescribedFunction>& described, Target& target) {
  const Project& project = catalog_.project();
  const UserEntry& entry = project.entry_for(target.name);
  try {
    if (target.has_large_counts && entry.has_statements())
      throw InputError(
          "large_count=yes needs an entry that is just a symbol, since statements get their counts as int");
    loader.run({}, target.code, {});
    if (entry.symbol.empty()) return;
    if (const std::optional<Conversion> conversion = require_signature(described, entry, target.has_large_counts)) {
      target.code.wide = conversion->wide;
      target.code.returns_void = conversion->returns_void;
    } else if (!entry.has_statements()) {
      results_.note_unchecked(fmt::format("the signature of {}, for want of debug information", entry.symbol));
    }
  } catch (const InputError& error) {
    target.obstacle = obstacle_in(error.what(), *target.engine);
    if (target.obstacle.empty()) throw InputError("{}{}", project.place(entry.line), error.what());
  }
}

void Session::write_output(const Output& output, const std::vector<Target>& targets, PassHistory& history) {
  if (output.kind == FileKind::json) write_whole(output.path, json_report(results_));
  if (output.kind == FileKind::junit) write_whole(output.path, junit_report(results_));
  if (output.kind == FileKind::html) write_whole(output.path, html_report(results_));
  if (output.kind == FileKind::lcov) write_whole(output.path, lcov_report(results_));
  if (output.kind == FileKind::sarif) write_whole(output.path, sarif_report(results_));
  if (output.kind == FileKind::suppressions && suppression_output_)
    suppression_output_->write(targets, history, results_);
  if (output.kind == FileKind::cases)
    update_whole(output.path, [&](const std::string& content) { return cases_file(results_, content); });
}

ExitCode Session::exit_code() const {
  if (results_.interrupted) return exit_interrupted;
  if (std::ranges::any_of(results_.findings, &Finding::is_new)) return exit_findings;
  if (!results_.shortfalls().empty()) return exit_unchecked;
  return results_.has_failing_entries() ? exit_findings : exit_clean;
}

ExitCode Session::finish(const std::vector<Target>& targets, PassHistory& history) {
  results_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  results_.interrupted = is_interrupted();
  results_.causes = find_causes(results_.findings, symbolizer_, options_.regroup);
  for (Cause& cause : results_.causes) {
    const Target* target = find_by(targets, results_.lead_of(cause).c.target, &Target::name);
    if (!cause.source.file.empty() || target == nullptr || target->code.library.empty()) continue;
    if (const auto start = symbolizer_.start_of(target->code.library, target->code.symbol))
      cause.source = {start->file, start->line};
  }
  append(results_.remarks, restriction_hints(results_, catalog_.project()));
  if (std::string advice = symbolizer_.advice_on_lines(new_places(results_)); !advice.empty() && !results_.interrupted)
    results_.remarks.push_back(std::move(advice));
  if (suppression_output_) suppression_output_->find_mended(targets, thread_pool(), results_);

  // One that fails costs no other. Files come first, since a pipe's reader may be gone.
  std::vector<std::string> failures;
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const std::exception& error) {
      failures.push_back(error_text(error));
    }
  };
  const auto write_outputs = [&](bool streams) {
    for (const Output& output : outputs_.all()) {
      attempt([&] {
        if (is_stream(output.path) == streams) write_output(output, targets, history);
      });
    }
  };
  if (options_.drop_unused) attempt([&] { drop_unused_entries(results_); });
  write_outputs(false);
  show(stdout, text_report(results_, options_.show_known, options_.verbose ? Detail::full : Detail::brief));
  write_outputs(true);
  if (!failures.empty()) throw HarnessError("{}", fmt::join(failures, "\ncollcheck: "));
  if (results_.breakdown) std::rethrow_exception(results_.breakdown);
  return exit_code();
}

}  // namespace collcheck
