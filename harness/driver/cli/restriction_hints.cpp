#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/cli/records.hpp"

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
  const auto is_ruled_out = [&](const Trigger& way) { return !hold_for_every_call({limit}, way.c); };
  return std::ranges::any_of(results.findings_of(target), [&](const Finding* finding) {
    return is_never_designed(*finding) && std::ranges::any_of(finding->triggers(), is_ruled_out);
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
      const auto is_for = [&](const TargetName& each) { return Limit{{}, {name}}.is_for(each); };
      if (!is_for(target) || std::ranges::any_of(others, is_for)) continue;
      names.insert(name);
      break;
    }
  }
  return fmt::format("{} for {}", limit, fmt::join(names, " "));
}

std::string block_of(const std::vector<std::string>& items, const Project& project) {
  if (project.file.empty())
    return fmt::format("if these limits are by design, add --restrict {}",
                       fmt::join(transformed(items, shell_quote), " --restrict "));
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

void add_restriction_hints(const Project& project, Results& results) {
  std::map<std::string, std::vector<TargetName>> limited;
  bool has_refusal = false;
  for (const Finding& finding : results.findings) {
    const TargetName& target = finding.c.target;
    if (!finding.is_new() || !finding.needs || !target.family->is_users || is_never_designed(finding)) continue;
    for (const Trigger& way : finding.triggers()) {
      const std::optional<Condition> limit = designed_limit(way.needs, finding.kind());
      has_refusal |= limit && finding.kind() == Kind::error_return;
      if (limit && !hides_a_mistake(*limit, target, results)) limited[limit->text()].push_back(target);
    }
  }
  if (has_refusal && !project.file.empty())
    results.remarks.emplace_back(
        "if every rank returns an error on purpose, name it in `refuses`; those cases are then still checked for "
        "leaks");
  const auto item_of = [&](const auto& each) { return item_for(each.first, each.second, project); };
  if (!limited.empty()) results.remarks.push_back(block_of(transformed(limited, item_of), project));
}

}  // namespace collcheck
