#include "driver/project/signature.hpp"

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/c_binding.hpp"

namespace collcheck {

int count_width(const std::string& type) {
  const std::vector<std::string_view> words = split(type, ' ');
  const auto is_of_integer = [](std::string_view word) {
    return word == "int" || word == "long" || word == "unsigned";
  };
  if (type.empty() || !std::ranges::all_of(words, is_of_integer)) return 0;
  return contains(words, "long") ? sizeof(long) : sizeof(int);
}

std::optional<Conversion> conversion_to(const DescribedFunction& function, Operation operation, bool large_count) {
  const std::vector<CParameter> expected = c_parameters(operation, large_count);
  Conversion conversion{{}, function.result.plain == "void"};
  if (function.parameters.size() != expected.size() ||
      (!conversion.returns_void && count_width(function.result.plain) != sizeof(int)))
    return std::nullopt;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    std::string wanted = expected[index].type;
    std::string actual = function.parameters[index].type.plain;
    if (wanted.starts_with("const ")) wanted.erase(0, wanted.find(' ') + 1);
    if (wanted.ends_with('*') != actual.ends_with('*')) return std::nullopt;
    if (wanted.ends_with('*')) {
      wanted.pop_back();
      actual.pop_back();
    }
    const int width = wanted == "MPI_Count" || wanted == "MPI_Aint" ? sizeof(long) : count_width(wanted);
    const bool fits = wanted == "void" ? !actual.starts_with("MPI_")
                      : width > 0      ? count_width(actual) >= width
                                       : actual == wanted;
    if (!fits) return std::nullopt;
    if (width > 0 && count_width(actual) > width) conversion.wide.push_back(operation->parameters.items.at(index));
  }
  return conversion;
}

std::optional<Conversion> require_signature(const std::vector<DescribedFunction>& functions, const UserEntry& entry,
                                            bool large_count) {
  const Operation operation = entry.target.operation;
  const DescribedFunction* other = nullptr;
  // As for a worker, the function whose symbol is exactly that comes before any in a namespace.
  const bool is_exact =
      std::ranges::any_of(functions, [&](const auto& each) { return each.is_external && each.symbol == entry.symbol; });
  for (const DescribedFunction& function : functions) {
    if (!function.is_external || function.may_lack_types ||
        !(is_exact ? function.symbol == entry.symbol : is_named_by(function.symbol, entry.symbol)))
      continue;
    if (std::optional<Conversion> conversion = conversion_to(function, operation, large_count)) return conversion;
    other = &function;
  }
  if (other == nullptr) return std::nullopt;
  throw InputError(
      "{0} does not have the signature of {1}\n  expected: int {0}({2})\n  found:    {3}\n"
      "Name the right collective, or give the entry a `call` in {4} that passes the arguments on.",
      entry.symbol, operation.mpi_name() + (large_count ? "_c" : ""),
      c_parameter_list(c_parameters(operation, large_count)), other->declaration(), usual_project_file);
}

}  // namespace collcheck
