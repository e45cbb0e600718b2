#include "worker/loader/program_copy.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "arena.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"

namespace collcheck {
namespace {

using Initialiser = void (*)();

bool is_shown_to_debuggers = false;

void* load_copy(const std::string& bytes, const std::string& original_path) {
  const int file = memfd_create("collcheck-rank", MFD_CLOEXEC);
  if (file < 0 || write(file, bytes.data(), bytes.size()) != std::ssize(bytes))
    throw HarnessError("cannot copy {}: {}", original_path, std::strerror(errno));
  // The loader returns the earlier copy for a path that it has seen. Spelling the path anew for each copy lets the
  // descriptor be closed, so the limit on open files does not limit the ranks.
  static unsigned copies = 0;
  std::string path = is_shown_to_debuggers ? fmt::format("/proc/{}/fd/", getpid()) : "/proc/self/fd/";
  for (unsigned bits = ++copies; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "./" : ".//";
  path += std::to_string(file);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!is_shown_to_debuggers) close(file);
  if (handle != nullptr) return handle;
  std::string_view cause = dlerror();
  if (cause.starts_with(path)) cause.remove_prefix(path.size() + 2);
  if (address_limit() && cause.find(" map ") != std::string_view::npos)
    throw HarnessError("cannot load the code for each rank under {}", address_limit_name());
  const std::size_t symbol = cause.find("_Z");
  throw InputError("cannot load the code: {}{}", cause.substr(0, symbol),
                   symbol == std::string_view::npos ? "" : demangle(cause.substr(symbol)));
}

const void* address_in(void* handle) {
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, &map);
  return map->l_ld;
}

// A profiling layer passes these on, but the worker starts and ends MPI itself.
int already_done() { return 0; }
int already_initialised(int* /*argc*/, char*** /*argv*/, int required, int* provided) {
  *provided = required;
  return 0;
}

}  // namespace

void show_copies_to_debuggers() { is_shown_to_debuggers = true; }

CodeImage::CodeImage(const std::string& file) : path(file), bytes(read_bytes(file).value_or("")) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(bytes.data());
  const auto lies_inside = [&](std::size_t offset, std::size_t size) {
    return offset <= bytes.size() && size <= bytes.size() - offset;
  };
  if (!lies_inside(0, sizeof *header) || !bytes.starts_with(ELFMAG) || header->e_type != ET_DYN ||
      !lies_inside(header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr))))
    throw InputError("{} is no shared object", path);
  std::size_t loaded_bytes = 0;
  for (const auto& segment : std::span(reinterpret_cast<const ElfW(Phdr)*>(&bytes[header->e_phoff]), header->e_phnum)) {
    if (!lies_inside(segment.p_offset, segment.p_filesz)) throw InputError("{} is cut short", path);
    loaded_bytes = std::max(loaded_bytes, segment.p_offset + segment.p_filesz);
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto& entry :
         std::span(reinterpret_cast<ElfW(Dyn)*>(&bytes[segment.p_offset]), segment.p_filesz / sizeof(ElfW(Dyn)))) {
      if (entry.d_tag == DT_INIT_ARRAYSZ) constructors = std::exchange(entry.d_un.d_val, 0) / sizeof(Initialiser);
      if (entry.d_tag == DT_FINI_ARRAYSZ) destructors = std::exchange(entry.d_un.d_val, 0) / sizeof(Initialiser);
    }
  }
  if (!is_shown_to_debuggers) bytes.resize(loaded_bytes);  // debug information stays in the file
}

CodeCopy::CodeCopy(const CodeImage& image)
    : image_(image), handle_(load_copy(image.bytes, image.path)), module_(address_in(handle_)) {
  module_.bind_to_itself();
}

void CodeCopy::remember_statics() {
  for (const auto& segment : module_.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    std::byte* begin = module_.base() + segment.p_vaddr;
    statics_.push_back({begin, {begin, begin + segment.p_filesz}, begin + segment.p_memsz});
  }
}

void CodeCopy::run_constructors() const {
  const auto* list = reinterpret_cast<const Initialiser*>(module_.base() + module_.dynamic_value(DT_INIT_ARRAY));
  for (const Initialiser constructor : std::span(list, image_.constructors)) constructor();
}

void CodeCopy::run_destructors() {
  while (!exit_handlers_.empty()) {
    const std::function<void()> handler = std::move(exit_handlers_.back());
    exit_handlers_.pop_back();
    handler();
  }
  const auto* list = reinterpret_cast<const Initialiser*>(module_.base() + module_.dynamic_value(DT_FINI_ARRAY));
  for (std::size_t left = image_.destructors; left > 0; --left) list[left - 1]();
}

void CodeCopy::reset() {
  exit_handlers_.clear();
  for (const Statics& statics : statics_) {
    // Comparing first spares a forked process the copy of pages that nobody wrote.
    if (std::memcmp(statics.begin, statics.initial.data(), statics.initial.size()) != 0)
      std::memcpy(statics.begin, statics.initial.data(), statics.initial.size());
    std::byte* zeros = statics.begin + statics.initial.size();
    constexpr std::ptrdiff_t edge = 1 << 16;  // no page is larger
    if (statics.end - zeros > 4 * edge) {
      alloc::Arena::discard(zeros, statics.end);
      std::fill(zeros, zeros + edge, std::byte{});
      zeros = statics.end - edge;
    }
    std::fill(zeros, statics.end, std::byte{});
  }
  if (const auto [locals, segment] = thread_locals(); !locals.empty()) {
    std::ranges::fill(locals, std::byte{});
    std::memcpy(locals.data(), module_.base() + segment->p_vaddr, segment->p_filesz);
  }
}

std::pair<std::span<std::byte>, const ElfW(Phdr) *> CodeCopy::thread_locals() const {
  for (const auto& segment : module_.segments()) {
    std::byte* locals = nullptr;
    if (segment.p_type == PT_TLS && dlinfo(handle_, RTLD_DI_TLS_DATA, &locals) == 0 && locals != nullptr)
      return {{locals, segment.p_memsz}, &segment};
  }
  return {};
}

std::vector<std::span<const std::byte>> CodeCopy::statics() const {
  std::vector<std::span<const std::byte>> all = {thread_locals().first};
  for (const Statics& each : statics_) all.emplace_back(each.begin, each.end);
  return all;
}

ProgramImage read_program(const CodeLocation& code) {
  ProgramImage image;
  image.emplace_back(code.library);
  for (const std::string& path : code.companions) image.emplace_back(path);
  // A copy has no directory, so it cannot find libraries through $ORIGIN unless the original has loaded them. Other
  // copies can only be loaded if a shared original gives them its symbols.
  for (auto part = image.rbegin(); part != image.rend(); ++part) {
    const bool is_shared = &*part != &image.front();
    if (is_shared || part->bytes.find("$ORIGIN") != std::string::npos)
      dlopen(part->path.c_str(), RTLD_LAZY | (is_shared ? RTLD_GLOBAL : RTLD_LOCAL));
  }
  return image;
}

ProgramCopy::ProgramCopy(const ProgramImage& image, const std::function<void(CodeCopy&)>& prepare) {
  for (const CodeImage& part : image) parts_.emplace_back(part);
  for (CodeCopy& part : parts_) {
    Module& module = part.module();
    for (auto other = parts_.rbegin(); other != parts_.rend(); ++other) {
      if (&*other != &part) module.bind_to(other->module());
    }
    prepare(part);
    for (const char* name : {"PMPI_Init", "PMPI_Finalize"})
      module.redirect(name, reinterpret_cast<void*>(&already_done));
    module.redirect("PMPI_Init_thread", reinterpret_cast<void*>(&already_initialised));
    // The MPI functions that such a layer defines stay its own.
    for (auto other = parts_.rbegin(); other != parts_.rend(); ++other) module.bind_to(other->module(), "MPI_");
    part.remember_statics();
  }
}

std::optional<FunctionPlace> ProgramCopy::find(std::string_view symbol) const {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const Module& module = parts_[part].module();
    for (const Module::Symbol& each : module.symbols()) {
      if (each.is_function && each.name == symbol) return FunctionPlace{part, each.address - module.base()};
    }
  }
  return std::nullopt;
}

FunctionPlace ProgramCopy::require(const std::string& name) const {
  if (const std::optional<FunctionPlace> place = find(name)) return *place;
  std::vector<std::string> names;
  std::vector<std::string_view> matches;
  for (const CodeCopy& part : parts_) {
    for (const Module::Symbol& symbol : part.module().symbols()) {
      if (!symbol.is_function) continue;
      const std::string plain = demangle(symbol.name);
      const std::string& qualified = names.emplace_back(plain.substr(0, plain.find('(')));
      if (qualified == name || qualified.ends_with("::" + name)) matches.push_back(symbol.name);
    }
  }
  if (matches.size() > 1)
    throw InputError("several C++ functions are named '{}'; give the mangled symbol of one", name);
  if (matches.empty()) throw InputError("undefined symbol (is it static?): {}", unknown_name("function", name, names));
  return *find(matches.front());
}

void ProgramCopy::run_constructors() const {
  std::for_each(parts_.rbegin(), parts_.rend(), std::mem_fn(&CodeCopy::run_constructors));
}

void ProgramCopy::run_destructors() { std::ranges::for_each(parts_, &CodeCopy::run_destructors); }

void ProgramCopy::reset() { std::ranges::for_each(parts_, &CodeCopy::reset); }

}  // namespace collcheck
