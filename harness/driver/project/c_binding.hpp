// The collectives' functions, as the standard's C binding declares them.
#pragma once

#include <string>
#include <vector>

#include "common/model/collective.hpp"

namespace collcheck {

struct CParameter {
  std::string type;
  std::string name;
};

// With the request of a nonblocking one. The numbers and arrays in `wide` are of MPI_Count.
std::vector<CParameter> c_parameters(Operation operation, bool large_count = false,
                                     const std::vector<Parameter>& wide = {});

// "const void* sendbuf, void* recvbuf, ..."
std::string c_parameter_list(const std::vector<CParameter>& parameters);
std::string c_argument_list(const std::vector<CParameter>& parameters);

}  // namespace collcheck
