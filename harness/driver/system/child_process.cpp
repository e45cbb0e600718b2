#include "driver/system/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

// Without the pages of files, which processes share and the system can take back.
std::size_t own_memory_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  std::size_t kib = 0;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("RssAnon:") || line.starts_with("RssShmem:"))
      kib += std::stoull(line.substr(line.find(':') + 1));
  }
  return kib << 10;
}

// MPICH 5 removes these only in MPI_Finalize. Whatever else is mapped from there may be someone else's.
void remove_shared_memory_of(pid_t process) {
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t start = line.find(" /dev/shm/mpich_"); start != std::string::npos)
      unlink(line.substr(start + 1).c_str());
  }
}

// Each child with all that descends from it. A launcher's daemons and ranks leave its process group, and may lose
// their parents, but they inherit its environment. A thread keeps the trees within their limits.
class Forest {
 public:
  struct Tree {
    pid_t root = 0;
    std::size_t most_processes = SIZE_MAX;
    Overrun overrun = Overrun::none;
    std::map<pid_t, ProcessStatus> members;
  };

  std::mutex mutex;
  std::map<std::string, Tree> trees;  // by mark

  void update() {
    const std::vector<pid_t> processes = all_processes();
    std::erase_if(strangers_, [&](const auto& entry) { return !std::ranges::binary_search(processes, entry.first); });
    for (auto& [mark, tree] : trees) {
      std::erase_if(tree.members, [](const auto& member) {
        return process_status(member.first).value_or(ProcessStatus()).start != member.second.start;
      });
    }
    for (const pid_t process : processes) tree_of(process);
  }

  // All stop first: one that saw another die would act on it, and might start something new.
  std::vector<pid_t> kill_all(Tree& tree) {
    if (tree.root != 0) kill(-tree.root, SIGSTOP);
    std::set<pid_t> stopped;
    for (std::size_t before = SIZE_MAX; before != stopped.size();) {
      before = stopped.size();
      update();
      for (const auto& [process, status] : tree.members) {
        if (stopped.insert(process).second) kill(process, SIGSTOP);
      }
    }
    for (const pid_t process : stopped) remove_shared_memory_of(process);
    for (const pid_t process : stopped) kill(process, SIGKILL);
    if (tree.root != 0) kill(-std::exchange(tree.root, 0), SIGKILL);
    return {stopped.begin(), stopped.end()};
  }

 private:
  // Null for a stranger. Between fork and exec a process has yet to get its mark, so a young one is looked at again.
  Tree* tree_of(pid_t process) {
    constexpr int looks_at_a_stranger = 10;
    if (const auto seen = strangers_.find(process); seen != strangers_.end() && seen->second >= looks_at_a_stranger)
      return nullptr;
    for (auto& [mark, tree] : trees) {
      if (tree.members.contains(process)) return &tree;
    }
    const std::optional<ProcessStatus> status = process_status(process);
    if (!status) return nullptr;
    const bool is_old = status->start < own_start_ || process == getpid();
    if (Tree* tree = is_old ? nullptr : tree_by_descent(process, *status)) {
      strangers_.erase(process);
      tree->members[process] = *status;
      return tree;
    }
    strangers_[process] += is_old ? looks_at_a_stranger : static_cast<int>(status->parent != getpid());
    return nullptr;
  }

  Tree* tree_by_descent(pid_t process, const ProcessStatus& status) {
    for (auto& [mark, tree] : trees) {
      if (tree.root != 0 && status.group == tree.root) return &tree;
    }
    if (Tree* tree = tree_of(status.parent)) return tree;
    const std::string environment = read_bytes(fmt::format("/proc/{}/environ", process)).value_or("");
    for (auto& [mark, tree] : trees) {
      if (environment.find(mark) != std::string_view::npos) return &tree;
    }
    return nullptr;
  }

  void stop(Tree& tree, Overrun overrun) {
    tree.overrun = overrun;
    kill_all(tree);
  }

  void keep_limits() {
    update();
    std::size_t total = 0;
    std::pair<std::size_t, Tree*> largest{0, nullptr};
    for (auto& [mark, tree] : trees) {
      if (tree.root != 0 && tree.members.size() > tree.most_processes) stop(tree, Overrun::processes);
      if (tree.root == 0) continue;
      std::size_t bytes = 0;
      for (const auto& [process, status] : tree.members) bytes += own_memory_of(process);
      total += bytes;
      if (bytes > largest.first) largest = {bytes, &tree};
    }
    if (largest.second != nullptr && total > memory_limit()) stop(*largest.second, Overrun::memory);
  }

  void keep_watch(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    // A look costs time for each process, and jobs of real ranks have a hundred.
    constexpr std::size_t shortest_ms = 100;
    constexpr std::size_t longest_ms = 500;
    for (std::size_t pause_ms = shortest_ms;
         !never.wait_for(lock, stop, std::chrono::milliseconds(pause_ms), [&] { return stop.stop_requested(); });) {
      keep_limits();
      std::size_t processes = 0;
      for (const auto& [mark, tree] : trees) processes += tree.members.size();
      pause_ms = std::clamp(5 * processes, shortest_ms, longest_ms);
    }
  }

  std::uint64_t own_start_ = process_status(getpid()).value_or(ProcessStatus()).start;
  std::map<pid_t, int> strangers_;  // how often each has been looked at
  std::jthread watcher_{[this](const std::stop_token& stop) { keep_watch(stop); }};
};

Forest& forest() {
  static Forest only;
  return only;
}

template <class Work>
auto with_tree(const std::string& mark, Work work) {
  const std::lock_guard lock(forest().mutex);
  return work(forest().trees[mark]);
}

// Returns the processes, which are yet to be waited for.
std::vector<pid_t> kill_tree(const std::string& mark) {
  return with_tree(mark, [](Forest::Tree& tree) { return forest().kill_all(tree); });
}

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  return transformed(words, [](const std::string& word) { return const_cast<char*>(word.c_str()); });
}

// As a shell looks for it. Empty if it is not there.
std::string program_on_path(const std::string& name) {
  const char* given = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  std::istringstream folders(is_path ? ":"
                                     : std::string(given == nullptr ? "/usr/local/bin:/usr/bin:/bin" : given) + ":");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (std::error_code absent; is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0) return file;
  }
  return "";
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
  forest();  // its thread may fail to start, and then there must be no child
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw HarnessError("cannot make a socket: {}", error_text(errno));
  socket_ = OwnedDescriptor(ends[0]);
  std::vector<char*> arguments = c_strings(command);
  arguments.push_back(nullptr);
  std::random_device device;
  environment.push_back(mark_ = fmt::format("COLLCHECK_TREE={:08x}{:08x}", device(), device()));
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
  if (error != 0) throw HarnessError("cannot start {}: {}", command.front(), error_text(error));
  with_tree(mark_, [&](Forest::Tree& tree) { tree.root = pid_; });
  if (on_interruption == OnInterruption::kill) register_process_group(pid_);
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    kill_tree(mark_);
    wait();
  }
  const std::lock_guard lock(forest().mutex);
  forest().trees.erase(mark_);
}

void ChildProcess::limit_growth() {
  with_tree(mark_, [](Forest::Tree& tree) {
    forest().update();
    tree.most_processes = 64 + 4 * tree.members.size();
  });
}

Overrun ChildProcess::overrun() const {
  return with_tree(mark_, [](const Forest::Tree& tree) { return tree.overrun; });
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
  std::vector<pid_t> rest = kill_tree(mark_);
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
    if (child.overrun() == Overrun::memory) throw HarnessError("{}", past_memory_limit(command.front()));
    throw HarnessError("{} is killed each time that it is started\n{}", command.front(), trim(output));
  }
}

bool is_program(const std::string& name) { return !program_on_path(name).empty(); }

std::string require_program(const std::string& name, const std::string& package) {
  std::string file = program_on_path(name);
  if (file.empty()) throw InputError("{} is missing; install the package {}", name, package);
  return file;
}

}  // namespace collcheck
