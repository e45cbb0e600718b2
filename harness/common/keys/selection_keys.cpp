// Which code runs behind the target, and with which parameters of its own.
#include <charconv>

#include "common/basics/ranges.hpp"
#include "common/keys/real_draws.hpp"
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool is_stock_blocking(const TargetName& target) {
  return target.family->has_binding && target.operation.form == Form::blocking;
}

std::vector<InnerChoice> parse_inner(std::string_view text) {
  std::vector<InnerChoice> choices;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(item, '/');
    if (parts.size() != 2) throw InputError("expected inner=COLLECTIVE/ALGORITHM, not '{:.100}'", item);
    choices.push_back({Operation::named(parts[0]).collective, std::string(parts[1])});
  }
  return choices;
}

std::string print_inner(const std::vector<InnerChoice>& choices) {
  Words items;
  for (const InnerChoice& choice : choices)
    items.push_back(fmt::format("{}/{}", choice.collective->name, choice.algorithm));
  return fmt::to_string(fmt::join(items, ","));
}

// Only in plain cases, so that the inner algorithms' own faults stay out of the way.
bool may_choose_inner(const Draw& draw, const Case& c) {
  return draw.plan.plain && !draw.plan.inner.algorithms.empty() && !c.has_inner_choice();
}

// One for every collective, since which of them the target calls is not known. Shrinking drops the rest.
void draw_inner(Draw& draw, Case& c) {
  if (!may_choose_inner(draw, c) || !draw.random.percent(13)) return;
  for (const std::vector<InnerChoice>& choices : draw.plan.inner.algorithms)
    c.inner.push_back(draw.random.pick(choices));
}

Cases fewer_inner(const Case& c) {
  Cases cases;
  for (const InnerChoice& choice : c.inner.size() > 1 ? c.inner : std::vector<InnerChoice>())
    cases.emplace_back(c).inner = {choice};
  for (std::size_t index = 0; c.inner.size() > 2 && index < c.inner.size(); ++index) {
    std::vector<InnerChoice>& inner = cases.emplace_back(c).inner;
    inner.erase(inner.begin() + static_cast<std::ptrdiff_t>(index));
  }
  return cases;
}

// It has no graft, since an inner algorithm's faults are its own.
Key inner_key() {
  const Syntax syntax = member_syntax(&Case::inner, parse_inner, print_inner);
  return {.name = "inner",
          .help = "SimGrid's algorithms behind the collectives that the target calls: bcast/NTSL",
          .applies = is_stock_blocking,
          .syntax = syntax,
          .draw = {DrawStage::plan, draw_inner},
          .shrink = {.simpler = fewer_inner},
          .traits = {flag_trait(250, "inner_choice", "another algorithm behind the collectives that it calls",
                                "default inner algorithms", &Case::has_inner_choice),
                     word_trait(260, "inner", syntax, "default")}};
}

void draw_selector(Draw& draw, Case& c) {
  if (may_choose_inner(draw, c) && draw.random.percent(8))
    c.words["selector"] = draw.random.pick(draw.plan.inner.selectors);
}

Key selector_key() {
  const Syntax syntax = word_syntax("selector");
  return {.name = "selector",
          .help = "one of SimGrid's selectors behind all of them, such as mpich",
          .applies = is_stock_blocking,
          .syntax = syntax,
          .draw = {DrawStage::plan, draw_selector},
          .traits = {word_trait(270, "selector", syntax, "default")}};
}

// Neither way in is the simpler one.
Key entry_key() {
  return {
      .name = "entry",
      .help = "binding: through SimGrid's MPI function; direct: into the algorithm",
      .applies = &TargetName::is_behind_binding,
      .syntax = choice_syntax("entry", &Case::entry, {"binding", "direct"}),
      .draw = {.run = [](Draw& draw, Case& c) { c.entry = draw.random.percent(15) ? Entry::direct : Entry::binding; }},
      .dropping = Dropping::never};
}

// Empty in a worker, and for a line that has just been read: only the project file or the library knows them.
const Words& values_of(const std::string& parameter, const TargetName& target) {
  static const Words unknown;
  return target.parameters && target.parameters->contains(parameter) ? target.parameters->at(parameter) : unknown;
}

std::string value_in(const Case& c, const std::string& parameter) {
  const Words& values = values_of(parameter, c.target);
  return c.words.contains(parameter) ? c.words.at(parameter) : values.empty() ? "" : values.front();
}

void set_parameter(Case& c, const std::string& parameter, std::string_view text) {
  if (!is_parameter_word(text)) throw InputError("{} takes a number or a name, not '{:.100}'", parameter, text);
  const Words& values = values_of(parameter, c.target);
  if (!values.empty() && !contains(values, text)) {
    const bool is_users = c.target.family->is_users;
    if (is_users || !is_segment_size(parameter)) {
      throw InputError("{} is one of {}{}, not '{:.100}'", parameter, fmt::join(values, ", "),
                       is_users ? " in the project file" : "", text);
    }
    if (std::to_string(parse_number(text, parameter, 1, INT32_MAX)) != text)
      throw InputError("{} takes plain digits, not '{:.100}'", parameter, text);
  }
  c.words[parameter] = text;
  if (!values.empty() && text == values.front()) c.words.erase(parameter);
}

// With `only_simpler`, those that are listed before its own.
Cases with_other_values(const Case& c, const std::string& parameter, bool only_simpler) {
  Cases cases;
  for (const std::string& value : values_of(parameter, c.target)) {
    if (only_simpler && value == value_in(c, parameter)) break;
    set_parameter(cases.emplace_back(c), parameter, value);
  }
  return cases;
}

// A fault of a library's pipeline mostly shows at its default segment size too, given as many segments.
Cases simpler_values(const Case& c, const std::string& parameter) {
  Cases cases = with_other_values(c, parameter, true);
  if (cases.empty() || c.target.family->is_users || !is_segment_size(parameter)) return cases;
  const std::int64_t own = std::stoll(value_in(c, parameter));
  const std::int64_t count =
      own > 0 ? c.call.largest_count() * std::stoll(value_in(cases.front(), parameter)) / own : 0;
  // Another segment size is no simpler, and may well be smaller.
  cases.resize(1);
  if (count > c.call.largest_count() && count <= affordable_count(c.call, c.shape(), 1)) {
    cases.push_back(cases.front());
    cases.back().call = with_count(c.call, static_cast<int>(count));
  }
  return cases;
}

// Every user of a library gets its defaults.
void draw_parameter(Draw& draw, Case& c, const std::string& parameter) {
  if (c.target.family->is_users || draw.strays(75))
    set_parameter(c, parameter, draw.random.pick(values_of(parameter, c.target)));
}

}  // namespace

std::vector<Key> selection_keys() { return {inner_key(), selector_key(), entry_key()}; }

Key parameter_key(std::string_view word) {
  const std::string name(word);
  if (!is_parameter_word(word) || word == parameter_prefix)
    throw InputError("'{:.100}' is no name of a parameter", word);
  const auto number = [=](const Case& c) {
    const std::string value = value_in(c, name);
    std::int64_t parsed = 0;
    std::from_chars(value.data(), value.data() + value.size(), parsed);
    return parsed;
  };
  return {.name = name,
          .help = "a parameter of an entry in the project file, or of a real library's algorithm",
          .applies =
              [=](const TargetName& target) {
                const bool has_any = target.family->is_users || target.family->is_real_library;
                return has_any && (!target.parameters || target.parameters->contains(name));
              },
          .syntax = {[=](Case& c, std::string_view text) { set_parameter(c, name, text); }, word_syntax(name).print},
          .draw = {DrawStage::plan, [=](Draw& draw, Case& c) { draw_parameter(draw, c, name); }},
          .shrink = {.simpler = [=](const Case& c) { return simpler_values(c, name); }},
          .neighbours = [=](const Case& c) { return with_other_values(c, name, false); },
          .graft = [=](Case& c, const Case& donor) { set_parameter(c, name, value_in(donor, name)); },
          .traits = {{.name = name,
                      .order = 180,
                      .type = Trait::Type::word,
                      .word = [=](const Case& c) { return value_in(c, name); },
                      .spelling = [](std::string_view typed) { return std::string(typed); }},
                     number_trait(190, name, "", number, "", -1)}};
}

}  // namespace collcheck
