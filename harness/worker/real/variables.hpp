// Reading and writing the library's control variables.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "common/protocol/protocol.hpp"

namespace collcheck::real {

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

// As the MPI tool interface shows it.
struct Variable {
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_enum choices = MPI_T_ENUM_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::string description;

  [[nodiscard]] bool exists() const { return handle != MPI_T_CVAR_HANDLE_NULL; }
};

const Variable& variable_named(const std::string& name);
std::vector<std::string> all_variable_names();

// -1 if it cannot be read.
int value_of(const Variable& variable);

// The variable at its present value, or at the one that the environment would spell `word`.
Control control_of(const std::string& name);
Control control_of(const std::string& name, const std::string& word);

// Throws HarnessError unless MPI_T reads back what is written to a variable.
void check_variables();

// After MPI_Init, which unloads the components that the user has left out.
bool is_present(const Control& control);

// Holds control variables at the given values. Throws HarnessError if the library does not take one.
class Forcing {
 public:
  explicit Forcing(const std::vector<Control>& controls);
  Forcing(Forcing&&) = delete;
  ~Forcing();

 private:
  std::vector<Control> before_;
};

}  // namespace collcheck::real
