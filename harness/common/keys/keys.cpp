// Finding the rows of the table, and reading and printing a case line by them.
#include "common/keys/keys.hpp"

#include <mutex>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

// Rows for parameters are made as they are named, and stay.
const Key& parameter_named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<Key>> keys;
  const std::lock_guard lock(mutex);
  if (const auto found = keys.find(name); found != keys.end()) return found->second.front();
  Rows rows;
  add_parameter_key(rows, name);
  return (keys[name] = rows.finish()).front();
}

// Of its row; parameters come last.
std::pair<std::ptrdiff_t, std::string_view> place_of(const Key* key) {
  return {key->name.starts_with(parameter_prefix) ? std::ssize(all_keys()) : key - all_keys().data(), key->name};
}

}  // namespace

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = [] {
    Rows rows;
    for (const auto add : {add_world_keys, add_topology_keys, add_block_keys, add_intercomm_keys, add_huge_keys,
                           add_type_keys, add_usage_keys, add_selection_keys, add_disturbance_keys})
      add(rows);
    return rows.finish();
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
  if (!lower_case(name).starts_with(parameter_prefix)) return row_named(all_keys(), name, "key");
  return parameter_named(fmt::format("{}{}", parameter_prefix, name.substr(parameter_prefix.size())));
}

bool is_key(std::string_view name) {
  const std::string lower = lower_case(name);
  return lower.starts_with(parameter_prefix) || contains(all_keys(), lower, &Key::name);
}

std::pair<const Key*, std::string_view> parse_word(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) throw InputError("expected KEY=VALUE, not '{:.100}'", word);
  return {&key_named(word.substr(0, equals)), word.substr(equals + 1)};
}

void parse_keys(Case& c, const Words& words) {
  auto given = transformed(words, parse_word);
  std::ranges::stable_sort(given, {}, [](const auto& word) { return place_of(word.first); });
  const Key* previous = nullptr;
  for (const auto& [key, value] : given) {
    if (key == previous && !key->syntax.repeats) throw InputError("{} is given twice", key->name);
    const int ranks = c.world_size();
    key->parse(c, value);
    // A default means nothing, so it may stand anywhere.
    if (!key->applies(c.target) && !key->print(c).empty())
      throw InputError("{}/{} takes no {}", c.target.family->name, c.target.operation.name(), key->name);
    const std::string_view follows = previous == nullptr ? "" : std::string_view(previous->name);
    if (key->name == "nodes" && follows == "ranks" && ranks != c.world_size())
      throw InputError("ranks is {}, but nodes lists {}", ranks, c.world_size());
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
    if (name.starts_with(parameter_prefix)) words.push_back(fmt::format("{}={}", name, value));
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

Case parse_case(std::string_view line) {
  Words words = split_words(line.substr(0, line.find('#')));
  if (words.empty()) throw InputError("the case line is empty");
  Case c(TargetName::parse(words.front()));
  words.erase(words.begin());
  parse_keys(c, words);
  validate(c);
  return c;
}

std::string case_line(const Case& c) {
  std::string line = c.target.text();
  for (const std::string& word : print_keys(c)) line.append(" ").append(word);
  return line;
}

}  // namespace collcheck
