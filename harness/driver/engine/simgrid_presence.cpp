#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "driver/engine/engine.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"

namespace collcheck {
namespace {

// By the words of the dynamic loader, which has others for a lack of memory or descriptors.
bool lacks_a_library(const std::filesystem::path& worker) {
  constexpr auto complaints = std::to_array<std::string_view>(
      {"No such file", "not found", "undefined symbol", "file too short", "invalid ELF", "wrong ELF"});
  const std::string said = capture_output_of({worker}).output;
  return std::ranges::any_of(complaints,
                             [&](std::string_view complaint) { return said.find(complaint) != std::string::npos; });
}

}  // namespace

std::unique_ptr<Engine> start_first_simgrid_engine() {
  const std::string advice = fmt::format(
      "install SimGrid {} or later (the package libsimgrid-dev) and build again, or check on MPICH or Open MPI by "
      "their targets or --engine",
      build_paths::oldest_simgrid);
  const std::string_view version = build_paths::simgrid_version;
  const std::filesystem::path worker = worker_path("collcheck-simgrid");
  if (version.empty() || !std::filesystem::exists(worker))
    throw InputError("collcheck was built without SimGrid; {}", advice);
  std::unique_ptr<Engine> engine = make_simgrid_engine(Tool::native);
  try {
    engine->greeting();
  } catch (const HarnessError&) {
    if (!lacks_a_library(worker)) throw;
    throw HarnessError("cannot load SimGrid {}, which collcheck was built for; {}", version, advice);
  }
  return engine;
}

}  // namespace collcheck
