// The jobs that one thread keeps running. A launch costs as much as a hundred cases, so a case borrows the ranks that
// it needs from a job that has them.
#pragma once

#include <memory>
#include <optional>

#include "driver/real_mpi/mpi_job.hpp"

namespace collcheck {

class JobPool {
 public:
  // Without a launcher's words, the library's own mpiexec starts the ranks on this machine.
  JobPool(std::vector<std::string> launcher, Tool tool) : launcher_(std::move(launcher)), tool_(tool) {}

  // A job serves one library, and one file of loaded code or none. Ends the jobs that serve others.
  void dedicate(const MpiLibrary& library, const std::string& code, const std::vector<Control>& controls);

  enum class Wanted {
    any,
    expendable,  // for a case that will probably end it: on this machine, one with few other ranks
    fresh,       // it has run nothing, and on this machine has no other ranks
  };

  // The most ranks that one of the cases to come needs; 0 if they are too few to start a large job for.
  void foresee(int ranks) { foreseen_ranks_ = ranks; }

  // Null if no job can have such nodes.
  MpiJob* job_for(const NodeSizes& sizes, Wanted wanted = Wanted::any);

  void end(const MpiJob* job);

  [[nodiscard]] bool is_local() const { return launcher_.empty(); }

 private:
  MpiJob* start(const std::function<MpiLaunch(const std::filesystem::path&)>& make_launch);
  MpiJob* start_locally(const NodeSizes& sizes, bool may_go_large);
  [[nodiscard]] std::string obstacle_to(const NodeSizes& sizes) const;
  MpiJob* start_with_retries(const NodeSizes& sizes);
  MpiJob* start_by_launcher(const NodeSizes& sizes);
  MpiJob* launch(int ranks, int cliques);

  std::vector<std::string> launcher_;
  Tool tool_;
  const MpiLibrary* library_ = nullptr;
  std::string code_;
  std::vector<std::string> settings_;
  std::vector<std::unique_ptr<MpiJob>> jobs_;  // the smallest first
  int foreseen_ranks_ = 0;
  int ranks_started_ = 0;                // since a case last ended a job
  int cases_served_ = 0;                 // likewise
  int caution_ = 1;                      // grows while jobs end in quick succession
  std::map<int, NodeSizes> placements_;  // what the launcher gives, by the ranks asked for
};

}  // namespace collcheck
