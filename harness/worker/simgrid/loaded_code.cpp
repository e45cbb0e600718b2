#include "worker/simgrid/loaded_code.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sched.h>
#include <ctime>
#include <deque>
#include <simgrid/s4u/Engine.hpp>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "worker/loader/consumption.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/loaded_mpi.hpp"
#include "worker/simgrid/loaded_properties.hpp"
#include "worker/simgrid/memory_hooks.hpp"
#include "worker/simgrid/mpi_repairs.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/stacks.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/threads.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

struct Process {
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm self = MPI_COMM_NULL;
  std::optional<ProgramCopy> code;
  std::optional<LoadedEntry> entry;
};

ProgramImage image;
std::optional<EntryPoints> entry_points;
std::deque<Process> processes;

Process& own_process() { return processes[static_cast<std::size_t>(running->world_rank)]; }

MPI_Comm duplicate(MPI_Comm comm) {
  const Scoped phase(running->phase, Phase::harness);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  return copy;
}

// SimGrid's own matches the messages of every communicator, and is freed when MPI can no longer be called.
MPI_Comm comm_self() {
  Process& process = own_process();
  if (process.self == MPI_COMM_NULL) process.self = duplicate(MPI_COMM_SELF);
  return process.self;
}

int at_exit(void (*handler)(void*), void* argument) {
  const HookLock lock;
  own_process().code->at_exit([=] { handler(argument); });
  return 0;
}

int at_thread_exit(void (*handler)(void*), void* argument, void* library) {
  return is_in_own_thread ? abi::__cxa_thread_atexit(handler, argument, library) : at_exit(handler, argument);
}

// A rank that was failed on purpose may end the program on purpose.
[[noreturn]] void give_up(const std::string& what, const void* caller) {
  if (!running->was_failed()) {
    Symptom symptom = make_symptom(Kind::crash, running, what);
    add_place(symptom, "called", loaded_caller(caller));
    report(symptom);
  }
  end_process();
}

void on_abort() { give_up("calls abort", __builtin_return_address(0)); }
void on_terminate() { give_up("lets an exception reach a function that may not throw", __builtin_return_address(0)); }
void on_exit(int status) { give_up(fmt::format("calls exit({})", status), __builtin_return_address(0)); }
void on_mpi_abort(MPI_Comm /*comm*/, int code) {
  give_up(fmt::format("calls MPI_Abort with code {}", code), __builtin_return_address(0));
}
void on_assertion(const char* condition) {
  give_up(fmt::format("fails the assertion `{}`", condition), __builtin_return_address(0));
}

void on_loaded_throw(void* exception, std::type_info* type, void (*destructor)(void*)) {
  if (running != nullptr) {
    std::array<void*, 32> stack{};
    const auto depth = static_cast<std::size_t>(backtrace(stack.data(), static_cast<int>(stack.size())));
    running->thrown_at = checked_frames({stack.data(), depth});
    pass_site(running->thrown_at);
  }
  abi::__cxa_throw(exception, type, destructor);
}

// A real sleep would hold up every rank, and for real. One that is past the limit on wall time is left to that limit.
int sleep_for(std::int64_t seconds) {
  while (seconds >= patient_seconds_asleep) pause();
  // A thread of the code's own may be what the rank waits for.
  if (live_threads > 0) return sched_yield();
  repaired::let_others_run();
  return 0;
}

void hook_copy(Module& copy, Process& process) {
  hook_memory_of_loaded_code(copy);
  hook_mpi_of_loaded_code(copy);
  hook_threads(copy);
  copy.redirect("MPI_COMM_WORLD", &process.world);
  copy.redirect("smpi_process_comm_self", code_address(&comm_self));
  copy.redirect("__cxa_atexit", code_address(&at_exit));
  copy.redirect("__cxa_thread_atexit", code_address(&at_thread_exit));
  copy.redirect("__cxa_finalize", code_address(+[] {}));
  copy.redirect("__cxa_throw", code_address(&on_loaded_throw));
  copy.redirect("abort", code_address(&on_abort));
  copy.redirect("_ZSt9terminatev", code_address(&on_terminate));
  copy.redirect("__assert_fail", code_address(&on_assertion));
  copy.redirect("MPI_Abort", code_address(&on_mpi_abort));
  copy.redirect("sleep", code_address(+[](unsigned seconds) { return sleep_for(seconds); }));
  copy.redirect("usleep", code_address(+[](useconds_t micros) { return sleep_for(micros / 1'000'000); }));
  copy.redirect("nanosleep", code_address(+[](const timespec* time) { return sleep_for(time->tv_sec); }));
  copy.redirect("sched_yield", code_address(+[] { return sleep_for(0); }));
  watch_mappings(copy, [](bool is_endless) { end_without_memory(is_endless); });
  for (const char* name : {"exit", "_exit", "_Exit", "smpi_exit"}) copy.redirect(name, code_address(&on_exit));
}

// A worker that loads code checks nothing else, so these changes never reach SimGrid's own algorithms.
void prepare_process() {
  prepare_mpi_for_loaded_code();
  // The C++ library throws for its callers, as in vector::at.
  Module(code_address(&std::terminate)).redirect("__cxa_throw", code_address(&on_loaded_throw));
}

// Said at once, since loading thousands of copies until one fails takes a minute.
void require_mappings(const ProgramCopy& code, int ranks) {
  constexpr std::size_t of_worker = 1000;
  std::size_t of_rank = 2;  // its stack, and the guard below it
  const auto last_page = [](std::size_t end) { return (end - 1) / static_cast<std::size_t>(getpagesize()); };
  for (const CodeCopy& copy : code.parts()) {
    for (const auto& segment : copy.module().segments()) {
      if (segment.p_type == PT_GNU_RELRO) ++of_rank;
      if (segment.p_type != PT_LOAD) continue;
      of_rank += last_page(segment.p_vaddr + segment.p_memsz) > last_page(segment.p_vaddr + segment.p_filesz) ? 2 : 1;
    }
  }
  const std::size_t needed = of_worker + of_rank * static_cast<std::size_t>(ranks);
  if (needed > mapping_limit()) {
    throw HarnessError("{} ranks of this code need {} memory mappings, past the limit of {} (sysctl vm.max_map_count)",
                       ranks, needed, mapping_limit());
  }
}

void require_success(int code, const char* what) {
  if (code != MPI_SUCCESS)
    report(make_symptom(Kind::error_return, running, fmt::format("gets error {} from {}", code, what)));
}

}  // namespace

void load_code(const CodeLocation& code, int ranks) {
  if (image.empty()) {
    image = read_program(code);
    prepare_process();
  }
  for (bool is_first = true; std::ssize(processes) < ranks; is_first = false) {
    Process& process = processes.emplace_back();
    try {
      process.code.emplace(image, [&](CodeCopy& copy) { hook_copy(copy.module(), process); });
    } catch (...) {
      processes.pop_back();
      throw;
    }
    for (const CodeCopy& copy : process.code->parts()) register_copy(copy.module(), copy.path());
    if (is_first) require_mappings(*process.code, ranks);
  }
  for (const CodeCopy& copy : processes.front().code->parts()) {
    for (const std::string_view needed : copy.module().needed_libraries()) {
      if (needed.starts_with("libmpi"))
        throw InputError("{} is linked with {}; build it against SimGrid's mpi.h, as smpicc does", copy.path(), needed);
    }
  }
  entry_points.emplace(*processes.front().code, code);
}

MPI_Comm begin_loaded_rank() {
  running->mpi.clock.start = simgrid::s4u::Engine::get_clock();
  own_process().entry.emplace(*own_process().code, *entry_points, world->c);
  return own_process().world = duplicate(MPI_COMM_WORLD);
}

const char* predefined_name(MPI_Comm comm) {
  return comm == own_process().world ? "MPI_COMM_WORLD" : comm == own_process().self ? "MPI_COMM_SELF" : nullptr;
}

LoadedEntry& loaded_entry() { return *own_process().entry; }

void start_loaded_code() {
  own_process().code->run_constructors();
  require_success(loaded_entry().set_up(), "the setup");
}

int call_loaded(Operation operation, const Arguments& arguments, MPI_Request* request) {
  const Collective& collective = *operation.collective;
  if (operation != world->c.target.operation) {
    const Scoped phase(running->phase, Phase::harness);
    return standard_collective(collective, arguments, request);
  }
  const Scoped depth(running->algorithm_depth, 1);
  const LoadedEntry& entry = loaded_entry();
  poison_stack(world->c.poison);
  return entry.call(arguments, request);
}

void end_loaded_rank() {
  Process& process = own_process();
  require_success(loaded_entry().clean_up(), "the clean-up");
  for (MPI_Comm* comm : {&process.self, &process.world}) {
    // Delete callbacks still see the handle.
    MPI_Comm handle = *comm;
    if (handle != MPI_COMM_NULL) MPI_Comm_free(&handle);
    *comm = MPI_COMM_NULL;
  }
  end_properties_of_predefined_types();
  process.code->run_destructors();
  end_mpi_of_rank(*process.code);
}

void reset_loaded_code(int ranks) {
  reset_mpi_of_loaded_code();
  for (int rank = 0; rank < ranks; ++rank) processes[static_cast<std::size_t>(rank)].code->reset();
}

}  // namespace collcheck::sim
