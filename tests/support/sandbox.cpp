#include "support/sandbox.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/basics/text.hpp"

namespace collcheck::test {
namespace {

std::vector<Fields> fields_of(const nlohmann::json& report, const char* list) {
  std::vector<Fields> rows;
  for (const nlohmann::json& object : report.value(list, nlohmann::json::array())) {
    Fields& row = rows.emplace_back();
    for (const auto& item : object.items()) {
      row[item.key()] = item.value().is_string() ? item.value().get<std::string>() : item.value().dump();
    }
  }
  return rows;
}

}  // namespace

std::set<std::string> Outcome::kinds() const {
  std::set<std::string> all;
  for (const Fields& finding : findings) all.insert(finding.at("kind"));
  return all;
}

std::string Sandbox::write(const std::string& name, const std::string& content) {
  std::filesystem::create_directories((directory() / name).parent_path());
  std::ofstream(directory() / name, std::ios::binary) << content;
  return name;
}

std::string Sandbox::read(const std::string& name) { return read_text_file(directory() / name); }

Outcome Sandbox::execute(const std::vector<std::string>& command) {
  // The tests share a cache, but not with the user.
  const std::string cache = std::filesystem::path(COLLCHECK_PROGRAM).parent_path() / "cache";
  std::string line = "cd " + shell_quote(directory().string()) + " && COLLCHECK_CACHE=" + shell_quote(cache);
  for (const std::string& word : command) line += " " + shell_quote(word);
  const int status = std::system((line + " </dev/null >.output 2>&1").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".output")};
}

Outcome Sandbox::collcheck(std::vector<std::string> arguments) {
  const std::filesystem::path report = directory() / ".report.json";
  std::filesystem::remove(report);
  const bool reports = arguments.front() != "export" && arguments.front() != "init";
  if (reports) arguments.insert(arguments.end(), {"--json", report});
  if (reports && arguments.front() != "list" && is_verbose) arguments.emplace_back("--verbose");
  arguments.insert(arguments.begin(), COLLCHECK_PROGRAM);
  Outcome outcome = execute(arguments);
  // Otherwise a test that goes through the targets or the findings would pass on none.
  const bool has_verdict = reports && (outcome.status == 0 || outcome.status == 1);
  if (!has_verdict && !std::filesystem::exists(report)) return outcome;
  outcome.json = read_text_file(report);
  const nlohmann::json parsed = nlohmann::json::parse(outcome.json);
  outcome.targets = fields_of(parsed, "targets");
  outcome.findings = fields_of(parsed, "findings");
  outcome.causes = fields_of(parsed, "causes");
  EXPECT_FALSE(has_verdict && outcome.targets.empty() && parsed.value("skipped", nlohmann::json()).empty())
      << outcome.output;
  return outcome;
}

}  // namespace collcheck::test
