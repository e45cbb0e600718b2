#include <fmt/core.h>

#include "driver/cli/commands.hpp"
#include "driver/report/reports.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {

ExitCode list_command(const Options& options) {
  Session session(options);
  const std::vector<Target> targets = session.catalog().select(options.arguments);
  const SuppressionSet known = session.load_suppressions(targets, true);
  std::vector<TargetInfo> infos;
  for (const Target& target : targets) {
    TargetInfo& info = infos.emplace_back(TargetInfo{target.name.text()});
    for (const Restriction& restriction : target.restrictions) info.restrictions.push_back(restriction.phrase());
    for (const Suppression& entry : known.entries()) {
      for (const Way& way : entry.ways) {
        if (way.target == target.name) info.known_faults.push_back({way, entry.reason});
      }
    }
  }
  fmt::print("{}", target_list_text(infos, options.show_known));
  for (const std::string& remark : session.results().remarks) fmt::print(stderr, "{}\n", remark);
  if (!options.json.empty()) write_whole(options.json, json_target_list(session.results(), infos));
  return exit_clean;
}

}  // namespace collcheck
