#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "driver/cli/commands.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

ExitCode run_program(int argc, char** argv) {
  try {
    std::optional<Options> options = parse_options(argc, argv);
    if (!options) return exit_clean;
    catch_interruptions();
    claim_resources(options->memory, options->tool);
    if (options->command == "init") return init_command(*options);
    options->project = load_project(options->user);
    if (options->command == "list") return list_command(*options);
    if (options->command == "paths") return paths_command(*options);
    if (options->command == "export") return export_command(*options);
    return options->command == "run" ? run_command(*options) : replay_command(*options);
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
