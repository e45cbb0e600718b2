// What the elements are, and how they are combined.
#include <cstring>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool copies_data(const TargetName& target) { return has_data(target) && !target.operation->reduces(); }

// One that --set has pinned makes the others worth drawing, even in a plain case.
bool varies_types(const Draw& draw) {
  return !draw.plan.plain || draw.is_set("type") || draw.is_set("op") || draw.is_set("alt_type");
}

// One of C's, or at times on a real library one of Fortran's.
Datatype draw_predefined_type(Draw& draw, const Call& call, bool is_op_pinned) {
  const bool is_fortran = draw.engine.has_whole_mpi && draw.percent(call.operation->reduces() ? 45 : 15);
  std::vector<const Scalar*> choices;
  for (const Scalar& scalar : is_fortran ? fortran_scalars() : c_scalars()) {
    // All but the quadruples have a twin in C, whose code a library uses.
    if (!is_op_pinned || is_legal(call.op, Datatype(scalar)))
      choices.insert(choices.end(), scalar.fields.front().is_quadruple() ? 4 : 1, &scalar);
  }
  return Datatype(draw.percent(20) ? *choices.front() : *draw.pick(choices));
}

void draw_type(Draw& draw, Case& c) {
  Call& call = c.call;
  if (!varies_types(draw) && !call.rounding) return;
  const bool reduces = call.operation->reduces();
  const bool is_op_pinned = reduces && draw.is_set("op");
  if (call.alt_type) {
    call.type = Datatype({Constructor::contiguous, {draw.between(1, 3)}, {*call.alt_type}});
  } else if (call.rounding) {
    call.type = Datatype::parse(draw.pick({"float", "double", "long_double"}));
  } else if (!reduces && draw.is_wide(c) && draw.percent(60)) {
    // A wide case mixes types more often, and mostly of unequal sizes, so that the ranks' counts differ too.
    std::tie(call.type, call.alt_type) = random_matching_types(draw);
    if (call.type.elements_of(*call.alt_type) <= 1) std::tie(call.type, call.alt_type) = random_matching_types(draw);
  } else if (!reduces && draw.percent(call.operation->has_type_lists() ? 45 : 18)) {
    std::tie(call.type, call.alt_type) = random_matching_types(draw);
  } else if ((!is_op_pinned || is_user_op(call.op)) && draw.percent(40)) {
    call.type = random_derived_type(draw);
  } else {
    call.type = draw_predefined_type(draw, call, is_op_pinned);
  }
}

std::pair<std::ptrdiff_t, std::size_t> awkwardness(const Datatype& type) {
  // One unsigned type stands for all, so that a fault of theirs reads the same in every report.
  const std::size_t length = type.text() == "unsigned_long" ? std::strlen("uint8_t") - 1 : type.text().size();
  const std::size_t foreignness = type.scalar().is_fortran ? std::strlen("unsigned_long") : 0;
  return {std::ranges::find(model_types(), type) - model_types().begin(), length + foreignness};
}

// With as many elements of a type that is not empty as hold the same bytes.
Call with_same_bytes(const Call& call, const Datatype& type) {
  const std::int64_t size = type.map().size();
  const std::int64_t count = (call.largest_count() * call.type.map().size() + size - 1) / size;
  return with_count(with_type(call, type), static_cast<int>(count));
}

Calls plainer_types(const Call& call) {
  std::vector<Datatype> types = model_types();
  append(types, call.type.recipe().members);
  append(types, transformed(std::array{"char", "double", "unsigned_long"}, Datatype::parse));
  Calls calls;
  if (call.alt_type) calls = {with_type(call, call.type), with_type(call, *call.alt_type)};
  for (const Datatype& type : types) {
    if (awkwardness(type) >= awkwardness(call.type)) continue;
    calls.push_back(with_type(call, type));
    if (is_user_op(call.op) && !type.is_derived())
      calls.emplace_back(calls.back()).op = call.op == Op::user ? Op::sum : call.op;
    const std::int64_t size = type.map().size();
    if (size > 0 && size != call.type.map().size() && call.type.map().size() > 0)
      calls.push_back(with_same_bytes(call, type));
    for (const Datatype& alt : model_types()) {
      if (!call.alt_type || type == alt || type.elements_of(alt) < 1) continue;
      calls.emplace_back(call).type = type;
      calls.back().alt_type = alt;
    }
  }
  if (call.alt_type && awkwardness(*call.alt_type).first > 0)
    calls.emplace_back(call).alt_type = Datatype(call.type.scalar());
  return calls;
}

Cases other_types(const Case& c) {
  std::vector<Datatype> types = model_types();
  append(types, transformed(std::array{"double", "unsigned_long", "signed_char", "double_int"}, Datatype::parse));
  Cases cases;
  for (const Datatype& type : types) {
    cases.emplace_back(c).call = with_type(c.call, type);
    // The same bytes in other elements tell a limit on bytes from one on the count.
    if (c.call.largest_count() > 16 && !type.is_derived()) cases.emplace_back(c).call = with_same_bytes(c.call, type);
  }
  return cases;
}

void take_type(Case& c, const Case& donor) {
  c.call = with_type(c.call, donor.call.type);
  std::tie(c.call.alt_type, c.call.alt_on) = std::tie(donor.call.alt_type, donor.call.alt_on);
}

std::string scalar_in(const Case& c) { return c.call.type.scalar().name; }

bool has_plain_types(const Case& c) {
  return !c.call.alt_type && !c.call.type.is_derived() && !c.call.type.scalar().has_padding();
}

// With MPI_BOTTOM, each side's type holds the address of its own buffer.
bool has_mixed_types(const Case& c) {
  return c.call.alt_type || (c.buffers == Placement::bottom && c.call.operation->takes(Parameter::sendtype));
}

bool leaves_its_extent(const Datatype& type) {
  const ByteRange data = type.map().data_range(1);
  return data.low < 0 || data.high > type.map().extent();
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

void draw_alt_on(Draw& draw, Case& c) {
  if (!c.call.alt_type) return;
  const bool by_peer = c.call.operation->has_type_lists() && draw.percent(60);
  c.call.alt_on = by_peer ? AltOn::odd_peers : static_cast<AltOn>(draw.below(3));
}

void draw_op(Draw& draw, Case& c) {
  Call& call = c.call;
  if (!varies_types(draw) || call.rounding) return;
  call.op = draw.percent(20) ? Op::user_noncommutative : draw.pick(legal_ops(call.type));
  if (call.type.is_derived() && draw.percent(30)) call.op = Op::user;
}

Calls plainer_ops(const Call& call) {
  Calls calls;
  if (call.op != Op::sum) calls.emplace_back(call).op = Op::sum;
  if (call.op == Op::min) calls.emplace_back(call).op = Op::max;
  if (call.op == Op::user_noncommutative) calls.emplace_back(call).op = Op::user;
  return calls;
}

void draw_rounding(Draw& draw, Case& c) {
  const bool is_possible = c.call.op == Op::sum && (!draw.is_set("type") || c.call.type.can_round());
  c.call.rounding = is_possible && draw.strays(8);
}

}  // namespace

void add_type_keys(Rows& rows) {
  rows.member("type", "a predefined type such as double, or a derived one: vector(2,1,3,int)", &Call::type,
              Datatype::parse, &Datatype::text)
      .only_for(has_data)
      .drawn(DrawStage::types, draw_type)
      .shrunk(ShrinkStage::types, plainer_types)
      .tried_near(other_types)
      .grafted(take_type)
      .flag(45, "plain_types", "one predefined type without padding", "a derived, padded or second type",
            has_plain_types)
      .never_inferred()
      .flag(50, "mixed_types", "one signature described by two types", "one type throughout", has_mixed_types)
      .flag(60, "empty_type", "an empty type", "a type that holds data",
            any_type([](const Datatype& type) { return type.map().size() == 0; }))
      .flag(70, "outside_extent", "a type with data outside [0, extent)", "a type with its data in [0, extent)",
            any_type(leaves_its_extent))
      .flag(80, "lower_bound", "a type whose lower bound is not 0", "a lower bound of 0",
            any_type([](const Datatype& type) { return type.map().lb() != 0; }))
      .flag(90, "negative_lower_bound", "a negative lower bound", "no negative lower bound",
            any_type([](const Datatype& type) { return type.map().lb() < 0; }))
      .flag(100, "gaps", "a type with gaps", "a type without gaps",
            any_type([](const Datatype& type) { return type.map().size() != type.map().extent(); }))
      .flag(110, "noncontiguous", "a type that is no plain array of bytes", "a type that is a plain array of bytes",
            any_type(is_noncontiguous))
      .flag(120, "derived", "a derived type", "a predefined type",
            any_type([](const Datatype& type) { return type.is_derived(); }))
      .flag(570, "unsigned", "an unsigned integer type", "no unsigned integer type", any_type(is_unsigned_integer))
      .flag(575, "fortran_type", "one of Fortran's types", "one of C's types",
            any_type([](const Datatype& type) { return type.scalar().is_fortran; }))
      .word(590, "scalar", scalar_in, [](std::string_view typed) { return scalar_named(typed).name; });

  // It is drawn and shrunk with `type`, which it must match.
  rows.member("alt_type", "a second type, of which a whole number matches one of type", &Call::alt_type,
              Datatype::parse, [](const std::optional<Datatype>& type) { return type->text(); })
      .only_for(copies_data);

  rows.choice("alt_on", "where alt_type stands in: receive, send, odd_ranks or odd_peers", &Call::alt_on,
              {"receive", "send", "odd_ranks", "odd_peers"})
      .only_for(copies_data)
      .drawn(DrawStage::types, draw_alt_on);

  rows.member("op", "a predefined op such as max, or user or user_noncommutative", &Call::op, op_named,
              [](Op op) { return name_of(op); })
      .only_for([](const TargetName& target) { return target.operation->reduces(); })
      .drawn(DrawStage::types, draw_op)
      .shrunk(ShrinkStage::flags, plainer_ops)
      .tried_as({"max", "bxor", "user", "user_noncommutative", "minloc"})
      .grafted_as_it_is()
      .flag(40, "noncommutative", "a non-commutative op", "a commutative op",
            member_is(&Call::op, Op::user_noncommutative))
      .flag(130, "user_op", "a user op", "a predefined op", [](const Case& c) { return is_user_op(c.call.op); })
      .flag(560, "ordering_op", "op=max or op=min", "neither op=max nor op=min",
            [](const Case& c) { return c.call.op == Op::max || c.call.op == Op::min; })
      .word(580, "sum");

  rows.choice("rounding", "yes: an allreduce's floating-point sum is inexact", &Call::rounding)
      .only_for([](const TargetName& target) { return target.operation->name == "allreduce"; })
      .drawn(DrawStage::arguments, draw_rounding)
      .flag(140, "rounding", "sums that round", "exact sums");
}

}  // namespace collcheck
