// What collcheck does to the ranks: delays, data, poison, failures and earlier worlds.
#include <algorithm>
#include <charconv>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

// A barrier is only put to the test if somebody is late.
void draw_late(Draw& draw, Case& c) {
  if (draw.bounds || !c.call.operation->moves_data() || draw.strays(12)) c.late = draw.rank(c);
}

Key late_key() {
  Syntax syntax = member_syntax(
      &Case::late, [](std::string_view text) { return static_cast<int>(parse_number(text, "late", 0, limits::ranks)); },
      [](std::optional<int> rank) { return std::to_string(*rank); });
  syntax.numbers = [](const Case& c) { return std::vector{c.late.value_or(-1)}; };
  return {.name = "late",
          .help = "a rank that enters each call long after the others",
          .applies = always,
          .syntax = syntax,
          .draw = {.run = draw_late},
          .graft =
              [](Case& c, const Case& donor) {
                c.late = donor.late ? std::optional(*donor.late % c.comm_size()) : std::nullopt;
              },
          .traits = {flag_trait(340, "delays", "a late rank or delayed messages", "no delays",
                                [](const Case& c) { return c.late || c.timing != 0; })}};
}

Key timing_key() {
  return {
      .name = "timing",
      .help = "a seed for small delays of calls and sends",
      .applies = always,
      .syntax = number_syntax("timing", &Case::timing, 0, INT32_MAX),
      .draw = {.run = [](Draw& draw,
                         Case& c) { c.timing = draw.bounded_or(draw.strays(15) ? draw.random.between(1, 99) : 0); }},
      .graft = copying(&Case::timing)};
}

Key data_key() {
  return {.name = "data",
          .help = "a seed for the input",
          .applies = has_data,
          .syntax = number_syntax("data", &Case::data, 0, INT32_MAX),
          .draw = {.run = [](Draw& draw, Case& c) { c.data = draw.bounded_or(draw.random.below(100)); }},
          .graft = copying(&Case::data)};
}

std::uint8_t parse_poison(std::string_view text) {
  std::uint8_t poison = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), poison, 16);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw InputError("poison must be two hexadecimal digits, not '{:.100}'", text);
  }
  return poison;
}

// It has no graft, since another poison may turn the symptom into another kind.
Key poison_key() {
  return {.name = "poison",
          .help = "the byte in fresh scratch, in hexadecimal",
          .applies = always,
          .syntax = member_syntax(&Case::poison, parse_poison,
                                  [](std::uint8_t poison) { return fmt::format("{:02x}", poison); }),
          .draw = {.run = [](Draw& draw, Case& c) { c.poison = draw.random.pick(poisons); }}};
}

Key scratch_key() {
  const Syntax syntax = choice_syntax("scratch", &Case::scratch, {"own", "shared"});
  return {.name = "scratch",
          .help = "own, or shared: all ranks share the tmp buffers",
          .applies = always,
          .syntax = syntax,
          .dropping = Dropping::alone,
          .traits = {word_trait(220, "scratch", syntax, "own")}};
}

// In the order of Injection::Of.
const std::vector<std::string> failure_names = {"alloc", "mpi", "local"};

std::optional<Injection> parse_injection(std::string_view text) {
  const bool onward = text.ends_with('+');
  const std::vector<std::string_view> parts = split(text.substr(0, text.size() - (onward ? 1 : 0)), ':');
  if (parts.size() != 3)
    throw InputError("expected fail=alloc:RANK:N, fail=alloc:RANK:N+, fail=mpi:RANK:N or fail=local:RANK:N");
  return Injection{static_cast<Injection::Of>(parse_choice(parts[0], "kind of failure", failure_names)),
                   static_cast<int>(parse_number(parts[1], "the failing rank", 0, limits::ranks)),
                   static_cast<int>(parse_number(parts[2], "the failing call", 1, INT32_MAX)), onward};
}

std::string print_injection(const std::optional<Injection>& fail) {
  return fmt::format("{}:{}:{}{}", failure_names.at(static_cast<std::size_t>(fail->of)), fail->rank, fail->ordinal,
                     fail->onward ? "+" : "");
}

Cases earlier_failures(const Case& c) {
  Cases cases;
  if (c.fail && c.fail->onward) cases.emplace_back(c).fail->onward = false;
  for (int ordinal = 1; c.fail && ordinal < c.fail->ordinal; ordinal = std::max(ordinal + 1, ordinal * 3 / 2))
    cases.emplace_back(c).fail->ordinal = ordinal;
  return cases;
}

Key fail_key() {
  return {
      .name = "fail",
      .help = "a rank's Nth allocation, communication or other MPI call fails: alloc:RANK:N, mpi:RANK:N, local:RANK:N",
      .applies = always,
      .syntax = member_syntax(&Case::fail, parse_injection, print_injection),
      .shrink = {.simpler = earlier_failures},
      .dropping = Dropping::alone,
      .traits = {flag_trait(230, "failed_allocation", "a failed allocation", "no failed allocation",
                            [](const Case& c) { return c.fail && c.fail->of == Injection::Of::allocation; }),
                 flag_trait(240, "failed_communication", "a failed MPI call", "no failed MPI call",
                            [](const Case& c) { return c.fail && c.fail->of != Injection::Of::allocation; })}};
}

void parse_earlier(Case& c, std::string_view text) {
  const auto [name, words] = parse_group(text);
  const auto nests = [](const std::string& word) { return parse_word(word).first->name == "earlier"; };
  if (name != "case" || std::ranges::any_of(words, nests))
    throw InputError("expected earlier=case(KEY=VALUE;...), with no earlier= inside");
  parse_keys(c.earlier.emplace_back(c.target), words);
}

Words print_earlier(const Case& c) {
  Words groups;
  for (const Case& before : c.earlier) groups.push_back(print_group("case", before));
  return groups;
}

Cases half_of_the_earlier(const Case& c) {
  if (c.earlier.size() < 2) return {};
  const auto middle = c.earlier.begin() + std::ssize(c.earlier) / 2;
  Cases cases(2, c);
  cases.front().earlier = {middle, c.earlier.end()};
  cases.back().earlier = {c.earlier.begin(), middle};
  return cases;
}

Key earlier_key() {
  return {.name = "earlier",
          .help = "a whole case that the process runs first: case(ranks=4;count=9)",
          .applies = always,
          .syntax = {.parse = parse_earlier, .print = print_earlier, .repeats = true},
          .shrink = {ShrinkStage::wholesale, half_of_the_earlier},
          .traits = {flag_trait(310, "earlier_cases", "earlier worlds in the process", "a fresh process",
                                [](const Case& c) { return !c.earlier.empty(); })}};
}

}  // namespace

std::vector<Key> disturbance_keys() {
  return {late_key(), timing_key(), data_key(), poison_key(), scratch_key(), fail_key(), earlier_key()};
}

}  // namespace collcheck
