// The entries of a suppression file, and their text. docs/suppressions.md describes the file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/keys/traits.hpp"
#include "driver/judge/judge.hpp"
#include "driver/suppress/pass_record.hpp"

namespace collcheck {

// The build id of each MPI library in use.
using LibraryBuilds = std::map<const EngineRow*, std::string>;

// What a run looks with. Each sees some faults that the others cannot.
struct Means {
  const EngineRow* engine = &simulator;  // of loaded code
  Tool tool = Tool::native;

  bool operator==(const Means&) const = default;
};

// One way in which a known cause shows.
struct Way {
  TargetName target;
  Signature signature;
  Conditions conditions;
  bool is_unsteady = false;  // a case may show it one time and pass the next
  bool is_anywhere = false;  // also in the library's other targets, where they run the site's code
  Means seen_by;

  // Whether a run that does not meet the fault may take it for gone.
  [[nodiscard]] bool can_show(Means means, const std::vector<PassRecord>& records) const;

  // With "." for the name of the target's own function, so that it reads the same for several targets.
  [[nodiscard]] Site relative_site() const;
};

// A known cause.
struct Suppression {
  std::vector<Way> ways;  // never empty; the first is that of the example
  std::string reason;
  std::string origin;         // "file:line"
  std::string library_build;  // whose machine code the sites' ordinals count in; empty if any

  [[nodiscard]] const TargetName& target() const { return ways.front().target; }
  [[nodiscard]] bool is_unsteady() const { return ways.front().is_unsteady; }
  [[nodiscard]] std::string line() const;
  [[nodiscard]] std::string line_with_reason() const;

  // A reason may end with a case that shows the fault.
  static constexpr std::string_view example_mark = "smallest case: ";
  [[nodiscard]] std::optional<Case> example() const;
};

// Empty for loaded code.
std::string build_of(const TargetName& target, const LibraryBuilds& builds);

// Every older one is read, and only this one is written.
constexpr int newest_format = 4;

constexpr std::string_view records_heading = "# Which cases passed. If one of them fails, no entry above covers it.";

std::vector<Suppression> parse_suppressions(std::string_view content, std::string_view file_name);
std::string print_suppressions(const std::vector<Suppression>& entries, const LibraryBuilds& builds,
                               const std::vector<PassRecord>& records = {});

}  // namespace collcheck
