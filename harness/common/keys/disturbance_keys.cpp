// What collcheck does to the ranks: delays, data, poison, failures and earlier worlds.
#include <charconv>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

// A barrier is only put to the test if somebody is late.
void draw_late(Draw& draw, Case& c) {
  if (draw.bounds || !c.call.operation->moves_data() || draw.strays(12)) c.late = draw.rank(c);
}

void take_late(Case& c, const Case& donor) {
  c.late = donor.late ? std::optional(*donor.late % c.comm_size()) : std::nullopt;
}

std::uint8_t parse_poison(std::string_view text) {
  std::uint8_t poison = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), poison, 16);
  if (error != std::errc{} || end != text.data() + text.size())
    throw InputError("poison must be two hexadecimal digits, not '{:.100}'", text);
  return poison;
}

std::string print_poison(std::uint8_t poison) { return fmt::format("{:02x}", poison); }

// In the order of Injection::Of.
const Words failure_names = {"alloc", "mpi", "local"};

std::optional<Injection> parse_injection(std::string_view text) {
  const bool onward = text.ends_with('+');
  const std::vector<std::string_view> parts = split(text.substr(0, text.size() - (onward ? 1 : 0)), ':');
  if (parts.size() != 3)
    throw InputError("expected fail=alloc:RANK:N, fail=alloc:RANK:N+, fail=mpi:RANK:N or fail=local:RANK:N");
  return Injection{static_cast<Injection::Of>(parse_choice(parts[0], "kind of failure", failure_names)),
                   parse_int(parts[1], "the failing rank", 0, limits::ranks),
                   parse_int(parts[2], "the failing call", 1, INT32_MAX), onward};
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

void parse_earlier(Case& c, std::string_view text) {
  const auto [name, words] = parse_group(text);
  const auto nests = [](const std::string& word) { return parse_word(word).first->name == "earlier"; };
  if (name != "case" || std::ranges::any_of(words, nests))
    throw InputError("expected earlier=case(KEY=VALUE;...), with no earlier= inside");
  parse_keys(c.earlier.emplace_back(c.target), words);
}

Words print_earlier(const Case& c) {
  return transformed(c.earlier, [](const Case& before) { return print_group("case", before); });
}

Cases half_of_the_earlier(const Case& c) {
  if (c.earlier.size() < 2) return {};
  const auto middle = c.earlier.begin() + std::ssize(c.earlier) / 2;
  return with_each(c, &Case::earlier, {Cases(middle, c.earlier.end()), Cases(c.earlier.begin(), middle)});
}

}  // namespace

void add_disturbance_keys(Rows& rows) {
  rows.number("late", "a rank that enters each call long after the others", &Case::late, 0, limits::ranks)
      .drawn(draw_late)
      .grafted(take_late)
      .flag(340, "delays", "a late rank or delayed messages", "no delays",
            [](const Case& c) { return c.late || c.timing != 0; });

  rows.number("timing", "a seed for small delays of calls and sends", &Case::timing, 0, INT32_MAX)
      .drawn([](Draw& draw, Case& c) { c.timing = draw.bounded_or(draw.strays(15) ? draw.between(1, 99) : 0); })
      .grafted_as_it_is();

  rows.number("data", "a seed for the input", &Case::data, 0, INT32_MAX)
      .only_for(has_data)
      .drawn([](Draw& draw, Case& c) { c.data = draw.bounded_or(draw.below(100)); })
      .grafted_as_it_is();

  // It has no graft, since another poison may turn the symptom into another kind.
  rows.member("poison", "the byte in fresh scratch, in hexadecimal", &Case::poison, parse_poison, print_poison)
      .drawn([](Draw& draw, Case& c) { c.poison = draw.pick(poisons); });

  rows.choice("scratch", "own, or shared: all ranks share the tmp buffers", &Case::scratch, {"own", "shared"})
      .dropped(Dropping::alone)
      .word(220, "own");

  rows.member("fail",
              "a rank's Nth allocation, communication or other MPI call fails: alloc:RANK:N, mpi:RANK:N, local:RANK:N",
              &Case::fail, parse_injection, print_injection)
      .shrunk(ShrinkStage::circumstances, earlier_failures)
      .dropped(Dropping::alone)
      .flag(230, "failed_allocation", "a failed allocation", "no failed allocation",
            [](const Case& c) { return c.fail && c.fail->of == Injection::Of::allocation; })
      .flag(240, "failed_communication", "a failed MPI call", "no failed MPI call",
            [](const Case& c) { return c.fail && c.fail->of != Injection::Of::allocation; });

  rows.key("earlier", "a whole case that the process runs first: case(ranks=4;count=9)",
           {.parse = parse_earlier, .print = print_earlier, .repeats = true})
      .shrunk(ShrinkStage::wholesale, half_of_the_earlier)
      .flag(310, "earlier_cases", "earlier worlds in the process", "a fresh process",
            [](const Case& c) { return !c.earlier.empty(); });
}

}  // namespace collcheck
