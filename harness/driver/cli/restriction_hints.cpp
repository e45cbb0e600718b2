#include "driver/cli/restriction_hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/basics/text.hpp"
#include "driver/shrink/needs.hpp"

namespace collcheck {
namespace {

// Nothing for a word, since there is no condition for "any other". A quality says more than a bound.
std::optional<Condition> telling_need(const Conditions& needs) {
  const auto quality = std::ranges::find_if(needs, is_quality);
  const auto need = quality != needs.end() ? quality : std::ranges::find_if(needs, [](const Condition& each) {
    // That a second rank is needed is nobody's design.
    return each.trait->type == Trait::Type::number && (each.relation == Relation::at_most || each.number > 2);
  });
  return need == needs.end() || need->trait->type == Trait::Type::word ? std::nullopt : std::optional(*need);
}

Condition opposite_of(const Condition& condition) {
  if (condition.trait->type == Trait::Type::flag) return {condition.trait, Relation::equal, 1 - condition.number, {}};
  const bool is_lower_bound = condition.relation == Relation::at_least;
  return {condition.trait,
          is_lower_bound ? Relation::at_most : Relation::at_least,
          condition.number + (is_lower_bound ? -1 : 1),
          {}};
}

}  // namespace

std::vector<std::string> restriction_hints(const Results& results, const Project& project) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> targets;  // by the need's phrase, and the advice
  for (const Finding& finding : results.findings) {
    if (!finding.is_new() || !finding.needs || finding.unsteady || !finding.c.target.family->is_users) continue;
    const std::optional<Condition> need = telling_need(*finding.needs);
    if (!need || finding.c.fail) continue;
    const std::string restriction = opposite_of(*need).text();
    const std::string advice = project.entry_for(finding.c.target).line == 0
                                   ? "add --restrict " + shell_quote(restriction)
                                   : fmt::format(R"(add restrict = ["{}"] to the entry)", restriction);
    targets[{need->phrase(), advice}].insert(finding.c.target.text());
  }
  std::vector<std::string> hints;
  for (const auto& [words, names] : targets) {
    const std::string who =
        names.size() == 1 ? *names.begin() : fmt::format("{} and {} more", *names.begin(), names.size() - 1);
    hints.push_back(fmt::format("if it is by design that {} cannot take {}, {}", who, words.first, words.second));
  }
  return hints;
}

}  // namespace collcheck
