// A type signature is the sequence of a buffer's predefined types. Sender and receiver must have the same.
#pragma once

#include <optional>
#include <string>

#include "common/model/type_map.hpp"

namespace collcheck {

// A byte that matches any type, as those of MPI_PACKED do. Those of MPI_BYTE match only each other.
const Scalar& untyped_byte();

// As the standard has it: MPI_DOUBLE_INT and its kin are structs of a value and an int.
TypeMap standard_map_of(const Scalar& scalar);

// What keeps a message from its receiver's buffer, as in "8 bytes" for "4 bytes".
struct Misfit {
  std::string sent;
  std::string received;
};

// A receive may have room to spare, but the ranks of a collective must name the same amount: that is `must_fill`.
std::optional<Misfit> misfit(const TypeMap& sent, std::int64_t bytes, const TypeMap& received, std::int64_t room,
                             bool must_fill);

}  // namespace collcheck
