#include "driver/project/c_binding.hpp"

#include "common/basics/ranges.hpp"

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

}  // namespace collcheck
