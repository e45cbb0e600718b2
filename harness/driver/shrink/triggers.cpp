#include "driver/shrink/triggers.hpp"

#include <algorithm>
#include <map>

#include "common/keys/case_line.hpp"
#include "common/keys/keys.hpp"

namespace collcheck {

bool is_trigger(const Condition& need) {
  static const Case ordinary = parse_case("user/reduce/f ranks=4 count=16");
  return !need.holds(ordinary);
}

Conditions triggers_in(Conditions needs) {
  std::erase_if(needs, [](const Condition& need) { return !is_trigger(need); });
  return needs;
}

std::set<std::string> topics_of(const Conditions& needs) {
  // By a condition's name, or else by its key's.
  static const std::map<std::string, std::string> topics = {
      {"zero_count", "no data"}, {"empty_type", "no data"}, {"bytes", "size"},      {"count", "size"},
      {"type", "type"},          {"nodes", "nodes"},        {"ignored", "ignored"}, {"calls", "timing"},
      {"after", "timing"},       {"delays", "timing"}};
  std::set<std::string> found;
  for (const Condition& trigger : triggers_in(needs)) {
    const std::string& key = trigger.trait->key->name;
    auto topic = topics.find(trigger.trait->name);
    if (topic == topics.end() && key != "count") topic = topics.find(key);
    found.insert(topic == topics.end() ? trigger.text() : topic->second);
  }
  // Where the root is, is a part of a layout.
  if (found.contains("nodes")) found.erase("nonzero_root=yes");
  return found;
}

std::set<std::string> topics_of_arguments(std::set<std::string> topics) {
  std::erase_if(topics, [](const std::string& topic) {
    return topic.find("ranks") != std::string::npos || topic == "nodes" || topic == "nonzero_root=yes";
  });
  return topics;
}

Conditions common_needs(const Conditions& a, const Conditions& b) {
  Conditions common;
  for (Condition need : a) {
    const auto other = std::find_if(b.begin(), b.end(), [&](const Condition& each) {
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
  const std::set<std::string> of_a = topics_of(a);
  const std::set<std::string> of_b = topics_of(b);
  const std::set<std::string> kept = topics_of(common_needs(a, b));
  const auto is_kept = [&](const std::string& topic) { return !of_b.contains(topic) || kept.contains(topic); };
  return kept.empty() ? of_a.empty() && of_b.empty() : std::all_of(of_a.begin(), of_a.end(), is_kept);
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

}  // namespace collcheck
