// Reading what people type: numbers, lists, names with typos, and files of lines.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/basics/ranges.hpp"

namespace collcheck {

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);

// Separators inside parentheses do not count.
std::vector<std::string_view> split(std::string_view text, char separator);

// Splits at blanks, except those inside parentheses or beside a comma or a comparison sign.
std::vector<std::string> split_words(std::string_view text);

std::int64_t parse_number(std::string_view text, std::string_view what, std::int64_t low, std::int64_t high);
inline int parse_int(std::string_view text, std::string_view what, int low, int high) {
  return static_cast<int>(parse_number(text, what, low, high));
}

// "unknown key 'cuont'; did you mean 'count'?", or a list of the choices if none is near.
std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& choices);

// The position of `name` among `choices`, whatever its case.
std::size_t parse_choice(std::string_view name, std::string_view what, const std::vector<std::string>& choices);

template <class Rows>
std::vector<std::string> names_in(const Rows& rows) {
  return transformed(rows, [](const auto& row) { return std::string(row.name); });
}

template <class Table>
const auto& row_named(const Table& rows, std::string_view name, std::string_view what) {
  const auto* exact = find_by(rows, name, &Table::value_type::name);
  return exact != nullptr ? *exact : rows[parse_choice(name, what, names_in(rows))];
}

std::string demangle(std::string_view name);
std::string shell_quote(std::string_view word);
std::string plural(std::int64_t count, std::string_view noun);

// Calls `visit` on each line that is neither blank nor a comment, and puts "name:line:" before its InputErrors.
using LineVisitor = std::function<void(std::string_view line, int number)>;
void for_each_line(std::string_view content, std::string_view name, const LineVisitor& visit);
std::string read_text_file(const std::filesystem::path& path);

// With no limit on the size. Nothing if the file cannot be opened.
std::optional<std::string> read_bytes(const std::filesystem::path& file);

}  // namespace collcheck
