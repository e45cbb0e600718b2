// What a release wrote must open for ever, and scripts that read its JSON must go on working.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/suppress/suppressions.hpp"
#include "support/sandbox.hpp"
#include "support/suppression_text.hpp"

namespace collcheck::test {
namespace {

class Format1 : public Sandbox {
 protected:
  void SetUp() override {
    std::filesystem::copy(data_path("tests/data/format1"), directory(), std::filesystem::copy_options::recursive);
  }

  // Without comments.
  std::vector<std::string> lines_of(const std::string& file) {
    std::vector<std::string> lines;
    std::istringstream text(read(file));
    for (std::string line; std::getline(text, line);) {
      if (!line.empty() && !line.starts_with('#')) lines.emplace_back(trim(line.substr(0, line.find(" # "))));
    }
    EXPECT_FALSE(lines.empty()) << file;
    return lines;
  }

  Outcome run_on_sample(std::vector<std::string> options) {
    options.insert(options.begin(), {"run", "--source", "bcast.c", "--entry", "bcast=leaky"});
    return collcheck(options);
  }

  // Such as "findings[].rank: number".
  static void add_fields(const nlohmann::json& value, const std::string& path, std::set<std::string>& fields) {
    fields.insert(path + ": " + value.type_name());
    if (!value.is_structured()) return;
    // The keys of unsupported_because are sentences.
    const bool is_list = value.is_array() || path.ends_with("unsupported_because");
    for (const auto& item : value.items()) add_fields(item.value(), path + (is_list ? "[]" : "." + item.key()), fields);
  }
};

TEST_F(Format1, EveryKeyOfACaseLineKeepsItsValue) {
  for (const char* file : {"cases.txt", "found.txt", "corpus/user.bcast.leaky.txt"}) {
    for (const std::string& line : lines_of(file))
      EXPECT_THAT(split_words(case_line(parse_case(line))), testing::UnorderedElementsAreArray(split_words(line)));
  }
}

TEST_F(Format1, EverySuppressionOpens) {
  for (const char* file : {"known.txt", "libraries.txt"}) {
    const std::vector<std::string> lines = lines_of(file);
    const auto is_entry = [](const std::string& line) { return line.find('/') != std::string::npos; };
    const std::vector<Suppression> entries = parse_suppressions(read(file), file);
    EXPECT_EQ(std::ssize(entries), std::count_if(lines.begin(), lines.end(), is_entry)) << file;
    for (const Suppression& entry : entries) {
      EXPECT_THAT(lines, testing::Contains(entry.line()));
      EXPECT_TRUE(entry.example()) << entry.origin;
    }
  }
}

TEST(StoredSuppressions, EveryEntryAndRecordOfEveryFormatOpensWhole) {
  for (const auto& [format, count] : std::map<std::string, std::size_t>{{"2", 2}, {"3", 3}, {"4", 2}}) {
    std::string text = read_text_file(data_path("tests/data/format" + format + "/known.txt"));
    const std::vector<Suppression> entries = parse_suppressions(text, "known.txt");
    EXPECT_EQ(entries.size(), count);
    const std::string written = print_suppressions(entries, {}, parse_pass_records(text, "known.txt"));
    EXPECT_EQ(written, text.replace(text.find("format " + format), 8, "format " + std::to_string(newest_format)));
  }
}

TEST_F(Format1, SuppressionsStillMatchAndCasesStillFail) {
  const Outcome known = run_on_sample({"--cases", "60", "--suppressions", "known.txt", "--fail-on-unused"});
  EXPECT_EQ(known.status, 0) << known.output;
  EXPECT_THAT(known.kinds(), testing::ElementsAre("leak"));
  const Outcome replayed = collcheck({"replay", "found.txt", "--source", "bcast.c", "--entry", "bcast=leaky"});
  EXPECT_EQ(replayed.targets.at(0).at("failed"), std::to_string(lines_of("found.txt").size())) << replayed.output;
}

TEST_F(Format1, ACorpusIsRunAndKept) {
  const std::string stored = read("corpus/user.bcast.leaky.txt");
  const std::size_t cases = lines_of("corpus/user.bcast.leaky.txt").size();
  const Outcome outcome = run_on_sample({"--time", "0.01", "--corpus", "corpus"});
  EXPECT_GE(std::stoul(outcome.targets.at(0).at("cases")), cases);
  EXPECT_THAT(read("corpus/user.bcast.leaky.txt"), testing::StartsWith(stored));
}

// By command, since whether one run has a field such as unsupported_because depends on the cases that it draws.
TEST_F(Format1, TodaysJsonHasEveryFieldWithItsType) {
  std::map<std::string, std::set<std::string>> released;
  std::map<std::string, std::set<std::string>> today;
  for (const std::string& line : lines_of("commands.txt")) {
    const std::vector<std::string> words = split_words(line);
    const Outcome outcome = collcheck({words.begin() + 1, words.end()});
    ASSERT_NE(outcome.json, "") << line << "\n" << outcome.output;
    add_fields(nlohmann::json::parse(read(words.front())), "", released[words.at(1)]);
    add_fields(nlohmann::json::parse(outcome.json), "", today[words.at(1)]);
  }
  EXPECT_EQ(released.size(), 4);
  // That replay now makes every check, so its list is empty.
  released["replay"].erase(".not_checked[]: string");
  for (const auto& [command, fields] : released) EXPECT_THAT(fields, testing::IsSubsetOf(today[command])) << command;
}

}  // namespace
}  // namespace collcheck::test
