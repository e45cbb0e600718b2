#include "driver/init/source_choice.hpp"

#include "driver/project/source_files.hpp"

namespace collcheck {

bool SourceChoice::take(const Unit& unit) {
  if (units_.contains(&unit)) return true;
  if (std::ranges::any_of(unit.symbols.strong, [&](const std::string& symbol) { return defined_.contains(symbol); }))
    return false;
  units_.insert(&unit);
  defined_.insert(unit.symbols.strong.begin(), unit.symbols.strong.end());
  for (const std::string& symbol : unit.symbols.needed) {
    // A source that defines MPI's own functions is a stub or a profiler.
    if (symbol.starts_with("MPI_") || symbol.starts_with("PMPI_")) continue;
    for (const Unit& other : survey_.units) {
      if (defined_.contains(symbol) || (!other.is_header && other.symbols.defined.contains(symbol) && take(other)))
        break;
    }
  }
  return true;
}

std::vector<std::string> SourceChoice::patterns() const {
  std::set<std::filesystem::path> chosen;
  for (const Unit* unit : units_) {
    if (!unit->is_header) chosen.insert(unit->path);
  }
  std::set<std::string> patterns;
  for (const std::filesystem::path& file : chosen) {
    const std::filesystem::path name = file.lexically_relative(survey_.directory);
    const std::filesystem::path pattern = name.parent_path() / ("*" + name.extension().string());
    const std::vector<std::filesystem::path> matches = files_matching(survey_.directory, pattern);
    patterns.insert(matches.size() > 1 && std::ranges::includes(chosen, matches) ? pattern : name);
  }
  return {patterns.begin(), patterns.end()};
}

bool SourceChoice::can_take_all() const {
  SourceChoice all(survey_);
  return survey_.failures.empty() &&
         std::ranges::all_of(survey_.units, [&](const Unit& unit) { return all.take(unit); });
}

}  // namespace collcheck
