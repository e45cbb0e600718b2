// Signatures in C: the standard's, those of the user's compiled functions, and which of these fit an entry.
#pragma once

#include <optional>

#include "common/model/collective.hpp"
#include "driver/project/project.hpp"

namespace collcheck {

struct CParameter {
  std::string type;
  std::string name;
};

// As the standard's C binding declares them, with the request of a nonblocking one.
// The numbers and arrays in `wide` are of MPI_Count.
std::vector<CParameter> c_parameters(Operation operation, bool large_count = false,
                                     const std::vector<Parameter>& wide = {});

// "const void* sendbuf, void* recvbuf, ..."
std::string c_parameter_list(const std::vector<CParameter>& parameters);
std::string c_argument_list(const std::vector<CParameter>& parameters);

struct DescribedType {
  std::string written = "void";
  std::string plain = "void";  // with no const, no typedef but MPI's handles, and no blank before a star
};

struct DescribedParameter {
  DescribedType type;
  std::string name;
};

// As a compiler has described it in a file's debug information.
struct DescribedFunction {
  std::string symbol;  // as the linker knows it
  bool is_external = false;
  DescribedType result;
  std::vector<DescribedParameter> parameters;
  bool may_lack_types = false;  // with line tables alone, every function looks like void f()

  // "int f(int n)"
  [[nodiscard]] std::string declaration() const;
};

// Those that an object file or a shared object defines. None if it has no debug information.
std::vector<DescribedFunction> functions_described_in(const std::filesystem::path& file);

// With its namespaces, and without its parameters.
std::string function_name_of(const std::string& symbol);

// Whether a project file's `symbol`, which may be a pattern and may leave out namespaces, means this one.
bool is_named_by(const std::string& symbol, const std::string& pattern);

// What a worker must know to call a function whose signature is not quite MPI's.
struct Conversion {
  std::vector<Parameter> wide;
  bool returns_void = false;
};

// The bytes of an integer type that can hold any count: 4 or 8. For any other plain type, 0.
int count_width(const std::string& type);

// Nothing if the function cannot be called as that operation without loss.
std::optional<Conversion> conversion_to(const DescribedFunction& function, Operation operation,
                                        bool large_count = false);

// Throws InputError with both signatures if there is none. Nothing if the entry's function is not among these.
std::optional<Conversion> require_signature(const std::vector<DescribedFunction>& functions, const UserEntry& entry,
                                            bool large_count);

// Replaces the project's patterns by an entry for each function of the shared objects that matches one, can be called
// as its collective and has no entry yet. Throws InputError for a pattern that no function fits.
void expand_patterns(Project& project, const std::vector<std::string>& libraries);

}  // namespace collcheck
