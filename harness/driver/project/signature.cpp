#include "driver/project/signature.hpp"

#include <dwarf.h>
#include <fmt/format.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/symbols/code_file.hpp"

namespace collcheck {
namespace {

// In the order of Parameter.
const std::vector<CParameter> binding_rows = {{"const void*", "sendbuf"},
                                              {"int", "sendcount"},
                                              {"const int*", "sendcounts"},
                                              {"const int*", "sdispls"},
                                              {"MPI_Datatype", "sendtype"},
                                              {"const MPI_Datatype*", "sendtypes"},
                                              {"void*", "recvbuf"},
                                              {"int", "recvcount"},
                                              {"const int*", "recvcounts"},
                                              {"const int*", "rdispls"},
                                              {"MPI_Datatype", "recvtype"},
                                              {"const MPI_Datatype*", "recvtypes"},
                                              {"void*", "buffer"},
                                              {"int", "count"},
                                              {"MPI_Datatype", "datatype"},
                                              {"MPI_Op", "op"},
                                              {"int", "root"},
                                              {"MPI_Comm", "comm"}};

// By its typedef or, in a template's instance, by what SimGrid or Open MPI defines it as. Null for any other type.
const char* handle_named(const std::string& type) {
  using Row = std::array<const char*, 4>;
  for (const Row& names : {Row{"MPI_Comm", "SMPI_Comm*", "Comm*", "ompi_communicator_t*"},
                           Row{"MPI_Datatype", "SMPI_Datatype*", "Datatype*", "ompi_datatype_t*"},
                           Row{"MPI_Op", "SMPI_Op*", "Op*", "ompi_op_t*"},
                           Row{"MPI_Request", "SMPI_Request*", "Request*", "ompi_request_t*"}}) {
    if (contains(names, type)) return names.front();
  }
  return nullptr;
}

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
    described = {name, tag == DW_TAG_typedef && handle_named(name) == nullptr ? described.plain : name};
  }
  if (const char* handle = handle_named(described.plain)) described.plain = handle;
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

// By their symbols, which sort C's functions by name.
std::set<std::string> own_functions_in(const std::vector<std::string>& libraries, const Project& project) {
  std::set<std::string> symbols;
  for (const std::string& library : libraries) symbols.merge(elf_symbols(library).functions);
  for (const UserEntry& entry : project.entries) symbols.erase(glue_function(entry));
  std::erase_if(symbols, [](const std::string& symbol) {
    return symbol.starts_with("collcheck_") || !is_function_name(function_name_of(symbol));
  });
  return symbols;
}

bool has_entry(const Project& project, const std::string& symbol) {
  return std::ranges::any_of(project.entries, [&](const UserEntry& entry) {
    return is_named_by(symbol, entry.symbol.empty() ? entry.target.algorithm : entry.symbol);
  });
}

}  // namespace

std::vector<CParameter> c_parameters(Operation operation, bool large_count, const std::vector<Parameter>& wide) {
  std::vector<CParameter> parameters;
  for (const Parameter parameter : operation->parameters) {
    CParameter& row = parameters.emplace_back(binding_rows.at(static_cast<std::size_t>(parameter)));
    if (row.name.ends_with("displs") && operation->takes(Parameter::sdispls) != operation->takes(Parameter::rdispls))
      row.name = "displs";
    if (row.name.ends_with("displs") && (large_count || operation->has_wide_displacements()))
      row.type = "const MPI_Aint*";
    if (large_count && row.name.ends_with("count")) row.type = "MPI_Count";
    if (large_count && row.name.ends_with("counts")) row.type = "const MPI_Count*";
    if (contains(wide, parameter)) row.type = row.type.ends_with('*') ? "const MPI_Count*" : "MPI_Count";
    if (parameter == Parameter::count && operation->send.holds == Holds::each) row.name = "recvcount";
  }
  if (operation.form != Form::blocking) parameters.push_back({"MPI_Request*", "request"});
  return parameters;
}

std::string c_parameter_list(const std::vector<CParameter>& parameters) {
  const auto declare = [](const CParameter& parameter) { return parameter.type + " " + parameter.name; };
  return fmt::to_string(fmt::join(transformed(parameters, declare), ", "));
}

std::string c_argument_list(const std::vector<CParameter>& parameters) {
  return fmt::to_string(fmt::join(transformed(parameters, &CParameter::name), ", "));
}

std::string DescribedFunction::declaration() const {
  const auto list =
      transformed(parameters, [](const auto& each) { return std::string(trim(each.type.written + " " + each.name)); });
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

void expand_patterns(Project& project, const std::vector<std::string>& libraries) {
  const std::set<std::string> symbols = own_functions_in(libraries, project);
  std::vector<DescribedFunction> described;
  for (const std::string& library : libraries) append(described, functions_described_in(library));
  std::erase_if(described, [](const DescribedFunction& each) { return !each.is_external || each.may_lack_types; });
  const std::vector<std::string> names = transformed(symbols, function_name_of);

  std::set<std::string> misfits;
  for (const UserEntry& pattern : project.patterns) {
    const DescribedFunction* misfit = nullptr;
    bool has_match = false;
    for (const std::string& symbol : symbols) {
      if (!is_named_by(symbol, pattern.symbol)) continue;
      const DescribedFunction* function = find_by(described, symbol, &DescribedFunction::symbol);
      if (function != nullptr && !conversion_to(*function, pattern.target.operation)) {
        misfits.insert((misfit = function)->symbol);
        continue;
      }
      has_match = true;
      UserEntry entry = pattern;
      entry.target.algorithm = function_name_of(symbol);
      // Only its symbol tells one overload from the others.
      entry.symbol = std::ranges::count(names, entry.target.algorithm) > 1 && !pattern.has_statements()
                         ? symbol
                         : entry.target.algorithm;
      if (!has_entry(project, symbol) && !contains(project.entries, entry.target, &UserEntry::target))
        project.entries.push_back(entry);
    }
    if (has_match) continue;
    if (misfit == nullptr)
      throw InputError("{}no function matches '{}'; one that is static does not count", project.place(pattern.line),
                       pattern.symbol);
    throw InputError("{}no function that matches '{}' has the signature of {}; one is {}", project.place(pattern.line),
                     pattern.symbol, pattern.target.operation.mpi_name(), misfit->declaration());
  }
  project.patterns.clear();
  std::ranges::stable_sort(project.entries, {}, &UserEntry::line);
  for (const std::string& symbol : misfits) {
    if (!has_entry(project, symbol)) project.passed_over.push_back(function_name_of(symbol));
  }
}

}  // namespace collcheck
