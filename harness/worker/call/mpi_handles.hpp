// MPI handles for the model's datatypes and communicators.
#pragma once

#include <mpi.h>

#include <optional>
#include <string>

#include "common/model/case.hpp"
#include "common/model/datatype.hpp"

namespace collcheck {

MPI_Datatype handle_of(const Scalar& scalar);

// It may be built without Fortran, or for a compiler whose types have other sizes.
bool library_has(const Scalar& scalar);

// Committed, and freed with this object at the latest.
class TypeHandle {
 public:
  explicit TypeHandle(const Datatype& type);
  TypeHandle(TypeHandle&&) = delete;
  ~TypeHandle() { free(); }

  [[nodiscard]] MPI_Datatype get() const { return handle_; }
  [[nodiscard]] const Datatype& type() const { return type_; }
  [[nodiscard]] bool is_freed() const { return type_.is_derived() && !owned_; }
  void free();

 private:
  Datatype type_;
  MPI_Datatype handle_;
  bool owned_;
};

// Sends a few elements to this very rank, packed and unpacked. Says what the library got wrong, if anything.
std::optional<std::string> check_type_by_message(const Datatype& type, MPI_Datatype handle, MPI_Comm comm);

// One of the case's `comms`. It is null on a rank that is no member, and may be `world` itself.
MPI_Comm make_communicator(const Case& c, MPI_Comm world, bool is_last);

// The intercommunicator or the topology on `comm`, in which this process has that rank; `comm` if the case needs none.
MPI_Comm shaped_communicator(const Case& c, MPI_Comm comm, int rank);

}  // namespace collcheck
