#include "common/keys/rows.hpp"

namespace collcheck {

Rows& Rows::key(const std::string& name, std::string_view help, Syntax syntax) {
  keys_.push_back({.name = name, .help = help, .syntax = std::move(syntax)});
  return *this;
}

Rows& Rows::shrunk(ShrinkStage stage, const std::function<Calls(const Call&)>& simpler) {
  return shrunk(stage, [=](const Case& c) {
    const auto instead_of = [&](const Call& call) { return call.operation->moves_data() ? simpler(call) : Calls(); };
    Cases cases = with_each(c, &Case::call, instead_of(c.call));
    for (std::size_t index = 0; index < c.after.size(); ++index) {
      for (const Call& call : instead_of(c.after[index])) cases.emplace_back(c).after[index] = call;
    }
    return cases;
  });
}

Rows& Rows::trait(Trait added) {
  latest().traits.push_back(std::move(added));
  return *this;
}

Rows& Rows::flag(int order, const char* name, std::string_view yes, std::string_view no, const CaseTest& test) {
  return trait({.name = name, .order = order, .phrase = yes, .negative_phrase = no, .number = test ? test : is_given_});
}

Rows& Rows::amount(int order, const std::string& name, std::string_view noun, decltype(Trait::number) number,
                   std::string_view where, std::int64_t negligible) {
  return trait({name, order, Trait::Type::number, noun, "", where, negligible, std::move(number)});
}

Rows& Rows::word(int order, const char* plain) {
  const auto value = [=, print = latest().syntax.print](const Case& c) {
    const Words values = print(c);
    return values.empty() ? plain : values.front();
  };
  const auto spelling = [=, parse = latest().syntax.parse](std::string_view typed) {
    Case holder;
    if (typed != plain) parse(holder, typed);
    return value(holder);
  };
  return word(order, latest().name, value, spelling);
}

Rows& Rows::word(int order, const std::string& name, decltype(Trait::word) value, decltype(Trait::spelling) spelling) {
  return trait({name, order, Trait::Type::word, "", "", "", 0, {}, std::move(value), std::move(spelling)});
}

std::vector<Key> Rows::finish() {
  for (Key& row : keys_) {
    for (Trait& each : row.traits) each.key = &row;
  }
  return std::move(keys_);
}

std::vector<int> divisors_of(int number, int low, int high) {
  std::vector<int> divisors;
  for (int divisor = low; divisor <= high; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

std::vector<int> parse_list(std::string_view text, std::string_view what, int high) {
  const auto parse = [&](std::string_view item) { return parse_int(item, what, 0, high); };
  std::vector<int> numbers = transformed(split(text, ','), parse);
  if (std::ssize(numbers) > limits::ranks) throw InputError("a list is past the limit of {} entries", limits::ranks);
  return numbers;
}

std::string print_list(const std::vector<int>& numbers) { return fmt::to_string(fmt::join(numbers, ",")); }

std::pair<std::string_view, Words> parse_group(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos) return {text, {}};
  if (!text.ends_with(')')) throw InputError("'{:.100}' does not end with ')'", text);
  Words words;
  for (const std::string_view word : split(text.substr(open + 1, text.size() - open - 2), ';')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return {text.substr(0, open), words};
}

std::string print_group(std::string_view name, const Case& c) {
  const Words words = print_keys(c);
  return words.empty() ? std::string(name) : fmt::format("{}({})", name, fmt::join(words, ";"));
}

}  // namespace collcheck
