#include "driver/project/compile_commands.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/flags.hpp"
#include "driver/project/meaningful_flags.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> words_of(const nlohmann::json& command, const fs::path& directory) {
  return with_response_files(command.contains("arguments") ? command.at("arguments").get<std::vector<std::string>>()
                                                           : split_flags(command.at("command"), "a command"),
                             directory);
}

// Copying a value takes a frame of the stack for each level.
nlohmann::json parse_shallow_json(const fs::path& path) {
  constexpr int most_depth = 64;
  return nlohmann::json::parse(read_text_file(path), [&](int depth, auto /*event*/, const auto& /*value*/) {
    if (depth > most_depth) throw InputError("{} is nested past the limit of {} levels", path.string(), most_depth);
    return true;
  });
}

}  // namespace

std::optional<bool> is_cxx_file(const fs::path& path) {
  static const std::set<fs::path> cxx_extensions = {".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP"};
  if (cxx_extensions.contains(path.extension())) return true;
  return path.extension() == ".c" ? std::optional(false) : std::nullopt;
}

std::vector<SourceFile> read_compile_commands(const fs::path& path, std::vector<std::string>& left_out) {
  std::vector<SourceFile> sources;
  std::set<std::tuple<fs::path, std::vector<std::string>, bool>> seen;
  try {
    for (const nlohmann::json& command : parse_shallow_json(path).get<nlohmann::json::array_t>()) {
      const fs::path directory = fs::absolute(path).parent_path() / command.at("directory").get<std::string>();
      const fs::path file = (directory / command.at("file").get<std::string>()).lexically_normal();
      const std::optional<bool> is_cxx = is_cxx_file(file);
      if (!is_cxx) {
        if (seen.insert({file, {}, false}).second) left_out.push_back(file.filename());
        continue;
      }
      const std::vector<std::string> words = with_absolute_paths(words_of(command, directory), directory);
      // A C++ compiler takes a .c file for C++ too.
      const bool is_read_as_cxx =
          !words.empty() && (fs::path(words.front()).filename().string().find("++") != std::string::npos ||
                             words.front().ends_with("cxx") || contains(words, "-xc++"));
      const SourceFile source{file, meaningful_flags(words_of(command, directory), directory),
                              *is_cxx || is_read_as_cxx, true};
      if (seen.emplace(file, source.flags, source.is_cxx).second) sources.push_back(source);
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is no list of compile commands: {}", path.string(), error.what());
  }
  return sources;
}

}  // namespace collcheck
