#include "driver/system/shell_words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/basics/text.hpp"

namespace collcheck {
namespace {

bool is_printable_ascii(char32_t letter) { return letter >= ' ' && letter <= '~'; }

// Not so the controls, the odd blanks that pasting changes, and what XML forbids.
bool survives_pasting(char32_t letter) {
  return is_printable_ascii(letter) || (letter > 0xA0 && letter < 0x2000) || (letter > 0x206F && letter < 0xD800);
}

}  // namespace

std::string printf_command(std::string_view text) {
  std::string format;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = is_printable_ascii(byte) && std::string_view("%\\'-!").find(letter) == std::string_view::npos;
    format += is_plain ? std::string(1, letter) : letter == '\n' ? "\\n" : fmt::format("\\{:03o}", byte);
  }
  return fmt::format("printf '{}'", format);
}

std::string one_line_word(std::string_view word) {
  if (std::ranges::all_of(word, [](unsigned char byte) { return is_printable_ascii(byte); })) return shell_quote(word);
  // $(...) drops the line breaks at its end. A shell's IFS is a blank, a tab and a line break.
  std::string breaks;
  for (; word.ends_with('\n'); word.remove_suffix(1)) breaks += "${IFS#??}";
  return fmt::format("\"$({}){}\"", printf_command(word), breaks);
}

std::string readable_word(std::string_view word) {
  try {
    const std::u32string letters = std::filesystem::path(word).u32string();
    return std::ranges::all_of(letters, survives_pasting) ? shell_quote(word) : one_line_word(word);
  } catch (const std::filesystem::filesystem_error&) {
    return one_line_word(word);  // it is not UTF-8
  }
}

std::string option_words(std::string_view option, std::string_view value) {
  return fmt::format("{}{}{}", option, value.starts_with('-') ? '=' : ' ', readable_word(value));
}

}  // namespace collcheck
