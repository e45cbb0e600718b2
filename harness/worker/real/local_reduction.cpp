#include "worker/real/local_reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/reference/compare.hpp"
#include "common/reference/reference.hpp"
#include "worker/call/user_op.hpp"
#include "worker/real/mpi_errors.hpp"

namespace collcheck::real {
namespace {

// Past the widest vector instruction, with a rest.
constexpr int probed_elements = 131;

// `stretch` elements at a time, since a library may have other code for long vectors.
bool is_wrong_locally(const Call& call, int stretch) {
  Call pair;
  pair.operation = Operation::named("allreduce");
  pair.type = call.type;
  pair.op = call.op;
  pair.count = probed_elements;
  const Reference reference(pair, 2, 0);
  const Scalar& scalar = call.type.scalar();
  std::vector<std::byte> result(reference.input(1, 0),
                                reference.input(1, 0) + std::ptrdiff_t{pair.count} * scalar.size);
  for (int first = 0; first < pair.count; first += stretch) {
    const std::ptrdiff_t offset = std::ptrdiff_t{first} * scalar.size;
    MPI_Reduce_local(reference.input(0, 0) + offset, result.data() + offset, std::min(stretch, pair.count - first),
                     handle_of(scalar), OpHandle(call.op).get());
  }
  return first_difference(scalar, likeness_of_results(pair), 2, reference.expected(0, 0), result.data(), pair.count) >=
         0;
}

// The error of a call without a communicator goes to one of these two, depending on the version of MPI.
bool is_refused(const Call& call) {
  std::array<std::max_align_t, 4> operands{};
  const std::array<MPI_Comm, 2> comms = {MPI_COMM_WORLD, MPI_COMM_SELF};
  for (MPI_Comm comm : comms) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int code =
      MPI_Reduce_local(operands.data(), &operands[2], 1, handle_of(call.type.scalar()), OpHandle(call.op).get());
  std::for_each(comms.begin(), comms.end(), report_errors_of);
  return code != MPI_SUCCESS;
}

// The most that one use of the op may be given. Loaded code may pad its vectors.
int longest_operand(const Case& c, const Call& call) {
  if (c.target.family->is_loaded() || call.huge) return probed_elements;
  const int most_blocks = c.intercomm ? c.comm_size() * c.comm_size() : c.comm_size();
  const int blocks = call.operation->name.starts_with("reduce_scatter") ? most_blocks : 1;
  return std::clamp(std::min(call.largest_count(), probed_elements) * blocks, 1, probed_elements);
}

}  // namespace

std::optional<RefusedOp> find_refused_op(const Case& c) {
  for (std::size_t index = 0; index <= c.after.size(); ++index) {
    const Call& call = index < c.after.size() ? c.after[index] : c.call;
    if (!call.operation->reduces() || is_user_op(call.op) || !is_refused(call)) continue;
    return RefusedOp{
        static_cast<std::int64_t>(index),
        fmt::format("the library's own MPI_Reduce_local refuses {} on {}", name_of(call.op), call.type.scalar().name)};
  }
  return std::nullopt;
}

std::optional<std::string> find_wrong_op(const Case& c) {
  std::vector<Call> calls = c.after;
  calls.push_back(c.call);
  for (const Call& call : calls) {
    if (!call.operation->reduces() || is_user_op(call.op) || !is_wrong_locally(call, longest_operand(c, call)))
      continue;
    return fmt::format("the library's own MPI_Reduce_local gets {} on {} wrong", name_of(call.op),
                       call.type.scalar().name);
  }
  return std::nullopt;
}

}  // namespace collcheck::real
