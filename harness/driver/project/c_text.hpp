// Reading C and C++ as text, for what no compiler has taken: an entry's `state`, and a program that is left out.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collcheck {

// With blanks in place of comments, the insides of literals and preprocessor lines, so that positions stay.
std::string only_code(std::string_view text);

// Where each `separator` is that no bracket encloses, in text from only_code, and last the end.
std::vector<std::size_t> top_level_ends(std::string_view code, char separator);

// Names, and every other sign by itself.
std::vector<std::string> tokens_of(std::string_view code);

// Where the name is in a definition of `main`. Macros are not expanded.
std::optional<std::size_t> place_of_main(std::string_view text);

}  // namespace collcheck
