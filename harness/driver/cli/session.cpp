#include "driver/cli/session.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/causes/causes.hpp"
#include "driver/cli/records.hpp"
#include "driver/project/sources.hpp"
#include "driver/search/searches.hpp"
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
                .on_input = [this](const fs::path& input) { outputs_.protect_source(input); }}) {
  if (const std::string& path = options.write_suppressions; fs::exists(path) && !is_stream(path))
    written_before_ = SuppressionFile::parse(read_text_file(path), path);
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
  simgrid_ = spare_engine_->greeting();
  // A tool is slow to start, so its engine waits for the first case. Making it shows whether the tool is there.
  if (options_.tool != Tool::native) spare_engine_ = make_simgrid_engine(options_.tool);
  results_.library_builds[&simulator] = symbolizer_.file(simgrid_.library).build_id();
  return simgrid_;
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

PassHistory Session::pass_history() {
  CaseSeries series{.tool = options_.tool};
  if (!options_.exhaustive) series.seed = options_.seed;
  for (const std::string& typed : options_.settings)
    series.settings.push_back(fmt::to_string(fmt::join(split_words(typed), "")));
  std::ranges::sort(series.settings);
  return {results_, visit_series, series, options_.command == "replay"};
}

// Those that the targets run on, in the order of `engines`.
std::map<const EngineRow*, const Greeting*> Session::libraries_of(const std::vector<Target>& targets) const {
  std::map<const EngineRow*, const Greeting*> libraries;
  for (const Target& target : targets) {
    const MpiLibrary* real = catalog_.real_library_of(target.name);
    libraries[target.engine] = real != nullptr ? &real->greeting : &simgrid_;
  }
  return libraries;
}

void Session::load_file(const fs::path& path, const std::string& name, bool is_shipped) {
  SuppressionFile file = SuppressionFile::parse(read_text_file(path), name);
  for (PassRecord& record : file.records) results_.pass_records.emplace_back(std::move(record)).is_shipped = is_shipped;
  for (Suppression& entry : file.entries)
    results_.suppressions.push_back({.entry = std::move(entry), .is_shipped = is_shipped, .file = path});
}

void Session::load_baseline(const EngineRow& engine, const std::string& version) {
  const std::size_t before = results_.suppressions.size();
  for (const char* folder : {"suppressions", "suppressions/passed"}) {
    const std::string name = fmt::format("{}/{}-{}.txt", folder, engine.name, version);
    if (fs::exists(data_path(name))) load_file(data_path(name), name, true);
  }
  const bool has_own = !options_.suppression_files.empty() || !catalog_.project().suppressions.empty();
  if (results_.suppressions.size() > before || has_own) return;
  results_.remarks.push_back(
      fmt::format("there is no baseline of known faults for {} {}, so all findings are shown", engine.title, version));
}

SuppressionSet Session::load_suppressions(const std::vector<Target>& targets, bool shipped) {
  for (const std::string& file : options_.suppression_files) load_file(file, file, false);
  const Project& project = catalog_.project();
  for (const Snippet& file : options_.no_suppressions ? std::vector<Snippet>() : project.suppressions) {
    const auto is_it = [&](const std::string& other) {
      return fs::weakly_canonical(other) == fs::weakly_canonical(file.text);
    };
    if (std::ranges::any_of(options_.suppression_files, is_it)) continue;
    if (fs::exists(file.text)) {
      load_file(file.text, file.text, false);
    } else if (!is_it(options_.write_suppressions)) {
      throw InputError("{}there is no file {}; make it with {}", project.place(file.line), file.text,
                       option_words("--write-suppressions", file.text));
    }
  }
  for (const auto& [engine, greeting] : libraries_of(targets)) {
    const std::string title = fmt::format("{} {}", engine->title, greeting->version);
    results_.library += fmt::format("{}{} ({})", results_.library.empty() ? "" : ", ", greeting->library, title);
    results_.library_title += (results_.library_title.empty() ? "" : " and ") + title;
    results_.library_builds[engine] = symbolizer_.file(greeting->library).build_id();
    const bool is_checked = contains(targets, engine, [](const Target& target) { return target.name.family->engine; });
    if (shipped && is_checked && !options_.no_suppressions) load_baseline(*engine, greeting->version);
  }
  for (SuppressionUse& use : results_.suppressions)
    use.can_show = use.entry.ways.front().can_show(results_.means, results_.pass_records);
  return {transformed(results_.suppressions, &SuppressionUse::entry), results_.library_builds};
}

void Session::prepare(std::vector<Target>& targets) {
  auto real_libraries = libraries_of(targets);
  real_libraries.erase(&simulator);
  if (!options_.launcher.empty() && (real_libraries.size() != 1 || launcher_.empty()))
    throw InputError("--launcher takes a command, and targets that run on one of mpich and openmpi");
  for (const Target& target : targets) {
    if (options_.tool == Tool::asan && !target.engine->takes_asan)
      throw InputError("--tool asan needs the simulator, and does not work on {}", target.engine->title);
  }
  if (!launcher_.empty() && !is_program(launcher_.front()))
    throw InputError("--launcher: there is no program {}", readable_word(launcher_.front()));
  note_blind_spots(options_, targets, results_);
  if (const std::vector<std::string>& others = catalog_.project().passed_over; !others.empty())
    results_.note_unchecked(
        fmt::format("what matches a `symbol` but has another signature: {}", fmt::join(others, ", ")),
        "functions with another signature");

  // Each thread starts jobs of its own, and a cluster may not grant several.
  const int usual_jobs = launcher_.empty() ? core_count() : 1;
  const JobCount count = share_among_jobs(options_.jobs > 0 ? options_.jobs : usual_jobs, !real_libraries.empty());
  jobs_ = count.jobs;
  if (!count.limit.empty())
    results_.remarks.push_back(fmt::format("{} leaves room for {}", count.limit, plural(jobs_, "job")));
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
  add_restriction_hints(catalog_.project(), results_);
  if (std::string advice = symbolizer_.advice_on_lines(new_places(results_)); !advice.empty() && !results_.interrupted)
    results_.remarks.push_back(std::move(advice));
  const std::vector<Suppression> mended = mended_entries(written_before_, targets, thread_pool(), results_);
  outputs_.write(results_, [&] { write_suppressions(options_, written_before_, mended, targets, history, results_); });
  if (results_.breakdown) std::rethrow_exception(results_.breakdown);

  if (results_.interrupted) return exit_interrupted;
  if (std::ranges::any_of(results_.findings, &Finding::is_new)) return exit_findings;
  if (!results_.shortfalls().empty()) return exit_unchecked;
  return results_.has_failing_entries() ? exit_findings : exit_clean;
}

}  // namespace collcheck
