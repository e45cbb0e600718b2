#include "worker/call/rank_program.hpp"

#include <fmt/core.h>

#include "common/keys/edits.hpp"
#include "common/model/plan.hpp"
#include "worker/call/completion.hpp"
#include "worker/call/mpi_error_text.hpp"
#include "worker/call/mpi_handles.hpp"
#include "worker/call/prepared_call.hpp"

namespace collcheck {
namespace {

// Long enough for the other ranks to get as far as they can.
constexpr int lateness = 5000;

// Between rendezvous, so that an engine can recycle memory.
constexpr std::int64_t most_calls_a_stretch = 256;
constexpr std::int64_t most_bytes_a_stretch = std::int64_t{4} << 20;

// What the caller's variable happens to hold. No library has such a handle.
MPI_Request unset_request() {
  MPI_Request request{};
  std::memset(static_cast<void*>(&request), 0x3B, sizeof(MPI_Request[1]));
  return request;
}

// The application's own messages, pending while the collectives run. Those must leave them alone.
struct OwnTraffic {
  int payload = traffic_mark;
  std::vector<int> received;
  std::vector<MPI_Request> requests;
};

enum class Answer { taken, refused, failed };

class RankProgram {
 public:
  RankProgram(const Case& c, Host& host, StartOrder order, bool is_prelude = false)
      : case_(c), plan_(c), host_(host), order_(order), is_prelude_(is_prelude) {}

  // False if the rank has given the case up.
  bool run(MPI_Comm comm, std::int64_t repeat) {
    MPI_Comm_rank(comm, &rank_);
    const bool has_checked_types = check_types(comm);
    unshaped_ = comm;
    comm_ = shaped_communicator(case_, comm, rank_);
    host_.note_communicator(comm_);
    // Set-up messages must be out of the way before the checked ones start, and must make no rank late.
    if (has_checked_types || comm_ != host_.world()) host_.rendezvous();
    const bool has_made_all = follow_plan_within_entry(repeat * case_.rounds);
    if (comm_ != comm && comm_ != MPI_COMM_NULL) host_.invoke([&] { return MPI_Comm_free(&comm_); });
    return has_made_all;
  }

  // It is freed just before the first call, when the engine no longer forgets what that frees.
  MPI_Comm parent = MPI_COMM_NULL;

 private:
  bool follow_plan_within_entry(std::int64_t repeat) {
    LoadedEntry* entry = host_.entry();
    if (entry == nullptr || !entry->code().has_steps) return follow_plan(repeat);
    const Answer answer = answer_in(host_.invoke([&] { return entry->begin(comm_); }));
    if (answer == Answer::failed) return false;
    host_.rendezvous();
    if (answer == Answer::refused) return true;
    const bool has_made_all = follow_plan(repeat);
    return succeeded(host_.invoke([&] { return entry->end(comm_); })) && has_made_all;
  }

  bool follow_plan(std::int64_t repeat) {
    if (parent != MPI_COMM_NULL) host_.invoke([&] { return MPI_Comm_free(&parent); });
    OwnTraffic traffic;
    for (const RankStep& step : plan_.steps) {
      if (step.call == nullptr) {
        take_traffic_step(step.does, traffic);
        continue;
      }
      const bool is_round = step.does == RankStep::Does::round;
      const bool has_made_all = is_round ? make_rounds(repeat) : make_calls(*step.call, step.times);
      if (has_made_all && !is_round) continue;
      if (!is_prelude_) host_.note_calls_over();
      end_turn();
      if (!has_made_all) return false;
    }
    return true;
  }

  void take_traffic_step(RankStep::Does does, OwnTraffic& own) {
    if (does == RankStep::Does::post_receives) {
      own.received.resize(plan_.traffic_peers);
      for (int& value : own.received)
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &own.requests.emplace_back());
    } else if (does == RankStep::Does::post_sends) {
      for (int peer = rank_; peer < rank_ + plan_.traffic_peers; ++peer)
        MPI_Isend(&own.payload, 1, MPI_INT, peer % case_.comm_size(), 0, comm_, &own.requests.emplace_back());
    } else {
      for (MPI_Request& request : own.requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
      if (std::ranges::count(own.received, traffic_mark) == plan_.traffic_peers) return;
      host_.report(
          {Kind::stray_message, rank_, "gets one of the collective's messages in the application's own receive"});
    }
  }

  // Whether there were any to check. The last rank does it, so that the ranks go on in the order in which they came.
  bool check_types(MPI_Comm comm) {
    bool any = false;
    for (const Datatype& type : plan_.types) {
      any |= type.is_derived();
      if (!type.is_derived() || rank_ != case_.comm_size() - 1) continue;
      if (const auto why = check_type_by_message(type, TypeHandle(type).get(), comm)) host_.distrust_library(*why);
    }
    return any;
  }

  bool make_rounds(std::int64_t repeat) {
    const bool is_persistent = case_.call.operation.form == Form::persistent;
    const std::int64_t round_bytes = 1 + buffer_bytes(case_.call, case_.shape()) * case_.calls;
    const std::int64_t stretch =
        std::max<std::int64_t>(1, std::min(most_calls_a_stretch / case_.calls, most_bytes_a_stretch / round_bytes));
    for (std::int64_t round = 1; round <= repeat; ++round) {
      if (!(is_persistent ? restart_persistent_call()
                          : make_calls(case_.call, case_.calls) && complete_round(round == repeat)))
        return false;
      if (round % stretch != 0 || round == repeat) continue;
      host_.rendezvous();
      const bool stop = host_.has_reported();
      host_.rendezvous();
      if (stop) break;
    }
    return true;
  }

  bool make_calls(const Call& call, int times) {
    for (int made = 0; made < times; ++made) {
      if (make_call(call)) continue;
      // What the earlier calls still hold when one is failed on purpose is for their caller to release.
      if (case_.fail) complete_pending();
      return false;
    }
    return true;
  }

  // One request, started `calls` times. No start finds the data that the buffers held before.
  bool restart_persistent_call() {
    constexpr std::int64_t unused_data = INT32_MAX;
    PreparedCall prepared(host_, case_, case_.call, rank_, comm_, is_prelude_);
    prepared.fill(unused_data);
    MPI_Request request = unset_request();
    // Making the request is not local.
    end_turn();
    if (!succeeded(host_.invoke(case_.call.operation, prepared.arguments(), &request)) || !check_is_set(request))
      return false;
    if (case_.history == History::tested && !test_unstarted(request)) return false;
    for (int made = 0; made < case_.calls; ++made) {
      arrive(prepared);
      if (!succeeded(start(case_.call, [&] { return host_.invoke([&] { return MPI_Start(&request); }); })))
        return false;
      end_turn();
      // The standard clearly allows this only while the request is active, and then for that one time.
      if (case_.free_early && made + 1 == case_.calls) prepared.free_handles();
      for (bool done = false; !done;) {
        const auto step = [&] {
          return try_to_complete(case_.complete, {&request, 1}, 0, [&](std::size_t /*index*/) { done = true; });
        };
        if (!succeeded(host_.invoke(step))) return false;
      }
      prepared.verify();
    }
    return succeeded(host_.invoke([&] { return MPI_Request_free(&request); })) && complete_pending();
  }

  bool test_unstarted(MPI_Request& request) {
    int flag = 0;
    MPI_Status status{};
    if (!succeeded(host_.invoke([&] { return completion_functions.test(&request, &flag, &status); }))) return false;
    if (flag == 0 || status.MPI_TAG != MPI_ANY_TAG)
      host_.report({Kind::wrong_result, rank_, "has a request that is not complete and empty before its first start"});
    return true;
  }

  // Fills the buffers for the rank's next call, and waits until that is due.
  void arrive(PreparedCall& prepared) {
    const std::int64_t index = next_index_++;
    prepared.fill(index);
    if (rank_ == plan_.late_rank) {
      host_.pause(lateness);
      if (!case_.call.operation->moves_data() && !is_prelude_) host_.let_others_get_ahead(index);
    }
    if (case_.timing != 0) host_.pause(jitter(case_, rank_, index));
    if (!is_prelude_) host_.entering(index);
  }

  bool make_call(const Call& call) {
    auto prepared = std::make_unique<PreparedCall>(host_, case_, call, rank_, comm_, is_prelude_);
    arrive(*prepared);
    if (call.operation.form == Form::blocking) {
      end_turn();
      return finish(*prepared, answer_in(host_.invoke(call.operation, prepared->arguments(), nullptr)));
    }
    if (call.operation == case_.call.operation && host_.entry() != nullptr && host_.entry()->code().has_wait)
      return make_call_with_own_request(call, *prepared);
    MPI_Request request = unset_request();
    const Answer answer =
        answer_in(start(call, [&] { return host_.invoke(call.operation, prepared->arguments(), &request); }));
    if (answer != Answer::taken) return finish(*prepared, answer);
    if (!check_is_set(request)) request = MPI_REQUEST_NULL;
    if (case_.free_early) prepared->free_handles();
    pending_.push_back(std::move(prepared));
    requests_.push_back(request);
    return true;
  }

  // The entry's state has room for one request, so the call is completed at once.
  bool make_call_with_own_request(const Call& call, PreparedCall& prepared) {
    const LoadedEntry& entry = *host_.entry();
    const Arguments arguments = prepared.arguments();
    MPI_Request request = MPI_REQUEST_NULL;
    const Answer answer = answer_in(start(call, [&] { return host_.invoke(call.operation, arguments, &request); }));
    if (answer != Answer::taken) return finish(prepared, answer);
    end_turn();
    if (case_.free_early) prepared.free_handles();
    const bool tests = entry.code().has_test && is_polling(case_.complete);
    int flag = 0;
    do {
      if (!succeeded(host_.invoke(
              [&] { return entry.step(tests ? glue::Step::test : glue::Step::wait, arguments, &request, &flag); })))
        return false;
    } while (tests && flag == 0);
    prepared.verify();
    return true;
  }

  // A turn lasts for all the calls that a rank starts in a row, since none may wait for an earlier one either.
  template <class Invocation>
  CallResult start(const Call& call, const Invocation& invocation) {
    if (order_ != StartOrder::free && !std::exchange(has_turn_, true) && neighbour_in_turn(-1)) host_.await_turn();
    host_.set_starting(call.operation == case_.call.operation);
    const CallResult result = invocation();
    host_.set_starting(false);
    return result;
  }

  void end_turn() {
    if (const auto next = std::exchange(has_turn_, false) ? neighbour_in_turn(1) : std::nullopt) host_.give_turn(*next);
  }

  // The root is first or last, so that a wait for any one rank shows too.
  [[nodiscard]] std::optional<int> neighbour_in_turn(int step) const {
    const int ranks = case_.comm_size();
    const int place = (rank_ - case_.call.root + ranks) % ranks + (order_ == StartOrder::upwards ? step : -step);
    return place < 0 || place == ranks ? std::nullopt : std::optional((place + case_.call.root) % ranks);
  }

  bool check_is_set(MPI_Request request) {
    if (request != unset_request()) return true;
    host_.report({Kind::wrong_result, rank_, "returns MPI_SUCCESS without setting *request"});
    return false;
  }

  // What the case's history does while calls are pending, and then their completion.
  bool complete_round(bool is_last) {
    if (pending_.empty()) return complete_pending();
    // An entry's statements need the communicator for their clean-up.
    if (case_.history == History::freed && is_last && (host_.entry() == nullptr || !host_.entry()->code().has_steps)) {
      MPI_Comm handle = comm_;
      host_.invoke([&] { return MPI_Comm_free(&comm_); });
      host_.note_freed(handle);
    }
    if (case_.history == History::crossed && rank_ % 2 == 1) {
      std::ranges::reverse(pending_);
      std::ranges::reverse(requests_);
    }
    const bool takes_turns = case_.history == History::elsewhere;
    if (takes_turns && rank_ > 0) MPI_Recv(nullptr, 0, MPI_INT, rank_ - 1, 0, unshaped_, MPI_STATUS_IGNORE);
    if (!complete_pending()) return false;
    if (takes_turns && rank_ + 1 < case_.comm_size()) MPI_Send(nullptr, 0, MPI_INT, rank_ + 1, 0, unshaped_);
    return true;
  }

  // A call is verified, and its buffers overwritten, as soon as MPI says that it is complete.
  bool complete_pending() {
    end_turn();
    std::vector<std::size_t> completed;
    for (std::size_t open = 0; open < pending_.size();) {
      const auto step = [&] {
        return try_to_complete(case_.complete, requests_, open, [&](std::size_t index) { completed.push_back(index); });
      };
      if (!succeeded(host_.invoke(step))) return false;
      for (const std::size_t index : std::exchange(completed, {})) {
        if (const auto prepared = std::move(pending_[index])) prepared->verify();
      }
      while (open < pending_.size() && !pending_[open]) ++open;
    }
    pending_.clear();
    requests_.clear();
    return true;
  }

  // For a call that is over. False if the rank gives the case up.
  static bool finish(PreparedCall& prepared, Answer answer) {
    if (answer != Answer::failed) prepared.verify(answer == Answer::taken);
    return answer != Answer::failed;
  }

  // An error that the entry's `refuses` names is no fault, as long as every rank returns one.
  Answer answer_in(CallResult result) {
    const LoadedEntry* entry = host_.entry();
    const char* refusal = entry != nullptr && result ? entry->refusal_named_by(*result) : nullptr;
    if (refusal == nullptr && !succeeded(result)) return Answer::failed;
    if (entry == nullptr || entry->code().refusals.empty()) return Answer::taken;
    // The error may be the answer to the injected failure, after which no call is legal.
    if (refusal != nullptr && case_.fail && case_.fail->rank == rank_) return Answer::failed;
    if (is_prelude_) return refusal != nullptr ? Answer::refused : Answer::taken;
    if (const std::optional<int> other = host_.disagreeing_rank(next_answer_++, refusal != nullptr ? 1 : 0)) {
      const auto [refusing, taking] = refusal != nullptr ? std::pair(rank_, *other) : std::pair(*other, rank_);
      host_.report(
          {Kind::error_return, refusing,
           fmt::format("refuses a call that rank {} takes, but `refuses` is for errors that every rank returns",
                       taking)});
      return Answer::failed;
    }
    if (refusal == nullptr) return Answer::taken;
    if (!std::exchange(has_declined_, true))
      host_.note_declined({rank_, std::max<std::int64_t>(0, next_index_ - 1), refusal});
    return Answer::refused;
  }

  bool succeeded(CallResult result) {
    if (result && *result != MPI_SUCCESS) {
      const bool is_mpi_code = *result > 0 && *result <= MPI_ERR_LASTCODE;
      const std::string text = is_mpi_code ? mpi_error_text(*result) : "";
      Symptom symptom{
          Kind::error_return, rank_,
          fmt::format("gets error {} ({}) for legal arguments", *result, text.empty() ? "no MPI code" : text)};
      symptom.trail = host_.trail();
      if (host_.entry() != nullptr) symptom.fingerprint = static_cast<std::uint32_t>(*result);
      host_.report(std::move(symptom));
    }
    return result == MPI_SUCCESS;
  }

  const Case& case_;
  RankPlan plan_;
  Host& host_;
  StartOrder order_;
  bool is_prelude_;
  bool has_turn_ = false;
  bool has_declined_ = false;
  MPI_Comm unshaped_ = MPI_COMM_NULL;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  std::int64_t next_index_ = 0;
  std::int64_t next_answer_ = INT64_MAX / 2;  // far from the indexes under which the ranks compare results
  std::vector<std::unique_ptr<PreparedCall>> pending_;
  std::vector<MPI_Request> requests_;
};

// The case's communicator is made just after the earlier one is freed, so that a library gives it the same handle.
bool run_after_prelude(RankProgram& program, const Case& c, MPI_Comm comm, std::int64_t repeat, Host& host) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  const std::vector<Case> preludes = preludes_of(c);
  const int half = static_cast<int>(rank >= preludes.front().comm_size());
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm earlier = MPI_COMM_NULL;
  MPI_Comm later = MPI_COMM_NULL;
  MPI_Comm_split(comm, half, c.history == History::reversed ? -rank : rank, &part);
  MPI_Comm_dup(part, &earlier);
  if (!RankProgram(preludes[half], host, StartOrder::free, true).run(earlier, 1)) return false;
  host.rendezvous();
  // Loaded code may have a callback for that. A library would run its algorithms on arguments that are not the case's.
  const auto duplicate = [&] { return MPI_Comm_dup(earlier, &later); };
  if (c.history == History::parent && (host.entry() != nullptr ? host.invoke(duplicate) : duplicate()) != MPI_SUCCESS) {
    host.report({Kind::error_return, rank, "keeps the caller from duplicating a communicator that it has used"});
    return false;
  }
  if (c.history == History::parent) {
    program.parent = earlier;
  } else {
    host.invoke([&] { return MPI_Comm_free(&earlier); });
    MPI_Comm_dup(comm, &later);
  }
  const bool has_made_all = program.run(later, repeat);
  if (program.parent != MPI_COMM_NULL) host.invoke([&] { return MPI_Comm_free(&program.parent); });
  host.invoke([&] { return MPI_Comm_free(&later); });
  host.invoke([&] { return MPI_Comm_free(&part); });
  return has_made_all;
}

}  // namespace

void run_rank(const Case& c, std::int64_t repeat, Host& host, StartOrder order) {
  RankProgram program(c, host, order);
  bool going = true;
  for (int left = c.comms; left > 0 && going; --left) {
    MPI_Comm comm = make_communicator(c, host.world(), left == 1);
    if (comm == MPI_COMM_NULL) continue;
    going = c.has_prelude() ? run_after_prelude(program, c, comm, repeat, host) : program.run(comm, repeat);
    if (comm != host.world()) host.invoke([&] { return MPI_Comm_free(&comm); });
  }
}

}  // namespace collcheck
