#include "cli/commands.hpp"
#include "model/errors.hpp"

namespace collcheck {

ExitCode export_command(const Options& /*options*/) { throw HarnessError("export is not built yet"); }

}  // namespace collcheck
