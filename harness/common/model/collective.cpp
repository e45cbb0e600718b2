#include "common/model/collective.hpp"

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"

namespace collcheck {

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> list;
    for (const Form form : {Form::blocking, Form::nonblocking, Form::persistent}) {
      for (const Collective& row : collectives) list.push_back({&row, form});
    }
    return list;
  }();
  return all;
}

Operation Operation::named(std::string_view name) {
  static const std::vector<std::string> names = transformed(all_operations(), &Operation::name);
  if (lower_case(name).starts_with("mpi_")) name.remove_prefix(4);
  return all_operations()[parse_choice(name, "collective", names)];
}

std::string Operation::name() const {
  const std::string plain(collective->name);
  if (form == Form::persistent) return plain + "_init";
  return form == Form::nonblocking ? "i" + plain : plain;
}

std::string Operation::mpi_name() const {
  std::string capitalised = name();
  capitalised.front() = static_cast<char>(std::toupper(capitalised.front()));
  return "MPI_" + capitalised;
}

}  // namespace collcheck
