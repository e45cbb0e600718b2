#include "common/keys/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

void claim_traits(Key& key) {
  for (Trait& trait : key.traits) trait.key = &key;
}

// Rows for parameters are made as they are named, and stay.
const Key& parameter_named(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, Key, std::less<>> keys;
  const std::lock_guard lock(mutex);
  if (const auto found = keys.find(name); found != keys.end()) return found->second;
  Key& key = keys.emplace(name, parameter_key(name)).first->second;
  claim_traits(key);
  return key;
}

bool names_parameter(std::string_view name) { return lower_case(name).starts_with(parameter_prefix); }

// Of its row; parameters come last.
std::pair<std::ptrdiff_t, std::string_view> place_of(const Key* key) {
  return {names_parameter(key->name) ? std::ssize(all_keys()) : key - all_keys().data(), key->name};
}

}  // namespace

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all;
    for (const auto group : {world_keys, topology_keys, block_keys, intercomm_keys, huge_keys, type_keys, usage_keys,
                             edge_keys, selection_keys, disturbance_keys}) {
      for (Key& key : group()) all.push_back(std::move(key));
    }
    std::ranges::for_each(all, claim_traits);
    return all;
  }();
  return keys;
}

std::vector<const Key*> keys_of(const TargetName& target) {
  std::vector<const Key*> keys;
  for (const Key& key : all_keys()) {
    if (key.applies(target)) keys.push_back(&key);
  }
  if (!target.parameters) return keys;
  for (const auto& [name, values] : *target.parameters) keys.push_back(&parameter_named(name));
  return keys;
}

const Key& key_named(std::string_view name) {
  static const Words names = names_in(all_keys());
  if (!names_parameter(name)) return all_keys()[parse_choice(name, "key", names)];
  return parameter_named(fmt::format("{}{}", parameter_prefix, name.substr(parameter_prefix.size())));
}

bool is_key(std::string_view name) {
  const auto has_name = [lower = lower_case(name)](const Key& key) { return key.name == lower; };
  return names_parameter(name) || std::ranges::any_of(all_keys(), has_name);
}

std::pair<const Key*, std::string_view> parse_word(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) throw InputError("expected KEY=VALUE, not '{:.100}'", word);
  return {&key_named(word.substr(0, equals)), word.substr(equals + 1)};
}

void parse_keys(Case& c, const Words& words) {
  std::vector<std::pair<const Key*, std::string_view>> given;
  std::transform(words.begin(), words.end(), std::back_inserter(given), parse_word);
  std::ranges::stable_sort(given, [](const auto& a, const auto& b) { return place_of(a.first) < place_of(b.first); });
  const Key* previous = nullptr;
  for (const auto& [key, value] : given) {
    if (key == previous && !key->syntax.repeats) throw InputError("{} is given twice", key->name);
    const int ranks = c.world_size();
    key->parse(c, value);
    // A default means nothing, so it may stand anywhere.
    if (!key->applies(c.target) && !key->print(c).empty()) {
      throw InputError("{}/{} takes no {}", c.target.family->name, c.target.operation.name(), key->name);
    }
    const std::string_view follows = previous == nullptr ? "" : std::string_view(previous->name);
    if (key->name == "nodes" && follows == "ranks" && ranks != c.world_size()) {
      throw InputError("ranks is {}, but nodes lists {}", ranks, c.world_size());
    }
    if (key->name == "counts" && follows == "count") throw InputError("give count or counts, not both");
    previous = key;
  }
}

Words print_keys(const Case& c) {
  Words words;
  for (const Key& key : all_keys()) {
    for (const std::string& value : key.print(c)) words.push_back(key.name + "=" + value);
  }
  for (const auto& [name, value] : c.words) {
    if (names_parameter(name)) words.push_back(fmt::format("{}={}", name, value));
  }
  return words;
}

std::string keys_help() {
  std::string text;
  const auto add = [&](const Key& key) { text += fmt::format("  {:<16}{}\n", key.name, key.help); };
  std::ranges::for_each(all_keys(), add);
  add(key_named("param.NAME"));
  return text;
}

}  // namespace collcheck
