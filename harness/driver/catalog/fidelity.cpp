#include "driver/catalog/fidelity.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>
#include <set>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/symbols/elf_symbols.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// Clang must take them, and still make code that a worker can load.
bool clang_follows(const std::string& clang, const std::vector<std::string>& flags, bool is_cxx) {
  std::vector<std::string> command = {clang, "-E", "-dM", "-Qunused-arguments"};
  append(command, flags);
  append(command, {"-x", is_cxx ? "c++" : "c", "/dev/null"});
  const CommandResult result = capture_output_of(command);
  const auto macros = {"__x86_64__", "__LP64__", "__linux__"};
  // Clang takes this one for a matter of optimising, and ignores it.
  return result.succeeded && !contains(flags, "-fsingle-precision-constant") &&
         std::ranges::all_of(macros, [&](const char* macro) { return result.output.find(macro) != std::string::npos; });
}

std::string flags_only_in(const SourceFile& source, const SourceFile& other) {
  std::vector<std::string> own;
  for (const std::string& flag : source.flags) {
    if (!contains(other.flags, flag)) own.push_back(readable_word(flag));
  }
  return own.empty() ? "no flag of its own" : fmt::to_string(fmt::join(own, " "));
}

std::string name_of_file(const SourceFile& source) {
  return readable_word(source.path.lexically_proximate(fs::current_path()).string());
}

}  // namespace

std::vector<std::string> drop_unfollowed_flags(const std::string& clang, std::vector<SourceFile>& sources) {
  std::map<std::pair<std::vector<std::string>, bool>, bool> answers;
  std::map<std::string, std::string> doubts;  // by flag
  for (SourceFile& source : sources) {
    const auto follows = [&](const std::vector<std::string>& flags) {
      const auto [answer, is_new] = answers.try_emplace({flags, source.is_cxx}, true);
      if (is_new && !flags.empty()) answer->second = clang_follows(clang, flags, source.is_cxx);
      return answer->second;
    };
    // Any compiler takes macros and include paths. The other language's -std is left out later.
    const auto is_in_question = [&](const std::string& flag) {
      const auto starts = {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "--include=", "-imacros"};
      return flag.starts_with("-std=")
                 ? (flag.find("++") != std::string::npos) == source.is_cxx
                 : std::ranges::none_of(starts, [&](const char* start) { return flag.starts_with(start); });
    };
    const std::vector<std::string> in_question = filtered(source.flags, is_in_question);
    if (follows(in_question)) continue;
    for (const std::string& flag : in_question) {
      if (follows({flag})) continue;
      std::erase(source.flags, flag);
      doubts.try_emplace(
          flag, fmt::format("{} was compiled without {}, which Clang cannot follow here and which may change its "
                            "meaning; if it does not, write the compile commands from a build without it",
                            name_of_file(source), readable_word(flag)));
    }
  }
  return transformed(doubts, [](const auto& of_flag) { return of_flag.second; });
}

std::vector<std::string> drop_rival_objects(const std::vector<SourceFile>& sources, std::vector<fs::path>& objects) {
  std::vector<std::string> doubts;
  std::map<fs::path, std::vector<std::size_t>> taken;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (objects[index].empty()) continue;
    std::vector<std::size_t>& earlier = taken[fs::weakly_canonical(sources[index].path)];
    const auto is_same = [&](std::size_t other) { return read_bytes(objects[other]) == read_bytes(objects[index]); };
    const auto rival = std::ranges::find_if(earlier, [&](std::size_t other) {
      std::set<std::string> own = elf_symbols(objects[index]).strong;
      elf_symbols(objects[other]).strong.merge(own);
      return !own.empty();
    });
    const bool is_repeat = std::ranges::any_of(earlier, is_same);
    if (!is_repeat && rival == earlier.end()) {
      earlier.push_back(index);
      continue;
    }
    objects[index].clear();
    if (is_repeat) continue;
    doubts.push_back(fmt::format(
        "{} is listed with flags that give different code, and only the first was checked: {}, against {}; choose with "
        "`cflags` or --cflags, which come last, as by -D or -U, and run once for each",
        name_of_file(sources[index]), flags_only_in(sources[*rival], sources[index]),
        flags_only_in(sources[index], sources[*rival])));
  }
  return doubts;
}

std::string obstacle_in(std::string_view words, const EngineRow& engine) {
  // What MPI 4 has added, the tool interface, and extensions. Any other unknown name is a slip of the pen.
  static const std::regex lacking(
      R"((?:implicit declaration of function|undeclared \w+|unknown type name|no member named|undefined symbol:) '?)"
      R"((P?MPI(?:X_\w+|_T_\w+|_(?:\w+_c|\w+_init|Session\w*|SESSION_NULL|Pready\w*|Parrived|Isendrecv\w*|\w+_from_groups?|)"
      R"(Group_from_session_pset|Comm_idup_with_info|Info_get_string|Info_create_env|ERRORS_ABORT|COMM_TYPE_HW_\w+|)"
      R"(ERR_(?:SESSION|PROC_ABORTED|VALUE_TOO_LARGE)|MAX_(?:PSET_NAME|STRINGTAG)_LEN)))\b)");
  // The matcher takes stack for each letter that it passes.
  const std::string start(words.substr(0, 8000));
  std::smatch match;
  if (engine.has_large_counts || !std::regex_search(start, match, lacking)) return "";
  return fmt::format(
      R"(the code needs {}, which {} lacks; --engine mpich, or engine = "mpich" in the project file, can run it)",
      match.str(1), engine.title);
}

}  // namespace collcheck
