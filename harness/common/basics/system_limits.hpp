// What Linux says of processes, the limits that a shell or a batch system sets on one, and the words for meeting those.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace collcheck {

struct ProcessStatus {
  char state = '?';  // R: ready to run, S: asleep, T: stopped, ...
  pid_t parent = 0;
  pid_t group = 0;
  int threads = 0;
  double processor_seconds = 0;
  std::uint64_t start = 0;  // in clock ticks; it tells two processes with one id apart
  std::size_t address_bytes = 0;
  std::size_t resident_bytes = 0;
};

// Nothing if it has gone.
std::optional<ProcessStatus> process_status(pid_t process);

// In ascending order.
std::vector<pid_t> all_processes();

// Whether this process has a child, running or not, that it has not waited for.
[[nodiscard]] bool has_child_process();

// By one of the signals that people and batch systems send. Work that ends so is tried this often in all.
[[nodiscard]] bool was_killed(int wait_status);
constexpr int tries_if_killed = 3;

// Of RLIMIT_NOFILE or its kin. INT64_MAX if there is none.
std::int64_t soft_limit(int resource);

// In bytes: the lower of ulimit -v and ulimit -d, which both count addresses that are only reserved.
std::optional<std::size_t> address_limit();

// "the limit on address space of 8192 MiB (ulimit -v)", if there is one.
std::string address_limit_name();

// So many eighths of what that limit leaves beside a worker's code and stacks. SIZE_MAX if there is none.
std::size_t address_share(std::size_t eighths);

// How many separate stretches of memory the kernel lets a process have: vm.max_map_count.
std::size_t mapping_limit();

// What strerror() or what() says, with the limit that may be behind it.
std::string error_text(int error);
std::string error_text(const std::exception& error);

}  // namespace collcheck
