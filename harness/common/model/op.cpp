#include "common/model/op.hpp"

#include "common/basics/text.hpp"

namespace collcheck {

const std::vector<std::string>& op_names() {
  static const std::vector<std::string> names = {
      "sum",  "prod", "max",  "min",    "land",   "lor",  "lxor",
      "band", "bor",  "bxor", "maxloc", "minloc", "user", "user_noncommutative"};
  return names;
}

Op op_named(std::string_view name) {
  if (lower_case(name).starts_with("mpi_")) name.remove_prefix(4);
  return static_cast<Op>(parse_choice(name, "op", op_names()));
}

bool is_legal(Op op, const Datatype& type) {
  if (is_user_op(op)) return true;
  if (type.is_derived()) return false;
  const TypeGroup group = type.scalar().group;
  const bool whole =
      group == TypeGroup::integer || group == TypeGroup::fortran_integer || group == TypeGroup::multi_language;
  const bool real = whole || group == TypeGroup::floating;
  if (op == Op::sum || op == Op::prod) return real || group == TypeGroup::complex;
  if (op == Op::max || op == Op::min) return real;
  if (op == Op::maxloc || op == Op::minloc) return group == TypeGroup::pair;
  if (is_logical_op(op)) return group == TypeGroup::integer || group == TypeGroup::logical;
  return whole || group == TypeGroup::byte;
}

std::vector<Op> legal_ops(const Datatype& type) {
  std::vector<Op> ops;
  for (std::size_t i = 0; i < op_names().size(); ++i) {
    if (is_legal(static_cast<Op>(i), type)) ops.push_back(static_cast<Op>(i));
  }
  return ops;
}

}  // namespace collcheck
