// The functions that a compiler has described in a file's debug information, with their types.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collcheck {

struct DescribedType {
  std::string written = "void";
  std::string plain = "void";  // with no const, no typedef but MPI's handles, and no blank before a star
};

struct DescribedParameter {
  DescribedType type;
  std::string name;
};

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

}  // namespace collcheck
