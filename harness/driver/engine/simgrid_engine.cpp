#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/keys/keys.hpp"
#include "common/protocol/overrun.hpp"
#include "driver/engine/engine.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/owned_descriptor.hpp"
#include "driver/system/resources.hpp"

namespace collcheck {
namespace {

void merge_into(Observation& whole, Observation part) {
  std::move(part.symptoms.begin(), part.symptoms.end(), std::back_inserter(whole.symptoms));
  if (!part.refusal.empty()) whole.refusal = part.refusal;
  if (!whole.declined) whole.declined = part.declined;
  whole.binding_involved |= part.binding_involved;
  if (!part.trace.output.empty()) whole.trace.output = part.trace.output;
  if (!part.trace.allocations.empty()) whole.trace = std::move(part.trace);
  if (!part.feedback.features.empty() || !part.feedback.comparisons.empty()) whole.feedback = std::move(part.feedback);
}

// The worker was killed: from outside, by the checked code, or for a limit.
struct WorkerKilled : std::exception {
  WorkerKilled(Overrun limit, bool had_begun) : overrun(limit), had_begun_a_case(had_begun) {}
  Overrun overrun;
  bool had_begun_a_case;
};

// In memory, since a tool that cannot write its log would seem to have found nothing.
OwnedDescriptor make_tool_log(Tool tool) {
  OwnedDescriptor log(tool == Tool::native ? -1 : memfd_create("collcheck-log", MFD_CLOEXEC));
  if (tool != Tool::native && log.get() < 0)
    throw HarnessError("cannot make a file for the tool: {}", error_text(errno));
  return log;
}

class SimgridEngine final : public Engine {
 public:
  explicit SimgridEngine(Tool tool, StopHandler on_stop = {})
      : log_(make_tool_log(tool)),
        launch_(worker_launch(tool, fmt::format("/proc/{}/fd/{}", getpid(), log_.get()))),
        on_stop_(std::move(on_stop)) {}

  const Greeting& greeting() override {
    if (greeting_.version.empty()) run({}, {}, {});
    return greeting_;
  }

  std::vector<Observation> run(std::span<const Case> cases, const CodeLocation& code,
                               const RunOptions& options) override {
    for (int tries = 1;; ++tries) {
      try {
        return run_once(cases, code, options);
      } catch (const WorkerKilled& killed) {
        if (cases.size() > 1) return run_singly(cases, code, options);
        if (killed.overrun == Overrun::processes && killed.had_begun_a_case)
          return {{{overrun_symptom(killed.overrun)}}};
        if (tries < tries_if_killed) continue;
        if (killed.overrun == Overrun::memory)
          throw HarnessError("{}", past_memory_limit(cases.empty() ? "SimGrid" : "'" + case_line(cases.front()) + "'"));
        if (!killed.had_begun_a_case) throw HarnessError("the SimGrid worker is killed each time that it is started");
        return {{{Symptom{Kind::crash, -1, "kills the processes that run it"}}}};
      }
    }
  }

 private:
  // To learn which case is to blame, if any is.
  std::vector<Observation> run_singly(std::span<const Case> cases, const CodeLocation& code,
                                      const RunOptions& options) {
    std::vector<Observation> observations;
    for (const Case& c : cases) {
      const Observation& seen = observations.emplace_back(std::move(run(std::span(&c, 1), code, options).front()));
      if (std::ranges::any_of(seen.symptoms, [&](const Symptom& each) { return options.stops_after(each); })) break;
    }
    return observations;
  }

  std::vector<Observation> run_once(std::span<const Case> cases, const CodeLocation& code, const RunOptions& options) {
    has_begun_a_case_ = false;
    Order order{{}, code, options};
    int ranks = usual_ranks;
    for (const Case& c : cases) {
      ranks = std::max(ranks, c.world_size());
      for (const Case& before : c.earlier) ranks = std::max(ranks, before.world_size());
      order.lines.push_back(case_line(c));
    }
    choose_worker(ranks);
    if (!worker_->channel->send(encode(order))) lose_worker();

    std::vector<Observation> observations(cases.size());
    for (;;) {
      Event event = next_event();
      if (auto* observed = std::get_if<event::Observed>(&event)) {
        merge_into(observations.at(observed->index), std::move(observed->observation));
      } else if (const auto* process = std::get_if<event::NewProcess>(&event)) {
        has_begun_a_case_ = true;
        // What a process that was killed has said of its last case no longer counts.
        observations.at(process->first_case) = {};
        for (std::size_t index = process->first_case; index < observations.size(); ++index)
          observations[index].cases_before = index - process->first_case;
      } else if (const auto* stopped = std::get_if<event::Stopped>(&event)) {
        on_stop_(*stopped);
        return {};
      } else {
        observations.resize(std::get<event::OrderDone>(event).cases);
        return observations;
      }
    }
  }

  // A platform cannot grow, and a large one makes every fork slower. So large worlds have a worker of their own.
  void choose_worker(int ranks) {
    worker_ = ranks > usual_ranks ? &large_ : &usual_;
    if (ranks <= worker_->most_ranks) return;
    std::vector<std::string> command = launch_.command;
    command.push_back(std::to_string(worker_->most_ranks = ranks));
    ChildProcess& process = worker_->process.emplace(command, std::vector{channel_descriptor}, launch_.environment);
    worker_->channel.emplace(process.socket());
    greeting_ = std::get<Greeting>(next_event());
    process.limit_growth();
  }

  Event next_event() {
    const std::optional<std::string> line = worker_->channel->receive();
    if (!line) lose_worker();
    Event event = decode_event(*line);
    throw_if_complaint(event);
    return event;
  }

  [[noreturn]] void lose_worker() {
    throw_if_interrupted();
    const int status = worker_->process->wait();
    throw_if_interrupted();
    worker_->most_ranks = 0;
    if (!was_killed(status)) throw HarnessError("the SimGrid worker ended unexpectedly (wait status {})", status);
    throw WorkerKilled(worker_->process->overrun(), has_begun_a_case_);
  }

  static constexpr int usual_ranks = 72;

  struct Worker {
    int most_ranks = 0;
    std::optional<ChildProcess> process;
    std::optional<LineChannel> channel;
  };

  OwnedDescriptor log_;
  Launch launch_;
  StopHandler on_stop_;

  bool has_begun_a_case_ = false;  // of the latest order
  Worker usual_;
  Worker large_;
  Worker* worker_ = &usual_;  // of the latest order
  Greeting greeting_;
};

// By the words of the dynamic loader, which has others for a lack of memory or descriptors.
bool lacks_a_library(const std::filesystem::path& worker) {
  constexpr auto complaints = std::to_array<std::string_view>(
      {"No such file", "not found", "undefined symbol", "file too short", "invalid ELF", "wrong ELF"});
  const std::string said = capture_output_of({worker}).output;
  return std::ranges::any_of(complaints,
                             [&](std::string_view complaint) { return said.find(complaint) != std::string::npos; });
}

}  // namespace

std::unique_ptr<Engine> make_simgrid_engine(Tool tool) { return std::make_unique<SimgridEngine>(tool); }

std::unique_ptr<Engine> make_debugging_engine(StopHandler on_stop) {
  return std::make_unique<SimgridEngine>(Tool::native, std::move(on_stop));
}

std::unique_ptr<Engine> start_first_simgrid_engine() {
  const std::string advice = fmt::format(
      "install SimGrid {} or later (the package libsimgrid-dev) and build again, or check on MPICH or Open MPI by "
      "their targets or --engine",
      build_paths::oldest_simgrid);
  const std::string_view version = build_paths::simgrid_version;
  const std::filesystem::path worker = worker_path("collcheck-simgrid");
  if (version.empty() || !std::filesystem::exists(worker))
    throw InputError("collcheck was built without SimGrid; {}", advice);
  std::unique_ptr<Engine> engine = make_simgrid_engine(Tool::native);
  try {
    engine->greeting();
  } catch (const HarnessError&) {
    if (!lacks_a_library(worker)) throw;
    throw HarnessError("cannot load SimGrid {}, which collcheck was built for; {}", version, advice);
  }
  return engine;
}

}  // namespace collcheck
