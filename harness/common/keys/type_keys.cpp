// What the elements are, and how they are combined.
#include <cstring>

#include "common/basics/ranges.hpp"
#include "common/keys/random_type.hpp"
#include "common/keys/real_draws.hpp"
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool copies_data(const TargetName& target) { return has_data(target) && !target.operation->reduces(); }

// One that --set has pinned makes the others worth drawing, even in a plain case.
bool varies_types(const DrawPlan& plan) {
  return !plan.plain || plan.settings.has("type") || plan.settings.has("op") || plan.settings.has("alt_type");
}

void draw_type(Draw& draw, Case& c) {
  Call& call = c.call;
  Random& random = draw.random;
  if (!varies_types(draw.plan) && !call.rounding) return;
  const bool is_op_pinned = call.operation->reduces() && draw.plan.settings.has("op");
  if (call.alt_type) {
    call.type = Datatype({Constructor::contiguous, {random.between(1, 3)}, {*call.alt_type}});
  } else if (call.rounding) {
    call.type = Datatype(scalar_named(random.pick({"float", "double", "long_double"})));
  } else if (const auto mixed = draw_wide_types(draw, c)) {
    std::tie(call.type, call.alt_type) = *mixed;
  } else if (!call.operation->reduces() && random.percent(call.operation->has_type_lists() ? 45 : 18)) {
    std::tie(call.type, call.alt_type) = random_matching_types(random);
  } else if ((!is_op_pinned || is_user_op(call.op)) && random.percent(40)) {
    call.type = random_derived_type(random);
  } else {
    std::vector<Datatype> choices;
    for (const Scalar* scalar : draw_scalar_choices(draw, c)) {
      if (!is_op_pinned || is_legal(call.op, Datatype(*scalar))) choices.emplace_back(*scalar);
    }
    call.type = random.percent(20) ? choices.front() : random.pick(choices);
  }
}

std::pair<std::ptrdiff_t, std::size_t> awkwardness(const Datatype& type) {
  // One unsigned type stands for all, so that a fault of theirs reads the same in every report.
  const std::size_t length = type.text() == "unsigned_long" ? std::strlen("uint8_t") - 1 : type.text().size();
  const std::size_t foreignness = type.scalar().is_fortran ? std::strlen("unsigned_long") : 0;
  return {std::ranges::find(model_types(), type) - model_types().begin(), length + foreignness};
}

Calls plainer_types(const Call& call) {
  std::vector<Datatype> types = model_types();
  append(types, call.type.recipe().members);
  for (const char* name : {"char", "double", "unsigned_long"}) types.emplace_back(scalar_named(name));
  Calls calls;
  if (call.alt_type) {
    calls.push_back(with_type(call, call.type));
    calls.push_back(with_type(call, *call.alt_type));
  }
  for (const Datatype& type : types) {
    if (awkwardness(type) >= awkwardness(call.type)) continue;
    calls.push_back(with_type(call, type));
    if (is_user_op(call.op) && !type.is_derived())
      calls.emplace_back(calls.back()).op = call.op == Op::user ? Op::sum : call.op;
    const std::int64_t size = type.map().size();
    if (size > 0 && size != call.type.map().size() && call.type.map().size() > 0) {
      const std::int64_t same_bytes = (call.largest_count() * call.type.map().size() + size - 1) / size;
      calls.push_back(with_count(with_type(call, type), static_cast<int>(same_bytes)));
    }
    for (const Datatype& alt : call.alt_type ? model_types() : std::vector<Datatype>()) {
      if (type == alt || type.elements_of(alt) < 1) continue;
      calls.push_back(call);
      calls.back().type = type;
      calls.back().alt_type = alt;
    }
  }
  if (call.alt_type && awkwardness(*call.alt_type).first > 0)
    calls.emplace_back(call).alt_type = Datatype(call.type.scalar());
  return calls;
}

Cases other_types(const Case& c) {
  const int count = c.call.largest_count();
  std::vector<Datatype> types = model_types();
  for (const char* name : {"double", "unsigned_long", "signed_char", "double_int"})
    types.emplace_back(scalar_named(name));
  Cases cases;
  for (const Datatype& type : types) {
    cases.emplace_back(c).call = with_type(c.call, type);
    // The same bytes in other elements tell a limit on bytes from one on the count.
    if (count > 16 && !type.is_derived()) {
      const std::int64_t same_bytes = (count * c.call.type.map().size() + type.map().size() - 1) / type.map().size();
      cases.emplace_back(c).call = with_count(with_type(c.call, type), static_cast<int>(same_bytes));
    }
  }
  return cases;
}

void take_type(Case& c, const Case& donor) {
  c.call = with_type(c.call, donor.call.type);
  std::tie(c.call.alt_type, c.call.alt_on) = std::tie(donor.call.alt_type, donor.call.alt_on);
}

// Whether a copy of count times MPI_Type_size bytes from the buffer's address would miss data.
bool is_noncontiguous(const Datatype& type) {
  const TypeMap& map = type.map();
  const bool is_padded_pair = type.scalar().group == TypeGroup::pair && type.scalar().has_padding();
  return is_padded_pair || map.size() != map.extent() || map.data_range(1).low != 0 ||
         map.data_range(1).high != map.size();
}

bool is_unsigned_integer(const Datatype& type) {
  const Scalar& scalar = type.scalar();
  return scalar.group == TypeGroup::integer && scalar.fields.front().representation == Representation::unsigned_integer;
}

CaseTest any_type(bool (*test)(const Datatype&)) {
  return [=](const Case& c) { return test(c.call.type) || (c.call.alt_type && test(*c.call.alt_type)); };
}

Trait plain_types_trait() {
  Trait trait = flag_trait(
      45, "plain_types", "one predefined type without padding", "a derived, padded or second type", [](const Case& c) {
        return !c.call.alt_type && !c.call.type.is_derived() && !c.call.type.scalar().has_padding();
      });
  trait.is_inferred = false;
  return trait;
}

std::vector<Trait> type_traits() {
  return {
      plain_types_trait(),
      flag_trait(50, "mixed_types", "one signature described by two types", "one type throughout",
                 [](const Case& c) {
                   // With MPI_BOTTOM, each side's type holds the address of its own buffer.
                   return c.call.alt_type ||
                          (c.buffers == Placement::bottom && c.call.operation->takes(Parameter::sendtype));
                 }),
      flag_trait(60, "empty_type", "an empty type", "a type that holds data",
                 any_type([](const Datatype& type) { return type.map().size() == 0; })),
      flag_trait(70, "outside_extent", "a type with data outside [0, extent)", "a type with its data in [0, extent)",
                 any_type([](const Datatype& type) {
                   const ByteRange data = type.map().data_range(1);
                   return data.low < 0 || data.high > type.map().extent();
                 })),
      flag_trait(80, "lower_bound", "a type whose lower bound is not 0", "a lower bound of 0",
                 any_type([](const Datatype& type) { return type.map().lb() != 0; })),
      flag_trait(90, "negative_lower_bound", "a negative lower bound", "no negative lower bound",
                 any_type([](const Datatype& type) { return type.map().lb() < 0; })),
      flag_trait(100, "gaps", "a type with gaps", "a type without gaps",
                 any_type([](const Datatype& type) { return type.map().size() != type.map().extent(); })),
      flag_trait(110, "noncontiguous", "a type that is no plain array of bytes",
                 "a type that is a plain array of bytes", any_type(is_noncontiguous)),
      flag_trait(120, "derived", "a derived type", "a predefined type",
                 any_type([](const Datatype& type) { return type.is_derived(); })),
      flag_trait(570, "unsigned", "an unsigned integer type", "no unsigned integer type",
                 any_type(is_unsigned_integer)),
      flag_trait(575, "fortran_type", "one of Fortran's types", "one of C's types",
                 any_type([](const Datatype& type) { return type.scalar().is_fortran; })),
      {.name = "scalar",
       .order = 590,
       .type = Trait::Type::word,
       .word = [](const Case& c) { return c.call.type.scalar().name; },
       .spelling = [](std::string_view typed) { return scalar_named(typed).name; }},
  };
}

Key type_key() {
  return {.name = "type",
          .help = "a predefined type such as double, or a derived one: vector(2,1,3,int)",
          .applies = has_data,
          .syntax = member_syntax(&Call::type, Datatype::parse, [](const Datatype& type) { return type.text(); }),
          .draw = {DrawStage::types, draw_type},
          .shrink = for_each_call(ShrinkStage::types, plainer_types),
          .neighbours = other_types,
          .graft = take_type,
          .traits = type_traits()};
}

// It is drawn and shrunk with `type`, which it must match.
Key alt_type_key() {
  return {.name = "alt_type",
          .help = "a second type, of which a whole number matches one of type",
          .applies = copies_data,
          .syntax = member_syntax(&Call::alt_type, Datatype::parse,
                                  [](const std::optional<Datatype>& type) { return type->text(); })};
}

void draw_alt_on(Draw& draw, Case& c) {
  if (!c.call.alt_type) return;
  const bool by_peer = c.call.operation->has_type_lists() && draw.random.percent(60);
  c.call.alt_on = by_peer ? AltOn::odd_peers : static_cast<AltOn>(draw.random.below(3));
}

Key alt_on_key() {
  return {.name = "alt_on",
          .help = "where alt_type stands in: receive, send, odd_ranks or odd_peers",
          .applies = copies_data,
          .syntax = choice_syntax("alt_on", &Call::alt_on, {"receive", "send", "odd_ranks", "odd_peers"}),
          .draw = {DrawStage::types, draw_alt_on}};
}

void draw_op(Draw& draw, Case& c) {
  Call& call = c.call;
  if (!varies_types(draw.plan) || call.rounding) return;
  call.op = draw.random.percent(20) ? Op::user_noncommutative : draw.random.pick(legal_ops(call.type));
  if (call.type.is_derived() && draw.random.percent(30)) call.op = Op::user;
}

Calls plainer_ops(const Call& call) {
  Calls calls;
  if (call.op != Op::sum) calls.emplace_back(call).op = Op::sum;
  if (call.op == Op::min) calls.emplace_back(call).op = Op::max;
  if (call.op == Op::user_noncommutative) calls.emplace_back(call).op = Op::user;
  return calls;
}

Key op_key() {
  const Syntax syntax = member_syntax(&Call::op, op_named, [](Op op) { return name_of(op); });
  return {.name = "op",
          .help = "a predefined op such as max, or user or user_noncommutative",
          .applies = [](const TargetName& target) { return target.operation->reduces(); },
          .syntax = syntax,
          .draw = {DrawStage::types, draw_op},
          .shrink = for_each_call(ShrinkStage::flags, plainer_ops),
          .alternatives = {"max", "bxor", "user", "user_noncommutative", "minloc"},
          .graft = copying(&Call::op),
          .traits = {flag_trait(40, "noncommutative", "a non-commutative op", "a commutative op",
                                [](const Case& c) { return c.call.op == Op::user_noncommutative; }),
                     flag_trait(130, "user_op", "a user op", "a predefined op",
                                [](const Case& c) { return is_user_op(c.call.op); }),
                     flag_trait(560, "ordering_op", "op=max or op=min", "neither op=max nor op=min",
                                [](const Case& c) { return c.call.op == Op::max || c.call.op == Op::min; }),
                     word_trait(580, "op", syntax, "sum")}};
}

void draw_rounding(Draw& draw, Case& c) {
  const bool is_possible = c.call.op == Op::sum && (!draw.plan.settings.has("type") || c.call.type.can_round());
  c.call.rounding = is_possible && draw.strays(8);
}

Key rounding_key() {
  return {.name = "rounding",
          .help = "yes: an allreduce's floating-point sum is inexact",
          .applies = [](const TargetName& target) { return target.operation->name == "allreduce"; },
          .syntax = choice_syntax("rounding", &Call::rounding),
          .draw = {DrawStage::arguments, draw_rounding},
          .traits = {flag_trait(140, "rounding", "sums that round", "exact sums",
                                [](const Case& c) { return c.call.rounding; })}};
}

}  // namespace

std::vector<Key> type_keys() { return {type_key(), alt_type_key(), alt_on_key(), op_key(), rounding_key()}; }

}  // namespace collcheck
