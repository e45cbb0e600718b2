// The simulator's side of a rank's program.
#pragma once

#include <map>
#include <simgrid/s4u/Barrier.hpp>

#include "common/reference/agreement.hpp"
#include "worker/watch/checked_host.hpp"

namespace collcheck::sim {

// One for all ranks of a world: it serves whichever is running.
class RankHost final : public watch::CheckedHost {
 public:
  explicit RankHost(const Case& c);

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override;
  void release(std::byte* argument) override;
  void seal(std::byte* /*list*/) override {}  // stores are checked by the use that it was allocated for

  void note_filled(const RankBuffers& buffers, std::int64_t index) override;
  void note_complete(std::int64_t index) override;
  CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) override;
  CallResult invoke(const std::function<int()>& step) override;
  std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) override;
  std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) override;
  void entering(std::int64_t index) override;
  std::optional<int> rank_yet_to_enter(std::int64_t index) override;
  void rendezvous() override;
  void set_starting(bool is_starting) override;
  void await_turn() override;
  void give_turn(int rank) override;
  void pause(int units) override;

  void note_declined(Declined declined) override;
  bool has_reported() override;
  void distrust_library(const std::string& why) override;

 private:
  struct SharedReference {
    std::shared_ptr<const Reference> reference;
    int takers = 0;
  };

  const Case& case_;

  Agreement agreement_;
  std::map<std::int64_t, SharedReference> references_;

  simgrid::s4u::BarrierPtr barrier_;
  int arrivals_ = 0;
};

}  // namespace collcheck::sim
