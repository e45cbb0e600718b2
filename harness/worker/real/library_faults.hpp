// Tells the library's own faults from those of the checked code.
#pragma once

#include <optional>
#include <string>

#include "common/model/case.hpp"
#include "worker/watch/collective_call.hpp"

namespace collcheck::real {

// Says which op of the case the library gets wrong by itself, so that no algorithm is blamed for that.
std::optional<std::string> find_wrong_op(const Case& c);

// Likewise, for one that it returns an error for. `call` is the index of the first call that has it.
struct RefusedOp {
  std::int64_t call = 0;
  std::string words;
};
std::optional<RefusedOp> find_refused_op(const Case& c);

// Where the caller of the target wants its request.
inline const MPI_Request* callers_request = nullptr;
// The functions that were stood in for in this case.
inline std::set<std::string> replaced_functions;

// Plain collectives stand in for the library's when a failed case of loaded code is run again. If the failure goes
// away, it was the library's. Returns false if the library's own is to be called.
bool stand_in_plainly(Operation operation, const watch::CollectiveCall& call, MPI_Request* request);
int reduce_local_or_plainly(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op);

}  // namespace collcheck::real
