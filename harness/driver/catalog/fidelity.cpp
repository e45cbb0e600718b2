// Where the code that collcheck builds may differ from the project's own. Each such doubt keeps a run from exit 0.
#include <fmt/format.h>

#include <regex>

#include "common/basics/text.hpp"
#include "driver/catalog/compiler.hpp"
#include "driver/project/sources.hpp"
#include "driver/symbols/code_file.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

// Clang must take them, and still make code that a worker can load.
bool clang_follows(const std::string& clang, const std::vector<std::string>& flags, bool is_cxx) {
  // Clang takes this one for a matter of optimising, and ignores it.
  if (contains(flags, "-fsingle-precision-constant")) return false;
  std::vector<std::string> command = {clang, "-E", "-dM", "-Qunused-arguments"};
  append(command, flags);
  append(command, {"-x", is_cxx ? "c++" : "c", "/dev/null"});
  static std::map<std::vector<std::string>, bool> answers;
  if (answers.contains(command)) return answers[command];
  const CommandResult result = capture_output_of(command);
  const auto is_defined = [&](const char* macro) { return result.output.find(macro) != std::string::npos; };
  return answers[command] =
             result.succeeded && is_defined("__x86_64__") && is_defined("__LP64__") && is_defined("__linux__");
}

std::string flags_only_in(const SourceFile& source, const SourceFile& other) {
  const auto own = filtered(source.flags, [&](const std::string& flag) { return !contains(other.flags, flag); });
  return own.empty() ? "no flag of its own" : fmt::to_string(fmt::join(transformed(own, readable_word), " "));
}

bool define_one_symbol(const Attempt& one, const Attempt& other) {
  // A merge leaves behind what both have.
  std::set<std::string> own = elf_symbols(one.object).strong;
  elf_symbols(other.object).strong.merge(own);
  return !own.empty();
}

}  // namespace

Attempt fitted_to(const std::string& clang, const SourceFile& source) {
  Attempt attempt{source};
  // Any compiler takes macros and include paths.
  const auto in_question = filtered(flags_for(source.is_cxx, source.flags), std::not_fn(is_for_preprocessor));
  if (in_question.empty() || clang_follows(clang, in_question, source.is_cxx)) return attempt;
  attempt.unfollowed =
      filtered(in_question, [&](const auto& flag) { return !clang_follows(clang, {flag}, source.is_cxx); });
  for (const std::string& flag : attempt.unfollowed) std::erase(attempt.source.flags, flag);
  return attempt;
}

std::vector<std::string> doubts_about_flags(const std::vector<Attempt>& attempts) {
  std::map<std::string, std::string> files;  // the first with each flag
  for (const Attempt& each : attempts) {
    for (const std::string& flag : each.unfollowed) files.try_emplace(flag, each.source.shown_name());
  }
  return transformed(files, [](const auto& of_flag) {
    return fmt::format(
        "{} was compiled without {}, which Clang cannot follow here and which may change its meaning; if it does not, "
        "write the compile commands from a build without it",
        readable_word(of_flag.second), readable_word(of_flag.first));
  });
}

std::vector<std::string> keep_linkable(std::vector<Attempt>& attempts) {
  std::vector<std::string> doubts;
  std::map<std::filesystem::path, std::vector<Attempt>> taken;
  for (const Attempt& each : std::exchange(attempts, {})) {
    std::vector<Attempt>& earlier = taken[std::filesystem::weakly_canonical(each.source.path)];
    const auto is_same = [&](const Attempt& other) { return read_bytes(other.object) == read_bytes(each.object); };
    if (each.object.empty() || std::ranges::any_of(earlier, is_same)) continue;
    const auto rival = std::ranges::find_if(earlier, [&](const auto& other) { return define_one_symbol(each, other); });
    if (rival == earlier.end()) {
      attempts.push_back(earlier.emplace_back(each));
      continue;
    }
    doubts.push_back(fmt::format(
        "{} is listed with flags that give different code, and only the first was checked: {}, against {}; choose with "
        "`cflags` or --cflags, which come last, as by -D or -U, and run once for each",
        readable_word(each.source.shown_name()), flags_only_in(rival->source, each.source),
        flags_only_in(each.source, rival->source)));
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
