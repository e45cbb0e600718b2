#include "worker/simgrid/program/world.hpp"

#include <fmt/format.h>

#include <set>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Mailbox.hpp>

#include "common/keys/edits.hpp"
#include "worker/call/rank_program.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/library_calls.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/program/library.hpp"
#include "worker/simgrid/program/rank_host.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/tool_reports.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

namespace s4u = simgrid::s4u;

bool has_unchecked_flags = true;

// Leaked blocks stay where they are; past this many bytes of them a fresh process is cheaper.
constexpr std::size_t most_left_behind = std::size_t{128} << 20;

bool has_open_handles() {
  const auto is_of_simgrid = [](const auto& entry) {
    return entry.first.sort < Sort::mapping && entry.first.sort != Sort::key_value;
  };
  return std::ranges::any_of(world->ranks,
                             [&](const Rank& rank) { return std::ranges::any_of(rank.ledger.open(), is_of_simgrid); });
}

Leaks with_what_is_left(Leaks leaks) {
  std::map<int, std::vector<const alloc::Allocation*>> blocks = memory.blocks_left();
  if (memory_tool) memory_tool->mute();
  for (Rank& rank : world->ranks) {
    if (!is_judged(rank) || (rank.ledger.open().empty() && !blocks.contains(rank.process))) continue;
    // A communicator that a leaked request keeps alive keeps its tables.
    std::erase_if(blocks[rank.process], [&](const alloc::Allocation* block) {
      return (block->name == node_table.data() && has_open_requests()) ||
             (world->gave_up && pending_transfer_in(rank, block->begin, block->end()) != nullptr);
    });
    watch::add_leaks(leaks, rank, std::move(blocks[rank.process]));
  }
  if (memory_tool) memory_tool->unmute();
  return leaks;
}

void report_leaks(const Leaks& leaks) {
  const auto report = [](const Symptom& symptom) { reporter().report(symptom); };
  // In stock code a handle lives as long as any request that uses it.
  if (!world->is_stock || !has_open_requests()) std::ranges::for_each(leaks.of_kind(Kind::handle_leak), report);
  std::vector<Symptom> blocks = leaks.of_kind(Kind::leak);
  // A tool does not free the block that a shifted pointer meant, which is no leak as well.
  if (blocks.empty() || (memory_tool && reporter().has_reported(Kind::invalid_free))) return;
  if (memory_tool && !black_box().muted) confirm_leaks(blocks);
  std::ranges::for_each(blocks, report);
}

void judge_what_is_left() {
  if (world->gave_up && !world->c.fail) return;
  watch::report_unanswered(0, reporter(), has_reported_a_fault());
  report_open_requests();
  report_leaks(with_what_is_left({}));
}

// A blocking call waits for what it has posted itself.
bool is_of_current_call(const Transfer& transfer) {
  const Frames site = transfer.rank->current_site();
  return site.depth > 0 && std::equal(site.begin(), site.end(), transfer.site.begin(), transfer.site.end());
}

PendingTransfer::Form form_of(const Transfer& transfer) {
  using enum PendingTransfer::Form;
  if ((transfer.flags & request_flag::probe) != 0) return probe;
  return !world->is_stock && transfer.tag < 0 && transfer.tag != MPI_ANY_TAG ? part_of_collective : message;
}

int peer_of(const Transfer& transfer) {
  if (transfer.peer == MPI_ANY_SOURCE) return -1;
  const Rank* peer = rank_of_actor(transfer.peer);
  return peer == nullptr || peer->rank < 0 ? PendingTransfer::outsider : peer->rank;
}

void add_transfers(Symptom& symptom, const std::vector<const Rank*>& inside, std::size_t most) {
  std::vector<const Transfer*> transfers = checked_transfers_in_order();
  std::erase_if(transfers, [](const Transfer* transfer) {
    return !transfer->unmatched || transfer->rank->rank < 0 || transfer->is_collective();
  });
  if (transfers.size() > most) return;
  const auto is_waited_in = [&](const Transfer& transfer) {
    return is_of_current_call(transfer) || (symptom.kind == Kind::hang && is_still_polled(transfer));
  };
  std::set<const Transfer*> awaited;
  for (const Rank* rank : inside) {
    for (MPI_Request request : rank->awaited) awaited.insert(transfer_of(request));
    if (rank->latest_probe && is_waited_in(*rank->latest_probe)) transfers.push_back(&*rank->latest_probe);
  }
  std::map<int, int> numbers = {{inside.front()->communicator, 0}};
  for (const Transfer* transfer : transfers) {
    // A buffered send is over for its sender.
    const bool waits =
        (transfer->active || !transfer->sends()) && (awaited.contains(transfer) || is_waited_in(*transfer));
    symptom.pending.push_back({transfer->rank->rank, transfer->sends(), peer_of(*transfer),
                               transfer->tag == MPI_ANY_TAG ? -1 : transfer->tag,
                               numbers.try_emplace(transfer->communicator, numbers.size()).first->second, waits,
                               to_stack(transfer->site), form_of(*transfer), transfer->bytes, transfer->call});
  }
}

// What each rank waits for when none can move. The driver makes sense of it.
Symptom describe_standstill(Kind kind) {
  Symptom symptom{kind, -1,
                  kind == Kind::deadlock ? "waits, and no rank can move" : "polls for ever, and no message moves"};
  std::vector<const Rank*> inside;
  std::vector<int> returned;
  for (int index = 0; index < world->c.comm_size(); ++index) {
    const Rank& rank = member(index);
    if (rank.starting_since && world->c.comm_size() > 1)
      return rank.symptom(Kind::not_local, "waits for another rank before it returns from starting the collective",
                          Role::waits, rank.current_site());
    rank.is_checked() ? inside.push_back(&rank) : returned.push_back(index);
  }
  constexpr std::size_t most_named = 8;
  if (!returned.empty()) {
    const std::size_t named = std::min(returned.size(), most_named);
    symptom.details.push_back(
        fmt::format("already out of the call: rank {}{}", fmt::join(std::span(returned).first(named), ", "),
                    named == returned.size() ? "" : fmt::format(" and {} more", returned.size() - named)));
  }
  if (inside.empty()) return symptom;
  symptom.rank = inside.front()->rank;
  inside.front()->add_place(symptom, row_of(kind).role, inside.front()->current_site());

  // Thousands of a run's cases may end here, and only a small one is shown without being run again.
  const std::size_t most = world->options.fresh || world->options.trace ? 10'000 : 8;
  if (inside.size() > most) return symptom;
  for (const Rank* rank : inside)
    symptom.pending.push_back(
        {.rank = rank->rank, .stack = to_stack(rank->current_site()), .form = PendingTransfer::Form::position});
  add_transfers(symptom, inside, 2 * most);
  return symptom;
}

[[noreturn]] void on_standstill(Kind kind) {
  reporter().report(describe_standstill(kind));
  if (world->gave_up) judge_what_is_left();
  end_process();
}

// Every switch from one rank to another passes through here.
void on_yield(simgrid::kernel::actor::ActorImpl* self) {
  if (live_threads > 0) cannot_simulate("threads that outlive a switch of ranks");
  tick_off("a switch of ranks");
  count_yield();
  if (running != nullptr && idle_yields() > most_idle_yields) on_standstill(Kind::hang);
  if (memory_tool) report_tool_errors();
  const Scoped<Rank*> nobody(running, nullptr);
  if (!answer_at_once(self)) self->yield();
  if (memory_tool) report_tool_errors();
}

void live(Rank& rank, RankHost& host, s4u::Barrier& everyone, StartOrder order) {
  running = &rank;
  MPI_Init(nullptr, nullptr);
  // As smpirun does. With the placeholder that an embedded SimGrid leaves there, several algorithms leak or crash.
  MPI_COMM_WORLD = s4u::Actor::self()->extension<smpi::ActorExt>()->comm_world();
  if (std::exchange(has_unchecked_flags, false)) check_request_flags();
  const std::int64_t repeat = order == StartOrder::free ? world->options.repeat : 1;
  rank.world = MPI_COMM_WORLD;
  if (!world->is_stock) {
    begin_rank_of_loaded_code(repeat);
    host.invoke(&watch::start_loaded_code);
  }
  run_rank(world->c, repeat, host, order);
  release_kept_arguments();
  if (!world->is_stock) host.invoke(&watch::end_loaded_rank);
  rank.finished = true;

  // Nobody leaves early, so a message that comes too late is a stray and not a crash of the simulator.
  everyone.wait();
  repaired::complete_freed_requests();
  // SimGrid cannot take a world apart that still has messages under way.
  if (has_open_requests() &&
      std::ranges::all_of(world->ranks, [](const Rank& r) { return r.freed_while_active.empty(); })) {
    finalize_selectors();
    recycle_memory();
    judge_what_is_left();
    end_process();
  }
  MPI_Finalize();
  // Otherwise the mailbox keeps the finished actor and its stack.
  s4u::Mailbox::by_name("small-" + std::to_string(rank.process + 1))->set_receiver(nullptr);
  running = nullptr;
  has_rank_returned = true;
}

void add_ranks(const Case& c) {
  for (int world_rank = 0; world_rank < c.world_size(); ++world_rank) {
    Rank& rank = world->ranks.emplace_back();
    rank.reporter = &reporter();
    rank.process = world_rank;
    world->processes.push_back(&rank);
  }
  for (int rank = 0; rank < c.comm_size(); ++rank) member(rank).rank = rank;
  if (c.fail) member(c.fail->rank).schedule_for(c.fail->of) = {c.fail->ordinal, c.fail->onward};
}

void simulate(const Case& c, StartOrder order) {
  constexpr const char* instance = "world";
  RankHost host(c, order != StartOrder::free);
  const s4u::BarrierPtr everyone = s4u::Barrier::create(static_cast<unsigned>(c.world_size()));
  std::vector<int> nodes = c.nodes;
  renumber_nodes(nodes);
  // Ids would only grow, and SimGrid sizes tables by them.
  simgrid::kernel::actor::ActorIDTrait::maxpid_ = 1;
  SMPI_app_instance_register(instance, nullptr, c.world_size());
  for (Rank& rank : world->ranks) {
    const std::string number = std::to_string(rank.process);
    const s4u::ActorPtr actor = s4u::Actor::init(number, node_host(nodes[rank.process]));
    actor->set_property("instance_id", instance);
    actor->set_property("rank", number);
    actor->start(std::function<void()>([&] { live(rank, host, *everyone, order); }));
  }
  const Scoped placeholder(MPI_COMM_WORLD, MPI_COMM_WORLD);
  s4u::Engine::get_instance()->run();
}

// What a run of a case leaves open, for further runs to settle.
struct Doubts {
  bool may_have_waited = false;  // in a call that must be local
  LibraryBlocks library_growth;
};

// `first` are the doubts of the case's first run; null if this is the first.
Doubts run_once(const Case& c, const RunOptions& options, StartOrder order, const Doubts* first) {
  World state(c, options);
  state.has_in_place_call = c.call.in_place || std::ranges::any_of(c.after, &Call::in_place);
  const Scoped current(world, &state);
  if (options.trace) drop_output();
  add_ranks(c);
  watch_case(c, options);
  memory.begin_run(state);
  flow::begin();
  // SimGrid's own two buffers last as long as the process.
  if (!state.is_stock) shared_buffers.reset();
  set_send_mode(c.send);
  if (state.is_stock) select_stock_algorithms(c);

  simulate(c, order);

  if (state.is_stock) finalize_selectors();
  memory.heap.set_prompt_reuse(false);
  recycle_memory();
  const LibraryBlocks growth = memory.library_growth();
  first == nullptr
      ? judge_what_is_left()
      : report_leaks(with_what_is_left({order == StartOrder::free ? first->library_growth : LibraryBlocks(), growth}));
  if (memory_tool && (report_tool_errors() || has_tool_reported)) end_process();
  if (has_open_requests() || has_open_handles()) end_process();
  if (!state.is_stock) reset_copies(c.world_size());
  memory.end_run();
  if (first == nullptr) report_trace();
  if (state.gave_up) return {};
  // Under timing= every send may take time. The library's own calls wait, or do not, in the other cases as well.
  return {can_take_turns(c) && state.has_a_start_taken_time && (c.timing == 0 || !state.is_stock), growth};
}

}  // namespace

void prepare_simulator(int most_ranks) {
  pool_stacks(most_ranks);
  start_engine(most_ranks);
  hook(&simgrid::kernel::actor::ActorImpl::yield, &on_yield);
  s4u::Engine::on_deadlock_cb([] { on_standstill(Kind::deadlock); });
  hook_memory_of_simgrid();
  hook_library_calls();
  hook_transfers();
  hook_stock_algorithms();
  hook_standard_collectives();
  repair_datatypes();
  speed_up_simgrid();
}

void run_world(const Case& c, const RunOptions& options) {
  if (const std::string why = memory_tool ? memory_tool->obstacle_to(c) : ""; !why.empty())
    return report_refusal(outside_contract(why));
  for (const Scalar* scalar : c.scalars()) {
    if (scalar->is_fortran) return report_refusal(beyond_simulator("SimGrid lacks Fortran's types"));
  }
  const Doubts doubts = run_once(c, options, StartOrder::free, nullptr);
  if (!doubts.library_growth.empty()) run_once(c, options, StartOrder::free, &doubts);
  // Only a rank that starts before the others tells a wait from a harmless poll.
  for (const StartOrder order : {StartOrder::upwards, StartOrder::downwards}) {
    if (doubts.may_have_waited) run_once(c, options, order, &doubts);
  }
  if (memory.heap.footprint() > most_left_behind) end_process();
}

}  // namespace collcheck::sim
