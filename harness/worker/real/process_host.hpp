// A real process's side of a rank's program.
#pragma once

#include "common/protocol/protocol.hpp"
#include "worker/call/rank_program.hpp"
#include "worker/real/library.hpp"
#include "worker/watch/checked_host.hpp"

namespace collcheck::real {

// What is special about one run of a case.
struct Pass {
  std::int64_t repeat = 1;
  StartOrder order = StartOrder::free;
  bool is_traced = false;         // its blocks are
  std::optional<Injection> fail;  // the rank that it names is judged at once
};

class ProcessHost final : public watch::CheckedHost {
 public:
  ProcessHost(const Case& c, const Order& order);

  // Runs the rank's program in a world of its own, made of the order's job_ranks.
  void run(const Pass& pass = {});

  // Whether the libraries that loaded code is linked with have held more after each run, and it is too soon to judge.
  [[nodiscard]] bool have_libraries_grown() const {
    return free_runs_ < runs_for_libraries && first_growth_ && !first_growth_->empty();
  }

  // Tells the driver of the blocks of the latest traced run.
  void send_trace() const;

  // Waits for all ranks of the world. Returns whether any of them says yes, and none has reported anything.
  bool any_wants_more(bool own_vote);

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override;
  void release(std::byte* argument) override;
  void seal(std::byte* list) override;
  void spare_memory(const RankBuffer& buffer, std::span<const std::span<std::byte>> unchecked) override;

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
  void note_declined(Declined declined) override;
  void report_from_callback(Kind kind, std::string what) override;
  bool has_reported() override { return has_reported_; }
  void distrust_library(const std::string& why) override;

 private:
  bool meet(bool whole_world, bool own_vote);
  void judge_loaded_code(const Pass& pass);
  void judge_failed_library() const;

  const Case& case_;
  const Order& order_;
  bool is_loaded_;
  bool has_barrier_;
  bool forces_at_creation_;
  std::optional<OwnRun> run_;
  static constexpr int runs_for_libraries = 3;
  int free_runs_ = 0;
  std::optional<LibraryBlocks> first_growth_;
  std::map<std::int64_t, std::shared_ptr<const Reference>> references_;  // of the calls that each run starts with
  Trace trace_;                                                          // of the latest traced run
  // Of a library's algorithm: the sites whose blocks outlive its calls, and so belong to a communicator, a pool or a
  // cache.
  std::set<Stack> lasting_sites_;
  int lingerings_ = 0;

  bool has_given_up_ = false;  // its call has returned an error, after an injected failure
  bool has_reported_ = false;  // any rank, as of the latest meeting
};

}  // namespace collcheck::real
