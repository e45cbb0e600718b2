// Compiler flags, as users and their build systems write them.

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

enum class FlagValue { text, macro, header_directory, other_directory, file_or_name };

struct ValuedFlag {
  std::string_view name;
  FlagValue value;
};

// The value is joined to the name, or is the next word.
constexpr auto valued_flags = std::to_array<ValuedFlag>({
    {"-I", FlagValue::header_directory},
    {"-isystem", FlagValue::header_directory},
    {"-iquote", FlagValue::header_directory},
    {"-idirafter", FlagValue::header_directory},
    {"-include", FlagValue::file_or_name},
    {"--include=", FlagValue::file_or_name},
    {"-imacros", FlagValue::file_or_name},
    {"-isysroot", FlagValue::other_directory},
    {"--sysroot=", FlagValue::other_directory},
    {"-L", FlagValue::other_directory},
    {"-D", FlagValue::macro},
    {"-U", FlagValue::macro},
    {"-l", FlagValue::text},
    {"-x", FlagValue::text},
});

const ValuedFlag* valued_flag(std::string_view word) {
  const auto* found =
      std::ranges::find_if(valued_flags, [&](const ValuedFlag& flag) { return word.starts_with(flag.name); });
  return found == valued_flags.end() || word.starts_with("-include-pch") ? nullptr : found;
}

std::string seen_from(const fs::path& directory, const std::string& word, FlagValue value) {
  std::error_code unreadable;
  const fs::path path = (directory / word).lexically_normal();
  const bool is_path = value == FlagValue::file_or_name ? fs::is_regular_file(path, unreadable)
                                                        : value != FlagValue::text && value != FlagValue::macro;
  return is_path ? path.string() : word;
}

}  // namespace

std::vector<std::string> split_flags(const std::string& text, const char* option) {
  std::vector<std::string> flags;
  std::optional<std::string> word;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      if (word) flags.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    if (letter == '\\' && quote != '\'' && i + 1 < text.size()) {
      *word += text[++i];
    } else if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      *word += letter;
    }
  }
  if (quote != 0) throw InputError("{} has a {} that is never closed", option, quote);
  if (word) flags.push_back(*word);
  return flags;
}

std::vector<std::string> with_absolute_paths(const std::vector<std::string>& given, const fs::path& directory) {
  const std::vector<std::string> flags = with_response_files(given, directory);
  std::vector<std::string> words;
  for (auto word = flags.begin(); word != flags.end(); ++word) {
    const ValuedFlag* flag = valued_flag(*word);
    if (flag == nullptr) {
      words.push_back(word->starts_with('-') ? *word : seen_from(directory, *word, FlagValue::file_or_name));
      continue;
    }
    std::string value = word->substr(flag->name.size());
    if (value.empty() && word + 1 != flags.end()) value = *++word;
    words.push_back(std::string(flag->name) + seen_from(directory, value, flag->value));
  }
  return words;
}

std::vector<std::string> with_response_files(const std::vector<std::string>& flags, const fs::path& directory,
                                             int depth) {
  constexpr int most_depth = 16;
  constexpr std::size_t most_words = 1'000'000;
  std::vector<std::string> words;
  for (const std::string& word : flags) {
    // CMake writes its maps of C++ modules only while it builds.
    if (word.starts_with('@') && word.ends_with(".modmap")) continue;
    if (!word.starts_with('@')) {
      words.push_back(word);
    } else if (depth == most_depth || words.size() > most_words) {
      throw InputError("response files may be nested {} deep and hold {} words; {} is past that", most_depth,
                       most_words, word);
    } else {
      const std::string text = read_text_file(directory / word.substr(1));
      append(words, with_response_files(split_flags(text, "a response file"), directory, depth + 1));
    }
  }
  return words;
}

std::vector<std::string> flags_for(bool is_cxx, const std::vector<std::string>& flags) {
  return filtered(flags, [&](const std::string& flag) {
    return !flag.starts_with("-std=") || (flag.find("++") != std::string::npos) == is_cxx;
  });
}

bool is_for_preprocessor(std::string_view flag) {
  const ValuedFlag* valued = valued_flag(flag);
  return valued != nullptr && valued->value != FlagValue::text && valued->value != FlagValue::other_directory;
}

std::vector<std::string> without_other_mpi(std::vector<std::string> absolute_flags) {
  std::error_code unreadable;
  for (std::string& flag : absolute_flags) {
    for (const fs::path& directory : header_directories({flag})) {
      if (fs::exists(directory / "mpi.h", unreadable)) flag = "-idirafter" + directory.string();
    }
  }
  return absolute_flags;
}

std::vector<fs::path> header_directories(const std::vector<std::string>& absolute_flags) {
  std::vector<fs::path> directories;
  for (const std::string& word : absolute_flags) {
    if (const ValuedFlag* flag = valued_flag(word); flag != nullptr && flag->value == FlagValue::header_directory)
      directories.emplace_back(word.substr(flag->name.size()));
  }
  return directories;
}

}  // namespace collcheck
