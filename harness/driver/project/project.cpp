#include "driver/project/project.hpp"

#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/flags.hpp"
#include "driver/project/project_file.hpp"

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

const UserEntry& Project::entry_for(const TargetName& target) const {
  return *std::ranges::find(entries, target, &UserEntry::target);
}

std::string Project::place(int line) const { return line == 0 ? "" : fmt::format("{}:{}: ", file.string(), line); }

Project load_project(const UserCode& user) {
  Project project;
  if (!user.project.empty() || fs::exists(usual_project_file))
    project = read_project_file(user.project.empty() ? usual_project_file : user.project);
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
  for (const std::string& text : user.entries) {
    const UserEntry entry = parse_entry_option(text);
    if (!contains(project.entries, entry.target, &UserEntry::target)) project.entries.push_back(entry);
  }

  const bool has_code = !project.sources.empty() || !project.libraries.empty() || !project.headers.empty();
  if (has_code && project.entries.empty() && project.file.empty())
    throw InputError("name the function to check with --entry COLLECTIVE=SYMBOL");
  for (const UserEntry& entry : project.entries) {
    if (has_code || !entry.call.empty()) continue;
    if (entry.line == 0) throw InputError("--entry needs --source or --library");
    throw InputError("{}nothing says where {} is; add `sources`, `compile_commands` or `libraries`",
                     project.place(entry.line), entry.symbol);
  }
  return project;
}

}  // namespace collcheck
