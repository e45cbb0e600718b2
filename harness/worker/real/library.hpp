// MPICH or Open MPI, as worker/watch needs it.
#pragma once

#include "worker/watch/library.hpp"

namespace collcheck::real {

// Of the first `size` members of one of its groups.
std::vector<int> job_ranks_in(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group*), int size);

// One run of a case on this process, from its start to its end.
class OwnRun : public CaseRun {
 public:
  // Only one that `leaves_notes` is compared with the other ranks'.
  OwnRun(const Case& its_case, const RunOptions& its_options, int case_rank, bool leaves_notes);
  OwnRun(OwnRun&&) = delete;
  ~OwnRun();

  watch::Rank rank;
  MPI_Comm callers_comm = MPI_COMM_NULL;  // on which the application has the case's traffic= pending
  int notes_left;
  std::map<MPI_Comm, watch::CommFacts> communicators;
  std::deque<std::vector<int>> member_lists;
  std::map<std::vector<int>, std::uint64_t> communicators_by_members;
  std::set<std::pair<MPI_Datatype, int>> attributes_of_predefined_types;
};

}  // namespace collcheck::real
