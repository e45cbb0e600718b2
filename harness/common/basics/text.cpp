#include "common/basics/text.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <memory>
#include <numeric>
#include <sstream>

#include "common/basics/errors.hpp"

namespace collcheck {
namespace {

constexpr std::string_view blanks = " \t\v\f\r\n";
constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::size_t max_file_bytes = std::size_t{64} << 20;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string abridged(std::string_view text) {
  constexpr std::size_t longest = 100;
  return text.size() <= longest ? std::string(text) : fmt::format("{}...", text.substr(0, longest));
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
    if (text[i] != separator || depth != 0) continue;
    parts.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::vector<std::string> split_words(std::string_view text) {
  constexpr std::string_view joiners = ",=<>(";
  std::vector<std::string> words;
  int depth = 0;
  bool after_blank = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const bool wide_blank = text.substr(i).starts_with(no_break_space);
    if (wide_blank || contains(blanks, letter)) {
      i += wide_blank ? no_break_space.size() - 1 : 0;
      after_blank = true;
      continue;
    }
    const bool continues = !words.empty() && (!after_blank || depth > 0 || contains(joiners, letter) ||
                                              contains(joiners, words.back().back()));
    if (!continues) words.emplace_back();
    words.back() += letter;
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    after_blank = false;
  }
  if (depth != 0) throw InputError("the parentheses of '{}' do not pair up", abridged(trim(text)));
  return words;
}

std::int64_t parse_number(std::string_view text, std::string_view what, std::int64_t low, std::int64_t high) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size())
    throw InputError("{} must be a whole number, not '{}'", what, abridged(text));
  if (error != std::errc{} || number < low || number > high)
    throw InputError("{} is {}, outside its limits of {} to {}", what, abridged(text), low, high);
  return number;
}

std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& choices) {
  const std::string shown = abridged(name);
  const std::string typed = lower_case(shown);
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& choice : choices) {
    if (const std::size_t distance = edit_distance(typed, lower_case(choice)); distance < least) {
      least = distance;
      nearest = &choice;
    }
  }
  if (nearest != nullptr) return fmt::format("unknown {} '{}'; did you mean '{}'?", what, shown, *nearest);
  constexpr std::size_t most_listed = 50;
  if (choices.empty() || choices.size() > most_listed) return fmt::format("unknown {} '{}'", what, shown);
  return fmt::format("unknown {} '{}'; the choices are {}", what, shown, fmt::join(choices, ", "));
}

std::size_t parse_choice(std::string_view name, std::string_view what, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lower_case(name));
  if (found == choices.end()) throw InputError("{}", unknown_name(what, name, choices));
  return static_cast<std::size_t>(found - choices.begin());
}

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z")) return std::string(name);
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : std::string(name);
}

std::string shell_quote(std::string_view word) {
  const auto harmless = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("_-./=:,+", c) != nullptr; };
  if (!word.empty() && std::ranges::all_of(word, harmless)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string plural(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void for_each_line(std::string_view content, std::string_view name, const LineVisitor& visit) {
  if (content.find('\0') != std::string_view::npos) {
    throw InputError("{}:1: the file is UTF-16 or binary; save it as UTF-8", name);
  }
  for (int number = 1; !content.empty(); ++number) {
    const std::size_t end = std::min(content.find_first_of("\r\n"), content.size());
    std::string_view line = content.substr(0, end);
    content.remove_prefix(std::min(content.size(), end + (content.substr(end).starts_with("\r\n") ? 2 : 1)));
    // Files that were joined with cat have a mark at the start of each part.
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    line = trim(line);
    if (line.empty() || line.front() == '#') continue;
    try {
      visit(line, number);
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", name, number, error.what());
    }
  }
}

std::optional<std::string> read_bytes(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  std::ostringstream content;
  content << stream.rdbuf();
  return stream.is_open() ? std::optional(content.str()) : std::nullopt;
}

std::string read_text_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::string chunk(std::size_t{1} << 16, '\0');
  while (file.read(chunk.data(), static_cast<std::streamsize>(chunk.size())).gcount() > 0) {
    content.append(chunk, 0, static_cast<std::size_t>(file.gcount()));
    if (content.size() > max_file_bytes)
      throw InputError("{} is past the limit of {} MiB", path.string(), max_file_bytes >> 20);
  }
  if (!file.eof()) throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  return content;
}

}  // namespace collcheck
