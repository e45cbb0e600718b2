// Finds the rows of the tables by the names that people type.
#include "common/basics/text.hpp"
#include "common/model/collective.hpp"
#include "common/model/family.hpp"
#include "common/model/kind.hpp"

namespace collcheck {

const EngineRow& engine_named(std::string_view name) { return row_named(engines, name, "engine"); }
const Family& family_named(std::string_view name) { return row_named(families, name, "family"); }
Kind kind_named(std::string_view name) { return row_named(kind_rows, name, "kind of finding").kind; }

const std::vector<std::string>& kind_names() {
  static const std::vector<std::string> names = names_in(kind_rows);
  return names;
}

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
  return form == Form::persistent ? plain + "_init" : form == Form::nonblocking ? "i" + plain : plain;
}

std::string Operation::mpi_name() const {
  const std::string plain = name();
  return std::string("MPI_") + static_cast<char>(std::toupper(plain.front())) + plain.substr(1);
}

}  // namespace collcheck
