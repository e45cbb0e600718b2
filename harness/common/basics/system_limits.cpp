#include "common/basics/system_limits.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <new>
#include <system_error>

namespace collcheck {

std::optional<ProcessStatus> process_status(pid_t process) {
  const int file = open(fmt::format("/proc/{}/stat", process).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 1024> text{};
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  // The name, in parentheses, may hold anything.
  char* next = is_read ? std::strrchr(text.data(), ')') : nullptr;
  if (next == nullptr) return std::nullopt;
  const char state = next[2];
  next += 3;
  std::array<std::uint64_t, 25> field{};  // numbered as in proc(5)
  for (std::size_t number = 4; number < field.size(); ++number) field.at(number) = std::strtoull(next, &next, 10);
  return ProcessStatus{state,
                       static_cast<pid_t>(field[4]),
                       static_cast<pid_t>(field[5]),
                       static_cast<int>(field[20]),
                       static_cast<double>(field[14] + field[15]) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                       field[22],
                       field[23],
                       field[24] * static_cast<std::size_t>(getpagesize())};
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), &closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const pid_t process = std::atoi(entry->d_name); process > 0) processes.push_back(process);
  }
  return processes;
}

bool has_child_process() {
  siginfo_t any{};
  return waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool was_killed(int wait_status) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGHUP || signal == SIGINT;
}

std::int64_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

std::optional<std::size_t> address_limit() {
  const std::int64_t bytes = std::min(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
  return bytes == INT64_MAX ? std::nullopt : std::optional<std::size_t>(bytes);
}

std::string address_limit_name() {
  return fmt::format("the limit on address space of {} MiB (ulimit -{})", address_limit().value_or(0) >> 20,
                     soft_limit(RLIMIT_AS) <= soft_limit(RLIMIT_DATA) && address_limit() ? 'v' : 'd');
}

std::size_t address_share(std::size_t eighths) {
  constexpr std::size_t set_aside_mib = 1024;
  const std::optional<std::size_t> limit = address_limit();
  return limit ? ((std::max(*limit >> 20, set_aside_mib) - set_aside_mib) / 8 * eighths) << 20 : SIZE_MAX;
}

std::size_t mapping_limit() {
  std::size_t most = SIZE_MAX;
  std::ifstream("/proc/sys/vm/max_map_count") >> most;
  return most;
}

std::string error_text(int error) {
  std::string text = std::strerror(error);
  if (error == EMFILE)
    text += fmt::format(", under the limit on open files of {} (ulimit -n)", soft_limit(RLIMIT_NOFILE));
  if (error == EAGAIN) text += ", under the limit on processes (ulimit -u, or the cgroup's pids.max)";
  // A thread whose stack does not fit fails with EAGAIN.
  if ((error == ENOMEM || error == EAGAIN) && address_limit())
    text += fmt::format(", {}under {}", error == EAGAIN ? "or " : "", address_limit_name());
  return text;
}

std::string error_text(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return error_text(ENOMEM);
  std::string text = error.what();
  if (const auto* of_system = dynamic_cast<const std::system_error*>(&error)) {
    const std::string plain = of_system->code().message();
    if (const std::size_t at = text.find(plain); at != std::string::npos)
      text.replace(at, plain.size(), error_text(of_system->code().value()));
  }
  return text;
}

}  // namespace collcheck
