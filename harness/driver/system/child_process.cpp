#include "driver/system/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "common/basics/errors.hpp"
#include "common/basics/processes.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

CommandResult look_up_program(const std::string& name) {
  return capture_output_of({"/bin/sh", "-c", "command -v \"$1\"", "sh", name});
}

// Such a failure is not the fault of the user's input.
void throw_if_starved(const std::string& program, const std::string& output) {
  const auto tells_of = [&](int error) { return output.find(std::strerror(error)) != std::string::npos; };
  if (tells_of(ENOSPC) || tells_of(EDQUOT)) throw_for_full_tmpdir();
  for (const int error : {EMFILE, EAGAIN, ENOMEM}) {
    if (tells_of(error)) throw HarnessError("{} fails: {}", program, error_text(error));
  }
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, const std::vector<int>& descriptors,
                           std::vector<std::string> environment, OnInterruption on_interruption) {
  throw_if_interrupted();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw HarnessError("cannot make a socket: {}", error_text(errno));
  socket_ = ends[0];
  std::vector<char*> arguments = c_strings(command);
  arguments.push_back(nullptr);
  environment.push_back(tree_.mark());
  std::vector<char*> variables = c_strings(environment);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    if (std::ranges::none_of(environment, [&](const std::string& own) { return own.starts_with(name); }))
      variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int descriptor : descriptors) posix_spawn_file_actions_adddup2(&actions, ends[1], descriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  // A fault that reads a stale pointer should do the same in a replay. Containers may forbid this, which only costs
  // that.
  personality(ADDR_NO_RANDOMIZE);
  // The checked cases run in grandchildren, which must be reaped here when their parent is killed.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int error = posix_spawnp(&pid_, arguments.front(), &actions, &attributes, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  close(ends[1]);
  if (error != 0) {
    close(socket_);
    throw HarnessError("cannot start {}: {}", command.front(), error_text(error));
  }
  tree_.set_root(pid_);
  if (on_interruption == OnInterruption::kill) register_process_group(pid_);
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    tree_.kill_all();
    wait();
  }
  close(socket_);
}

bool ChildProcess::has_ended() const {
  siginfo_t ended{};
  return waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

void ChildProcess::ask_to_end() const { kill(pid_, SIGTERM); }

void ChildProcess::limit_open_files(std::size_t most) const {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, most);
  prlimit(pid_, RLIMIT_NOFILE, &limit, nullptr);
}

std::optional<int> ChildProcess::exit_status() const {
  siginfo_t ended{};
  waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT | WNOHANG);
  if (ended.si_pid == 0) return std::nullopt;
  return ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status;
}

int ChildProcess::wait() {
  const pid_t group = std::exchange(pid_, 0);
  siginfo_t ended{};
  waitid(P_PID, static_cast<id_t>(group), &ended, WEXITED | WNOWAIT);
  unregister_process_group(group);
  std::vector<pid_t> rest = tree_.kill_all();
  int status = 0;
  waitpid(group, &status, 0);
  // Each becomes a child of this process, which is a subreaper, once its parent has gone.
  while (std::erase_if(rest, [](pid_t process) { return waitpid(process, nullptr, 0) == process; }) > 0) {
  }
  return status;
}

CommandResult capture_output_of(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  for (int tries = 1;; ++tries) {
    ChildProcess child(command, {STDOUT_FILENO, STDERR_FILENO}, environment);
    std::string output;
    std::array<char, 4096> chunk{};
    for (ssize_t got = 0; (got = read(child.socket(), chunk.data(), chunk.size())) > 0;)
      output.append(chunk.data(), static_cast<std::size_t>(got));
    const int status = child.wait();
    throw_if_interrupted();
    // Clang outlives a linker that is killed.
    if (!was_killed(status) && output.find("linker command failed due to signal") == std::string::npos) {
      if (status != 0) throw_if_starved(command.front(), output);
      return {status == 0, output};
    }
    if (tries < tries_if_killed) continue;
    if (child.tree().overrun() == Overrun::memory) throw HarnessError("{}", past_memory_limit(command.front()));
    throw HarnessError("{} is killed each time that it is started\n{}", command.front(), trim(output));
  }
}

bool is_program(const std::string& name) { return look_up_program(name).succeeded; }

std::string require_program(const std::string& name, const std::string& package) {
  const CommandResult found = look_up_program(name);
  if (!found.succeeded) throw InputError("{} is missing; install the package {}", name, package);
  return std::string(trim(found.output));
}

}  // namespace collcheck
