// The worker for a real MPI library: one process of a job, which plays a rank in case after case.
#include <fmt/ranges.h>
#include <sys/prctl.h>

#include <csignal>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/keys/keys.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/call/mpi_handles.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/real/process_host.hpp"

namespace collcheck::real {
namespace {

// A part of the test for growth: runs of the case, each on a new communicator and with its calls repeated.
struct Stretch {
  std::int64_t runs = 1;
  std::int64_t repeat = 1;
};

// A real library keeps pools and caches, so a block that stays is no leak. Memory that keeps growing is. This follows
// the allocation sites that hold more after each of several stretches.
class Growth {
 public:
  // With `only_by_calls`, each stretch is one run, and what every run loses alike does not count.
  explicit Growth(bool only_by_calls) : only_by_calls_(only_by_calls), latest_(take_census()) {}

  // After a stretch. Returns whether any site has grown in every stretch so far.
  bool goes_on(Stretch stretch) {
    Census before = std::exchange(latest_, take_census());
    Census suspects = std::exchange(gains_, {});
    const bool is_first = all_runs_ == 0;
    const std::int64_t runs = stretch.runs * stretch.repeat;
    const std::int64_t measured = only_by_calls_ ? runs - std::exchange(last_runs_, runs) : runs;
    for (const auto& [site, now] : latest_) {
      Holding gain{now.blocks - before[site].blocks, now.bytes - before[site].bytes};
      if (only_by_calls_) {
        const Holding last = std::exchange(last_stretch_[site], gain);
        gain = {gain.blocks - last.blocks, gain.bytes - last.bytes};
      }
      const bool has_grown = gain.bytes > 0 || (gain.blocks > 0 && now.bytes == 0);
      if (!has_grown || (!is_first && !suspects.contains(site))) continue;
      // A leak for each communicator does not grow with the repeats.
      const bool is_diluted = stretch.repeat > 1 && !is_first && !only_by_calls_;
      gains_[site] = is_diluted ? suspects[site] : Holding{gain.blocks / measured, gain.bytes / measured};
    }
    all_runs_ += runs;
    return !gains_.empty();
  }

  // Whether more runs might use up the memory.
  [[nodiscard]] bool is_huge() const {
    constexpr std::int64_t most_bytes = std::int64_t{256} << 20;
    return std::ranges::any_of(gains_, [&](const auto& gain) { return latest_.at(gain.first).bytes > most_bytes; });
  }

  // A leak for each such site.
  void report() const {
    for (const auto& [site, gain] : gains_) {
      alloc::Frames frames;
      for (const void* address : site) frames.push(address);
      Symptom symptom =
          own_symptom(Kind::leak, "never frees " + plural(gain.bytes, "byte"), Role::allocated, stack_of(frames));
      symptom.leaked = std::max<std::int64_t>(1, gain.blocks);
      symptom.details.push_back(fmt::format("the memory was still growing after {} runs of the case", all_runs_));
      report_symptom(std::move(symptom));
    }
  }

 private:
  bool only_by_calls_;
  Census latest_;
  Census last_stretch_;  // its gains
  std::int64_t last_runs_ = 0;
  Census gains_;  // in one run, without repeats
  std::int64_t all_runs_ = 0;
};

// Memory must grow over each, and each is twice as long as the one before. New communicators are dear, so the longest
// ones repeat the calls on one.
std::vector<Stretch> stretches_for(const Case& c, const Order& order) {
  // A component may make several more for each, and shared memory.
  const bool is_component = force_a_component(order.controls);
  constexpr std::int64_t least_repeats = 32;
  constexpr std::int64_t most_bytes = std::int64_t{128} << 20;
  const std::int64_t bytes_like_a_call = std::int64_t{4 << 10} * c.comm_size() * c.comm_size();
  const std::int64_t most_runs = !is_component ? 256 : c.comms > 1 ? 4 : 1;
  const bool has_late_rank = c.late || !c.call.operation->moves_data();
  const std::int64_t most_repeats = has_late_rank || is_component ? 256 : 2048;
  const std::int64_t bytes = (bytes_like_a_call + buffer_bytes(c.call, c.shape())) * c.calls * c.comms;
  const bool is_whole = order.options.growth == GrowthTest::whole;
  const std::int64_t longest = is_whole ? std::clamp(most_bytes / bytes, least_repeats, most_repeats) : 16;
  std::vector<Stretch> stretches;
  // Mostly it is a pool that has grown, and one run shows that.
  const bool is_quick = !is_whole && !is_component;
  for (std::int64_t length = is_quick ? 1 : 2; length <= longest; length *= 2)
    stretches.push_back(length <= most_runs ? Stretch{length, 1} : Stretch{1, length});
  if (order.options.growth == GrowthTest::brief) stretches.resize(is_component ? 2 : 1);
  return stretches;
}

// It takes two more runs. A library's own calls hardly differ from case to case in this, so one in eight will do.
bool is_to_take_turns(const Case& c) { return can_take_turns(c) && (c.target.family->is_loaded() || c.data % 8 == 0); }

void look_for_leaks(const Case& c, const Order& order, ProcessHost& host, Growth& growth) {
  if (!host.any_wants_more(growth.goes_on({}))) return;
  for (const Stretch stretch : stretches_for(c, order)) {
    for (std::int64_t run = 0; run < stretch.runs; ++run) host.run({stretch.repeat});
    if (!host.any_wants_more(growth.goes_on(stretch))) return;
    if (host.any_wants_more(growth.is_huge())) break;
  }
  growth.report();
}

void take_turns(const Case& c, ProcessHost& host) {
  for (const StartOrder order : {StartOrder::upwards, StartOrder::downwards}) {
    if (is_to_take_turns(c) && !host.has_reported()) host.run({.order = order});
  }
}

void run_library_case(const Case& c, const Order& order, ProcessHost& host) {
  // Open MPI's han loses memory with every communicator, which would fail, and slow down, all of its cases.
  Growth growth(force_a_component(order.controls) && c.comms == 1);
  // The first run fills the library's pools, and opens its connections.
  host.run({order.options.repeat});
  activity.shows_output = false;
  // What takes further runs is left to cases of the usual size.
  if (!c.call.huge && !c.fail && c.rounds == 1) {
    take_turns(c, host);
    look_for_leaks(c, order, host, growth);
  }
  if ((order.options.paths || c.fail) && !host.has_reported()) host.run({.is_traced = true});
  if (c.fail && !host.has_reported()) host.run({.is_traced = true, .fail = c.fail});
}

void run_loaded_case(const Case& c, const Order& order, ProcessHost& host) {
  host.run({order.options.repeat, StartOrder::free, order.options.paths, c.fail});
  activity.shows_output = false;
  if (c.call.huge || c.fail || order.options.plain_collectives || host.any_wants_more(activity.is_worn) ||
      host.has_reported())
    return;
  while (host.any_wants_more(host.have_libraries_grown())) host.run();
  take_turns(c, host);
}

void run_case(const Case& c, const Order& order) {
  const bool is_loaded = c.target.family->is_loaded();
  if (const std::string why = memcheck != nullptr ? memcheck->obstacle_to(c) : ""; !why.empty())
    return report_refusal(outside_contract(why));
  for (const Scalar* scalar : c.scalars()) {
    if (!library_has(*scalar))
      return report_refusal(
          outside_contract(fmt::format("the library has no {} of {} bytes", scalar->mpi_name, scalar->size)));
  }
  for (const Control& control : order.controls) {
    if (!is_present(control))
      return report_refusal(unchecked("the library has not loaded the component of " + control.variable));
  }
  if (const std::optional<RefusedOp> refused = find_refused_op(c)) {
    if (is_loaded) return report_refusal(outside_contract(refused->words));
    return report_symptom({.kind = Kind::error_return,
                           .rank = 0,
                           .what = "gets an error for legal arguments",
                           .details = {refused->words + ", so the algorithm is not to blame"},
                           .is_of_op = true,
                           .wrong_value = WrongValue{refused->call}});
  }
  if (const auto why = is_loaded ? find_wrong_op(c) : std::nullopt) return report_refusal(outside_contract(*why));
  if (order.options.plain_collectives && !watch::library().calls_collectives) return;
  hold_freed_blocks(c.free_early);
  ProcessHost host(c, order);
  // The further runs would only print the same again.
  activity.shows_output = order.options.trace;
  is_loaded ? run_loaded_case(c, order, host) : run_library_case(c, order, host);
  if (order.options.paths) host.send_trace();
  if (order.options.coverage) tell(event::Observed{0, {.feedback = watch::take_feedback()}});
}

void serve(const Order& order) {
  activity = {};
  keep_to_core(order.core);
  if (order.options.trace) unbuffer_output();
  drop_output();
  note_progress();
  set_time_limits(0, true);
  activity.is_of_loaded_code = !order.code.library.empty();
  if (activity.is_of_loaded_code) watch::load_code(order.code, 1);
  for (const std::string& line : order.lines) {
    const Case c = parse_case(line);
    std::int64_t bytes = timed_bytes(c.call, c.shape()) * c.calls;
    for (const Call& call : c.after) bytes += timed_bytes(call, c.shape());
    set_time_limits(bytes, order.options.has_long_limits());
    replaced_functions.clear();
    const bool had_child = has_child_process();
    run_case(c, order);
    if (!had_child && has_child_process()) {
      report_symptom(overrun_symptom(Overrun::leftover, activity.rank));
      play_dead();
    }
    if (!replaced_functions.empty())
      report_refusal(
          outside_contract(fmt::format("the library fails in {}: the code passes with a plain one in its place",
                                       fmt::join(replaced_functions, " or "))));
    forget_freed_blocks();
  }
  tell(event::CaseDone{activity.is_worn || is_heap_worn() || has_memcheck_reported});
}

// The lowest rank on it.
int own_node() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const int lowest = job_ranks_in(node, &MPI_Comm_group, 1).front();
  MPI_Comm_free(&node);
  return lowest;
}

void join_job(const std::string& host, const std::string& port, const std::string& token) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  attach_memcheck();
  prepare_blame();
  prepare_heap();
  memory->in_place = MPI_IN_PLACE;
  if (memcheck != nullptr) check_memcheck();
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int node = own_node();
  connect_to_driver(host, port);
  tell(event::Hello{rank, node, size, token});
  report_errors_of(MPI_COMM_WORLD);
  report_errors_of(MPI_COMM_SELF);
  listen_for_the_end();
  if (!is_open_mpi) listen_for_fallbacks();
  start_counting_polls();
}

// The driver ends the job, so MPI_Finalize is never called.
[[noreturn]] void serve_orders() {
  constexpr int longest_nap_ms = 2000;
  for (;;) {
    try {
      serve(decode_order(await_line(&keep_mpi_moving, longest_nap_ms)));
    } catch (const InputError& error) {
      tell(event::BadInput{error.what()});
    } catch (const std::exception& error) {
      tell(event::Failure{error.what()});
    }
  }
}

}  // namespace
}  // namespace collcheck::real

// Takes "describe"; or the driver's host, port and token, and then NAME=VALUE settings, which not every launcher would
// pass on from the environment.
int main(int argc, char** argv) {
  using namespace collcheck;
  try {
    if (argc == 2 && std::string_view(argv[1]) == "describe")
      return LineChannel(channel_descriptor).send(encode(real::describe_library())) ? EXIT_SUCCESS : EXIT_FAILURE;
    constexpr int first_setting = 4;
    if (argc < first_setting) throw InputError("collcheck starts this program; it is of no use by itself");
    std::for_each(argv + first_setting, argv + argc, putenv);
    real::join_job(argv[1], argv[2], argv[3]);
    real::serve_orders();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error_text(error));
    return 2;
  }
}
