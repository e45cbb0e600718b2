#include "worker/simgrid/watched_call.hpp"

#include <fmt/core.h>

#include "worker/simgrid/loaded_code.hpp"
#include "worker/simgrid/loaded_types.hpp"
#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {
namespace {

bool may_free_unless_predefined(const void* handle, bool is_null, bool is_predefined, const char* kind) {
  require(!is_null, "with a null handle");
  if (is_predefined) refuse_call(fmt::format("with a predefined {}", kind));
  return may_free_own(handle, kind);
}

}  // namespace

void check_may_communicate() { require(!running->mpi.is_in_op, "inside the function of an op"); }

void note_made(MPI_Comm made) {
  if (made != MPI_COMM_NULL) note_handle_made(made, "communicator");
}
void note_made(MPI_Datatype made) { note_handle_made(made, "datatype"); }
void note_made(MPI_Op made) { note_handle_made(made, "op"); }
void note_made(MPI_Group made) {
  if (made != MPI_GROUP_EMPTY) note_handle_made(made, "group");
}
void note_made(MPI_Info made) { note_handle_made(made, "info"); }
void note_made(MPI_Win made) { note_handle_made(made, "window"); }
void note_made(MPI_Errhandler made) { note_handle_made(made, "error handler"); }
void note_made(MPI_Request made) { running->mpi.requests.insert(made); }

bool may_free_own(const void* handle, const char* kind) {
  if (note_handle_freed(handle)) return true;
  Symptom symptom = make_symptom(Kind::invalid_free, running,
                                 fmt::format("frees a handle ({}) that it did not make, or has freed before", kind));
  add_place(symptom, "freed", running->current_site());
  report(symptom);
  return false;
}

bool may_free(MPI_Comm handle) {
  return may_free_unless_predefined(handle, handle == MPI_COMM_NULL, predefined_name(handle) != nullptr,
                                    "communicator");
}
bool may_free(MPI_Datatype handle) {
  const TypeRecord* record = record_of(handle);
  return may_free_unless_predefined(handle, handle == MPI_DATATYPE_NULL,
                                    record != nullptr && record->contents.combiner == MPI_COMBINER_NAMED, "datatype");
}
bool may_free(MPI_Op handle) {
  return may_free_unless_predefined(handle, handle == MPI_OP_NULL, predefined_name(handle) != nullptr, "op");
}
// A constructor may return the empty group, whose caller need not look.
bool may_free(MPI_Group handle) {
  return handle == MPI_GROUP_EMPTY || may_free_unless_predefined(handle, handle == MPI_GROUP_NULL, false, "group");
}
bool may_free(MPI_Info handle) {
  return may_free_unless_predefined(handle, handle == MPI_INFO_NULL, handle == MPI_INFO_ENV, "info");
}
bool may_free(MPI_Win handle) { return may_free_unless_predefined(handle, handle == MPI_WIN_NULL, false, "window"); }
// One that a query has returned is to be freed, predefined or not.
bool may_free(MPI_Errhandler handle) {
  const bool is_predefined = handle == MPI_ERRORS_RETURN || handle == MPI_ERRORS_ARE_FATAL;
  return may_free_unless_predefined(handle, handle == MPI_ERRHANDLER_NULL, is_predefined && !holds_handle(handle),
                                    "error handler");
}

}  // namespace collcheck::sim
