// Where a fault lies, in words that outlast a rebuild: "helper:malloc#1<reduce__ring#2".
#pragma once

#include <compare>

#include "driver/symbols/symbolizer.hpp"

namespace collcheck {

struct Site {
  // A function, or one of its calls. Two are the same if their names are.
  struct Call {
    std::string name;      // "function:callee#ordinal", or as much of that as is known
    std::string function;  // all that carries over to another build, which orders and inlines calls differently

    bool operator==(const Call& other) const { return name == other.name; }
  };

  Call call;
  std::optional<Call> caller;   // so that two uses of one helper are two sites
  bool has_any_caller = false;  // in a suppression
  std::optional<Kind> effect;   // how an `uninitialized` showed, so that it is known again without other poisons

  static Site of_function(const std::string& function) { return {{function, function}}; }
  static Site at(const std::vector<Frame>& frames, bool with_caller, bool is_stock);

  // Any text is some site, and prints as it was read.
  static Site parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] const std::string& outer_function() const { return caller ? caller->function : call.function; }

  bool operator==(const Site&) const = default;
  std::strong_ordering operator<=>(const Site& other) const { return text() <=> other.text(); }
};

}  // namespace collcheck
