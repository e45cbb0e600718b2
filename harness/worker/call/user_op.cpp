#include "worker/call/user_op.hpp"

#include <fmt/core.h>

namespace collcheck {
namespace {

// Size, bounds and true bounds: what a copy of a type has in common with it.
using Outline = std::array<MPI_Aint, 5>;

Outline outline_of(MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  Outline outline{size};
  MPI_Type_get_extent(type, &outline[1], &outline[2]);
  MPI_Type_get_true_extent(type, &outline[3], &outline[4]);
  return outline;
}

struct Operand {
  const TypeHandle* type;
  Outline outline;
};

// Of the calls that are under way. A handle that the caller has freed stays, since a pending call may still use it.
std::multimap<MPI_Datatype, Operand> operands;
Host* host_of_ops = nullptr;

// Null if there is no telling what the operands are.
const Datatype* type_behind(MPI_Datatype handle) {
  // The latest, since the value of a freed handle may be given out again.
  if (const auto [first, end] = operands.equal_range(handle); first != end) return &std::prev(end)->second.type->type();
  const Outline outline = outline_of(handle);
  const TypeHandle* original = nullptr;
  for (const auto& [passed, operand] : operands) {
    if (operand.outline == outline && (original == nullptr || operand.type->is_freed())) original = operand.type;
  }
  // A caller that has freed its handle has nothing left to compare, and a library needs a copy that outlives it.
  if (host_of_ops != nullptr && (original == nullptr || !original->is_freed())) {
    const auto scalars = all_scalars();
    const auto scalar = std::ranges::find_if(scalars, [&](const Scalar& each) { return handle_of(each) == handle; });
    host_of_ops->report_from_callback(
        Kind::wrong_result,
        fmt::format("hands the user's op {}, not the datatype handle that the caller passed, by which an op tells its "
                    "types apart",
                    scalar != scalars.end() ? fmt::format("the handle of {}", scalar->name) : "a type of its own"));
  }
  return original == nullptr ? nullptr : &original->type();
}

template <Op UserOp>
void apply_user_op(void* in, void* in_out, int* length,
                   MPI_Datatype* handle) {  // NOLINT(readability-non-const-parameter): MPI's signature
  const Datatype* type = type_behind(*handle);
  if (type == nullptr) return;
  type->map().for_each_run(*length * type->map().size(), [&](const ScalarRun& run) {
    std::byte* right = static_cast<std::byte*>(in_out) + run.offset;
    fold(UserOp, *run.scalar, static_cast<const std::byte*>(in) + run.offset, right, right, run.count);
  });
}

}  // namespace

OpHandle::OpHandle(Op op) : owned_(is_user_op(op)) {
  if (op == Op::user) {
    MPI_Op_create(&apply_user_op<Op::user>, 1, &handle_);
  } else if (op == Op::user_noncommutative) {
    MPI_Op_create(&apply_user_op<Op::user_noncommutative>, 0, &handle_);
  } else {
    const std::array<MPI_Op, 12> predefined = {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_LAND,   MPI_LOR,
                                               MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    handle_ = predefined.at(static_cast<std::size_t>(op));
  }
}

void OpHandle::free() {
  if (std::exchange(owned_, false)) MPI_Op_free(&handle_);
}

OperandType::OperandType(Host& host, const TypeHandle& type) : type_(type) {
  host_of_ops = &host;
  operands.insert({type.get(), {&type, outline_of(type.get())}});
}

OperandType::~OperandType() {
  const auto [first, end] = operands.equal_range(type_.get());
  operands.erase(std::find_if(first, end, [&](const auto& entry) { return entry.second.type == &type_; }));
  if (operands.empty()) host_of_ops = nullptr;
}

}  // namespace collcheck
