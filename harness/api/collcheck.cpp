// It uses nothing else of the harness, so that users link no third-party library.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <collcheck/collcheck.hpp>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <system_error>

namespace collcheck {
inline namespace api {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Joined by =, so that a value may start with a dash.
void add(Words& words, const std::string& option, const std::string& value) {
  if (!value.empty()) words.push_back(option + "=" + value);
}

void add(Words& words, const std::string& option, const Words& values) {
  for (const std::string& value : values) add(words, option, value);
}

Words command_line(const char* command, const Options& options) {
  Words words = {options.program, command};
  add(words, "--project", options.project);
  add(words, "--source", options.sources);
  add(words, "--library", options.library);
  add(words, "--entry", options.entries);
  add(words, "--cleanup", options.cleanup);
  add(words, "--cflags", options.cflags);
  add(words, "--suppressions", options.suppressions);
  add(words, "--tool", options.tool);
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  return words;
}

// Returns the wait status.
int execute(Words words, const std::string& output) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv.front(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + words.front());

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "cannot wait for " + words.front());
  }
  return status;
}

void read_json(std::istream& stream, Report& report) {
  const nlohmann::json json = nlohmann::json::parse(stream);
  for (const nlohmann::json& target : json.at("targets"))
    report.targets.push_back(
        {target.at("name"), target.at("cases"), target.at("passed"), target.at("failed"), target.at("unsupported")});
  for (const nlohmann::json& finding : json.at("findings"))
    report.findings.push_back({finding.at("target"), finding.at("kind"), finding.at("site"), finding.at("case"),
                               finding.at("detector"), finding.at("message"), finding.at("suppressed")});
}

// No verdict is believed without its JSON report.
Status status_of(int wait_status, bool reported) {
  const auto status = WIFEXITED(wait_status) ? static_cast<Status>(WEXITSTATUS(wait_status)) : Status::unchecked;
  if (status == Status::bad_input || status == Status::interrupted) return status;
  return reported && (status == Status::clean || status == Status::findings) ? status : Status::unchecked;
}

Report report_of(Words words) {
  Report report;
  fs::path scratch;
  try {
    std::string name = fs::temp_directory_path() / "collcheck-api-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
    scratch = name;
    add(words, "--json", scratch / "report.json");
    const int wait_status = execute(std::move(words), scratch / "output");
    std::ifstream output(scratch / "output");
    report.output.assign(std::istreambuf_iterator<char>(output), {});
    std::ifstream json(scratch / "report.json");
    if (json.is_open()) read_json(json, report);
    report.status = status_of(wait_status, json.is_open());
  } catch (const std::exception& error) {
    report.output += error.what();
  }
  if (std::error_code ignored; !scratch.empty()) fs::remove_all(scratch, ignored);
  return report;
}

Report search(const char* command, const Options& options) {
  Words words = command_line(command, options);
  add(words, "--set", options.set);
  if (options.cases) add(words, "--cases", std::to_string(*options.cases));
  if (options.seed) add(words, "--seed", std::to_string(*options.seed));
  words.insert(words.end(), options.targets.begin(), options.targets.end());
  return report_of(std::move(words));
}

}  // namespace

Report run(const Options& options) { return search("run", options); }

Report paths(const Options& options) { return search("paths", options); }

Report replay(const std::string& cases, const Options& options) {
  Words words = command_line("replay", options);
  words.push_back(cases);
  return report_of(std::move(words));
}

}  // namespace api
}  // namespace collcheck
