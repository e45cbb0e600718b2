// The SimGrid worker. It prepares the simulator once and never runs a checked case itself: it forks a process for each
// order, and another whenever a case ends one.
#include <execinfo.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/keys/keys.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/loader/program_copy.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/program/case_process.hpp"
#include "worker/simgrid/program/library.hpp"
#include "worker/simgrid/program/world.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/tool_reports.hpp"

// It lacks the include of the macros that it uses, so it comes last.
#include <simgrid/version.h>

namespace collcheck::sim {
namespace {

constexpr std::size_t last_words_bytes = 4096;

void run_cases(const std::vector<Case>& cases, std::size_t first, const RunOptions& options) {
  constexpr std::size_t cases_between_drops = 32;
  if (options.trace) unbuffer_output();
  for (std::size_t index = first; index < cases.size() && !black_box().stop; ++index) {
    if ((index - first + 1) % cases_between_drops == 0) drop_output();
    for (const Case& before : cases[index].earlier) {
      const Scoped muted(black_box().muted, true);
      begin_reports(index);
      run_world(before, {});
    }
    begin_reports(index);
    if (memory_tool) ++cases_since_leak_check;
    run_world(cases[index], options);
    if (has_child_process()) witness_of(nullptr).report_and_stop(overrun_symptom(Overrun::leftover));
  }
}

// Runs the cases up to `last` again, muted, and has the tool look for leaks after each.
void place_leaks(const std::vector<Case>& cases, std::size_t first, std::size_t last, const RunOptions& options) {
  for (; first <= last; first = std::max(first, black_box().index) + 1) {
    in_new_process([&] {
      black_box().muted = true;
      for (std::size_t index = first; index <= last && !has_tool_reported; ++index) {
        begin_reports(index);
        ++cases_since_leak_check;
        run_world(cases[index], options);
        look_for_unrecorded_leaks();
      }
    });
    memory_tool->take_errors();  // they have been reported before
  }
}

std::vector<Case> accept(const Order& order) {
  std::vector<Case> cases;
  int ranks = 1;
  for (const std::string& line : order.lines) {
    const Case& c = cases.emplace_back(parse_case(line));
    if (c.target.family->has_binding) select_stock_algorithms(c);
    ranks = std::max(ranks, c.world_size());
    for (const Case& before : c.earlier) ranks = std::max(ranks, before.world_size());
  }
  if (order.options.debug) show_copies_to_debuggers();
  if (!order.code.library.empty()) load_copies(order.code, ranks);
  return cases;
}

// Runs the cases from `first` on in one process, or in another if that is killed. A case that is killed time after time
// does it itself. Returns the wait status.
int run_until_one_ends(const std::vector<Case>& cases, std::size_t& first, const RunOptions& options) {
  for (int tries = 1;; ++tries) {
    send_event(event::NewProcess{first});
    const auto work = [&] { run_cases(cases, first, options); };
    int status = in_new_process(work);
    wanted_moment = black_box().wanted_moment;
    if (wanted_moment) status = in_new_process(work);
    if (!has_been_killed(status) || black_box().case_ended) return status;
    if (black_box().index > first) {
      first = black_box().index;
      tries = 1;
    }
    if (tries == tries_if_killed) return status;
  }
}

void serve(const Order& order) {
  const std::vector<Case> cases = accept(order);
  std::size_t next = 0;
  for (bool stop = false; next < cases.size() && !stop; ++next) {
    const int status = run_until_one_ends(cases, next, order.options);
    const BlackBox& box = black_box();
    const std::size_t first = std::exchange(next, std::max(next, box.index));
    stop = box.stop;
    event::Observed event{next, {}};
    if (box.muted) {
      event.observation.refusal = unchecked("one of its earlier= cases ends the process");
    } else if (!box.case_ended) {
      event.observation = examine_death(status, end_of_output(last_words_bytes));
      if (order.options.trace) event.observation.trace.output = printed_output();
      if (memory_tool) add_last_tool_errors(event.observation);
      for (const Symptom& symptom : event.observation.symptoms) stop |= order.options.stops_after(symptom);
    }
    send_event(event);
    if (memory_tool) memory_tool->take_errors();  // what is left belongs to no case
    if (box.has_unplaced_leak) place_leaks(cases, first, next, order.options);
  }
  send_event(event::OrderDone{next});
}

using Version = std::array<int, 3>;
constexpr Version own_version = {SIMGRID_VERSION_MAJOR, SIMGRID_VERSION_MINOR, SIMGRID_VERSION_PATCH};

std::string text_of(const Version& version) {
  return fmt::to_string(fmt::join(std::span(version).first(version.back() == 0 ? 2 : 3), "."));
}

// The worker reads SimGrid's objects as the headers lay them out.
void require_own_version() {
  Version loaded{};
  sg_version_get(loaded.data(), &loaded[1], &loaded[2]);
  if (loaded == own_version) return;
  throw HarnessError("SimGrid {} is loaded, but collcheck was built for {}; build it again, with SimGrid {} or later",
                     text_of(loaded), text_of(own_version), COLLCHECK_OLDEST_SIMGRID);
}

// Runs a small stock collective, and throws HarnessError unless every kind of hook fires. What the collective itself
// does wrong is not reported.
void check_hooks() {
  const Scoped muted(black_box().muted, true);
  unseen = {"an algorithm's start",
            "an allocation",
            "a free",
            "a message",
            "a completion",
            "a copy",
            "a memcpy",
            "a reduction",
            "the packing of a type",
            "the mark of a derived type",
            "a switch of ranks"};
  run_world(parse_case("simgrid/scan/default ranks=2 type=vector(2,1,2,int) op=user"), {});
  if (!unseen.empty())
    throw HarnessError("the self-check did not see {} in {}, so nothing can be vouched for", unseen.front(),
                       simgrid_library().path());
}

// Runs sound cases that pass through most of the harness and the simulator.
void rehearse() {
  const Scoped muted(black_box().muted, true);
  for (const char* line :
       {"simgrid/allreduce/default nodes=0,0,1 comm=dup in_place=yes send=sync ignored=junk comms=2",
        "simgrid/gatherv/default ranks=3 comm=1,0 type=double displs=shuffled counts=0,2 ignored=null",
        "simgrid/allreduce/rdb ranks=5 count=9 type=contiguous(2,int) op=user_noncommutative calls=2 timing=3 late=1",
        "simgrid/allreduce/rdb ranks=3 type=resized(vector(2,1,2,short),0,8) op=user entry=direct traffic=messages",
        "simgrid/bcast/binomial_tree ranks=3 count=5 type=indexed(1@0,int) traffic=receives after=barrier()",
        "simgrid/bcast/binomial_tree ranks=2 type=struct(1*hindexed(1@8,float)@0,2*hvector(2,1,-4,char)@24)"}) {
    run_world(parse_case(line), {});
  }
}

// A native worker has passed the self-check before this one is started.
void prepare_memory_tool() {
  memory_tool->attach();
  check_hooks();
  // Valgrind translates code when it first runs, and a child keeps only what its parent has translated.
  if (memory_tool->traits.translates) rehearse();
  check_memory_tool();
}

void prepare(int most_ranks) {
  require_own_version();
  if (!memory_tool && !wanted_tool().empty()) {
    throw HarnessError("the worker was built without {0}; install the package {0} and build afresh", wanted_tool());
  }
  may_remember_stacks = !memory_tool;
  capture_output();
  prepare_simulator(most_ranks);
  // SimGrid would make an ordinary exit of it.
  std::signal(SIGINT, SIG_DFL);
  // The first backtrace loads a library, which a signal handler may not do.
  void* frame = nullptr;
  backtrace(&frame, 1);
  if (memory_tool) return prepare_memory_tool();
  if (has_been_killed(in_new_process(&check_hooks))) raise(SIGKILL);
  if (!black_box().case_ended || black_box().muted)
    throw HarnessError("the self-check did not survive in {}: {}", simgrid_library().path(),
                       end_of_output(last_words_bytes));
  // Once more here, so that no child pays for what SimGrid sets up on first use.
  check_hooks();
}

}  // namespace
}  // namespace collcheck::sim

// The argument is the largest world. Orders come over the channel until it closes.
int main(int argc, char** argv) {
  using namespace collcheck;
  if (argc != 2) {
    fmt::print(stderr, "collcheck starts this program; it is of no use by itself\n");
    return 2;
  }
  try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sim::prepare(std::stoi(argv[1]));
    sim::send_event(Greeting{std::filesystem::canonical(sim::simgrid_library().path()), sim::text_of(sim::own_version),
                             sim::stock_algorithm_names()});
    LineChannel channel(channel_descriptor);
    while (const std::optional<std::string> line = channel.receive()) {
      try {
        sim::serve(decode_order(*line));
      } catch (const InputError& error) {
        sim::send_event(event::BadInput{error.what()});
      }
    }
  } catch (const std::exception& error) {
    sim::fail_harness(error_text(error));
  }
  // SimGrid's own exit handlers expect the finalisation that each world has already had.
  _exit(EXIT_SUCCESS);
}
