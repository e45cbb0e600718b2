#include "driver/shrink/triggers.hpp"

#include <numeric>

#include "common/basics/ranges.hpp"
#include "common/keys/keys.hpp"

namespace collcheck {

bool is_trigger(const Condition& need) {
  static const Case ordinary = parse_case("user/reduce/f ranks=4 count=16");
  return !need.holds(ordinary);
}

bool is_circumstance(const Condition& need) {
  static const std::vector<const Key*> keys =
      transformed(std::array{"delays", "send", "several_calls", "mixed_calls", "own_comm", "shared_node"},
                  [](const char* trait) { return find_trait(trait)->key; });
  return contains(keys, need.trait->key);
}

Conditions triggers_in(Conditions needs) { return filtered(std::move(needs), is_trigger); }

Topics topics_of(const Conditions& needs) {
  using enum Theme;
  // By a condition's name, or else by its key's.
  static const std::map<std::string, Theme> themes = {
      {"zero_count", no_data}, {"empty_type", no_data}, {"bytes", size},   {"count", size},   {"type", type},
      {"nodes", nodes},        {"ignored", ignored},    {"calls", timing}, {"after", timing}, {"delays", timing}};
  // Two types with one signature are a topic of their own, and one of them is always derived.
  static const Condition mixed = Condition::parse("mixed_types");
  static const Condition derived = Condition::parse("derived");
  Topics found;
  for (const Condition& trigger : triggers_in(needs)) {
    if (trigger == derived && contains(needs, mixed)) continue;
    const std::string& key = trigger.trait->key->name;
    auto theme = themes.find(trigger.trait->name);
    if (theme == themes.end() && key != "count" && trigger != mixed) theme = themes.find(key);
    const bool is_of_many = trigger.trait->name == "ranks" && trigger.relation == Relation::at_least;
    found.insert(is_of_many ? many_ranks : theme == themes.end() ? Topic(trigger) : theme->second);
  }
  // Where the root is, is a part of a layout.
  if (found.contains(nodes))
    std::erase_if(found, [](const Topic& topic) { return is_on_trait(topic, "nonzero_root"); });
  return found;
}

bool is_on_trait(const Topic& topic, std::string_view name) {
  const Condition* condition = std::get_if<Condition>(&topic);
  return condition != nullptr && condition->trait->name == name;
}

Topics topics_of_arguments(Topics topics) {
  topics.erase(Theme::nodes);
  topics.erase(Theme::many_ranks);
  for (const char* name :
       {"ranks", "pow2_ranks", "odd_ranks", "count_below_ranks", "idle_ranks", "isolated_ranks", "nonzero_root"})
    std::erase_if(topics, [&](const Topic& topic) { return is_on_trait(topic, name); });
  return topics;
}

Conditions common_needs(const Conditions& a, const Conditions& b) {
  Conditions common;
  for (Condition need : a) {
    const auto other = std::ranges::find_if(b, [&](const Condition& each) {
      return need.relation == Relation::equal ? each == need
                                              : each.trait == need.trait && each.relation == need.relation;
    });
    if (other == b.end()) continue;
    if ((other->number < need.number) == (need.relation == Relation::at_least)) need.number = other->number;
    common.push_back(need);
  }
  return common;
}

bool are_triggered_alike(const Conditions& a, const Conditions& b) {
  const Topics of_a = topics_of(a);
  const Topics of_b = topics_of(b);
  const Topics kept = topics_of(common_needs(a, b));
  const auto is_kept = [&](const Topic& topic) { return !of_b.contains(topic) || kept.contains(topic); };
  return kept.empty() ? of_a.empty() && of_b.empty() : std::ranges::all_of(of_a, is_kept);
}

std::vector<Conditions> join_alike(const std::vector<Conditions>& alternatives) {
  std::vector<Conditions> joined;
  for (Conditions needs : alternatives) {
    std::erase_if(joined, [&](const Conditions& other) {
      const bool is_alike = are_triggered_alike(other, needs);
      if (is_alike) needs = common_needs(other, needs);
      return is_alike;
    });
    joined.push_back(std::move(needs));
  }
  return joined;
}

std::vector<Conditions> simplest_alternatives(const std::vector<Conditions>& alternatives) {
  if (alternatives.empty()) return {};
  const Conditions common =
      std::accumulate(alternatives.begin(), alternatives.end(), alternatives.front(), common_needs);
  const auto is_ordinary = [](const Conditions& needs) { return triggers_in(needs).empty(); };
  return !is_ordinary(common) || std::ranges::any_of(alternatives, is_ordinary) ? std::vector<Conditions>{common}
                                                                                : join_alike(alternatives);
}

}  // namespace collcheck
