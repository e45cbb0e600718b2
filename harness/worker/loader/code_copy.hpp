// One rank's private copy of a shared object. Ranks that share a process must not share statics, and a new world must
// find them as a new process would: so a copy is started, finished and reset once for each world.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "worker/loader/module.hpp"

namespace collcheck {

// From now on a copy has its debug information, and a path by which another process can open it.
void show_copies_to_debuggers();

// A shared object's bytes, changed so that loading them runs none of their code.
class CodeImage {
 public:
  explicit CodeImage(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }

  // A copy has no directory, so it cannot find libraries through $ORIGIN unless the original has loaded them. Other
  // copies can only be loaded if a `shared` original gives them its symbols.
  void load_dependencies(bool shared) const;

 private:
  friend class CodeCopy;
  std::string path_;
  std::string bytes_;
  std::size_t constructors_ = 0;
  std::size_t destructors_ = 0;
};

class CodeCopy {
 public:
  // Throws InputError with the loader's words.
  explicit CodeCopy(const CodeImage& image);

  [[nodiscard]] Module& module() { return module_; }
  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const std::string& path() const { return image_.path(); }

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

}  // namespace collcheck
