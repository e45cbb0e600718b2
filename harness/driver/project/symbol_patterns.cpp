#include "driver/project/symbol_patterns.hpp"

#include <fmt/format.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/glue.hpp"
#include "driver/project/project_file.hpp"
#include "driver/project/signature.hpp"
#include "driver/symbols/elf_symbols.hpp"

namespace collcheck {
namespace {

// By their symbols, which sort C's functions by name.
std::set<std::string> own_functions_in(const std::vector<std::string>& libraries, const Project& project) {
  std::set<std::string> symbols;
  for (const std::string& library : libraries) symbols.merge(elf_symbols(library).functions);
  for (const UserEntry& entry : project.entries) symbols.erase(glue_function(entry));
  std::erase_if(symbols, [](const std::string& symbol) {
    return symbol.starts_with("collcheck_") || !is_function_name(function_name_of(symbol));
  });
  return symbols;
}

bool has_entry(const Project& project, const std::string& symbol) {
  return std::ranges::any_of(project.entries, [&](const UserEntry& entry) {
    return is_named_by(symbol, entry.symbol.empty() ? entry.target.algorithm : entry.symbol);
  });
}

}  // namespace

void expand_patterns(Project& project, const std::vector<std::string>& libraries) {
  const std::set<std::string> symbols = own_functions_in(libraries, project);
  std::vector<DescribedFunction> described;
  for (const std::string& library : libraries) append(described, functions_described_in(library));
  std::erase_if(described, [](const DescribedFunction& each) { return !each.is_external || each.may_lack_types; });
  std::vector<std::string> names;
  std::transform(symbols.begin(), symbols.end(), std::back_inserter(names), function_name_of);

  std::set<std::string> misfits;
  for (const UserEntry& pattern : project.patterns) {
    const DescribedFunction* misfit = nullptr;
    bool has_match = false;
    for (const std::string& symbol : symbols) {
      if (!is_named_by(symbol, pattern.symbol)) continue;
      const DescribedFunction* function = find_by(described, symbol, &DescribedFunction::symbol);
      if (function != nullptr && !conversion_to(*function, pattern.target.operation)) {
        misfits.insert((misfit = function)->symbol);
        continue;
      }
      has_match = true;
      UserEntry entry = pattern;
      entry.target.algorithm = function_name_of(symbol);
      // Only its symbol tells one overload from the others.
      entry.symbol = std::ranges::count(names, entry.target.algorithm) > 1 && !pattern.has_statements()
                         ? symbol
                         : entry.target.algorithm;
      if (!has_entry(project, symbol) && !contains(project.entries, entry.target, &UserEntry::target))
        project.entries.push_back(entry);
    }
    if (has_match) continue;
    if (misfit == nullptr)
      throw InputError("{}no function matches '{}'; one that is static does not count", project.place(pattern.line),
                       pattern.symbol);
    throw InputError("{}no function that matches '{}' has the signature of {}; one is {}", project.place(pattern.line),
                     pattern.symbol, pattern.target.operation.mpi_name(), misfit->declaration());
  }
  project.patterns.clear();
  std::ranges::stable_sort(project.entries, {}, &UserEntry::line);
  for (const std::string& symbol : misfits) {
    if (!has_entry(project, symbol)) project.passed_over.push_back(function_name_of(symbol));
  }
}

}  // namespace collcheck
