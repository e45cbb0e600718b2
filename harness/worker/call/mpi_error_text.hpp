// The library's words for an error code.
#pragma once

#include <mpi.h>

#include <array>
#include <string>

namespace collcheck {

inline std::string mpi_error_text(int code) {
  // MPICH 4.0.2 cuts a long error stack, and then appends the rest of it if the byte after the cut is not 0.
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

}  // namespace collcheck
