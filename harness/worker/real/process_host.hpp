// A real process's side of a rank's program.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/protocol/protocol.hpp"
#include "worker/call/rank_program.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/polling.hpp"
#include "worker/process/tracked_heap.hpp"
#include "worker/real/algorithms.hpp"
#include "worker/real/library.hpp"
#include "worker/real/library_faults.hpp"
#include "worker/real/mpi_errors.hpp"
#include "worker/real/questions.hpp"
#include "worker/watch/checked_host.hpp"
#include "worker/watch/hooks.hpp"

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
  ProcessHost(const Case& c, const Order& order)
      : case_(c),
        order_(order),
        is_loaded_(c.target.family->is_loaded()),
        has_barrier_((is_barrier(c.call) || std::ranges::any_of(c.after, is_barrier)) && !order.options.only_holdings),
        // Open MPI picks its components, and tuned's algorithms, when a communicator is made. The other variables are
        // set for the call alone, since the library itself needs those collectives to make one.
        forces_at_creation_(is_open_mpi && !order.controls.empty() &&
                            !order.controls.front().variable.starts_with("coll_libnbc")) {
    may_refuse = !order.controls.empty();
  }

  // Runs the rank's program in a world of its own, made of the order's job_ranks.
  void run(const Pass& pass = {}) {
    const Forcing forcing(forces_at_creation_ ? order_.controls : no_controls);
    MPI_Comm comm = communicator_of(order_.job_ranks);
    int world_rank = 0;
    MPI_Comm_rank(comm, &world_rank);
    activity.rank = case_.rank_of(world_rank);
    watch::Rank& own = run_.emplace(case_, order_.options, activity.rank,
                                    is_loaded_ && !first_growth_ && !pass.fail && !order_.options.only_holdings)
                           .rank;
    run_->traces_blocks = pass.is_traced;
    if (pass.fail && pass.fail->rank == own.rank)
      own.schedule_for(pass.fail->of) = {pass.fail->ordinal, pass.fail->onward};
    own.world = comm;
    if (is_loaded_) {
      watch::begin_loaded_rank(comm, pass.repeat);
      invoke(&watch::start_loaded_code);
    }
    run_rank(case_, pass.repeat, *this, pass.order);
    is_loaded_ ? invoke(&watch::end_loaded_rank) : invoke([&] { return MPI_Comm_free(&own.world); });
    // The library may hold a block until the others have acknowledged a message.
    if (!has_given_up_) meet(true, false);
    check_and_vacate_heap();
    if (is_loaded_) judge_loaded_code(pass);
    if (!is_loaded_ && activity.has_injected) judge_failed_library();
    if (pass.is_traced) (trace_ = run_->trace).allocations = {own.schedule_for(Injection::Of::allocation).attempts()};
    // The state of MPI is undefined after a failure.
    if (activity.has_injected && order_.options.paths) send_trace();
    if (activity.has_injected) play_dead();
    run_.reset();
    recycle_guarded_buffers();
  }

  // Whether the libraries that loaded code is linked with have held more after each run, and it is too soon to judge.
  [[nodiscard]] bool have_libraries_grown() const {
    return free_runs_ < runs_for_libraries && first_growth_ && !first_growth_->empty();
  }

  // Tells the driver of the blocks of the latest traced run.
  void send_trace() const {
    if (activity.rank < 0 || trace_.allocations.empty()) return;
    event::Observed observed{.observation = {.trace = trace_}};
    std::vector<int>& allocations = observed.observation.trace.allocations;
    allocations.insert(allocations.begin(), static_cast<std::size_t>(activity.rank), 0);
    tell(observed);
  }

  // Waits for all ranks of the world. Returns whether any of them says yes, and none has reported anything.
  bool any_wants_more(bool own_vote) { return meet(true, own_vote) && !has_reported_; }

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override {
    const HookLock lock;
    std::byte* argument = allocate_guarded(bytes, use, name, order_.options.only_holdings);
    if (argument == nullptr) die_without_memory(false);
    return argument;
  }

  // The requests of a call that has failed may go on using its buffers.
  void release(std::byte* argument) override {
    if (!has_given_up_) release_guarded(argument);
  }

  void seal(std::byte* list) override { seal_guarded(list); }

  // Loaded code might park samples elsewhere in its receive buffer, so it gets real memory as long as that fits.
  void spare_memory(const RankBuffer& buffer, std::span<const std::span<std::byte>> unchecked) override {
    const bool fits = buffer.layout.range.size() * case_.comm_size() < 2 * huge_threshold + huge_threshold / 4;
    if (!is_loaded_ || buffer.use != BufferUse::output || !fits) std::ranges::for_each(unchecked, alias_pages);
  }

  CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) override {
    const bool is_target = operation == case_.target.operation;
    const bool is_entry = is_target && is_loaded_;
    void* function = is_entry ? nullptr : library_function(operation, arguments.large.has_value());
    if (!is_entry && function == nullptr && arguments.large) {
      report_refusal(unchecked(fmt::format("the library has no {}_c", operation.mpi_name())));
      return std::nullopt;
    }
    const Forcing forcing(is_target && !forces_at_creation_ ? order_.controls : no_controls);
    // MPICH does not pass the handler on to a listed communicator.
    report_errors_of(arguments.comm);
    run_->callers_comm = arguments.comm;
    callers_request = request;
    activity.has_called = true;
    if (is_entry) return invoke([&] { return watch::call_loaded(arguments, request); });
    const Tracking on(true);
    const Collective& collective = *operation.collective;
    if (operation.form == Form::blocking) return call_collective(collective, function, arguments);
    if (operation.form == Form::nonblocking) return call_collective(collective, function, arguments, request);
    return call_collective<MPI_Info>(collective, function, arguments, MPI_INFO_NULL, request);
  }

  CallResult invoke(const std::function<int()>& step) override {
    // An entry's own statements are its code too.
    activity.has_called |= is_loaded_;
    const Scoped phase(run_->rank.phase, watch::Phase::target);
    try {
      const Tracking on(true);
      return step();
    } catch (...) {
      watch::report_exception();
    }
    has_given_up_ = true;
    return std::nullopt;
  }

  std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) override {
    if (references_.contains(index)) return references_.at(index);
    auto made = std::make_shared<const Reference>(call, case_.shape(), data_seed(case_, index), activity.rank);
    if (std::ssize(references_) <= std::ssize(case_.after) + std::min(case_.calls, most_kept_references))
      references_[index] = made;
    return made;
  }

  std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) override {
    return ask(event::Compare{index, activity.rank, result_hash}).rank;
  }

  void note_calls_over() override {
    const HookLock lock(true);
    if (is_loaded_) return CheckedHost::note_calls_over();
    run_->rank.algorithm_depth = 0;
    for (const TracedBlock& block : run_->trace.blocks) {
      if (block.freed_step < 0 && trace_.allocations.empty()) lasting_sites_.insert(block.allocated);
    }
  }

  void entering(std::int64_t index) override {
    if (const HookLock lock; is_loaded_) {
      CheckedHost::entering(index);
    } else {
      run_->rank.algorithm_depth = 1;
    }
    activity.call = index;
    note_progress();
    restart_time_limits();
    if (has_barrier_) ask(event::Enter{index, activity.rank});
  }

  std::optional<int> rank_yet_to_enter(std::int64_t index) override {
    return has_barrier_ ? ask(event::Enter{index}).rank : std::nullopt;
  }

  void rendezvous() override {
    meet(false, false);
    run_->rank.writes.clear();
    check_and_vacate_heap();
    recycle_guarded_buffers();
  }

  void set_starting(bool is_starting) override { activity.is_starting = is_starting; }

  void await_turn() override {
    ask(event::AwaitTurn{activity.rank});
    restart_time_limits();
  }

  void give_turn(int rank) override { tell(event::GiveTurn{rank}); }

  void pause(int units) override {
    if (!order_.options.only_holdings) usleep(static_cast<useconds_t>(units));
  }

  // On a busy machine the others may not have run at all during a pause. It takes longer, so only the first calls of
  // the first run do it. A rank that spins outside MPI never says that it waits, hence the limit.
  void let_others_get_ahead(std::int64_t index) override {
    constexpr std::ptrdiff_t most_calls = 6;
    constexpr int most_naps = 100;
    constexpr useconds_t nap_us = 1000;
    if (!has_barrier_ || lingerings_ == std::min((std::ssize(case_.after) + case_.calls) * case_.comms, most_calls))
      return;
    ++lingerings_;
    for (int naps = 0; naps < most_naps && ask(event::Linger{index}).rank; ++naps) usleep(nap_us);
  }

  void report(Symptom symptom) override {
    if (activity.has_injected && has(symptom.kind, KindFact::needs_peers)) {
      has_given_up_ |= symptom.kind == Kind::error_return;
      return;
    }
    if (symptom.kind == Kind::clobber && activity.has_reported(Kind::clobber)) return;
    if (const auto why = symptom.kind == Kind::wrong_result ? find_wrong_op(case_) : std::nullopt) {
      symptom.is_of_op = true;
      symptom.details.push_back(*why + " too, so the algorithm is not to blame");
    }
    // After an error the state of MPI is undefined.
    const bool is_fatal = symptom.kind == Kind::error_return;
    report_symptom(std::move(symptom));
    if (is_fatal) play_dead();
  }

  void note_declined(Declined declined) override { tell(event::Observed{0, {.declined = std::move(declined)}}); }

  void report_from_callback(Kind kind, std::string what) override {
    const Tracking off(false);
    report_symptom(own_symptom(kind, std::move(what), Role::called, stack_of(checked_frames())));
  }

  bool has_reported() override { return has_reported_; }

  void distrust_library(const std::string& why) override {
    report_refusal(outside_contract("the library is wrong outside any collective: " + why));
  }

 private:
  static constexpr int most_kept_references = 8;
  static inline const std::vector<Control> no_controls;

  static bool is_barrier(const Call& call) { return !call.operation->moves_data(); }

  static MPI_Comm communicator_of(const std::vector<int>& job_ranks) {
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Group chosen = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Group_incl(everyone, static_cast<int>(job_ranks.size()), job_ranks.data(), &chosen);
    MPI_Comm_create_group(MPI_COMM_WORLD, chosen, 0, &comm);
    MPI_Group_free(&chosen);
    MPI_Group_free(&everyone);
    report_errors_of(comm);
    return comm;
  }

  bool meet(bool whole_world, bool own_vote) {
    const event::Answer answer = ask(event::Meet{whole_world, own_vote});
    has_reported_ = answer.is_decided;
    restart_time_limits();
    return answer.any_vote;
  }

  void judge_loaded_code(const Pass& pass) {
    const HookLock lock;
    watch::Rank& own = run_->rank;
    int process = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    watch::report_unanswered(process, reporter(), has_reported_);
    const LibraryBlocks growth = memory->library_growth();
    // A cache may be filled by the second run too, if the first has changed the locale, say.
    const bool is_last_try = pass.order == StartOrder::free && ++free_runs_ == runs_for_libraries;
    Leaks leaks = !first_growth_ ? Leaks() : Leaks(is_last_try ? *first_growth_ : LibraryBlocks(), growth);
    if (!first_growth_) first_growth_ = growth;
    std::erase_if(*first_growth_, [&](const auto& site) { return !growth.contains(site.first); });
    watch::add_leaks(leaks, own, memory->blocks_left()[own.process]);
    for (const Kind kind : {Kind::handle_leak, Kind::leak}) std::ranges::for_each(leaks.of_kind(kind), report_symptom);
    // What is still under way could meet the next case's messages, or its memory.
    activity.is_worn |= activity.has_reported(Kind::stray_message) || watch::has_threads_left() ||
                        std::ranges::any_of(own.requests, [](const auto& request) { return request.second.is_active; });
    if (!watch::has_threads_left()) watch::reset_loaded_code(1);
  }

  // A library may keep what it allocates only after a failure, such as the text of its error.
  void judge_failed_library() const {
    for (const TracedBlock& block : run_->trace.blocks) {
      if (block.freed_step >= 0 || lasting_sites_.contains(block.allocated) ||
          !contains(trace_.blocks, block.allocated, &TracedBlock::allocated))
        continue;
      Symptom leak =
          own_symptom(Kind::leak, "never frees " + plural(block.bytes, "byte"), Role::allocated, block.allocated);
      leak.leaked = 1;
      leak.leaked_bytes = block.bytes;
      report_symptom(std::move(leak));
    }
  }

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
