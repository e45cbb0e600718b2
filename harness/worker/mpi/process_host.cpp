#include "worker/mpi/process_host.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/basics/text.hpp"
#include "worker/call/mpi_error_text.hpp"
#include "worker/mpi/algorithms.hpp"
#include "worker/mpi/loaded_messages.hpp"
#include "worker/mpi/local_reduction.hpp"
#include "worker/mpi/plain_collectives.hpp"
#include "worker/process/aliased_pages.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/process/injection.hpp"
#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/polling.hpp"
#include "worker/process/tracked_heap.hpp"

namespace collcheck::real {
namespace {

const std::vector<Control> no_controls;

constexpr int most_kept_references = 8;

// Open MPI's answer when an algorithm for two ranks is forced on more.
bool may_refuse = false;

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-non-const-parameter): MPI's signature
void on_mpi_error(MPI_Comm* /*comm*/, int* code, ...) {
  // As with MPI_ERRORS_RETURN, so that the way out is checked.
  if (has_injected_failure()) return;
  abandon_heap();
  int error_class = 0;
  MPI_Error_class(*code, &error_class);
  if (may_refuse && error_class == MPI_ERR_UNSUPPORTED_OPERATION) {
    report_refusal(outside_contract("the library refuses the algorithm for these arguments"));
    play_dead();
  }
  Symptom symptom = own_symptom(Kind::error_return, "meets a fatal MPI error: " + mpi_error_text(error_class));
  // The last line of MPICH's error stack is the cause, unless the stack was cut.
  const std::string stack = mpi_error_text(*code);
  const std::size_t last = trim(stack).rfind('\n');
  if (last != std::string::npos && stack.size() + 1 < MPI_MAX_ERROR_STRING)
    symptom.details.emplace_back(trim(stack).substr(last + 1));
  die_of(std::move(symptom), "raised");
}

// A rank that has finished may still hold a message, so there is no standstill unless it too has polled in vain.
void poll_and_say_so() {
  const std::uint64_t before = message_events();
  keep_mpi_moving();
  tell(event::Idle{.has_moved = message_events() != before, .awaits_driver = true});
}

event::Answer ask(const Event& question) {
  constexpr int longest_nap_ms = 10;
  tell(question);
  const Event answer = decode_event(await_line(&poll_and_say_so, longest_nap_ms));
  note_progress();
  return std::get<event::Answer>(answer);
}

MPI_Comm communicator_of(const std::vector<int>& job_ranks) {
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

bool is_barrier(const Call& call) { return !call.operation->moves_data(); }

}  // namespace

void keep_mpi_moving() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void report_errors_of(MPI_Comm comm) {
  static MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (handler == MPI_ERRHANDLER_NULL) MPI_Comm_create_errhandler(&on_mpi_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
}

ProcessHost::ProcessHost(const Case& c, const Order& order, LoadedEntry* entry)
    : case_(c),
      order_(order),
      entry_(entry),
      has_barrier_(is_barrier(c.call) || std::any_of(c.after.begin(), c.after.end(), is_barrier)),
      // Open MPI picks its components, and tuned's algorithms, when a communicator is made. The other variables are
      // set for the call alone, since the library itself needs those collectives to make one.
      forces_at_creation_(is_open_mpi && !order.controls.empty() &&
                          !order.controls.front().variable.starts_with("coll_libnbc")),
      journal_(entry != nullptr) {
  may_refuse = !order.controls.empty();
}

void ProcessHost::run(std::int64_t repeat, StartOrder start_order) {
  const Forcing forcing(forces_at_creation_ ? order_.controls : no_controls);
  world_ = communicator_of(order_.job_ranks);
  int world_rank = 0;
  MPI_Comm_rank(world_, &world_rank);
  activity.rank = case_.rank_of(world_rank);
  run_rank(case_, repeat, *this, start_order);
  invoke([&] { return MPI_Comm_free(&world_); });
  // The library may hold a block until the others have acknowledged a message.
  if (!has_given_up_) meet(true, false);
  if (has_injected_failure()) judge_after_failure();
  check_and_vacate_heap();
  recycle_guarded_buffers();
}

void ProcessHost::run_with_journal(const std::optional<Injection>& fail) {
  if (fail) journal_.note_failed_run();
  take_lent_buffers();
  restart_attempts(entry_ != nullptr, fail && fail->rank == activity.rank ? fail : std::nullopt);
  keep_journal(&journal_);
  run(1);
  keep_journal(nullptr);
  attempts_ = counted_attempts();
  restart_attempts(false, std::nullopt);
}

// The state of MPI is undefined from here on.
void ProcessHost::judge_after_failure() {
  keep_journal(nullptr);
  attempts_ = counted_attempts();
  check_and_vacate_heap();
  for (Symptom& leak : journal_.leaks(take_lent_buffers())) report_symptom(std::move(leak));
  if (order_.options.paths) send_trace();
  play_dead();
}

void ProcessHost::send_trace() const {
  if (activity.rank < 0) return;
  event::Observed observed{.observation = {.trace = journal_.trace()}};
  std::vector<int>& allocations = observed.observation.trace.allocations;
  allocations.resize(static_cast<std::size_t>(activity.rank));
  allocations.push_back(attempts_);
  tell(observed);
}

void ProcessHost::note_calls_over() {
  count_attempts(false);
  journal_.note_calls_over();
}

bool ProcessHost::meet(bool whole_world, bool own_vote) {
  const event::Answer answer = ask(event::Meet{whole_world, own_vote});
  has_reported_ = answer.is_decided;
  restart_time_limits();
  return answer.any_vote;
}

bool ProcessHost::any_wants_more(bool own_vote) { return meet(true, own_vote) && !has_reported_; }

std::byte* ProcessHost::allocate(std::size_t bytes, BufferUse /*use*/, const char* name) {
  return allocate_guarded(bytes, name);
}

// The requests of a call that has failed may go on using its buffers.
void ProcessHost::release(std::byte* memory) {
  if (!has_given_up_) release_guarded(memory);
}

void ProcessHost::seal(std::byte* list) { seal_guarded(list); }

// Loaded code might park samples elsewhere in its receive buffer, so it gets real memory as long as that fits.
void ProcessHost::spare_memory(const RankBuffer& buffer, std::span<const std::span<std::byte>> unchecked) {
  const bool fits = buffer.layout.range.size() * case_.comm_size() < 2 * huge_threshold + huge_threshold / 4;
  if (entry_ == nullptr || buffer.use != BufferUse::output || !fits)
    std::for_each(unchecked.begin(), unchecked.end(), alias_pages);
}

CallResult ProcessHost::invoke(Operation operation, const Arguments& arguments, MPI_Request* request) {
  const bool is_target = operation == case_.target.operation;
  const bool is_entry = is_target && entry_ != nullptr;
  void* function = is_entry ? nullptr : library_function(operation, arguments.large.has_value());
  if (!is_entry && function == nullptr && arguments.large) {
    report_refusal(unchecked(fmt::format("the library has no {}_c", operation.mpi_name())));
    return std::nullopt;
  }
  const Forcing forcing(is_target && !forces_at_creation_ ? order_.controls : no_controls);
  // MPICH does not pass the handler on to a listed communicator.
  report_errors_of(arguments.comm);
  watch_messages(case_, arguments.comm);
  set_callers_request(request);
  activity.has_called = true;
  const Tracking on(true);
  if (is_entry) return entry_->call(arguments, request);
  const Collective& collective = *operation.collective;
  if (operation.form == Form::blocking) return call_collective(collective, function, arguments);
  if (operation.form == Form::nonblocking) return call_collective(collective, function, arguments, request);
  return call_collective<MPI_Info>(collective, function, arguments, MPI_INFO_NULL, request);
}

CallResult ProcessHost::invoke(const std::function<int()>& step) {
  // An entry's own statements are its code too.
  activity.has_called |= entry_ != nullptr;
  const Tracking on(true);
  return step();
}

std::shared_ptr<const Reference> ProcessHost::reference(const Call& call, std::int64_t index) {
  if (references_.contains(index)) return references_.at(index);
  auto made = std::make_shared<const Reference>(call, case_.shape(), data_seed(case_, index), activity.rank);
  if (std::ssize(references_) <= std::ssize(case_.after) + std::min(case_.calls, most_kept_references))
    references_[index] = made;
  return made;
}

std::optional<int> ProcessHost::disagreeing_rank(std::int64_t index, std::uint64_t result_hash) {
  return ask(event::Compare{index, activity.rank, result_hash}).rank;
}

void ProcessHost::entering(std::int64_t index) {
  activity.call = index;
  count_attempts(true);
  note_progress();
  restart_time_limits();
  if (has_barrier_) ask(event::Enter{index, activity.rank});
}

std::optional<int> ProcessHost::rank_yet_to_enter(std::int64_t index) { return ask(event::Enter{index}).rank; }

void ProcessHost::rendezvous() {
  meet(false, false);
  check_and_vacate_heap();
  recycle_guarded_buffers();
}

void ProcessHost::set_starting(bool is_starting) { activity.is_starting = is_starting; }

void ProcessHost::await_turn() {
  ask(event::AwaitTurn{activity.rank});
  restart_time_limits();
}

void ProcessHost::give_turn(int rank) { tell(event::GiveTurn{rank}); }

void ProcessHost::pause(int units) { usleep(static_cast<useconds_t>(units)); }

// On a busy machine the others may not have run at all during a pause. It takes longer, so only the first calls of the
// first run do it. A rank that spins outside MPI never says that it waits, hence the limit.
void ProcessHost::let_others_get_ahead(std::int64_t index) {
  constexpr std::ptrdiff_t most_calls = 6;
  constexpr int most_naps = 100;
  constexpr useconds_t nap_us = 1000;
  if (lingerings_ == std::min((std::ssize(case_.after) + case_.calls) * case_.comms, most_calls)) return;
  ++lingerings_;
  for (int naps = 0; naps < most_naps && ask(event::Linger{index}).rank; ++naps) usleep(nap_us);
}

void ProcessHost::report(Symptom symptom) {
  if (has_injected_failure() && has(symptom.kind, KindFact::needs_peers)) {
    has_given_up_ |= symptom.kind == Kind::error_return;
    return;
  }
  if (symptom.kind == Kind::clobber && activity.has_written_list) return;
  if (const auto why = symptom.kind == Kind::wrong_result ? find_wrong_op(case_) : std::nullopt) {
    symptom.is_of_op = true;
    symptom.details.push_back(*why + " too, so the algorithm is not to blame");
  }
  // After an error the state of MPI is undefined.
  const bool is_fatal = symptom.kind == Kind::error_return;
  report_symptom(std::move(symptom));
  if (is_fatal) play_dead();
}

void ProcessHost::report_from_callback(Kind kind, std::string what) {
  const Tracking off(false);
  report_symptom(own_symptom(kind, std::move(what), "called", stack_of(checked_frames())));
}

void ProcessHost::distrust_library(const std::string& why) {
  report_refusal(outside_contract("the library is wrong outside any collective: " + why));
}

}  // namespace collcheck::real
