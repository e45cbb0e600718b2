#include "driver/catalog/catalog.hpp"

#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/judge/judge.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {

namespace fs = std::filesystem;

Catalog::Catalog(const UserCode& user, Project project, std::function<Greeting()> open_simgrid, const EngineRow* engine,
                 Compilation compilation)
    : project_(std::move(project)),
      open_simgrid_(std::move(open_simgrid)),
      is_engine_given_(engine != nullptr),
      engine_(is_engine_given_ ? *engine : *project_.engine),
      colls_(user.colls.empty() ? data_path("colls") : fs::path(user.colls)),
      compilation_(std::move(compilation)) {
  const fs::path restrictions = data_path("colls/restrictions.txt");
  restrictions_ = parse_restrictions(read_text_file(restrictions), restrictions.string());
  names_ = transformed(project_.entries, &UserEntry::target);
  if (!fs::is_directory(colls_)) throw InputError("cannot read {}: no such directory", colls_.string());
  for (const Collective& collective : collectives) {
    std::set<std::string> algorithms;
    for (std::error_code absent; const fs::path& file : fs::directory_iterator(colls_ / collective.name, absent)) {
      if (file.extension() == ".c") algorithms.insert(file.stem());
    }
    for (const std::string& algorithm : algorithms)
      names_.push_back({&family_named("bundled"), {&collective}, algorithm});
  }
  open_real_library(engine_);
}

void Catalog::open_real_library(const EngineRow& engine) {
  if (engine.is_simulated) return;
  const auto [entry, is_new] = real_libraries_.try_emplace(&engine, engine);
  if (!is_new) return;
  const auto& algorithms = entry->second.greeting.algorithms;
  for (const Operation operation : all_operations()) {
    if (!algorithms.contains(operation.name())) continue;
    for (const std::string& algorithm : algorithms.at(operation.name())) {
      TargetName& name = names_.emplace_back(TargetName{&family_named(engine.name), operation, algorithm});
      name.parameters = entry->second.parameters_of(name);
    }
  }
}

void Catalog::add_targets_of_patterns() {
  if (project_.patterns.empty()) return;
  std::vector<std::string> libraries;
  try {
    libraries = build_user_code();
  } catch (const InputError& error) {
    if (const std::string obstacle = obstacle_in(error.what(), engine_); !obstacle.empty())
      throw HarnessError("{}", obstacle);
    throw;
  }
  // The statements of the new entries are yet to be compiled.
  if (std::ranges::any_of(project_.patterns, &UserEntry::has_statements)) builds_.erase(&family_named("user"));
  expand_patterns(project_, libraries);
  std::erase_if(names_, [](const TargetName& name) { return name.family->is_users; });
  const std::vector<TargetName> own = transformed(project_.entries, &UserEntry::target);
  names_.insert(names_.begin(), own.begin(), own.end());
}

void Catalog::open_libraries_for(const std::string& pattern) {
  const std::string family = pattern.substr(0, pattern.find('/'));
  for (const EngineRow& engine : engines) {
    if (is_engine_given_ && family == engine.name && &engine != &engine_)
      throw InputError("{} cannot run with --engine {}, which is for bundled and user targets", pattern, engine_.name);
    if (!pattern.starts_with('*') && matches_pattern(family, std::string(engine.name))) open_real_library(engine);
  }
  // A * may stand for slashes too.
  const std::string start = family.substr(0, family.find('*')) + (family.find('*') == std::string::npos ? "" : "*");
  for (const Family& each : families) {
    if (each.engine_or(engine_).is_simulated && matches_pattern(start, std::string(each.name)) &&
        is_in_reach({&each}, pattern))
      open_simulator();
    if (each.is_users && matches_pattern(start, std::string(each.name))) add_targets_of_patterns();
  }
}

bool Catalog::is_in_reach(const TargetName& name, const std::string& pattern) const {
  if (name.family->engine == &simulator && name.operation->is_neighbourhood())
    return pattern.starts_with(simulator.name) && pattern.find("neighbor") != std::string::npos;
  return !pattern.starts_with('*') || &name.family->engine_or(engine_) == &engine_;
}

const MpiLibrary* Catalog::real_library_of(const TargetName& name) const {
  const auto found = real_libraries_.find(&name.family->engine_or(engine_));
  return found == real_libraries_.end() ? nullptr : &found->second;
}

void Catalog::open_simulator() {
  if (!library_.algorithms.empty()) return;
  library_ = open_simgrid_();
  for (const Operation operation : all_operations()) {
    if (operation.form == Form::persistent) continue;
    // A neighbourhood collective has a target too, so that a case of it is said to be unsupported.
    std::vector<std::string> algorithms = {"default"};
    if (!operation->is_neighbourhood()) (algorithms = library_.algorithms.at(operation.name())).emplace_back("binding");
    for (const std::string& algorithm : algorithms) names_.push_back({&family_named("simgrid"), operation, algorithm});
  }
}

InnerOptions Catalog::inner_options(const TargetName& name) const {
  InnerOptions options;
  if (!key_named("inner").applies(name) || name.is_binding()) return options;
  for (const Collective& collective : classic_collectives) {
    const std::vector<std::string>& algorithms = library_.algorithms.at(std::string(collective.name));
    if (algorithms.size() < 2 || &collective == name.operation.collective) continue;
    std::vector<InnerChoice>& choices = options.algorithms.emplace_back();
    for (const std::string& algorithm : algorithms) {
      // Whether an inner call is within a restriction is not known, and `automatic` runs all the others.
      const TargetName inner{name.family, {&collective}, algorithm};
      const auto restricts = [&](const Restriction& r) { return matches_pattern(r.pattern, inner.text()); };
      if (!inner.runs_siblings() && std::ranges::none_of(restrictions_, restricts))
        choices.push_back({&collective, algorithm});
    }
  }
  options.selectors = {"mpich", "ompi", "mvapich2", "impi"};
  return options;
}

Target Catalog::complete(const TargetName& name) const {
  Target target{name, {}, {}, inner_options(name), name.family->is_loaded()};
  target.named &= name.family->is_users || colls_ != data_path("colls");
  target.engine = &name.family->engine_or(engine_);
  target.is_compiled =
      name.family->is_loaded() && (!name.family->is_users || !project_.sources.empty() || project_.libraries.empty());
  target.has_prebuilt_code = !target.is_compiled || (name.family->is_users && !project_.libraries.empty());
  target.allows_kept = name.family->is_loaded() && project_.allow_kept;
  target.restrictions =
      filtered(restrictions_, [&](const Restriction& r) { return matches_pattern(r.pattern, name.text()); });
  if (name.family->is_users) append(target.restrictions, project_.restrictions_on(project_.entry_for(name)));
  if (const MpiLibrary* library = real_library_of(name)) {
    const Demands demands = library->demands_of(name);
    if (!demands.to_take.empty())
      target.restrictions.push_back(
          {name.text(), parse_conditions(demands.to_take), "it is not used on other communicators"});
    target.to_keep = parse_conditions(demands.to_keep);
    target.launch_parameters = library->launch_parameters_of(name);
    const auto& unknown = library->greeting.unknown;
    if (!name.family->is_loaded() && unknown.contains(name.operation.name()))
      target.unknown = unknown.at(name.operation.name());
  }
  return target;
}

std::string Catalog::no_such_target(const std::string& name) {
  if (name.starts_with("user/") && !project_.has_entries())
    return fmt::format("{} needs an [[entry]] in {}, or --source and --entry", name, usual_project_file);
  try {
    if (engine_.is_simulated) open_simulator();
  } catch (const std::runtime_error&) {
    // Its names would only have served as suggestions.
  }
  const std::vector<std::string> known = transformed(names_, &TargetName::text);
  for (const std::string& completed : {name + "/*", "*/" + name, "*/" + name + "/*"}) {
    const auto matches = [&](const std::string& each) { return matches_pattern(completed, each); };
    if (std::ranges::any_of(known, matches))
      return fmt::format("unknown target '{}'; did you mean '{}'?", name, completed);
  }
  return unknown_name("target", name, known) + " (`collcheck list` shows them all)";
}

Target Catalog::find(const TargetName& name) {
  open_libraries_for(name.text());
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) throw InputError("{}", no_such_target(name.text()));
  return complete(*found);
}

Case Catalog::read_case(std::string_view line) {
  const Case read = parse_case(line);
  require_algorithms(read);
  Case c(find(read.target).name);
  parse_keys(c, print_keys(read));
  return c;
}

void Catalog::require_algorithms(const Case& c) {
  std::vector<InnerChoice> choices = c.inner;
  if (!c.selector().empty()) choices.push_back({Operation::named("barrier").collective, c.selector()});
  for (const InnerChoice& choice : choices)
    static_cast<void>(find({&family_named("simgrid"), {choice.collective}, choice.algorithm}));
}

std::vector<Target> Catalog::select(const std::vector<std::string>& patterns) {
  if (patterns.empty() && project_.has_entries()) return select({"user/*"});
  if (patterns.empty() && !project_.file.empty())
    throw InputError("{} has no [[entry]], so there is nothing of it to check; add one, or name other targets",
                     project_.file.string());
  if (patterns.empty()) return select({engine_.is_simulated ? "*" : "bundled/*"});
  std::vector<Target> targets;
  for (const std::string& pattern : patterns) {
    open_libraries_for(pattern);
    bool matched = false;
    for (const TargetName& name : names_) {
      if (!matches_pattern(pattern, name.text()) || !is_in_reach(name, pattern)) continue;
      matched = true;
      auto target = std::ranges::find(targets, name, &Target::name);
      if (target == targets.end()) target = targets.insert(target, complete(name));
      target->named |= pattern == name.text();
    }
    if (!matched) throw InputError("{}", no_such_target(pattern));
  }
  return targets;
}

std::vector<TargetName> Catalog::entries_left_out(const std::vector<Target>& targets) const {
  std::vector<TargetName> left_out;
  for (const UserEntry& entry : project_.entries) {
    if (entry.line == 0 && !contains(targets, entry.target, &Target::name)) left_out.push_back(entry.target);
  }
  return left_out;
}

Compiler& Catalog::compiler() {
  if (!engine_.is_simulated) compilation_.real_mpi_flags = real_libraries_.at(&engine_).compiler_flags;
  return compiler_ ? *compiler_ : compiler_.emplace(compilation_);
}

// The shared objects, of which the first needs the others.
std::vector<std::string> Catalog::build_user_code() {
  const Family* family = &family_named("user");
  std::vector<std::string> libraries;
  std::remove_copy_if(project_.libraries.begin(), project_.libraries.end(), std::back_inserter(libraries), is_archive);
  if (!builds_.contains(family)) {
    if (project_.sources.empty() && !needs_glue(project_) && libraries.size() == project_.libraries.size())
      return libraries;
    const Build& build = builds_[family] = compiler().build_project(project_);
    project_.sources = build.sources;
    append(doubts_, build.doubts);
  }
  libraries.insert(libraries.begin(), builds_[family].library);
  return libraries;
}

CodeLocation Catalog::location_of(const UserEntry& entry) {
  const std::vector<std::string> libraries = build_user_code();
  return {.library = libraries.front(),
          .symbol = entry.has_statements() ? glue_function(entry) : entry.symbol,
          .cleanup = project_.cleanup_symbol,
          .companions = {libraries.begin() + 1, libraries.end()},
          .has_steps = entry.has_statements(),
          .has_wait = !entry.wait.empty(),
          .has_test = !entry.test.empty(),
          .parameters = *entry.target.parameters,
          .clobbers_input = entry.clobbers_input,
          .refusals = refusals_function(project_, entry)};
}

void Catalog::build(std::vector<Target>& targets) {
  std::string obstacle;
  for (Target& target : targets) {
    const Family* family = target.name.family;
    if (family->is_users) {
      try {
        if (obstacle.empty()) target.code = location_of(project_.entry_for(target.name));
      } catch (const InputError& error) {
        if ((obstacle = obstacle_in(error.what(), engine_)).empty()) throw;
      }
      target.obstacle = obstacle;
      target.doubts = doubts_;
    } else if (family->is_loaded()) {
      if (!builds_.contains(family)) builds_[family] = compiler().build_bundled(colls_);
      target.code = {builds_[family].library, entry_function(target.name), "colls_release_tables"};
    }
  }
}

}  // namespace collcheck
