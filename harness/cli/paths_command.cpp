#include "cli/commands.hpp"
#include "model/errors.hpp"

namespace collcheck {

ExitCode paths_command(const Options& /*options*/) { throw HarnessError("paths is not built yet"); }

}  // namespace collcheck
