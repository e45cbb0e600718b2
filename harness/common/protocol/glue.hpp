// How a worker calls the statements of a project file. The driver compiles them into functions with these names.
#pragma once

namespace collcheck::glue {

// int f(void)
constexpr const char* setup = "collcheck_setup";
constexpr const char* cleanup = "collcheck_cleanup";

// void f(char** begin, char** end): the bytes of all entries' `state` in C, to be put back after each communicator.
constexpr const char* state = "collcheck_state";

// const char* f(int code): the name under which `refuses` lists the code, or null. A number follows the prefix.
constexpr const char* refusals_prefix = "collcheck_refusals_";

// An entry's function is named with this, its operation, "_" and its own name.
constexpr const char* entry_prefix = "entry_";

// It takes the collective's parameters, and then
// (MPI_Request* request, int* flag, int step, const int* choices), with an index into each parameter's values.
enum class Step { comm_setup, call, wait, test, comm_cleanup };

}  // namespace collcheck::glue
