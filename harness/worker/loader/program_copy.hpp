// One rank's copies of a target's shared object and its companions, bound to each other.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/protocol.hpp"
#include "worker/loader/module.hpp"

namespace collcheck {

// From now on a copy has its debug information, and a path by which another process can open it.
void show_copies_to_debuggers();

// A shared object's bytes, changed so that loading them runs none of their code.
struct CodeImage {
  explicit CodeImage(const std::string& file);

  std::string path;
  std::string bytes;
  std::size_t constructors = 0;
  std::size_t destructors = 0;
};

// One rank's private copy of a shared object. Ranks that share a process must not share statics, and a new world must
// find them as a new process would: so a copy is started, finished and reset once for each world.
class CodeCopy {
 public:
  // Throws InputError with the loader's words.
  explicit CodeCopy(const CodeImage& image);

  [[nodiscard]] Module& module() { return module_; }
  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const std::string& path() const { return image_.path; }

  // Once its calls have been redirected: this is what `reset` goes back to.
  void remember_statics();

  void run_constructors() const;
  void at_exit(std::function<void()> handler) { exit_handlers_.push_back(std::move(handler)); }
  void run_destructors();
  void reset();
  // With the calling thread's own.
  [[nodiscard]] std::vector<std::span<const std::byte>> statics() const;

 private:
  struct Statics {
    std::byte* begin;
    std::vector<std::byte> initial;
    std::byte* end;  // zeros from the end of `initial` up to here
  };

  // With the segment that has their first values; empty if the calling thread has none.
  [[nodiscard]] std::pair<std::span<std::byte>, const ElfW(Phdr) *> thread_locals() const;

  const CodeImage& image_;
  void* handle_;
  Module module_;
  std::vector<Statics> statics_;
  std::vector<std::function<void()>> exit_handlers_;
};

// The target's own comes first.
using ProgramImage = std::deque<CodeImage>;
ProgramImage read_program(const CodeLocation& code);

// Where a function is, in every rank's copies alike.
struct FunctionPlace {
  std::size_t part = 0;
  std::ptrdiff_t offset = 0;
};

class ProgramCopy {
 public:
  // `prepare` may redirect each copy's calls. Throws InputError with the loader's words.
  ProgramCopy(const ProgramImage& image, const std::function<void(CodeCopy&)>& prepare);

  [[nodiscard]] const std::deque<CodeCopy>& parts() const { return parts_; }

  // By its symbol alone.
  [[nodiscard]] std::optional<FunctionPlace> find(std::string_view symbol) const;

  // Also by its C++ name without parameters. Throws InputError if there is not exactly one.
  [[nodiscard]] FunctionPlace require(const std::string& name) const;

  [[nodiscard]] void* at(FunctionPlace place) const { return parts_[place.part].module().base() + place.offset; }

  void run_constructors() const;
  void at_exit(std::function<void()> handler) { parts_.front().at_exit(std::move(handler)); }
  void run_destructors();
  void reset();

 private:
  std::deque<CodeCopy> parts_;
};

}  // namespace collcheck
