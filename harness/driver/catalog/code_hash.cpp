// Tells whether the code that a target can run has changed.
#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/protocol/glue.hpp"
#include "driver/catalog/catalog.hpp"
#include "driver/project/signature.hpp"
#include "driver/symbols/code_file.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

std::uint64_t hash_of_content(const std::filesystem::path& file) {
  const std::string content = read_bytes(file).value_or("");
  if (content.empty()) throw HarnessError("cannot read {}", file.string());
  return std::hash<std::string>()(content);
}

// Many targets share these files, which stay as they are during a run.
std::uint64_t hash_of_file(const std::filesystem::path& file) {
  static std::map<std::filesystem::path, std::uint64_t> known;
  return known.contains(file) ? known[file] : known[file] = hash_of_content(file);
}

// All that the dynamic loader would load for it. ldd prints "libm.so.6 => /lib/libm.so.6 (0x7f00)".
std::uint64_t hash_of_dependencies(const std::filesystem::path& file) {
  static std::map<std::filesystem::path, std::uint64_t> known;
  if (known.contains(file)) return known[file];
  const CommandResult listed = capture_output_of({require_program("ldd", "libc-bin"), file});
  if (!listed.succeeded) throw HarnessError("cannot list what {} needs: {}", file.string(), trim(listed.output));
  for_each_line(listed.output, "ldd", [&](std::string_view line, int /*number*/) {
    line = line.substr(0, line.rfind(" (0x"));
    if (const std::size_t arrow = line.find(" => "); arrow != std::string_view::npos) line.remove_prefix(arrow + 4);
    if (std::error_code other;
        line.find('/') != std::string_view::npos && std::filesystem::is_regular_file(line, other))
      known[file] = Random({known[file], hash_of_file(line)}).next();
  });
  return known[file];
}

std::uint64_t hash_of_program(const std::filesystem::path& file) {
  return Random({hash_of_file(file), hash_of_dependencies(file)}).next();
}

// The symbols by which a worker, or a prebuilt library, gets into the compiled code. Constructors need none.
std::string version_script_for(const CodeLocation& code) {
  std::set<std::string> wanted = {code.refusals, glue::setup, glue::cleanup, glue::state};
  for (const std::string& companion : code.companions) wanted.merge(elf_symbols(companion).needed);
  std::string script = "{ global: MPI_*;";
  for (const std::string& symbol : elf_symbols(code.library).defined) {
    if (wanted.contains(symbol) || is_named_by(symbol, code.symbol) || is_named_by(symbol, code.cleanup))
      script += fmt::format(R"( "{}";)", symbol);
  }
  return script + " local: *; };\n";
}

// Of what the entry, and the steps around it, can reach. The linker knows what refers to what, and lays out what it
// keeps the same way whatever it has dropped.
std::uint64_t hash_of_entry(const CodeLocation& code, std::vector<std::string> command) {
  const std::string script = code.library + ".roots";
  const std::string part = code.library + ".part";
  write_whole(script, version_script_for(code));
  // The constructor that lays out the red zones names every static variable, and so would keep them all.
  const std::string objcopy = require_program("objcopy", "binutils");
  for (std::string& word : command) {
    if (!word.ends_with(".o") || word.starts_with('-')) continue;
    const std::string loose = fmt::format("{}.{:x}.o", code.library, hash_of_file(word));
    if (std::filesystem::exists(loose) ||
        capture_output_of({objcopy, "--remove-relocations=.text.asan.module_*", word, loose}).succeeded)
      word = loose;
  }
  append(command, {"-nodefaultlibs", "-Wl,--gc-sections,--strip-all,--build-id=none,-z,undefs", "-Xlinker",
                   "--version-script=" + script, "-o", part});
  if (const CommandResult linked = capture_output_of(command); !linked.succeeded)
    throw HarnessError("cannot link the code of {} by itself:\n{}", code.symbol, trim(linked.output));
  return hash_of_content(part);
}

}  // namespace

std::optional<std::uint64_t> Catalog::code_hash(const Target& target) const {
  // Much of a real library's code lies in plug-ins, which nothing lists.
  if (target.name.family->is_real_library) return std::nullopt;
  // Such a target is never green, whatever its code was before.
  if (!target.obstacle.empty() || !target.doubts.empty()) return std::nullopt;
  std::uint64_t all = Random({hash_of_program(std::filesystem::canonical("/proc/self/exe")),
                              hash_of_program(worker_path(fmt::format("collcheck-{}", target.engine->name)))})
                          .next();
  if (!target.name.family->is_loaded()) return all;
  const CodeLocation& code = target.code;
  for (const std::string& companion : code.companions) all = Random({all, hash_of_program(companion)}).next();
  const auto build = builds_.find(target.name.family);
  return Random({all, hash_of_dependencies(code.library),
                 build == builds_.end() ? hash_of_file(code.library) : hash_of_entry(code, build->second.link_command)})
      .next();
}

}  // namespace collcheck
