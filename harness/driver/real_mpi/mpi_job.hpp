// One launch of real ranks, each with a line to the driver. No process or file of it outlives this object.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "common/model/case.hpp"
#include "driver/real_mpi/mpi_library.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"

namespace collcheck {

class MpiJob {
 public:
  // Returns once every rank has called in. `make_launch` gets a directory for the job's files.
  MpiJob(const MpiLibrary& library, const std::function<MpiLaunch(const std::filesystem::path&)>& make_launch);
  ~MpiJob();

  // By rank, as the library sees them.
  [[nodiscard]] const std::vector<int>& nodes() const { return nodes_; }

  // Ranks that share nodes just as the wanted ones do. The job must have such.
  [[nodiscard]] std::vector<int> job_ranks_for(const std::vector<int>& wanted) const;

  void tell(int rank, const std::string& line);

  struct Heard {
    std::size_t world_rank;
    std::optional<Event> event;  // none: the process is gone
  };

  // The next words of any of these ranks; nothing after a long silence.
  std::optional<Heard> listen(std::span<const int> job_ranks);

  // Whether its launcher and all its ranks are still there.
  [[nodiscard]] bool is_whole() const;

  // The limit for which it was killed, if any.
  [[nodiscard]] Overrun overrun() { return launcher_->overrun(); }

 private:
  class RankPort;
  struct Socket {
    OwnedDescriptor descriptor;
    LineChannel channel{descriptor.get()};
  };

  void await_ranks(RankPort& port, const MpiLaunch& launch, const EngineRow& engine);
  void admit(OwnedDescriptor line, const event::Hello& hello);
  bool read_launcher_output();
  void end();

  TemporaryDirectory directory_;
  std::string token_;  // keeps others off its port
  bool is_local_ = true;
  std::optional<ChildProcess> launcher_;
  std::string launcher_output_;
  std::deque<Socket> sockets_;
  std::vector<LineChannel*> channels_;  // by rank; null once it is gone
  std::vector<int> nodes_;
  std::size_t next_heard_ = 0;
};

// The ranks stand still once each has polled in vain, `idle_rounds` times over, after all the others last did. That
// counts polls and not time, so a loaded machine changes nothing.
Observation coordinate(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds);

}  // namespace collcheck
