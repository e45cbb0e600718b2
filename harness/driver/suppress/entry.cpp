#include "driver/suppress/entry.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "common/keys/settings.hpp"

namespace collcheck {
namespace {

constexpr std::string_view record_word = "passed";
constexpr std::string_view exhaustive_word = "exhaustive";

// The lengths of the runs of passed and other cases in turn, in base 26. A number's last digit is in lower case.
constexpr std::size_t letters = 26;

std::string print_runs(const std::vector<bool>& passed) {
  std::string text;
  bool value = true;
  for (auto start = passed.begin(); start != passed.end(); value = !value) {
    const auto end = std::find(start, passed.end(), !value);
    auto length = static_cast<std::size_t>(end - start);
    std::string digits(1, static_cast<char>('a' + length % letters));
    while ((length /= letters) > 0) digits.insert(digits.begin(), static_cast<char>('A' + length % letters));
    text += digits;
    start = end;
  }
  return text;
}

std::vector<bool> parse_runs(std::string_view text) {
  std::vector<bool> passed;
  bool value = true;
  std::size_t length = 0;
  for (const char digit : text) {
    const bool is_last = 'a' <= digit && digit <= 'z';
    if (!is_last && (digit < 'A' || 'Z' < digit))
      throw InputError("the list of passed cases is damaged; write the file again");
    length = length * letters + static_cast<std::size_t>(digit - (is_last ? 'a' : 'A'));
    if (passed.size() + length > PassRecord::most_cases)
      throw InputError("the list of passed cases is past the limit of {}", PassRecord::most_cases);
    if (!is_last) continue;
    passed.insert(passed.end(), std::exchange(length, 0), value);
    value = !value;
  }
  return passed;
}

PassRecord parse_record(const std::vector<std::string>& words) {
  constexpr std::ptrdiff_t first_setting = 8;
  if (std::ssize(words) < first_setting)
    throw InputError("expected {} TARGET ENGINE TOOL SEED CASES HASH RUNS [SETTING...]", record_word);
  PassRecord record{TargetName::parse(words[1])};
  CaseSeries& series = record.series;
  series.engine = &engine_named(words[2]);
  series.tool = static_cast<Tool>(parse_choice(words[3], "tool", tool_names));
  if (lower_case(words[4]) != exhaustive_word) series.seed = parse_number(words[4], "the seed", 0, INT64_MAX);
  record.draws = static_cast<std::uint32_t>(parse_number(words[6], "the hash", 0, UINT32_MAX));
  const std::vector<std::string_view> lists = split(words[7], '+');
  record.passed = parse_runs(lists.front());
  for (const std::string_view hash : std::span(lists).subspan(1))
    record.others.insert(static_cast<std::uint32_t>(parse_number(hash, "a passed case's hash", 0, UINT32_MAX)));
  if (std::ssize(record.passed) != parse_number(words[5], "the number of cases", 1, PassRecord::most_cases))
    throw InputError("the list of passed cases does not have {} in it; write the file again", words[5]);
  series.settings.assign(words.begin() + first_setting, words.end());
  static_cast<void>(Settings(series.settings));
  return record;
}

constexpr std::size_t most_ways_an_entry = 10'000;
constexpr std::string_view engine_prefix = "seen-on=";
constexpr std::string_view tool_prefix = "seen-by=";
constexpr std::string_view unsteady_word = "unsteady";
constexpr std::string_view anywhere_word = "anywhere";

// In an entry, it stands for the function of each target.
constexpr const char* own_function = ".";

// Only a site that is a whole function changes.
Site renamed(Site site, const std::string& from, const std::string& to) {
  if (site.call.name == from && !site.caller && !site.has_any_caller) site.call = {to, to};
  return site;
}

// A name in a list may leave out the start that it shares with the one before.
std::vector<TargetName> parse_targets(std::string_view list) {
  std::vector<TargetName> targets;
  for (const std::string_view name : split(list, ',')) {
    const auto slashes = std::ranges::count(name, '/');
    std::string start;
    if (!targets.empty() && slashes < 2) start = fmt::format("{}/", targets.back().family->name);
    if (!targets.empty() && slashes < 1) start += targets.back().operation.name() + "/";
    targets.push_back(TargetName::parse(start + std::string(name)));
    if (targets.back().algorithm.find_first_of("*?") != std::string::npos)
      throw InputError("an entry names its targets, and takes no pattern");
  }
  return targets;
}

std::string targets_text(const std::vector<std::string>& names) {
  std::string text = names.front();
  for (std::size_t index = 1; index < names.size(); ++index) {
    const std::string& name = names[index];
    const std::string& before = names[index - 1];
    const auto shared = std::mismatch(name.begin(), name.end(), before.begin(), before.end()).first;
    text += "," + name.substr(std::string_view(name.begin(), shared).rfind('/') + 1);
  }
  return text;
}

// A short line can list thousands of combinations, so a file's length does not bound its memory.
void count_bytes(const Way& way, std::size_t& bytes) {
  constexpr std::size_t most_mib = 32;
  bytes += sizeof way + way.target.algorithm.size() + way.signature.site.text().size();
  for (const Condition& condition : way.conditions) bytes += sizeof condition + condition.word.size();
  if (bytes > most_mib << 20)
    throw InputError("with every combination spelt out, the file's entries are past the limit of {} MiB", most_mib);
}

// Of one of the parts of an entry that bars divide.
void add_ways(std::span<const std::string> words, std::vector<Way>& ways, std::size_t& bytes) {
  constexpr std::size_t first_condition = 3;
  if (words.size() < first_condition || words[2].find('=') != std::string::npos)
    throw InputError("expected TARGET KIND SITE [CONDITION...] # REASON");
  const std::vector<TargetName> targets = parse_targets(words[0]);
  Way way;
  for (const std::string& word : words.subspan(first_condition)) {
    if (lower_case(word) == unsteady_word) {
      way.is_unsteady = true;
    } else if (lower_case(word) == anywhere_word) {
      way.is_anywhere = true;
    } else if (lower_case(word).starts_with(engine_prefix)) {
      way.seen_by.engine = &engine_named(word.substr(engine_prefix.size()));
    } else if (lower_case(word).starts_with(tool_prefix)) {
      way.seen_by.tool = static_cast<Tool>(parse_choice(word.substr(tool_prefix.size()), "tool", tool_names));
    } else {
      way.conditions.push_back(Condition::parse(word));
    }
  }
  for (const TargetName& target : targets) {
    for (const std::string_view kind : split(words[1], ',')) {
      for (const std::string_view site : split(words[2], ',')) {
        if (ways.size() == most_ways_an_entry)
          throw InputError("an entry may list {} combinations of target, kind and site", most_ways_an_entry);
        way.target = target;
        way.signature = {kind_named(kind), renamed(Site::parse(site), own_function, entry_function(target))};
        count_bytes(ways.emplace_back(way), bytes);
      }
    }
  }
}

std::vector<Way> parse_ways(std::span<const std::string> words, std::size_t& bytes) {
  std::vector<Way> ways;
  for (auto start = words.begin();; ++start) {
    const auto end = std::find(start, words.end(), "|");
    add_ways({start, end}, ways, bytes);
    if ((start = end) == words.end()) return ways;
  }
}

}  // namespace

std::string PassRecord::line() const {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {}", record_word, target.text(), series.engine->name, name_of(series.tool),
                  series.seed ? std::to_string(*series.seed) : std::string(exhaustive_word), passed.size(), draws,
                  print_runs(passed));
  for (const std::uint32_t hash : others) text += fmt::format("+{}", hash);
  for (const std::string& setting : series.settings) text += " " + setting;
  return text;
}

// An entry that names no means was seen by the usual ones, or is older than format 4. Then the records must tell.
bool Way::can_show(Means means, const std::vector<PassRecord>& records) const {
  if (!target.family->is_loaded()) means.engine = &simulator;
  if (seen_by != Means()) return means == seen_by;
  bool by_these = false;
  bool by_other_tool = false;
  for (const PassRecord& record : records) {
    if (record.target != target) continue;
    if (record.series.engine != &target.family->engine_or(*means.engine)) return false;
    (record.series.tool == means.tool ? by_these : by_other_tool) = true;
  }
  // A tool adds only to the reads and writes that are seen.
  return (by_these && !by_other_tool) || (means == Means() && !has(signature.kind, KindFact::is_access));
}

Site Way::relative_site() const {
  return is_anywhere ? signature.site : renamed(signature.site, entry_function(target), own_function);
}

std::string Suppression::line() const {
  // Targets, kinds, sites, and the rest. Rows that differ in one of the first three become one.
  using Row = std::array<std::vector<std::string>, 4>;
  std::vector<Row> rows;
  for (const Way& way : ways) {
    Row& row = rows.emplace_back(Row{{{way.target.text()},
                                      {name_of(way.signature.kind)},
                                      {(ways.size() > 1 ? way.relative_site() : way.signature.site).text()}}});
    for (const Condition& condition : way.conditions) row.back().push_back(condition.text());
    if (way.is_unsteady) row.back().emplace_back(unsteady_word);
    if (way.is_anywhere) row.back().emplace_back(anywhere_word);
    if (way.seen_by.engine != &simulator)
      row.back().push_back(fmt::format("{}{}", engine_prefix, way.seen_by.engine->name));
    if (way.seen_by.tool != Tool::native)
      row.back().push_back(fmt::format("{}{}", tool_prefix, name_of(way.seen_by.tool)));
  }
  for (std::size_t column = 0; column < 3; ++column) {
    std::vector<Row> merged;
    std::map<Row, std::size_t> positions;
    for (const Row& row : rows) {
      Row others = row;
      others.at(column).clear();
      const auto [position, is_new] = positions.try_emplace(others, merged.size());
      if (is_new) merged.push_back(others);
      merged[position->second].at(column).push_back(row.at(column).front());
    }
    rows = std::move(merged);
  }
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const auto& [targets, kinds, sites, rest] : rows)
    parts.emplace_back(trim(fmt::format("{} {} {} {}", targets_text(targets), fmt::join(kinds, ","),
                                        fmt::join(sites, ","), fmt::join(rest, " "))));
  return fmt::to_string(fmt::join(parts, " | "));
}

std::string Suppression::line_with_reason() const {
  std::string text = line() + "  # " + reason;
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

std::optional<Case> Suppression::example() const {
  const std::size_t mark = reason.rfind(example_mark);
  if (mark == std::string::npos) return std::nullopt;
  try {
    const Case c = parse_case(reason.substr(mark + example_mark.size()));
    return c.target == target() ? std::optional(c) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // a reason is free text
  }
}

std::string build_of(const TargetName& target, const LibraryBuilds& builds) {
  const auto found = builds.find(target.family->engine);
  return found == builds.end() ? "" : found->second;
}

SuppressionFile SuppressionFile::parse(std::string_view content, std::string_view file_name) {
  SuppressionFile file;
  std::size_t bytes = 0;
  for_each_line(content, file_name, [&](std::string_view line, int number) {
    // A site has a '#' too, but never after a blank.
    const std::size_t comment = std::min({line.find(" #"), line.find("\t#"), line.find("\xC2\xA0#"), line.size()});
    const std::vector<std::string> words = split_words(line.substr(0, comment));
    const std::string first = words.empty() ? "" : lower_case(words[0]);
    const std::string origin = fmt::format("{}:{}", file_name, number);
    if (words.size() == 2 && first == "format") {
      file.format = static_cast<int>(parse_number(words[1], "the format", 1, INT32_MAX));
      if (file.format > newest_format) throw InputError("format {} needs a newer collcheck", words[1]);
    } else if (words.size() == 2 && first == "library-build") {
      file.library_build = lower_case(words[1]);
    } else if (first == record_word) {
      file.records.emplace_back(parse_record(split_words(line.substr(0, line.find('#'))))).origin = origin;
    } else {
      const std::string_view rest = line.substr(comment);
      const std::string reason(trim(rest.substr(std::min(rest.find('#'), rest.size() - 1) + 1)));
      Suppression& entry = file.entries.emplace_back(Suppression{parse_ways(words, bytes), reason, origin});
      if (reason.empty()) throw InputError("the entry has no reason; add one after ' # '");
      if (!entry.target().family->is_loaded()) entry.library_build = file.library_build;
    }
  });
  return file;
}

std::string print_suppressions(const std::vector<Suppression>& entries, const LibraryBuilds& builds,
                               const std::vector<PassRecord>& records) {
  std::string text = fmt::format(
      "# Known faults, for collcheck --suppressions: TARGET KIND SITE CONDITIONS # REASON\nformat {}\n", newest_format);
  std::string build_in_force;
  for (const Suppression& entry : entries) {
    const std::string build = entry.library_build.empty() ? build_of(entry.target(), builds) : entry.library_build;
    if (!build.empty() && build != build_in_force) text += fmt::format("library-build {}\n", build_in_force = build);
    text += entry.line_with_reason() + "\n";
  }
  if (!records.empty()) text += fmt::format("{}\n", records_heading);
  for (const PassRecord& record : records) text += record.line() + "\n";
  return text;
}

}  // namespace collcheck
