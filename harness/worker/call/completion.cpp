#include "worker/call/completion.hpp"

namespace collcheck {

int try_to_complete(Completion style, std::span<MPI_Request> requests, std::size_t first_open,
                    const std::function<void(std::size_t)>& done) {
  const int count = static_cast<int>(requests.size());
  const bool takes_several = style == Completion::waitsome || style == Completion::testsome;
  std::vector<int> indices(takes_several ? requests.size() : 1, static_cast<int>(first_open));
  int flag = 1;
  // MPI_UNDEFINED stands for every request.
  int completed = style == Completion::waitall || style == Completion::testall ? MPI_UNDEFINED : 1;
  const CompletionFunctions& mpi = completion_functions;
  MPI_Request* all = requests.data();
  const int code = style == Completion::wait      ? mpi.wait(all + first_open, MPI_STATUS_IGNORE)
                   : style == Completion::test    ? mpi.test(all + first_open, &flag, MPI_STATUS_IGNORE)
                   : style == Completion::waitall ? mpi.waitall(count, all, MPI_STATUSES_IGNORE)
                   : style == Completion::testall ? mpi.testall(count, all, &flag, MPI_STATUSES_IGNORE)
                   : style == Completion::waitany ? mpi.waitany(count, all, indices.data(), MPI_STATUS_IGNORE)
                   : style == Completion::testany ? mpi.testany(count, all, indices.data(), &flag, MPI_STATUS_IGNORE)
                   : style == Completion::waitsome
                       ? mpi.waitsome(count, all, &completed, indices.data(), MPI_STATUSES_IGNORE)
                       : mpi.testsome(count, all, &completed, indices.data(), MPI_STATUSES_IGNORE);
  if (code != MPI_SUCCESS || flag == 0) return code;
  if (completed == MPI_UNDEFINED || indices.front() == MPI_UNDEFINED) {
    for (std::size_t index = 0; index < requests.size(); ++index) done(index);
  } else {
    for (int i = 0; i < completed; ++i) done(static_cast<std::size_t>(indices[i]));
  }
  return code;
}

}  // namespace collcheck
