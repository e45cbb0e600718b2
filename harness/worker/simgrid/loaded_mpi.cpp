#include "worker/simgrid/loaded_mpi.hpp"

#include "worker/call/completion.hpp"
#include "worker/simgrid/loaded_collectives.hpp"
#include "worker/simgrid/loaded_properties.hpp"
#include "worker/simgrid/loaded_requests.hpp"
#include "worker/simgrid/loaded_types.hpp"
#include "worker/simgrid/loaded_windows.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/simgrid/watched_call.hpp"

namespace collcheck::sim {

void prepare_mpi_for_loaded_code() {
  give_pair_types_their_standard_size();
  keep_type_records();
  completion_functions = {&repaired::wait, &repaired::waitall, &repaired::waitany, &repaired::waitsome,
                          &repaired::test, &repaired::testall, &repaired::testany, &repaired::testsome};
  // The caller's communicators carry the attributes of loaded code too.
  hook(&PMPI_Comm_free, [](MPI_Comm* comm) {
    end_properties(*comm);
    return PMPI_Comm_free(comm);
  });
  // Fortran's calls stay inside SimGrid, which aborts on this one if it has no data.
  hook(&PMPI_Sendrecv_replace, [](void* buffer, int count, MPI_Datatype type, int to, int send_tag, int from,
                                  int receive_tag, MPI_Comm comm, MPI_Status* status) {
    int size = 1;
    PMPI_Type_size(type, &size);
    if (count != 0 && size != 0)
      return PMPI_Sendrecv_replace(buffer, count, type, to, send_tag, from, receive_tag, comm, status);
    return PMPI_Sendrecv(nullptr, 0, type, to, send_tag, buffer, 0, type, from, receive_tag, comm, status);
  });
  // SimGrid compares handles where the standard compares signatures, as transfers.cpp does.
  hook_if_called(code_address(&smpi::Request::match_types), code_address(+[] { return true; }));
}

void hook_mpi_of_loaded_code(Module& copy) {
  static const CallTable table = [] {
    CallTable calls;
    for (const auto add : {&add_message_calls, &add_request_calls, &add_collective_calls, &add_type_calls,
                           &add_packing_calls, &add_communicator_calls, &add_topology_calls, &add_property_calls,
                           &add_window_calls, &add_one_sided_calls, &add_environment_calls})
      add(calls);
    return calls;
  }();
  for (const CallTable::Row& row : table.rows()) copy.redirect(row.name, row.replacement);
}

void end_mpi_of_rank(const ProgramCopy& program) {
  for (const CodeCopy& part : program.parts()) excuse_lasting_key_values(part.module());
  release_retired_handles();
}

void reset_mpi_of_loaded_code() {
  forget_collective_calls();
  forget_properties();
  forget_windows();
}

}  // namespace collcheck::sim
