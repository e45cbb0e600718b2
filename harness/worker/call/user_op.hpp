// The caller's reduction ops.
#pragma once

#include "worker/call/host.hpp"
#include "worker/call/mpi_handles.hpp"

namespace collcheck {

class OpHandle {
 public:
  explicit OpHandle(Op op);
  OpHandle(OpHandle&&) = delete;
  ~OpHandle() { free(); }

  [[nodiscard]] MPI_Op get() const { return handle_; }
  void free();

 private:
  MPI_Op handle_ = MPI_OP_NULL;
  bool owned_;
};

// A user op knows its operands only by the handle that it is given, which must be the one that the caller has passed.
// While this lives, the ops know that type, and tell the host of any handle that they do not know.
class OperandType {
 public:
  OperandType(Host& host, const TypeHandle& type);
  OperandType(OperandType&&) = delete;
  ~OperandType();

 private:
  const TypeHandle& type_;
};

}  // namespace collcheck
