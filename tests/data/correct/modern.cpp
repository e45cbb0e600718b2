// Correct collectives with the habits of C++.
#include <mpi.h>

#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

std::vector<int> global_table(100, 1);
thread_local std::vector<int> thread_table;

struct alignas(128) Aligned {
  char bytes[128];
};

std::map<std::string, int>& statistics() {
  static std::map<std::string, int> calls;
  return calls;
}

// Null for no data, as an empty vector gives it.
class Scratch {
 public:
  Scratch(int count, MPI_Datatype type) {
    MPI_Aint lb = 0, extent = 0, true_extent = 0;
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb_, &true_extent);
    if (count > 0) bytes_.resize(true_extent + (count - 1) * extent);
  }
  void* origin() { return bytes_.empty() ? nullptr : bytes_.data() - true_lb_; }

 private:
  std::vector<char> bytes_;
  MPI_Aint true_lb_ = 0;
};

}  // namespace

namespace mine {

int vectors(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  Scratch left(count, type);
  if (in != MPI_IN_PLACE) MPI_Sendrecv(in, count, type, rank, 1, out, count, type, rank, 1, comm, MPI_STATUS_IGNORE);
  if (rank > 0) {
    MPI_Recv(left.origin(), count, type, rank - 1, 0, comm, MPI_STATUS_IGNORE);
    MPI_Reduce_local(left.origin(), out, count, type, op);
  }
  if (rank + 1 < size) MPI_Send(out, count, type, rank + 1, 0, comm);
  std::vector<MPI_Request> requests(2);
  MPI_Ibarrier(comm, &requests[0]);
  MPI_Ibcast(out, count, type, size - 1, comm, &requests[1]);
  for (int index = 0; index != MPI_UNDEFINED;) MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE);
  return MPI_SUCCESS;
}

}  // namespace mine

extern "C" int statics_and_exceptions(MPI_Comm comm) {
  std::ostringstream name;
  name << "a name too long for a short string " << global_table.size();
  ++statistics()[name.str() + std::to_string(1)];
  std::cout << name.str() << '\n';
  thread_table.assign(3, 1);
  const auto aligned = std::make_unique<Aligned[]>(2);
  const auto shared = std::make_shared<std::vector<int>>(global_table);
  const std::function<int()> barrier = [shared, comm] { return MPI_Barrier(comm); };
  try {
    const std::vector<int> unwound(10);
    throw std::runtime_error(name.str());
  } catch (const std::exception&) {
    return barrier();
  }
}
