#include "driver/project/described_functions.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include <map>

#include "common/basics/text.hpp"
#include "driver/suppress/restrictions.hpp"
#include "driver/symbols/code_file.hpp"
#include "driver/symbols/elf_symbols.hpp"

namespace collcheck {
namespace {

// By its typedef or, in a template's instance, by what SimGrid or Open MPI defines it as.
const std::map<std::string, std::string> handle_types = {{"MPI_Comm", "MPI_Comm"},
                                                         {"SMPI_Comm*", "MPI_Comm"},
                                                         {"Comm*", "MPI_Comm"},
                                                         {"ompi_communicator_t*", "MPI_Comm"},
                                                         {"MPI_Datatype", "MPI_Datatype"},
                                                         {"SMPI_Datatype*", "MPI_Datatype"},
                                                         {"Datatype*", "MPI_Datatype"},
                                                         {"ompi_datatype_t*", "MPI_Datatype"},
                                                         {"MPI_Op", "MPI_Op"},
                                                         {"SMPI_Op*", "MPI_Op"},
                                                         {"Op*", "MPI_Op"},
                                                         {"ompi_op_t*", "MPI_Op"},
                                                         {"MPI_Request", "MPI_Request"},
                                                         {"SMPI_Request*", "MPI_Request"},
                                                         {"Request*", "MPI_Request"},
                                                         {"ompi_request_t*", "MPI_Request"}};

std::string name_in(Dwarf_Die& die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

// Of a parameter, a result, or what a type is made from.
DescribedType type_of(Dwarf_Die& owner) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&owner, DW_AT_type, &attribute), &type) == nullptr) return {};
  const std::string name = name_in(type);
  const int tag = dwarf_tag(&type);
  DescribedType described = tag == DW_TAG_subroutine_type ? DescribedType{"function", "function"} : type_of(type);
  if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type) {
    const char* mark = tag == DW_TAG_pointer_type ? "*" : "&";
    described = {described.written + mark, described.plain + mark};
  } else if (tag == DW_TAG_const_type) {
    if (!described.written.ends_with('*')) described.written.insert(0, "const ");
  } else if (tag == DW_TAG_enumeration_type) {
    described = {name, dwarf_bytesize(&type) == sizeof(int) ? "int" : name};
  } else if (!name.empty()) {
    described = {name, tag == DW_TAG_typedef && !handle_types.contains(name) ? described.plain : name};
  }
  if (handle_types.contains(described.plain)) described.plain = handle_types.at(described.plain);
  return described;
}

std::vector<DescribedParameter> parameters_of(Dwarf_Die& function) {
  std::vector<DescribedParameter> parameters;
  Dwarf_Die child;
  for (int end = dwarf_child(&function, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) == DW_TAG_unspecified_parameters) parameters.push_back({{"...", "..."}, ""});
    if (dwarf_tag(&child) == DW_TAG_formal_parameter) parameters.push_back({type_of(child), name_in(child)});
  }
  return parameters;
}

}  // namespace

std::string DescribedFunction::declaration() const {
  std::vector<std::string> list;
  list.reserve(parameters.size());
  for (const DescribedParameter& each : parameters) list.emplace_back(trim(each.type.written + " " + each.name));
  return fmt::format("{} {}({})", result.written, function_name_of(symbol), fmt::join(list, ", "));
}

std::vector<DescribedFunction> functions_described_in(const std::filesystem::path& file) {
  // A worker that is asked to load any other file says what is wrong with it.
  if (elf_symbols(file).defined.empty()) return {};
  const CodeFile code(file);
  std::vector<DescribedFunction> functions;
  for (Dwarf_Die& die : code.described_functions()) {
    if (dwarf_hasattr(&die, DW_AT_low_pc) == 0 && dwarf_hasattr(&die, DW_AT_ranges) == 0) continue;
    Dwarf_Attribute attribute;
    const char* mangled = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
    DescribedFunction function{mangled == nullptr ? name_in(die) : mangled,
                               dwarf_hasattr_integrate(&die, DW_AT_external) != 0, type_of(die), parameters_of(die)};
    function.may_lack_types = function.parameters.empty() && function.result.plain == "void" &&
                              dwarf_hasattr_integrate(&die, DW_AT_prototyped) == 0;
    functions.push_back(std::move(function));
  }
  return functions;
}

std::string function_name_of(const std::string& symbol) {
  const std::string readable = demangle(symbol);
  const std::string head = readable.substr(0, readable.find('('));
  // The name of a template's instance starts with its result.
  return head.substr(head.rfind(' ', head.rfind('<')) + 1);
}

bool is_named_by(const std::string& symbol, const std::string& pattern) {
  const std::string name = function_name_of(symbol);
  return symbol == pattern || matches_pattern(pattern, name) || matches_pattern("*::" + pattern, name);
}

}  // namespace collcheck
