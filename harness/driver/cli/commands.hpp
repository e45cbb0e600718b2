#pragma once

#include "driver/cli/session.hpp"

namespace collcheck {

// `run` and `paths`.
ExitCode search_command(Options options);
ExitCode replay_command(const Options& options);
ExitCode export_command(const Options& options);

}  // namespace collcheck
