#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/cli/session.hpp"
#include "driver/init/init.hpp"
#include "driver/report/reports.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/resources.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

ExitCode init_command(const Options& options) {
  namespace fs = std::filesystem;
  const fs::path directory = options.arguments.empty() ? "." : options.arguments.front();
  const fs::path path = (directory / usual_project_file).lexically_normal();
  if (!fs::is_directory(directory)) throw InputError("cannot read {}: no such directory", directory.string());
  if (fs::exists(fs::symlink_status(path)))
    throw InputError("{} is there already, and is left as it is", path.string());
  const FirstFile first = first_project_file(directory, share_among_jobs(core_count(), false).jobs);
  FILE* file = std::fopen(path.c_str(), "wx");
  if (file == nullptr) throw InputError("cannot write {}: {}", path.string(), std::strerror(errno));
  const bool is_written = std::fputs(first.text.c_str(), file) >= 0;
  if (std::fclose(file) != 0 || !is_written) {
    fs::remove(path);
    throw HarnessError("cannot write {}", path.string());
  }
  fmt::print("wrote {}: {} ready to run, {} to complete\n", readable_word(path.string()),
             plural(first.ready, "function"), first.to_complete);
  for (const std::string& note : first.notes) fmt::print("{}\n", note);
  const std::string elsewhere = path == usual_project_file ? "" : " " + option_words("--project", path.string());
  fmt::print("{}: {} run{}\n", first.ready > 0 ? "read it, and then" : "complete an entry in it, and then",
             options.program, elsewhere);
  return exit_clean;
}

ExitCode list_command(const Options& options) {
  Session session(options);
  const std::vector<Target> targets = session.catalog().select(options.arguments);
  session.load_suppressions(targets, true);
  fmt::print("{}", target_list_text(session.results(), targets, options.show_known));
  for (const std::string& remark : session.results().remarks) fmt::print(stderr, "{}\n", remark);
  if (!options.json.empty()) write_whole(options.json, json_target_list(session.results(), targets));
  return exit_clean;
}

ExitCode run_program(int argc, char** argv) {
  try {
    std::optional<Options> options = parse_options(argc, argv);
    if (!options) return exit_clean;
    catch_interruptions();
    claim_resources(options->memory, options->tool);
    if (options->command == "init") return init_command(*options);
    options->project = load_project(options->user);
    if (options->command == "list") return list_command(*options);

    if (options->command == "export") return export_command(*options);
    return options->command == "replay" ? replay_command(*options) : search_command(*options);
  } catch (const Interrupted&) {
    show(stderr, "collcheck: interrupted before any case had run\n");
    return exit_interrupted;
  } catch (const InputError& error) {
    show(stderr, fmt::format("collcheck: {}\n", error.what()));
    return exit_bad_input;
  } catch (const std::exception& error) {
    show(stderr, fmt::format("collcheck: {}\n", error_text(error)));
    return exit_unchecked;
  }
}

}  // namespace
}  // namespace collcheck

int main(int argc, char** argv) {
  using namespace collcheck;
  const ExitCode status = run_program(argc, argv);
  const std::string why = why_output_is_lost();
  if (why.empty() || status == exit_interrupted) return status;
  show(stderr, fmt::format("collcheck: {}\n", why));
  return exit_unchecked;
}
