#include "worker/loader/captured_output.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/basics/errors.hpp"
#include "common/protocol/overrun.hpp"

namespace collcheck {
namespace {

constexpr char noise_mark = '\x1e';  // up to the end of the line
constexpr off_t most_searched = 64 << 10;

std::string output_from(off_t start, std::size_t most_bytes) {
  std::string text(most_bytes, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(0, pread(STDERR_FILENO, text.data(), text.size(), start))));
  return text;
}

std::string last_output(std::size_t most_bytes) {
  return output_from(std::max<off_t>(0, lseek(STDERR_FILENO, 0, SEEK_END) - static_cast<off_t>(most_bytes)),
                     most_bytes);
}

}  // namespace

void capture_output() {
  const int file = memfd_create("output", 0);
  fcntl(file, F_SETFL, O_APPEND);
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);
  close(file);
}

void drop_output() {
  if (ftruncate(STDERR_FILENO, 0) != 0) throw HarnessError("cannot clear the captured output");
}

std::size_t trim_output() {
  const off_t size = std::max<off_t>(0, lseek(STDERR_FILENO, 0, SEEK_END));
  if (size > 2 * most_searched)
    fallocate(STDERR_FILENO, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, most_searched, size - 2 * most_searched);
  return static_cast<std::size_t>(size);
}

void unbuffer_output() {
  std::fflush(stdout);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

void write_as_noise(std::string_view text) {
  std::string marked;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    marked += noise_mark + std::string(line) + '\n';
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, marked.data(), marked.size());
}

std::string printed_output() {
  std::string text = last_output(most_searched);
  for (std::size_t at = 0; (at = text.find(noise_mark, at)) != std::string::npos;)
    text.erase(at, std::min(text.find('\n', at), text.size()) + 1 - at);
  return last_lines_within(text, most_output_bytes);
}

std::string start_of_output(std::size_t most_bytes) { return output_from(0, most_bytes); }

std::string end_of_output(std::size_t most_bytes) {
  std::string text = last_output(most_bytes);
  std::ranges::replace(text, noise_mark, '\n');
  return text;
}

}  // namespace collcheck
