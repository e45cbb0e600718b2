// Takes real ranks through one case: answers their questions, gathers what they see, and decides when it is over.
#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/model/layout.hpp"
#include "driver/real_mpi/mpi_job.hpp"

namespace collcheck {
namespace {

bool is_stray_read(const Symptom& symptom) { return symptom.is_read; }

// A library's users meet the effect of such a read, and an exported program shows that without a tool.
void demote_stray_reads(std::vector<Symptom>& symptoms) {
  const auto read = std::ranges::find_if(symptoms, is_stray_read);
  if (read == symptoms.end() || std::ranges::all_of(symptoms, is_stray_read)) return;
  const std::string detail = fmt::format("in the same case, rank {} {}", read->rank, read->what);
  std::erase_if(symptoms, is_stray_read);
  symptoms.front().details.push_back(detail);
}

class Coordinator {
 public:
  Coordinator(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds)
      : job_(job),
        case_(c),
        job_ranks_(order.job_ranks),
        most_idle_rounds_(idle_rounds),
        ranks_(job_ranks_.size()),
        agreement_(c.comm_size()) {
    const std::string line = encode(order);
    for (const int world_rank : job_ranks_) job_.tell(world_rank, line);
  }

  Observation run() {
    // After a death the others need only get as far as they can.
    constexpr std::int64_t rounds_after_death = 2;
    while (count(State::running) > 0 && idle_rounds_ < (has_death_ ? rounds_after_death : most_idle_rounds_)) {
      std::optional<MpiJob::Heard> heard = job_.listen(job_ranks_);
      if (!heard) break;
      if (heard->event) {
        throw_if_complaint(*heard->event);
        const auto* idle = std::get_if<event::Idle>(&*heard->event);
        if (keep_if_output(heard->world_rank, *heard->event)) continue;
        if (idle == nullptr || idle->has_moved) idle_rounds_ = 0;
        ranks_[heard->world_rank].waits_in_mpi = idle != nullptr && !idle->awaits_driver;
        ranks_[heard->world_rank].starting_at = idle == nullptr ? std::nullopt : idle->starting_at;
        ranks_[heard->world_rank].pending = idle == nullptr ? std::vector<PendingTransfer>() : idle->pending;
        std::visit([&](const auto& event) { hear(heard->world_rank, event); }, *heard->event);
      } else {
        lose(heard->world_rank);
      }
    }
    if (count(State::done) < std::ssize(ranks_)) {
      result_.has_ended_job = true;
      if (!has_death_) report_standstill();
    }
    for (const auto& [rank, output] : outputs_) {
      std::string& whole = result_.trace.output;
      if (!whole.empty() && !whole.ends_with('\n')) whole += '\n';
      whole += last_lines_within(output, most_output_bytes / outputs_.size());
    }
    std::vector<Symptom>& symptoms = result_.symptoms;
    // Only the failed rank is judged, and not on what its peers had to do.
    std::erase_if(symptoms, [&](const Symptom& symptom) {
      return result_.has_injected && (symptom.rank != case_.fail->rank || has(symptom.kind, KindFact::needs_peers));
    });
    // Causes come before their effects, whichever rank was quicker.
    std::ranges::stable_sort(symptoms, [](const Symptom& a, const Symptom& b) {
      return std::pair(row_of(a.kind).rank, a.rank) < std::pair(row_of(b.kind).rank, b.rank);
    });
    if (!case_.target.family->is_loaded()) demote_stray_reads(symptoms);
    // A small case's overflow stays in the empty space around each block.
    constexpr std::int64_t harmless_bytes = 1024;
    const auto may_have_spread = [](const Symptom& s) { return s.kind == Kind::overflow && !is_stray_read(s); };
    result_.has_ended_job |=
        std::ranges::any_of(symptoms, may_have_spread) && buffer_bytes(case_.call, case_.shape()) > harmless_bytes;
    return std::move(result_);
  }

 private:
  enum class State { running, meets_communicator, meets_world, done, dead };
  struct RankState {
    State state = State::running;
    bool has_idled = false;  // in this round
    bool vote = false;
    std::optional<Stack> starting_at;      // as of its latest event
    int turns = 0;                         // given to it, less those that it has asked for
    std::vector<PendingTransfer> pending;  // as of its latest event
    bool waits_in_mpi = false;             // likewise
  };

  [[nodiscard]] std::ptrdiff_t count(State state) const {
    return std::ranges::count_if(ranks_, [&](const RankState& rank) { return rank.state == state; });
  }

  void answer(std::size_t world_rank, const event::Answer& answer) {
    job_.tell(job_ranks_[world_rank], encode(answer));
  }

  // Printing is no progress.
  bool keep_if_output(std::size_t world_rank, const Event& event) {
    const auto* observed = std::get_if<event::Observed>(&event);
    if (observed == nullptr || observed->observation.trace.output.empty()) return false;
    outputs_[case_.rank_of(static_cast<int>(world_rank))] = observed->observation.trace.output;
    return true;
  }

  template <class Other>
  static void hear(std::size_t /*world_rank*/, const Other& /*event*/) {
    throw HarnessError("a rank has sent an event out of turn");
  }

  void hear(std::size_t /*world_rank*/, const event::Observed& observed) {
    const Observation& part = observed.observation;
    append(result_.symptoms, part.symptoms);
    if (!part.refusal.empty()) result_.refusal = part.refusal;
    if (!result_.declined) result_.declined = part.declined;
    append(result_.feedback.features, part.feedback.features);
    append(result_.feedback.comparisons, part.feedback.comparisons);
    if (!part.trace.allocations.empty()) add_trace(part.trace);
  }

  // Of one rank.
  void add_trace(const Trace& part) {
    append(result_.trace.blocks, part.blocks);
    result_.trace.peak_scratch += part.peak_scratch;
    set_attempts(std::ssize(part.allocations) - 1, part.allocations.back());
  }

  void set_attempts(std::ptrdiff_t rank, int attempts) {
    Trace& whole = result_.trace;
    for (std::vector<int>* counts : {&whole.allocations, &whole.communications}) counts->resize(case_.comm_size());
    whole.allocations.at(static_cast<std::size_t>(rank)) = attempts;
  }

  void hear(std::size_t world_rank, const event::Injected& injected) {
    result_.has_injected = result_.has_ended_job = true;
    set_attempts(case_.rank_of(static_cast<int>(world_rank)), injected.attempts);
  }

  void hear(std::size_t world_rank, const event::CaseDone& done) {
    ranks_[world_rank].state = State::done;
    result_.has_ended_job |= done.is_worn;
  }

  void hear(std::size_t world_rank, const event::Dead& dead) {
    // A rank outside the communicator calls nothing.
    result_.has_called = (has_death_ && result_.has_called) || dead.has_called;
    ranks_[world_rank].state = State::dead;
    has_death_ = true;
  }

  void hear(std::size_t world_rank, const event::Idle& /*idle*/) {
    ranks_[world_rank].has_idled = true;
    const auto is_busy = [](const RankState& rank) {
      return rank.state != State::done && rank.state != State::dead && !rank.has_idled;
    };
    if (std::ranges::any_of(ranks_, is_busy)) return;
    ++idle_rounds_;
    for (RankState& rank : ranks_) rank.has_idled = false;
  }

  void hear(std::size_t world_rank, const event::Meet& meet) {
    const State meeting = meet.whole_world ? State::meets_world : State::meets_communicator;
    ranks_[world_rank] = {meeting, false, meet.vote};
    if (count(meeting) < (meet.whole_world ? case_.world_size() : case_.comm_size())) return;
    const bool any_vote =
        std::ranges::any_of(ranks_, [&](const RankState& rank) { return rank.state == meeting && rank.vote; });
    const bool is_decided =
        !result_.refusal.empty() || !std::ranges::all_of(result_.symptoms, &Symptom::is_only_growth);
    for (std::size_t each = 0; each < ranks_.size(); ++each) {
      if (ranks_[each].state != meeting) continue;
      ranks_[each].state = State::running;
      answer(each, {{}, any_vote, is_decided});
    }
    agreement_.forget_results();
    // The next run of the case counts its calls from 0 again.
    if (meeting == State::meets_world) agreement_ = Agreement(case_.comm_size());
  }

  void hear(std::size_t world_rank, const event::Enter& enter) {
    if (enter.rank >= 0) agreement_.enter(enter.rank, enter.call);
    const RankRange awaited = case_.shape().peers(case_.rank_of(static_cast<int>(world_rank)));
    answer(world_rank, {agreement_.rank_yet_to_enter(enter.call, awaited)});
  }

  void hear(std::size_t world_rank, const event::Linger& linger) {
    for (int rank = 0; rank < case_.comm_size(); ++rank) {
      const auto other = static_cast<std::size_t>(case_.world_rank_of(rank));
      const bool waits_there =
          ranks_[other].waits_in_mpi && !agreement_.rank_yet_to_enter(linger.call, {rank, rank + 1});
      if (other != world_rank && ranks_[other].state == State::running && !waits_there)
        return answer(world_rank, {rank});
    }
    answer(world_rank, {});
  }

  void hear(std::size_t world_rank, const Note& note) { answer(world_rank, {.notes = board_.take_note(note)}); }

  void hear(std::size_t world_rank, const event::Compare& result) {
    answer(world_rank, {agreement_.disagreeing_rank(result.call, result.rank, result.hash)});
  }

  void hear(std::size_t /*world_rank*/, const event::GiveTurn& turn) {
    const auto next = static_cast<std::size_t>(case_.world_rank_of(turn.rank));
    if (ranks_[next].turns++ < 0) answer(next, {});
  }

  void hear(std::size_t world_rank, const event::AwaitTurn& /*turn*/) {
    if (ranks_[world_rank].turns-- > 0) answer(world_rank, {});
  }

  // The launcher kills the other ranks when one is gone, so only the first says anything.
  void lose(std::size_t world_rank) {
    if (!has_death_)
      result_.symptoms.push_back(
          {Kind::crash, case_.rank_of(static_cast<int>(world_rank)), "is killed, or leaves by _exit"});
    ranks_[world_rank].state = State::dead;
    has_death_ = true;
  }

  // A rank that has not come back from a call that must be local.
  [[nodiscard]] std::optional<Symptom> waiting_start() const {
    for (int rank = 0; rank < case_.comm_size() && case_.comm_size() > 1; ++rank) {
      if (const auto& stack = ranks_[case_.world_rank_of(rank)].starting_at)
        return Symptom{Kind::not_local,
                       rank,
                       "waits for another rank before it returns from starting the collective",
                       {{Role::waits, *stack}}};
    }
    return std::nullopt;
  }

  void add_waits(Symptom& symptom, const std::vector<int>& waiting) const {
    for (const int rank : waiting) {
      std::vector<PendingTransfer> own = ranks_[case_.world_rank_of(rank)].pending;
      if (own.empty()) own = {{.rank = rank, .form = PendingTransfer::Form::position}};
      if (rank == symptom.rank && !own.front().stack.empty())
        symptom.places.push_back({Role::waits, own.front().stack});
      symptom.pending.insert(symptom.pending.end(), own.begin(), own.end());
    }
  }

  void report_standstill() {
    std::vector<int> waiting;
    for (int world_rank = 0; const RankState& progress : ranks_) {
      const int rank = case_.rank_of(world_rank++);
      if (progress.state == State::running && rank >= 0) waiting.push_back(rank);
    }
    std::ranges::sort(waiting);
    const bool is_silent = idle_rounds_ < most_idle_rounds_;
    Symptom symptom{is_silent ? Kind::hang : Kind::deadlock, waiting.empty() ? -1 : waiting.front(),
                    is_silent ? "stops answering" : "waits in MPI, and no message moves"};
    if (!is_silent && case_.target.family->is_loaded()) add_waits(symptom, waiting);
    if (waiting.size() > 1 && symptom.pending.empty())
      symptom.details.push_back(fmt::format("ranks {} all wait", fmt::join(waiting, ", ")));
    if (!is_silent) symptom = waiting_start().value_or(symptom);
    symptom.timed_out = true;
    result_.symptoms.push_back(std::move(symptom));
  }

  MpiJob& job_;
  const Case& case_;
  const std::vector<int>& job_ranks_;
  std::int64_t most_idle_rounds_;
  std::vector<RankState> ranks_;        // by world rank
  std::map<int, std::string> outputs_;  // by rank
  Agreement agreement_;
  Board board_;
  std::int64_t idle_rounds_ = 0;
  bool has_death_ = false;
  Observation result_;
};

}  // namespace

Observation coordinate(MpiJob& job, const Case& c, const Order& order, std::int64_t idle_rounds) {
  return Coordinator(job, c, order, idle_rounds).run();
}

}  // namespace collcheck
