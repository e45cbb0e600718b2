// What a tool in this process has seen, as symptoms of the running case.
#pragma once

#include <vector>

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// All of these need a tool.

// Reports the errors that the tool has logged, as those of the running rank, and returns whether there were any. An
// error that leaves the rest of the case without meaning ends the process.
bool report_tool_errors();

// Has the tool describe an access to a byte that it forbids, and ends the process. `what` is "sends 8 bytes".
[[noreturn]] void report_forbidden_access(const void* address, const Witness& rank, const std::string& what,
                                          bool writes, const Frames& site);

// Valgrind logs an error only once in a process, so one that has had an error must not run another case.
inline bool has_tool_reported = false;

// Adds what a dead process left in the log to the account of its death.
void add_last_tool_errors(Observation& death);

// Checks the heap for leaks. Those of the records' `leaks` that the tool finds too become its own, and those that only
// the tool finds are added.
void confirm_leaks(std::vector<Symptom>& leaks);

// Checks the heap for leaks that no record knows of. Unless it is clear which case left them, it asks the parent, by
// the black box, to run the cases again with a check after each.
void look_for_unrecorded_leaks();

// The cases that have begun since the latest leak check, the running one included.
inline int cases_since_leak_check = 0;

// Throws HarnessError unless the tool sees an overflow and a leak that are made for it.
void check_memory_tool();

}  // namespace collcheck::sim
