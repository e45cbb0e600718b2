// A bundled or user target. In each run of a case, each rank lives through what a process would: constructors, setup,
// the calls, the clean-up and destructors. Then its statics are as they were.
#pragma once

#include "worker/call/loaded_entry.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::watch {

// Makes sure of a copy for each of that many processes. Throws InputError if the library or a symbol is wrong.
void load_code(const CodeLocation& code, int processes);
const ProgramCopy& program_of(int process);

// All of these are for the running rank. It frees `world`.
void begin_loaded_rank(MPI_Comm world, std::int64_t repeat);
LoadedEntry& loaded_entry();
MPI_Comm own_self();
int start_loaded_code();
int call_loaded(const Arguments& arguments, MPI_Request* request);
int end_loaded_rank();

// In a handler: reports what the running rank has thrown and ends the case, unless the rank was failed on purpose.
void report_exception(const char* detail = nullptr);

// Once all ranks are done, with the rank's live blocks. Mappings and file descriptors are then released, for the sake
// of the next case.
void add_leaks(Leaks& leaks, Rank& own, std::vector<const alloc::Allocation*> blocks);
// Likewise: the calls of that process which no other has answered. A collective counts only in a case without faults.
void report_unanswered(int process, Reporter& reporter, bool has_faults);
void reset_loaded_code(int processes);

}  // namespace collcheck::watch
