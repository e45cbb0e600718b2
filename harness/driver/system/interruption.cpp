#include "driver/system/interruption.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/basics/errors.hpp"

namespace collcheck {
namespace {

std::atomic<bool> interrupted = false;
int printing_error = 0;

// Fixed and lock-free, since a signal handler reads it.
std::array<std::atomic<pid_t>, 4096> process_groups{};

void on_interruption(int /*signal*/) {
  interrupted = true;
  // Whoever reads the output has probably had the same signal.
  std::signal(SIGPIPE, SIG_IGN);
  for (const std::atomic<pid_t>& slot : process_groups) {
    if (const pid_t group = slot; group != 0) kill(-group, SIGKILL);
  }
}

bool replace_process_group(pid_t old_group, pid_t new_group) {
  for (std::atomic<pid_t>& slot : process_groups) {
    if (pid_t expected = old_group; slot.compare_exchange_strong(expected, new_group)) return true;
  }
  return false;
}

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = &on_interruption;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Under nohup it stays ignored.
  struct sigaction before {};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

bool is_interrupted() { return interrupted; }

void throw_if_interrupted() {
  if (interrupted) throw Interrupted();
}

void show(std::FILE* stream, std::string_view text) {
  const bool is_written = std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!is_written && stream == stdout && printing_error == 0) printing_error = errno;
}

std::string why_output_is_lost() {
  show(stdout, "");
  if (printing_error == 0 && std::ferror(stdout) == 0) return "";
  return fmt::format("cannot write standard output: {}", std::strerror(printing_error != 0 ? printing_error : EIO));
}

void register_process_group(pid_t group) {
  if (!replace_process_group(0, group)) throw HarnessError("too many child processes");
  if (interrupted) kill(-group, SIGKILL);
}

void unregister_process_group(pid_t group) { replace_process_group(group, 0); }

}  // namespace collcheck
