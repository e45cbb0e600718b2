// The lines of a suppression file, and their text. docs/suppressions.md describes the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/keys/traits.hpp"
#include "common/model/case.hpp"
#include "common/model/tool.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {

// All that a run's cases and their verdicts follow from, apart from the checked code.
struct CaseSeries {
  const EngineRow* engine = &simulator;
  Tool tool = Tool::native;
  std::optional<std::uint64_t> seed;  // none for --exhaustive
  std::vector<std::string> settings;

  bool operator==(const CaseSeries&) const = default;
};

// Which of a target's cases passed when the file was written.
struct PassRecord {
  static constexpr std::size_t most_cases = 100'000;

  TargetName target;
  CaseSeries series;
  std::uint32_t draws = 0;         // a hash of the cases' lines, to tell when the series has come to mean other cases
  std::vector<bool> passed;        // by a case's number in the series
  std::set<std::uint32_t> others;  // hashes of edges and steered cases that passed, which have no steady number
  std::string origin;              // "file:line"
  bool is_shipped = false;

  [[nodiscard]] std::string line() const;
};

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

struct SuppressionFile {
  // Throws InputError, with the name of the file and the number of the bad line.
  static SuppressionFile parse(std::string_view content, std::string_view file_name);

  std::vector<Suppression> entries;
  std::vector<PassRecord> records;
  std::string library_build;  // the one that is in force at its end
  int format = 0;             // if it declares one
};

std::string print_suppressions(const std::vector<Suppression>& entries, const LibraryBuilds& builds,
                               const std::vector<PassRecord>& records = {});

}  // namespace collcheck
