#include "driver/project/project.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

UserEntry parse_entry_option(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '=');
  const std::string symbol(trim(parts.back()));
  if (parts.size() != 2 || !is_function_name(symbol))
    throw InputError("--entry takes COLLECTIVE=SYMBOL, such as allreduce=my_allreduce, not '{}'", text);
  return {user_target(trim(parts.front()), symbol), symbol};
}

fs::path existing_file(const std::string& name) {
  if (!fs::is_regular_file(name)) throw InputError("cannot read {}: no such file", name);
  return fs::absolute(name).lexically_normal();
}

}  // namespace

Limit Limit::parse(const Snippet& written) {
  const std::vector<std::string> words = split_words(written.text);
  const auto keyword = std::ranges::find(words, "for");
  Limit limit{{}, {}, written};
  std::transform(words.begin(), keyword, std::back_inserter(limit.conditions), Condition::parse);
  if (keyword == words.end()) return limit;
  limit.names.assign(keyword + 1, words.end());
  const auto is_no_name = [](const std::string& name) { return name.find_first_of("=<>,") != std::string::npos; };
  if (limit.conditions.empty() || limit.names.empty() || std::ranges::any_of(limit.names, is_no_name))
    throw InputError("expected CONDITION... for NAME..., with blanks between them, not '{:.100}'", written.text);
  return limit;
}

bool Limit::is_for(const TargetName& target) const {
  return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           const bool has_collective = name.find('/') != std::string::npos;
           return matches_pattern(name,
                                  has_collective ? target.operation.name() + "/" + target.algorithm : target.algorithm);
         });
}

std::vector<Restriction> Project::restrictions_on(const UserEntry& entry) const {
  const TargetName& target = entry.target;
  const auto reason = [&](int line) {
    return line == 0 ? "declared with --restrict" : fmt::format("{}:{}", file.string(), line);
  };
  std::vector<Restriction> restrictions;
  for (Limit limit : limits) {
    // A barrier has no count, so the file's condition on counts is not meant for it.
    if (limit.written.line != 0)
      std::erase_if(limit.conditions, [&](const Condition& each) { return !each.trait->key->applies(target); });
    if (!limit.is_for(target) || limit.conditions.empty()) continue;
    restrictions.push_back({limit.names.empty() ? "user/*" : fmt::to_string(fmt::join(limit.names, " ")),
                            limit.conditions, reason(limit.written.line)});
  }
  Conditions own;
  for (const Limit& limit : entry.limits) {
    if (limit.is_for(target)) append(own, limit.conditions);
  }
  const std::vector<std::string> types = transformed(entry.types, &Scalar::name);
  if (!types.empty())
    append(own, parse_conditions(fmt::format("derived=no mixed_types=no scalar={}", fmt::join(types, "|"))));
  const TargetName as_written{target.family, target.operation,
                              entry.pattern.empty() ? target.algorithm : entry.pattern};
  if (!own.empty()) restrictions.push_back({as_written.text(), own, reason(entry.line)});
  return restrictions;
}

const UserEntry& Project::entry_for(const TargetName& target) const {
  return *std::ranges::find(entries, target, &UserEntry::target);
}

std::string Project::place(int line) const { return line == 0 ? "" : fmt::format("{}:{}: ", file.string(), line); }

Project load_project(const UserCode& user) {
  Project project;
  const fs::path file = user.project.empty() ? usual_project_file : user.project;
  if (!user.project.empty() || fs::exists(file)) project = parse_project(read_text_file(file), file);
  for (const std::string& name : user.sources) {
    const fs::path path = existing_file(name);
    std::erase_if(project.sources,
                  [&](const SourceFile& source) { return source.path == path && source.flags.empty(); });
    if (!contains(project.sources, path, &SourceFile::path))
      project.sources.push_back({path, {}, path.extension() != ".c"});
  }
  if (!user.library.empty()) project.libraries.insert(project.libraries.begin(), existing_file(user.library));
  std::vector<std::string> flags;
  for (const std::string& text : user.cflags) append(flags, split_flags(text));
  append(project.cflags, with_absolute_paths(flags, fs::current_path()));
  project.cleanup_symbol = user.cleanup;
  project.allow_kept |= user.allow_kept;
  for (auto place = project.limits.begin(); const std::string& text : user.restrictions)
    place = project.limits.insert(place, Limit::parse({text})) + 1;
  for (const std::string& text : user.entries) {
    const UserEntry entry = parse_entry_option(text);
    if (!contains(project.entries, entry.target, &UserEntry::target)) project.entries.push_back(entry);
  }

  const bool has_code = !project.sources.empty() || !project.libraries.empty() || !project.headers.empty();
  if (has_code && project.entries.empty() && project.file.empty())
    throw InputError("name the function to check with --entry COLLECTIVE=SYMBOL");
  for (const UserEntry& entry : project.patterns.empty() ? project.entries : project.patterns) {
    if (has_code || !entry.call.empty()) continue;
    if (entry.line == 0) throw InputError("--entry needs --source or --library");
    throw InputError("{}nothing says where {} is; add `sources`, `compile_commands` or `libraries`",
                     project.place(entry.line), entry.symbol);
  }
  return project;
}

}  // namespace collcheck
