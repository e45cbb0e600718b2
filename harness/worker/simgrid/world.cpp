#include "worker/simgrid/world.hpp"

#include <algorithm>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Mailbox.hpp>

#include "common/keys/random_world.hpp"
#include "worker/call/rank_program.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/simgrid/handles.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/library_calls.hpp"
#include "worker/simgrid/loaded_code.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/memory_hooks.hpp"
#include "worker/simgrid/misuse.hpp"
#include "worker/simgrid/mpi_repairs.hpp"
#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/rank_host.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/stacks.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/standstill.hpp"
#include "worker/simgrid/starts.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/threads.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

namespace s4u = simgrid::s4u;

// Polls by each rank with no message moving. A late rank keeps the others waiting for about a hundred.
constexpr std::int64_t most_idle_yields = 3000;

// Leaked blocks stay where they are; past this many bytes of them a fresh process is cheaper.
constexpr std::size_t most_left_behind = std::size_t{128} << 20;

void judge_what_is_left() {
  if (world->gave_up && !world->c.fail) return;
  report_open_requests();
  // In stock code a handle lives as long as any request that uses it.
  if (!world->is_stock || !has_open_requests()) report_leaked_handles();
  report_leaks(!has_open_requests());
}

[[noreturn]] void on_standstill(Kind kind) {
  report(describe_waiting_start().value_or(describe_standstill(kind)));
  if (world->gave_up) judge_what_is_left();
  end_process();
}

// Every switch from one rank to another passes through here.
void on_yield(simgrid::kernel::actor::ActorImpl* self) {
  if (live_threads > 0) cannot_simulate("threads that outlive a switch of ranks");
  ++fired.yields;
  if (++world->idle_yields > most_idle_yields * world->c.world_size()) on_standstill(Kind::hang);
  if (memory_tool) report_tool_errors();
  const Scoped<Rank*> nobody(running, nullptr);
  self->yield();
  if (memory_tool) report_tool_errors();
}

void as_checked_step(RankHost& host, void (*step)()) {
  host.invoke([&] {
    step();
    return MPI_SUCCESS;
  });
}

void live(Rank& rank, RankHost& host, s4u::Barrier& everyone, StartOrder order) {
  running = &rank;
  MPI_Init(nullptr, nullptr);
  // As smpirun does. With the placeholder that an embedded SimGrid leaves there, several algorithms leak or crash.
  MPI_COMM_WORLD = s4u::Actor::self()->extension<smpi::ActorExt>()->comm_world();
  host.set_own_world(world->is_stock ? MPI_COMM_WORLD : begin_loaded_rank());
  if (!world->is_stock) as_checked_step(host, &start_loaded_code);

  run_rank(world->c, order == StartOrder::free ? world->options.repeat : 1, host, order);
  release_kept_arguments();
  if (!world->is_stock) as_checked_step(host, &end_loaded_rank);
  rank.finished = true;

  // Nobody leaves early, so a message that comes too late is a stray and not a crash of the simulator.
  everyone.wait();
  repaired::complete_freed_requests();
  // SimGrid cannot take a world apart that still has messages under way.
  if (has_open_requests() && std::all_of(world->ranks.begin(), world->ranks.end(),
                                         [](const Rank& r) { return r.freed_while_active.empty(); })) {
    finalize_selectors();
    recycle_memory();
    judge_what_is_left();
    end_process();
  }
  MPI_Finalize();
  // Otherwise the mailbox keeps the finished actor and its stack.
  s4u::Mailbox::by_name("small-" + std::to_string(rank.world_rank + 1))->set_receiver(nullptr);
  running = nullptr;
  note_return_of_rank();
}

void add_ranks(const Case& c) {
  for (int world_rank = 0; world_rank < c.world_size(); ++world_rank)
    world->ranks.emplace_back().world_rank = world_rank;
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    Rank& member = world->ranks[static_cast<std::size_t>(c.world_rank_of(rank))];
    member.rank = rank;
    if (!c.fail || c.fail->rank != rank) continue;
    member.schedule_for(c.fail->of) = {c.fail->ordinal, c.fail->onward};
  }
}

void simulate(const Case& c, StartOrder order) {
  constexpr const char* instance = "world";
  RankHost host(c);
  begin_starts(order != StartOrder::free);
  const s4u::BarrierPtr everyone = s4u::Barrier::create(static_cast<unsigned>(c.world_size()));
  std::vector<int> nodes = c.nodes;
  renumber_nodes(nodes);
  // Ids would only grow, and SimGrid sizes tables by them.
  simgrid::kernel::actor::ActorIDTrait::maxpid_ = 1;
  SMPI_app_instance_register(instance, nullptr, c.world_size());
  for (Rank& rank : world->ranks) {
    const std::string number = std::to_string(rank.world_rank);
    const s4u::ActorPtr actor = s4u::Actor::init(number, node_host(nodes[static_cast<std::size_t>(rank.world_rank)]));
    actor->set_property("instance_id", instance);
    actor->set_property("rank", number);
    actor->start(std::function<void()>([&] { live(rank, host, *everyone, order); }));
  }
  const Scoped placeholder(MPI_COMM_WORLD, MPI_COMM_WORLD);
  s4u::Engine::get_instance()->run();
  end_starts();
}

// What a run of a case leaves open, for further runs to settle.
struct Doubts {
  bool may_have_waited = false;  // in a call that must be local
  LibraryBlocks library_growth;
};

// `first` are the doubts of the case's first run; null if this is the first.
Doubts run_once(const Case& c, const RunOptions& options, StartOrder order, const Doubts* first) {
  const auto is_in_place = [](const Call& call) { return call.in_place; };
  World state{c,
              options,
              c.target.family->has_binding,
              c.call.in_place || std::any_of(c.after.begin(), c.after.end(), is_in_place),
              {},
              {}};
  const Scoped current(world, &state);
  if (options.trace) drop_output();
  add_ranks(c);
  watch_case(c, options);
  begin_memory();
  // SimGrid's own two buffers last as long as the process.
  if (!state.is_stock) shared_buffers.reset();
  set_send_mode(c.send);
  if (state.is_stock) select_stock_algorithms(c);

  simulate(c, order);

  if (state.is_stock) finalize_selectors();
  recycle_memory();
  if (first == nullptr) judge_what_is_left();
  if (first != nullptr && order == StartOrder::free) report_library_leaks(first->library_growth);
  if (memory_tool && (report_tool_errors() || has_tool_reported())) end_process();
  if (has_open_requests() || has_open_handles()) end_process();
  if (!state.is_stock) reset_loaded_code(c.world_size());
  if (first == nullptr) report_trace();
  if (state.gave_up) return {};
  // Under timing= every send may take time. The library's own calls wait, or do not, in the other cases as well.
  return {can_take_turns(c) && has_a_start_taken_time() && (c.timing == 0 || !state.is_stock), library_growth()};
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
  hook_waits();
  hook_replay_mode();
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
  if (heap.footprint() > most_left_behind) end_process();
}

}  // namespace collcheck::sim
