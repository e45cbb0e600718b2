#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/cli/commands.hpp"
#include "driver/init/first_file.hpp"
#include "driver/system/resources.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {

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

}  // namespace collcheck
