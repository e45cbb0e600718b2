// Ctrl-C, SIGTERM and SIGHUP: the child processes end at once, and the threads that waited on them unwind.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

namespace collcheck {

struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

void catch_interruptions();
[[nodiscard]] bool is_interrupted();
void throw_if_interrupted();

// Like printing, but it never throws: the reports must still be written when the terminal has gone or its disk is full.
void show(std::FILE* stream, std::string_view text);

// Empty if all that was printed has reached standard output.
std::string why_output_is_lost();

// The process groups to end.
void register_process_group(pid_t group);
void unregister_process_group(pid_t group);

}  // namespace collcheck
