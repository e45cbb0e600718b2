// Which code runs behind the target, and with which parameters of its own.
#include <charconv>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool is_stock_blocking(const TargetName& target) {
  return target.family->has_binding && target.operation.form == Form::blocking;
}

std::vector<InnerChoice> parse_inner(std::string_view text) {
  return transformed(split(text, ','), [](std::string_view item) {
    const std::vector<std::string_view> parts = split(item, '/');
    if (parts.size() != 2) throw InputError("expected inner=COLLECTIVE/ALGORITHM, not '{:.100}'", item);
    return InnerChoice{Operation::named(parts[0]).collective, std::string(parts[1])};
  });
}

std::string print_inner(const std::vector<InnerChoice>& choices) {
  const auto item = [](const InnerChoice& each) { return fmt::format("{}/{}", each.collective->name, each.algorithm); };
  return fmt::to_string(fmt::join(transformed(choices, item), ","));
}

// Only in plain cases, so that the inner algorithms' own faults stay out of the way.
bool may_choose_inner(const Draw& draw, const Case& c) {
  return draw.plan.plain && !draw.plan.inner.algorithms.empty() && !c.has_inner_choice();
}

// One for every collective, since which of them the target calls is not known. Shrinking drops the rest.
void draw_inner(Draw& draw, Case& c) {
  if (!may_choose_inner(draw, c) || !draw.percent(13)) return;
  for (const std::vector<InnerChoice>& choices : draw.plan.inner.algorithms) c.inner.push_back(draw.pick(choices));
}

Cases fewer_inner(const Case& c) {
  Cases cases;
  if (c.inner.size() < 2) return cases;
  for (const InnerChoice& choice : c.inner) cases.emplace_back(c).inner = {choice};
  for (std::size_t index = 0; c.inner.size() > 2 && index < c.inner.size(); ++index) {
    std::vector<InnerChoice>& inner = cases.emplace_back(c).inner;
    inner.erase(inner.begin() + static_cast<std::ptrdiff_t>(index));
  }
  return cases;
}

// The selector and the parameters have no member of their own, and are kept in Case::words.
Words print_word(const Case& c, const std::string& key) {
  return c.words.contains(key) ? Words{c.words.at(key)} : Words();
}

void parse_selector(Case& c, std::string_view text) {
  c.words["selector"] = text;
  if (text.empty()) c.words.erase("selector");
}

void draw_selector(Draw& draw, Case& c) {
  if (may_choose_inner(draw, c) && draw.percent(8)) c.words["selector"] = draw.pick(draw.plan.inner.selectors);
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

std::int64_t number_in(const Case& c, const std::string& parameter) {
  const std::string value = value_in(c, parameter);
  std::int64_t number = 0;
  std::from_chars(value.data(), value.data() + value.size(), number);
  return number;
}

// Whether a library's parameter is the number of bytes that its algorithm cuts messages into.
bool is_segment_size(std::string_view parameter) {
  const auto endings = {"_segsize", "_segmentsize", "_segment_size", "_chunk_size", "_pipeline_msg_size"};
  return std::ranges::any_of(endings, [name = lower_case(parameter)](const char* end) { return name.ends_with(end); });
}

void set_parameter(Case& c, const std::string& parameter, std::string_view text) {
  if (!is_parameter_word(text)) throw InputError("{} takes a number or a name, not '{:.100}'", parameter, text);
  const Words& values = values_of(parameter, c.target);
  if (!values.empty() && !contains(values, text)) {
    const bool is_users = c.target.family->is_users;
    if (is_users || !is_segment_size(parameter))
      throw InputError("{} is one of {}{}, not '{:.100}'", parameter, fmt::join(values, ", "),
                       is_users ? " in the project file" : "", text);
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
  const std::int64_t own = number_in(c, parameter);
  const std::int64_t count = own > 0 ? c.call.largest_count() * number_in(cases.front(), parameter) / own : 0;
  // Another segment size is no simpler, and may well be smaller.
  cases.resize(1);
  if (count > c.call.largest_count() && count <= affordable_count(c.call, c.shape(), 1))
    cases.emplace_back(cases.front()).call = with_count(c.call, static_cast<int>(count));
  return cases;
}

// Every user of a library gets its defaults.
void draw_parameter(Draw& draw, Case& c, const std::string& parameter) {
  if (c.target.family->is_users || draw.strays(75))
    set_parameter(c, parameter, draw.pick(values_of(parameter, c.target)));
}

}  // namespace

int count_within_segments(const Case& c, int segments) {
  std::int64_t most = limits::count;
  const std::int64_t size = std::max<std::int64_t>(1, c.call.type.map().size());
  for (const auto& [key, value] : c.words) {
    const std::int64_t bytes = !c.target.family->is_loaded() && is_segment_size(key) ? number_in(c, key) : 0;
    if (bytes > 0) most = std::min(most, segments * std::max<std::int64_t>(1, bytes / size));
  }
  return static_cast<int>(most);
}

void add_selection_keys(Rows& rows) {
  // It has no graft, since an inner algorithm's faults are its own.
  rows.member("inner", "SimGrid's algorithms behind the collectives that the target calls: bcast/NTSL", &Case::inner,
              parse_inner, print_inner)
      .only_for(is_stock_blocking)
      .drawn(DrawStage::plan, draw_inner)
      .shrunk(ShrinkStage::circumstances, fewer_inner)
      .flag(250, "inner_choice", "another algorithm behind the collectives that it calls", "default inner algorithms",
            &Case::has_inner_choice)
      .word(260, "default");

  rows.key("selector", "one of SimGrid's selectors behind all of them, such as mpich",
           {parse_selector, [](const Case& c) { return print_word(c, "selector"); }})
      .only_for(is_stock_blocking)
      .drawn(DrawStage::plan, draw_selector)
      .word(270, "default");

  // Neither way in is the simpler one.
  rows.choice("entry", "binding: through SimGrid's MPI function; direct: into the algorithm", &Case::entry,
              {"binding", "direct"})
      .only_for(&TargetName::is_behind_binding)
      .drawn([](Draw& draw, Case& c) { c.entry = draw.percent(15) ? Entry::direct : Entry::binding; })
      .dropped(Dropping::never);
}

void add_parameter_key(Rows& rows, const std::string& name) {
  if (!is_parameter_word(name) || name == parameter_prefix)
    throw InputError("'{:.100}' is no name of a parameter", name);
  const auto value = [=](const Case& c) { return value_in(c, name); };
  const auto number = [=](const Case& c) { return number_in(c, name); };
  rows.key(name, "a parameter of an entry in the project file, or of a real library's algorithm",
           {[=](Case& c, std::string_view text) { set_parameter(c, name, text); },
            [=](const Case& c) { return print_word(c, name); }})
      .only_for([=](const TargetName& target) {
        const bool has_any = target.family->is_users || target.family->is_real_library;
        return has_any && (!target.parameters || target.parameters->contains(name));
      })
      .drawn(DrawStage::plan, [=](Draw& draw, Case& c) { draw_parameter(draw, c, name); })
      .shrunk(ShrinkStage::circumstances, [=](const Case& c) { return simpler_values(c, name); })
      .tried_near([=](const Case& c) { return with_other_values(c, name, false); })
      .grafted([=](Case& c, const Case& donor) { set_parameter(c, name, value(donor)); })
      .word(180, name, value, [](std::string_view typed) { return std::string(typed); })
      .amount(190, name, "", number, "", -1);
}

}  // namespace collcheck
