#include "driver/cli/restriction_hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/project/project.hpp"

namespace collcheck {
namespace {

// What libraries often leave out without a word, and the restriction that says so. Code that fails only on a rarer
// type, such as one with a lower bound, means to take derived types.
const std::map<std::string, std::string> usual_limits = {
    {"in_place=yes", "in_place=no"},     {"noncommutative=yes", "noncommutative=no"},
    {"pow2_ranks=no", "pow2_ranks=yes"}, {"mixed_types=yes", "mixed_types=no"},
    {"derived=yes", "plain_types=yes"},  {"noncontiguous=yes", "plain_types=yes"},
    {"gaps=yes", "plain_types=yes"}};

// A limit on one of these looks designed only if the code returns an error for it. One for a count of 0 is mostly
// an accident, as when malloc(0) is taken to have failed.
const std::set<std::string> refusable_traits = {
    "ranks", "odd_ranks", "nonzero_root", "count", "count_below_ranks", "count_indivisible", "user_op"};

// That a fault takes some data, a few ranks or the absence of something special says nothing of a design.
bool is_trivial(const Condition& need) {
  constexpr std::int64_t few = 4;
  if (need.trait->type == Trait::Type::flag) return need.number == 0 && need.holds(Case());
  return need.relation == Relation::at_least && need.number <= (need.trait->name == "bytes" ? few * few : few);
}

Condition opposite_of(const Condition& condition) {
  if (condition.trait->type == Trait::Type::flag) return {condition.trait, Relation::equal, 1 - condition.number, {}};
  const bool is_lower_bound = condition.relation == Relation::at_least;
  return {condition.trait,
          is_lower_bound ? Relation::at_most : Relation::at_least,
          condition.number + (is_lower_bound ? -1 : 1),
          {}};
}

// A leak, a bad free or a race is a mistake whatever the input.
bool is_never_designed(const Finding& finding) {
  const Case& c = finding.c;
  const bool depends_on_order = c.late || c.timing != 0 || c.calls > 1 || !c.after.empty();
  return has(finding.kind(), KindFact::stands_alone) || finding.unsteady || c.fail ||
         (depends_on_order && has(finding.kind(), KindFact::needs_peers));
}

// Code that leaves something out fails whenever it meets that, so the fault has no other need.
std::optional<Condition> designed_limit(Conditions needs, Kind kind) {
  std::erase_if(needs, is_trivial);
  std::set<std::string> limits;
  for (const Condition& need : needs) {
    if (const auto usual = usual_limits.find(need.text()); usual != usual_limits.end()) {
      limits.insert(usual->second);
    } else if (kind == Kind::error_return && refusable_traits.contains(need.trait->name)) {
      limits.insert(opposite_of(need).text());
    } else {
      return std::nullopt;
    }
  }
  return limits.size() == 1 ? std::optional(Condition::parse(*limits.begin())) : std::nullopt;
}

bool hides_a_mistake(const Condition& limit, const TargetName& target, const Results& results) {
  return std::ranges::any_of(results.findings, [&](const Finding& finding) {
    const auto is_ruled_out = [&](const Case& c) { return !hold_for_every_call({limit}, c); };
    return finding.c.target == target && is_never_designed(finding) &&
           (is_ruled_out(finding.c) || std::ranges::any_of(finding.other_triggers, is_ruled_out, &Trigger::c));
  });
}

// "pow2_ranks=yes", or "pow2_ranks=yes for ring tree_*" if other entries do without it.
std::string item_for(const std::string& limit, const std::vector<TargetName>& targets, const Project& project) {
  const Key& key = *Condition::parse(limit).trait->key;
  std::vector<TargetName> others;
  for (const UserEntry& entry : project.entries) {
    if (key.applies(entry.target) && !contains(targets, entry.target)) others.push_back(entry.target);
  }
  if (others.empty()) return limit;
  std::set<std::string> names;
  for (const TargetName& target : targets) {
    const std::string& pattern = project.entry_for(target).pattern;
    const std::string collective = target.operation.name() + "/";
    for (const std::string& name : {pattern, collective + pattern, target.algorithm, collective + target.algorithm}) {
      const Limit trial{{}, {name}};
      if (!trial.is_for(target) ||
          std::ranges::any_of(others, [&](const TargetName& other) { return trial.is_for(other); }))
        continue;
      names.insert(name);
      break;
    }
  }
  return fmt::format("{} for {}", limit, fmt::join(names, " "));
}

std::string block_of(const std::vector<std::string>& items, const Project& project) {
  if (project.file.empty()) {
    std::string options;
    for (const std::string& item : items) options += " --restrict " + shell_quote(item);
    return "if these limits are by design, add" + options;
  }
  std::vector<std::string> lines;
  for (const Limit& limit : project.limits) {
    if (limit.written.line != 0) lines.push_back(toml_string(limit.written.text));
  }
  const char* where = lines.empty() ? "at the top of" : "in place of the `restrict` at the top of";
  std::ranges::transform(items, std::back_inserter(lines), toml_string);
  return fmt::format("if these limits are by design, put this {} {}:\n  restrict = [{}]", where, project.file.string(),
                     lines.size() == 1 ? lines.front() : fmt::format("\n    {},\n  ", fmt::join(lines, ",\n    ")));
}

}  // namespace

std::vector<std::string> restriction_hints(const Results& results, const Project& project) {
  std::map<std::string, std::vector<TargetName>> limited;
  bool has_refusal = false;
  for (const Finding& finding : results.findings) {
    const TargetName& target = finding.c.target;
    if (!finding.is_new() || !finding.needs || !target.family->is_users || is_never_designed(finding)) continue;
    std::vector<Conditions> alternatives = {*finding.needs};
    for (const Trigger& other : finding.other_triggers) alternatives.push_back(other.needs);
    for (const Conditions& needs : alternatives) {
      const std::optional<Condition> limit = designed_limit(needs, finding.kind());
      has_refusal |= limit && finding.kind() == Kind::error_return;
      if (limit && !hides_a_mistake(*limit, target, results)) limited[limit->text()].push_back(target);
    }
  }
  std::vector<std::string> hints;
  if (has_refusal && !project.file.empty())
    hints.emplace_back(
        "if every rank returns an error on purpose, name it in `refuses`; those cases are then still checked for "
        "leaks");
  std::vector<std::string> items;
  items.reserve(limited.size());
  for (const auto& [limit, targets] : limited) items.push_back(item_for(limit, targets, project));
  if (!items.empty()) hints.push_back(block_of(items, project));
  return hints;
}

}  // namespace collcheck
