// The lines of the user's sources that a target's function can reach, and which of them its cases have.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace collcheck {

struct Coverage {
  enum class Reach {
    none,
    by_failure,  // only once an allocation or an MPI call has failed
    by_cases,
  };
  using Lines = std::map<int, Reach>;

  // A line that several branches or targets share counts by the one that has got furthest.
  void add(const std::string& file, int line, Reach reach) {
    Reach& known = files[file][line];
    known = std::max(known, reach);
  }

  [[nodiscard]] int lines() const { return lines(Reach::none) + lines(Reach::by_failure) + lines(Reach::by_cases); }

  [[nodiscard]] int lines(Reach wanted) const {
    int count = 0;
    for (const auto& [file, own] : files) {
      for (const auto& [line, reach] : own) count += static_cast<int>(reach == wanted);
    }
    return count;
  }

  // "ring.c:88". With `as_ranges`, those that no other line of code lies between are one: "ring.c:88-91".
  [[nodiscard]] std::vector<std::string> places(Reach wanted, bool as_ranges) const;

  std::map<std::string, Lines> files;
};

}  // namespace collcheck
