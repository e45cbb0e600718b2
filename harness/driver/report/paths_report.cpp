#include "driver/report/reports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"

namespace collcheck {
namespace {

bool has_faults(const Results& results, const TargetPaths& paths) {
  return std::ranges::any_of(results.findings,
                             [&](const Finding& finding) { return finding.c.target == paths.target; });
}

bool was_checked(const Results& results, const TargetPaths& paths) {
  return std::ranges::any_of(results.targets,
                             [&](const Tally& tally) { return tally.target == paths.target && tally.is_whole(); });
}

std::string conclusion(const Results& results, const TargetPaths& paths) {
  if (is_verified(results, paths)) return "verified: every way out was taken, and every block was freed on each";
  if (has_faults(results, paths)) return "not verified: it has findings";
  if (!was_checked(results, paths)) return "not verified: not all of its cases were checked";
  if (paths.keeps_blocks) return "not verified: real ranks cannot tell a block that is kept from one that is lost once";
  if (!paths.unreached)
    return "every block that these cases allocated was freed; without the source, sites that none reached are not "
           "checked";
  if (paths.unreached->empty())
    return "not verified: some ways out need both allocations and MPI calls to fail, as by default in the simulator";
  return fmt::format("not verified: no case reached {}", plural(std::ssize(*paths.unreached), "site"));
}

}  // namespace

bool is_verified(const Results& results, const TargetPaths& paths) {
  return paths.unreached && paths.unreached->empty() && paths.has_failed_all && !paths.keeps_blocks &&
         was_checked(results, paths) && !has_faults(results, paths);
}

std::string paths_text(const Results& results, const TargetPaths& paths) {
  std::string text = fmt::format("paths  {}\n", paths.target.text());
  for (const AllocationPaths& allocation : paths.allocations) {
    text += fmt::format("  allocated at {}  ({})\n", allocation.location, allocation.site);
    for (const Pairing& pairing : allocation.pairings) {
      text += fmt::format("    {:<44} {:>7} on {:<11}  '{}'\n",
                          pairing.free_site.empty() ? "NEVER FREED" : "freed at " + pairing.free_location,
                          pairing.blocks, pairing.role, case_line(pairing.example));
    }
  }
  if (paths.allocations.empty()) text += "  no case allocated anything\n";
  for (const std::string& site : paths.unreached.value_or(std::vector<std::string>()))
    text += fmt::format("  not reached: {}\n", site);
  text += fmt::format("  injected: {}, {}\n", plural(paths.failed_allocations, "failed allocation"),
                      plural(paths.failed_communications, "failed MPI call"));
  text += "  peak scratch of all ranks: " + plural(paths.peak_scratch, "byte");
  if (paths.shares_scratch)
    text += "; in replay mode, with shared buffers: " + plural(paths.peak_scratch_shared, "byte");
  return text + fmt::format("\n  {}\n", conclusion(results, paths));
}

}  // namespace collcheck
