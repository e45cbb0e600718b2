#include "driver/report/coverage_report.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "common/basics/text.hpp"
#include "driver/report/markup.hpp"
#include "driver/report/reports.hpp"

namespace collcheck {

Coverage coverage_of(const Results& results) {
  Coverage all;
  for (const Tally& tally : results.targets) {
    for (const auto& [file, lines] : tally.coverage.files) {
      for (const auto& [line, reach] : lines) all.add(file, line, reach);
    }
  }
  return all;
}

std::vector<std::string> lines_with(const Coverage& coverage, Coverage::Reach reach, bool as_ranges) {
  std::vector<std::string> places;
  for (const auto& [file, lines] : coverage.files) {
    int first = 0;
    for (const auto& [line, own] : lines) {
      if (own != reach) {
        first = 0;
      } else if (first == 0 || !as_ranges) {
        places.push_back(fmt::format("{}:{}", file, first = line));
      } else {
        places.back() = fmt::format("{}:{}-{}", file, first, line);
      }
    }
  }
  return places;
}

void add_sources(pugi::xml_node parent, const Coverage& coverage) {
  for (const auto& [file, lines] : coverage.files) {
    const Coverage own{{{file, lines}}};
    const pugi::xml_node fold = add_element(parent, "details");
    add_element(
        fold, "summary", {},
        fmt::format("{}: {} of {} reached", file, own.lines(Coverage::Reach::by_cases), plural(own.lines(), "line")));
    const pugi::xml_node source = add_element(fold, "pre");
    const std::string text = read_bytes(file).value_or("");
    for (int number = 0; const std::string_view line : split(text, '\n')) {
      const auto found = lines.find(++number);
      const std::string shown = fmt::format("{:5} {}\n", number, line);
      if (found == lines.end() || found->second == Coverage::Reach::by_cases) {
        add_element(source, "span", {}, shown);
      } else if (found->second == Coverage::Reach::none) {
        add_element(source, "span", {{"class", "new"}, {"title", "not reached"}}, shown);
      } else {
        add_element(source, "span", {{"class", "known"}, {"title", "reached only after a failure"}}, shown);
      }
    }
  }
}

std::string lcov_report(const Results& results) {
  std::string text = "TN:collcheck\n";
  for (const auto& [file, lines] : coverage_of(results).files) {
    // The format has no way to quote a line break.
    if (file.find('\n') != std::string::npos) continue;
    const Coverage own{{{file, lines}}};
    text += fmt::format("SF:{}\n", std::filesystem::absolute(file).string());
    for (const auto& [line, reach] : lines)
      text += fmt::format("DA:{},{:d}\n", line, reach == Coverage::Reach::by_cases);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", own.lines(), own.lines(Coverage::Reach::by_cases));
  }
  return text;
}

}  // namespace collcheck
