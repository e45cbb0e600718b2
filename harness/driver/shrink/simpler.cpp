// One step of shrinking: the cases that are a little simpler than a given one.
#include "common/keys/edits.hpp"
#include "common/model/layout.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {
namespace {

Case without_circumstances(const Case& c) {
  Case bare(c.target);
  bare.nodes = c.comm_nodes();
  bare.call = c.call;
  for (const Key& key : all_keys()) {
    for (const std::string& value : key.dropping == Dropping::with_others ? Words() : key.print(c))
      key.parse(bare, value);
  }
  return with_nodes(bare, bare.nodes);
}

// Every default is the plainest value.
Cases without_one_key(const Case& c) {
  const Words words = print_keys(c);
  Cases cases;
  for (std::size_t index = words.size(); index-- > 0;) {
    if (parse_word(words[index]).first->dropping == Dropping::never) continue;
    Words rest = words;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(index));
    parse_keys(cases.emplace_back(c.target), rest);
  }
  return cases;
}

}  // namespace

Cases simpler_cases(const Case& c, int stage) {
  Cases cases;
  if (stage == static_cast<int>(ShrinkStage::wholesale)) cases = {without_circumstances(c)};
  if (stage == static_cast<int>(ShrinkStage::defaults)) cases = without_one_key(c);
  // An after= call may have keys that the target lacks.
  std::vector<const Key*> keys = keys_of(c.target);
  for (const Key& key : all_keys()) {
    if (key.syntax.of_call && !key.applies(c.target) && !c.after.empty()) keys.push_back(&key);
  }
  for (const Key* key : keys) {
    if (!key->shrink.simpler || static_cast<int>(key->shrink.stage) != stage) continue;
    for (Case& simpler : key->shrink.simpler(c)) cases.push_back(std::move(simpler));
  }
  return cases;
}

bool is_smaller(const Case& a, const Case& b) {
  const auto size = [](const Case& c) {
    constexpr std::int64_t bytes_a_rank = 4096;  // about as costly to run
    return buffer_bytes(c.call, c.shape()) +
           bytes_a_rank * (c.world_size() + std::ssize(print_keys(c)) + 4 * std::ssize(c.after));
  };
  return size(a) < size(b);
}

bool comes_first(const Case& a, const Case& b) {
  return is_smaller(a, b) || (!is_smaller(b, a) && case_line(a) < case_line(b));
}

}  // namespace collcheck
