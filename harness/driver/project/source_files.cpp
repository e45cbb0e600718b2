// Finds a project's sources: by patterns, or in its compile commands.
#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// Patterns of flags, each of which stands for its -fno- form too.
constexpr std::string_view harmless_flags =
    // What is made, and in which language, which collcheck decides itself.
    "-c -S -E -o* -M* -pipe -v -save-temps* -xc -xc++ -xnone -x*-header -include-pch -emit-pch -fpch-* -fmodules-ts "
    "-fmodule-mapper=* -fdeps-* -fmodule-output* "
    // Messages.
    "-W* -w -pedantic* -Q* -fdiagnostics-* -fcolor-diagnostics -fansi-escape-codes -fmessage-length=* -fmax-errors=* "
    "-ferror-limit=* -f*-backtrace-limit=* -fconcepts-diagnostics-depth=* -fanalyzer* -fopt-info* -fdump-* -ftime-* "
    "-ftrack-macro-expansion* -fstack-usage -fcallgraph-info* "
    // Debugging, profiling and sanitizers.
    "-g* -p -pg --coverage -fdebug-* -f*-prefix-map=* -f*-debug-* -fvar-tracking* -frecord-* -fprofile-* "
    "-fauto-profile* -fcoverage-* -ftest-coverage -finstrument-* -fsanitize* -f*omit-frame-pointer "
    "-m*omit-leaf-frame-pointer -f*unwind-tables -frandom-seed=* "
    // Optimising.
    "-O* -mtune=* --param* -flto* -ffat-lto-objects -fwhole-program -ftree-* -fipa-* -fgraphite* -floop-* -f*unroll* "
    "-fsched* -falign-functions* -falign-jumps* -falign-labels* -falign-loops* -f*inlin[ei]* -fvect* "
    "-fsimd-cost-model=* -fgcse* -fprefetch-* -fpeel-loops -fsplit-* -freorder-* -fdevirtualize* -flifetime-dse* "
    "-faggressive-loop-optimizations -fconserve-stack -fpredictive-commoning -fstrict-aliasing -fgnu-unique "
    "-fcanonical-system-headers "
    // Hardening.
    "-fstack-protector* -fstack-clash-protection -fstack-check* -fcf-protection* -ftrivial-auto-var-init=* "
    "-fzero-call-used-regs=* -fhardened -specs=*/redhat-* -specs=*/dpkg/* -mindirect-branch* -mfunction-return=* "
    // Linking.
    "-l* -L* -shared* -static* -rdynamic -s -pie -no-pie -f[Pp][Ii][CcEe] -fplt -fuse-l* -fvisibility* -f*-sections "
    "-fsemantic-interposition -ftls-model=* -mtls-dialect=* -mcmodel=* "
    // GCC's switches for what Clang has in C++20, and refuses before.
    "-fconcepts -fcoroutines";

bool is_harmless(std::string flag) {
  static const std::vector<std::string> patterns = split_words(harmless_flags);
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

// Of a project's own command: all flags but those that are known not to change what the source means, with absolute
// paths.
std::vector<std::string> meaningful_flags(const std::vector<std::string>& command, const fs::path& directory) {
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

// Copying a value takes a frame of the stack for each level.
nlohmann::json parse_shallow_json(const fs::path& path) {
  constexpr int most_depth = 64;
  return nlohmann::json::parse(read_text_file(path), [&](int depth, auto /*event*/, const auto& /*value*/) {
    if (depth > most_depth) throw InputError("{} is nested past the limit of {} levels", path.string(), most_depth);
    return true;
  });
}

void add_matches(const fs::path& place, fs::path::iterator part, const fs::path::iterator& end,
                 std::set<fs::path>& found) {
  std::error_code unreadable;
  if (part == end) {
    if (fs::is_regular_file(place, unreadable)) found.insert(place.lexically_normal());
    return;
  }
  const bool is_any_depth = *part == "**";
  // A name may have a bracket in it.
  if (is_any_depth || fs::exists(place / *part, unreadable))
    add_matches(is_any_depth ? place : place / *part, std::next(part), end, found);
  for (const fs::directory_entry& child : fs::directory_iterator(place, unreadable)) {
    if (fnmatch(part->c_str(), child.path().filename().c_str(), FNM_PERIOD) != 0 || child.path().filename() == *part)
      continue;
    if (!is_any_depth || !child.is_symlink())
      add_matches(child.path(), is_any_depth ? part : std::next(part), end, found);
  }
}

}  // namespace

std::optional<bool> is_cxx_file(const fs::path& path) {
  static const std::set<fs::path> cxx_extensions = {".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP"};
  if (cxx_extensions.contains(path.extension())) return true;
  return path.extension() == ".c" ? std::optional(false) : std::nullopt;
}

std::vector<SourceFile> read_compile_commands(const fs::path& path, std::vector<std::string>& left_out) {
  std::vector<SourceFile> sources;
  std::set<SourceFile> seen;
  try {
    for (const nlohmann::json& command : parse_shallow_json(path).get<nlohmann::json::array_t>()) {
      const fs::path directory = fs::absolute(path).parent_path() / command.at("directory").get<std::string>();
      const fs::path file = (directory / command.at("file").get<std::string>()).lexically_normal();
      const std::optional<bool> is_cxx = is_cxx_file(file);
      if (!is_cxx) {
        if (seen.insert({file}).second) left_out.push_back(file.filename());
        continue;
      }
      const std::vector<std::string> given =
          with_response_files(command.contains("arguments") ? command.at("arguments").get<std::vector<std::string>>()
                                                            : split_flags(command.at("command"), "a command"),
                              directory);
      const std::vector<std::string> words = with_absolute_paths(given, directory);
      // A C++ compiler takes a .c file for C++ too.
      const bool is_read_as_cxx =
          !words.empty() && (fs::path(words.front()).filename().string().find("++") != std::string::npos ||
                             words.front().ends_with("cxx") || contains(words, "-xc++"));
      const SourceFile source{file, meaningful_flags(given, directory), *is_cxx || is_read_as_cxx, true};
      if (seen.insert(source).second) sources.push_back(source);
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is no list of compile commands: {}", path.string(), error.what());
  }
  return sources;
}

std::vector<fs::path> files_matching(const fs::path& directory, const fs::path& pattern) {
  std::set<fs::path> found;
  add_matches(directory, pattern.begin(), pattern.end(), found);
  return {found.begin(), found.end()};
}

}  // namespace collcheck
