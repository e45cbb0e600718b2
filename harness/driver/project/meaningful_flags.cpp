#include "driver/project/meaningful_flags.hpp"

#include <array>
#include <map>
#include <set>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/flags.hpp"
#include "driver/suppress/restrictions.hpp"

namespace collcheck {
namespace {

// Patterns of flags, each of which stands for its -fno- form too.
constexpr auto harmless_flags = std::to_array<std::string_view>({
    // What is made, and in which language, which collcheck decides itself.
    "-c -S -E -o* -M* -pipe -v -save-temps* -xc -xc++ -xnone -x*-header -include-pch -emit-pch -fpch-* -fmodules-ts "
    "-fmodule-mapper=* -fdeps-* -fmodule-output*",
    // Messages.
    "-W* -w -pedantic* -Q* -fdiagnostics-* -fcolor-diagnostics -fansi-escape-codes -fmessage-length=* -fmax-errors=* "
    "-ferror-limit=* -f*-backtrace-limit=* -fconcepts-diagnostics-depth=* -fanalyzer* -fopt-info* -fdump-* -ftime-* "
    "-ftrack-macro-expansion* -fstack-usage -fcallgraph-info*",
    // Debugging, profiling and sanitizers.
    "-g* -p -pg --coverage -fdebug-* -f*-prefix-map=* -f*-debug-* -fvar-tracking* -frecord-* -fprofile-* "
    "-fauto-profile* -fcoverage-* -ftest-coverage -finstrument-* -fsanitize* -f*omit-frame-pointer "
    "-m*omit-leaf-frame-pointer -f*unwind-tables -frandom-seed=*",
    // Optimising.
    "-O* -mtune=* --param* -flto* -ffat-lto-objects -fwhole-program -ftree-* -fipa-* -fgraphite* -floop-* -f*unroll* "
    "-fsched* -falign-functions* -falign-jumps* -falign-labels* -falign-loops* -f*inlin[ei]* -fvect* "
    "-fsimd-cost-model=* "
    "-fgcse* -fprefetch-* -fpeel-loops -fsplit-* -freorder-* -fdevirtualize* -faggressive-loop-optimizations "
    "-flifetime-dse* -fconserve-stack -fpredictive-commoning -fstrict-aliasing -fgnu-unique -fcanonical-system-headers",
    // Hardening.
    "-fstack-protector* -fstack-clash-protection -fstack-check* -fcf-protection* -ftrivial-auto-var-init=* "
    "-fzero-call-used-regs=* -fhardened -specs=*/redhat-* -specs=*/dpkg/* -mindirect-branch* -mfunction-return=*",
    // Linking.
    "-l* -L* -shared* -static* -rdynamic -s -pie -no-pie -f[Pp][Ii][CcEe] -fplt -fuse-l* -fvisibility* -f*-sections "
    "-fsemantic-interposition -ftls-model=* -mtls-dialect=* -mcmodel=*",
    // GCC's switches for what Clang has in C++20, and refuses before.
    "-fconcepts -fcoroutines",
});

bool is_harmless(std::string flag) {
  static const std::vector<std::string> patterns = [] {
    std::vector<std::string> all;
    for (const std::string_view row : harmless_flags) append(all, split_words(row));
    return all;
  }();
  if (flag.starts_with("-fno-")) flag.erase(2, 3);
  // This one has "inline" in its name, and is a dialect.
  return flag != "-fgnu89-inline" &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_pattern(pattern, flag); });
}

// With what is passed on to the preprocessor or the compiler proper spelt as the plain flag.
std::vector<std::string> unwrapped(const std::vector<std::string>& command) {
  static const std::map<std::string, std::string> joined_forms = {
      {"-target", "--target="}, {"--sysroot", "--sysroot="}, {"--include", "--include="}};
  static const std::set<std::string> for_later_stages = {"-Xlinker", "-Xassembler", "-mllvm"};
  std::vector<std::string> words;
  for (std::size_t index = 0; index < command.size(); ++index) {
    const std::string& word = command[index];
    if (word.starts_with("-Wp,")) {
      for (const std::string_view part : split(std::string_view(word).substr(4), ',')) words.emplace_back(part);
    } else if (for_later_stages.contains(word)) {
      ++index;
    } else if (joined_forms.contains(word) && index + 1 < command.size()) {
      words.push_back(joined_forms.at(word) + command[++index]);
    } else if (word == "-xHost") {
      words.emplace_back("-march=native");  // Intel's spelling
    } else if (word != "-Xpreprocessor" && word != "-Xclang") {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

std::vector<std::string> meaningful_flags(const std::vector<std::string>& command,
                                          const std::filesystem::path& directory) {
  std::vector<std::string> kept;
  std::string level = "-O0";
  for (const std::string& word : with_absolute_paths(unwrapped(command), directory)) {
    if (word.starts_with("-O")) level = word;
    if (word.starts_with('-') && !is_harmless(word)) kept.push_back(word);
  }
  // The code is not optimised here, but it may ask whether it is.
  if (level != "-O0") kept.insert(kept.begin(), "-D__OPTIMIZE__");
  if (level == "-Ofast") kept.insert(kept.begin(), "-ffast-math");
  return kept;
}

}  // namespace collcheck
