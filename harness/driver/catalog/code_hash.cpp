#include "driver/catalog/code_hash.hpp"

#include <fmt/core.h>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/protocol/glue.hpp"
#include "driver/symbols/elf_symbols.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

std::uint64_t hash_of_content(const std::filesystem::path& file) {
  const std::string content = read_bytes(file).value_or("");
  if (content.empty()) throw HarnessError("cannot read {}", file.string());
  return std::hash<std::string>()(content);
}

// The symbols by which a worker, or a prebuilt library, gets into the compiled code. Constructors need none.
std::string version_script_for(const CodeLocation& code) {
  std::set<std::string> wanted = {code.symbol, code.cleanup, code.refusals, glue::setup, glue::cleanup, glue::state};
  for (const std::string& companion : code.companions) wanted.merge(elf_symbols(companion).needed);
  std::string script = "{ global: MPI_*;";
  for (const std::string& symbol : elf_symbols(code.library).defined) {
    const std::string plain = demangle(symbol);
    const std::string name = "::" + plain.substr(0, plain.find('('));
    if (wanted.contains(symbol) || name.ends_with("::" + code.symbol) || name.ends_with("::" + code.cleanup))
      script += fmt::format(R"( "{}";)", symbol);
  }
  return script + " local: *; };\n";
}

}  // namespace

std::uint64_t CodeHasher::of_file(const std::filesystem::path& file) {
  if (!files_.contains(file)) files_.emplace(file, hash_of_content(file));
  return files_.at(file);
}

// ldd prints "libm.so.6 => /lib/libm.so.6 (0x7f00)".
std::uint64_t CodeHasher::of_dependencies(const std::filesystem::path& file) {
  const auto [entry, is_new] = dependencies_.try_emplace(file);
  if (!is_new) return entry->second;
  const CommandResult listed = capture_output_of({require_program("ldd", "libc-bin"), file});
  if (!listed.succeeded) throw HarnessError("cannot list what {} needs: {}", file.string(), trim(listed.output));
  for_each_line(listed.output, "ldd", [&, &all = entry->second](std::string_view line, int /*number*/) {
    line = line.substr(0, line.rfind(" (0x"));
    if (const std::size_t arrow = line.find(" => "); arrow != std::string_view::npos) line.remove_prefix(arrow + 4);
    if (line.find('/') != std::string_view::npos && std::filesystem::is_regular_file(line))
      all = Random({all, of_file(line)}).next();
  });
  return entry->second;
}

std::uint64_t CodeHasher::of_program(const std::filesystem::path& file) {
  return Random({of_file(file), of_dependencies(file)}).next();
}

// The linker knows what refers to what, and lays out what it keeps the same way whatever it has dropped.
std::uint64_t CodeHasher::of_entry(const CodeLocation& code, const std::vector<std::string>& link_command) {
  std::uint64_t all = of_dependencies(code.library);
  for (const std::string& companion : code.companions) all = Random({all, of_program(companion)}).next();
  if (link_command.empty()) return Random({all, of_file(code.library)}).next();
  const std::string script = code.library + ".roots";
  const std::string part = code.library + ".part";
  write_whole(script, version_script_for(code));
  std::vector<std::string> command = link_command;
  // The constructor that lays out the red zones names every static variable, and so would keep them all.
  for (std::string& word : command) {
    if (!word.ends_with(".o")) continue;
    const std::string loose = fmt::format("{}.{:x}.o", code.library, of_file(word));
    if (std::filesystem::exists(loose) || capture_output_of({require_program("objcopy", "binutils"),
                                                             "--remove-relocations=.text.asan.module_*", word, loose})
                                              .succeeded)
      word = loose;
  }
  append(command, {"-nodefaultlibs", "-Wl,--gc-sections,--strip-all,--build-id=none,-z,undefs", "-Xlinker",
                   "--version-script=" + script, "-o", part});
  if (const CommandResult linked = capture_output_of(command); !linked.succeeded)
    throw HarnessError("cannot link the code of {} by itself:\n{}", code.symbol, trim(linked.output));
  return Random({all, hash_of_content(part)}).next();
}

}  // namespace collcheck
