#include "driver/project/c_binding.hpp"

#include <algorithm>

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

bool takes_as(std::string expected, std::string actual) {
  if (expected.starts_with("const ")) expected.erase(0, expected.find(' ') + 1);
  if (expected.starts_with("MPI_Aint") || expected.starts_with("MPI_Count")) {
    const std::string star = expected.ends_with('*') ? "*" : "";
    const auto is_it = [&](const char* wide) { return actual == wide + star; };
    const auto spellings = {"long", "long int", "long long", "long long int"};
    if (std::ranges::any_of(spellings, is_it)) return true;
  }
  if (actual.starts_with("unsigned int")) actual.erase(0, actual.find(' ') + 1);
  return expected == "void*" ? actual.ends_with('*') && !actual.starts_with("MPI_") : expected == actual;
}

}  // namespace

std::vector<CParameter> c_parameters(Operation operation, bool large_count) {
  std::vector<CParameter> parameters;
  for (const Parameter parameter : operation->parameters) {
    CParameter& row = parameters.emplace_back(binding_rows.at(static_cast<std::size_t>(parameter)));
    if (row.name.ends_with("displs") && operation->takes(Parameter::sdispls) != operation->takes(Parameter::rdispls))
      row.name = "displs";
    if (row.name.ends_with("displs") && (large_count || operation->has_wide_displacements()))
      row.type = "const MPI_Aint*";
    if (large_count && row.name.ends_with("count")) row.type = "MPI_Count";
    if (large_count && row.name.ends_with("counts")) row.type = "const MPI_Count*";
    if (parameter == Parameter::count && operation->send.holds == Holds::each) row.name = "recvcount";
  }
  if (operation.form != Form::blocking) parameters.push_back({"MPI_Request*", "request"});
  return parameters;
}

std::string c_parameter_list(const std::vector<CParameter>& parameters) {
  std::string list;
  for (const CParameter& parameter : parameters)
    list += (list.empty() ? "" : ", ") + parameter.type + " " + parameter.name;
  return list;
}

std::string c_argument_list(const std::vector<CParameter>& parameters) {
  std::string list;
  for (const CParameter& parameter : parameters) list += (list.empty() ? "" : ", ") + parameter.name;
  return list;
}

bool has_signature_of(Operation operation, const std::string& result, const std::vector<std::string>& types,
                      bool large_count) {
  const std::vector<CParameter> expected = c_parameters(operation, large_count);
  return takes_as("int", result) && std::equal(expected.begin(), expected.end(), types.begin(), types.end(),
                                               [](const CParameter& parameter, const std::string& type) {
                                                 return takes_as(parameter.type, type);
                                               });
}

}  // namespace collcheck
