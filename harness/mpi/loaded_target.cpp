#include "mpi/loaded_target.hpp"

#include <fmt/core.h>

#include <vector>

#include "call/mpi_handles.hpp"
#include "model/errors.hpp"
#include "mpi/algorithms.hpp"
#include "process/blame.hpp"
#include "process/last_words.hpp"
#include "process/link.hpp"
#include "process/tracked_heap.hpp"
#include "reference/compare.hpp"
#include "reference/reference.hpp"
#include "worker/code_copy.hpp"

namespace collcheck::real {
namespace {

std::optional<CodeImage> image;
std::optional<CodeCopy> loaded;
bool sends_synchronously = false;

int on_send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return (sends_synchronously ? MPI_Ssend : MPI_Send)(buffer, count, type, to, tag, comm);
}

int on_isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return (sends_synchronously ? MPI_Issend : MPI_Isend)(buffer, count, type, to, tag, comm, request);
}

// MPICH 4.0 on UCX loses a block of its own here, if bit 31 of its address is set, however the type is freed. A type
// that is never freed still shows, by the blocks of its constructor.
int on_type_commit(MPI_Datatype* type) {
  const Tracking off(false);
  return MPI_Type_commit(type);
}

void on_mpi_abort(MPI_Comm /*comm*/, int code) {
  abandon_heap();
  die_of(own_symptom(Kind::crash, fmt::format("calls MPI_Abort with code {}", code)), "called");
}

void hook_copy(Module& copy) {
  for (const std::string_view needed : copy.needed_libraries()) {
    if (needed.starts_with("libsimgrid") || needed.starts_with(is_open_mpi ? "libmpich." : "libmpi.so.40"))
      throw InputError("{} is linked with {}; build it with the mpicc of this engine", image->path(), needed);
  }
  copy.redirect("MPI_Send", reinterpret_cast<void*>(&on_send));
  copy.redirect("MPI_Isend", reinterpret_cast<void*>(&on_isend));
  copy.redirect("MPI_Type_commit", reinterpret_cast<void*>(&on_type_commit));
  copy.redirect("MPI_Abort", reinterpret_cast<void*>(&on_mpi_abort));
}

}  // namespace

void* load_target(const CodeLocation& code) {
  if (!loaded) {
    image.emplace(code.library).load_dependencies();
    loaded.emplace(*image, &hook_copy);
    blame_loaded_code(loaded->module(), code.library);
    loaded->run_constructors();
  }
  return loaded->function(code.symbol);
}

void set_send_mode(SendMode mode) { sends_synchronously = mode == SendMode::sync; }

std::optional<std::string> check_local_reduction(const Call& call) {
  if (!call.operation->reduces() || is_user_op(call.op)) return std::nullopt;
  Call pair;
  pair.operation = Operation::named("allreduce");
  pair.type = call.type;
  pair.op = call.op;
  pair.count = 131;  // past the widest vector instruction, with a rest
  const Reference reference(pair, 2, 0);
  const Scalar& scalar = call.type.scalar();
  std::vector<std::byte> result(reference.input(1, 0),
                                reference.input(1, 0) + std::ptrdiff_t{pair.count} * scalar.size);
  MPI_Reduce_local(reference.input(0, 0), result.data(), pair.count, handle_of(scalar), OpHandle(call.op).get());
  if (first_difference(scalar, likeness_of_results(pair), 2, reference.expected(0, 0), result.data(), pair.count) < 0)
    return std::nullopt;
  return fmt::format("the library's own MPI_Reduce_local gets {} on {} wrong", name_of(call.op), scalar.name);
}

}  // namespace collcheck::real
