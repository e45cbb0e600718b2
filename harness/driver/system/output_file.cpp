#include "driver/system/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <optional>
#include <random>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/system/owned_descriptor.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

int standard_output = STDOUT_FILENO;

bool is_descriptor_link(const fs::path& path) {
  std::error_code absent;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", absent);
}

// Where the links lead, even if nothing is there.
fs::path destination_of(fs::path path) {
  constexpr int most_links = 40;
  if (path == standard_output_name) return "/proc/self/fd/1";
  std::error_code absent;
  path = fs::absolute(path);
  for (int links = 0; links < most_links && fs::is_symlink(path, absent) && !is_descriptor_link(path); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  const fs::path directory = fs::canonical(path.parent_path(), absent);
  return absent ? path : directory / path.filename();
}

// Opening /dev/stdout anew would fail for a socket, and lose the position in a file.
std::optional<int> descriptor_named(const fs::path& path) {
  const fs::path destination = destination_of(path);
  if (!is_descriptor_link(destination)) return std::nullopt;
  const int number = std::atoi(destination.filename().c_str());
  return number == STDOUT_FILENO ? standard_output : number;
}

std::optional<struct stat> status_of_file(const fs::path& path) {
  struct stat status {};
  const std::optional<int> descriptor = descriptor_named(path);
  return (descriptor ? fstat(*descriptor, &status) : stat(path.c_str(), &status)) == 0 ? std::optional(status)
                                                                                       : std::nullopt;
}

bool write_all(int descriptor, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (written < 0) return false;
    rest.remove_prefix(written);
  }
  return true;
}

[[noreturn]] void fail_to_write(const fs::path& path, int error = errno) {
  throw HarnessError("cannot write {}: {}", path.string(), std::strerror(error));
}

void write_stream(const fs::path& path, std::string_view content) {
  const std::optional<int> own = descriptor_named(path);
  const OwnedDescriptor stream(own ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                                   : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (stream.get() < 0 || !write_all(stream.get(), content)) fail_to_write(path);
}

// Only root may give a file away, but its owner may keep its group.
void copy_permissions(const struct stat& old, int file) {
  std::ignore = fchown(file, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
  fchmod(file, old.st_mode & ALLPERMS);
}

// Whoever has held the lock before has put another file in the place of the locked one.
OwnedDescriptor lock_file(const fs::path& path) {
  for (;;) {
    OwnedDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
    if (file.get() < 0) fail_to_write(path);
    // A file system without locks is no reason to lose a run's findings.
    if (flock(file.get(), LOCK_EX) != 0 || is_same_file(path, fmt::format("/proc/self/fd/{}", file.get()))) return file;
  }
}

}  // namespace

void reserve_standard_output() {
  standard_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool is_stream(const fs::path& path) {
  std::error_code absent;
  return descriptor_named(path) || fs::is_other(path, absent);
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  const std::optional<struct stat> first = status_of_file(one);
  const std::optional<struct stat> second = status_of_file(other);
  if (!first || !second) return destination_of(one) == destination_of(other);
  return first->st_dev == second->st_dev && first->st_ino == second->st_ino && !S_ISCHR(first->st_mode);
}

void require_writable(const fs::path& path) {
  const auto refuse = [&](const char* why) { throw InputError("cannot write {}: {}", path.string(), why); };
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) refuse("it is not open for writing");
    return;
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(std::strerror(errno));
  if (fs::is_directory(path)) refuse("it is a directory");
  if (!is_stream(path) && access(destination_of(path).parent_path().c_str(), W_OK) != 0) refuse(std::strerror(errno));
}

void write_whole(const fs::path& path, std::string_view content) {
  if (is_stream(path)) return write_stream(path, content);
  const fs::path destination = destination_of(path);
  const std::optional<struct stat> old = status_of_file(destination);
  // Machines that share a directory may have the same process ids.
  const fs::path draft = destination.parent_path() / fmt::format(".collcheck-{:08x}.tmp", std::random_device()());
  OwnedDescriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (file.get() < 0) fail_to_write(path);
  if (old) copy_permissions(*old, file.get());
  if (write_all(file.get(), content) && (!old || fsync(file.get()) == 0) && close(file.release()) == 0 &&
      std::rename(draft.c_str(), destination.c_str()) == 0)
    return;
  const int error = errno;
  unlink(draft.c_str());
  fail_to_write(path, error);
}

void update_whole(const fs::path& path, const std::function<std::string(const std::string&)>& updated) {
  if (is_stream(path)) return write_stream(path, updated(""));
  const bool is_new = !fs::exists(path);
  const OwnedDescriptor lock = lock_file(path);
  const std::string old = read_text_file(path);
  try {
    if (const std::string content = updated(old); content != old) write_whole(path, content);
  } catch (...) {
    if (is_new && old.empty()) unlink(destination_of(path).c_str());
    throw;
  }
}

}  // namespace collcheck
