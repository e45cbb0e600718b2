// A real process's side of a rank's program. Ranks hear of one another through the driver, never through MPI.
#pragma once

#include "common/protocol/protocol.hpp"
#include "worker/call/rank_program.hpp"
#include "worker/process/block_journal.hpp"

namespace collcheck::real {

// Lets the library move the messages that others wait for.
void keep_mpi_moving();

// Makes an MPI error on the communicator, and on those made from it, a finding.
void report_errors_of(MPI_Comm comm);

class ProcessHost final : public Host {
 public:
  // `entry` is the loaded code's function, or null.
  ProcessHost(const Case& c, const Order& order, LoadedEntry* entry);

  // Runs the rank's program in a world of its own, made of the order's job_ranks.
  void run(std::int64_t repeat, StartOrder start_order = StartOrder::free);

  // A run whose blocks go into the journal. With `fail`, the rank that it names is then judged.
  void run_with_journal(const std::optional<Injection>& fail = std::nullopt);

  // Tells the driver of the blocks in the journal.
  void send_trace() const;

  // Waits for all ranks of the world. Returns whether any of them says yes, and none has reported anything.
  bool any_wants_more(bool own_vote);

  MPI_Comm world() override { return world_; }
  [[nodiscard]] LoadedEntry* entry() override { return entry_; }
  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override;
  void release(std::byte* memory) override;
  void seal(std::byte* list) override;
  void spare_memory(const RankBuffer& buffer, std::span<const std::span<std::byte>> unchecked) override;
  Stack last_writer(const std::byte* /*address*/) override { return {}; }
  CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) override;
  CallResult invoke(const std::function<int()>& step) override;
  std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) override;
  std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) override;
  void note_calls_over() override;
  void entering(std::int64_t index) override;
  std::optional<int> rank_yet_to_enter(std::int64_t index) override;
  void rendezvous() override;
  void set_starting(bool is_starting) override;
  void await_turn() override;
  void give_turn(int rank) override;
  void pause(int units) override;
  void let_others_get_ahead(std::int64_t index) override;
  void report(Symptom symptom) override;
  void report_from_callback(Kind kind, std::string what) override;
  bool has_reported() override { return has_reported_; }
  void distrust_library(const std::string& why) override;

 private:
  bool meet(bool whole_world, bool own_vote);
  void judge_after_failure();

  const Case& case_;
  const Order& order_;
  LoadedEntry* entry_;
  bool has_barrier_;
  bool forces_at_creation_;
  MPI_Comm world_ = MPI_COMM_NULL;
  std::map<std::int64_t, std::shared_ptr<const Reference>> references_;  // of the calls that each run starts with
  BlockJournal journal_;
  int lingerings_ = 0;
  int attempts_ = 0;           // allocations in the latest run with the journal
  bool has_given_up_ = false;  // its call has returned an error, after an injected failure
  bool has_reported_ = false;  // any rank, as of the latest meeting
};

}  // namespace collcheck::real
