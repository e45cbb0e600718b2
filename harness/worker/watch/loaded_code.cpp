#include "worker/watch/loaded_code.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <filesystem>
#include <list>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "worker/check/agreement.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/argument_rules.hpp"
#include "worker/watch/coverage.hpp"
#include "worker/watch/hooks.hpp"
#include "worker/watch/stack_poison.hpp"

namespace collcheck::watch {
namespace {

struct Process {
  std::optional<ProgramCopy> code;
  std::optional<LoadedEntry> entry;
};

ProgramImage image;
std::optional<EntryPoints> entry_points;
std::deque<Process> loaded_processes;
pid_t rank_process = 0;

Process& own_process() { return loaded_processes[rank().process]; }

int at_exit(void (*handler)(void*), void* argument) {
  const HookLock lock;
  own_process().code->at_exit([=] { handler(argument); });
  return 0;
}

int at_thread_exit(void (*handler)(void*), void* argument, void* owner) {
  return is_in_own_thread ? abi::__cxa_thread_atexit(handler, argument, owner) : at_exit(handler, argument);
}

// A rank that was failed on purpose may end the program on purpose.
void give_up(std::string what, const void* caller) {
  if (!rank().was_failed())
    rank().reporter->report(rank().symptom(Kind::crash, std::move(what), Role::called, loaded_caller(caller)));
  rank().reporter->stop();
}

void on_abort() { give_up("calls abort", CALLER); }
void on_terminate() { give_up("lets an exception reach a function that may not throw", CALLER); }
void on_mpi_abort(MPI_Comm /*comm*/, int code) { give_up(fmt::format("calls MPI_Abort with code {}", code), CALLER); }
void on_assertion(const char* condition) { give_up(fmt::format("fails the assertion `{}`", condition), CALLER); }

void on_exit_call(int status) {
  // A process that the code has started does not speak for the rank.
  if (getpid() != rank_process) _exit(status);
  give_up(fmt::format("calls exit({})", status), CALLER);
}

void on_throw(void* exception, std::type_info* type, void (*destructor)(void*)) {
  if (running_rank() != nullptr) {
    std::array<void*, 32> stack{};
    const auto depth = static_cast<std::size_t>(backtrace(stack.data(), static_cast<int>(stack.size())));
    rank().reporter->pass_site(rank().thrown_at = loaded_frames({stack.data(), depth}));
  }
  clear_stack_shadow();
  abi::__cxa_throw(exception, type, destructor);
}

// Those that the copy needs, and those that they need. All copies share them.
void hook_linked_libraries(const Module& copy) {
  static auto& linked = *new std::list<Module>;
  std::vector<std::string_view> names = copy.needed_libraries();
  // A shared object need not name what it uses.
  names.insert(names.end(), {"libc.so.6", "libstdc++.so.6"});
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string name(names[next]);
    if (name.starts_with("ld-linux") || name.starts_with("libsimgrid")) continue;
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
    link_map* map = nullptr;
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) continue;
    if (std::ranges::any_of(linked, [&](const Module& each) { return each.contains(map->l_ld); })) continue;
    Module module(map->l_ld);
    const auto is_of_mpi = [](const Module::Symbol& symbol) {
      return symbol.name == "PMPI_Init" || symbol.name == "pmpi_init_";
    };
    if (std::ranges::any_of(module.symbols(), is_of_mpi)) continue;
    Module& added = linked.emplace_back(std::move(module));
    register_linked_library(added);
    hook_memory_of_linked_library(added);
    hook_thread_starts(added);
    // The C++ library throws for its callers, as in vector::at.
    redirect_all(added, {"__cxa_throw"}, &on_throw);
    library().hook_linked_library(added);
    append(names, added.needed_libraries());
    const auto is_part = [&](const CodeImage& part) { return std::filesystem::equivalent(part.path, added.path()); };
    if (name.starts_with("libmpi_cxx") || name.starts_with("libmpichcxx") || std::ranges::any_of(image, is_part))
      continue;
    // Its statics outlive a case, so its MPI calls cannot be followed.
    for (const std::string_view symbol : added.needed_symbols())
      library().is_partly_watched |= symbol.find("MPI_") <= 1;
  }
}

void hook_copy(CodeCopy& part, int process) {
  Module& copy = part.module();
  hook_memory_of_copy(copy);
  hook_calls(copy);
  hook_system_calls(copy);
  hook_thread_starts(copy);
  redirect_all(copy, {"__cxa_atexit"}, &at_exit);
  redirect_all(copy, {"__cxa_thread_atexit"}, &at_thread_exit);
  redirect_all(
      copy, {"__cxa_finalize"}, +[] {});
  redirect_all(copy, {"__cxa_throw"}, &on_throw);
  redirect_all(copy, {"abort"}, &on_abort);
  redirect_all(copy, {"_ZSt9terminatev"}, &on_terminate);
  redirect_all(copy, {"__assert_fail"}, &on_assertion);
  redirect_all(copy, {"MPI_Abort", "PMPI_Abort"}, &on_mpi_abort);
  redirect_all(copy, {"exit", "_exit", "_Exit", "smpi_exit"}, &on_exit_call);
  library().hook_copy(copy, part.path(), process);
  if (process == 0) hook_linked_libraries(copy);
}

void require_success(int code, const char* what) {
  if (code != MPI_SUCCESS)
    rank().reporter->report(rank().symptom(Kind::error_return, fmt::format("gets error {} from {}", code, what)));
}

}  // namespace

void load_code(const CodeLocation& code, int processes) {
  if (image.empty()) {
    map_shadow();
    image = read_program(code);
    prepare_calls(library().prepare_for_loaded_code());
  }
  for (int process = static_cast<int>(loaded_processes.size()); process < processes; ++process) {
    try {
      loaded_processes.emplace_back().code.emplace(image, [&](CodeCopy& part) { hook_copy(part, process); });
    } catch (...) {
      loaded_processes.pop_back();
      throw;
    }
    for (const CodeCopy& part : program_of(process).parts()) register_copy(part.module(), part.path());
  }
  if (entry_points && entry_points->code == code) return;
  entry_points.emplace(program_of(0), code);
  forget_branches();
}

const ProgramCopy& program_of(int process) { return *loaded_processes[process].code; }

void begin_loaded_rank(MPI_Comm world, std::int64_t repeat) {
  const Case& c = current_run()->c;
  rank_process = getpid();
  rank().world = world;
  rank().growth = {std::ssize(c.after) + c.calls * repeat * c.rounds, c.comms};
  follow_branches(own_process().code->parts().front().module());
  own_process().entry.emplace(*own_process().code, *entry_points, c);
  library().note_made({Sort::communicator, value_of(world)});
}

LoadedEntry& loaded_entry() { return *own_process().entry; }

// The library's own outlives the case, and so would its attributes.
MPI_Comm own_self() {
  Rank& own = rank();
  if (own.self != MPI_COMM_NULL) return own.self;
  const Scoped phase(own.phase, Phase::harness);
  MPI_Comm_dup(MPI_COMM_SELF, &own.self);
  own.ledger.note_fresh({Sort::communicator, value_of(own.self)});
  library().note_made({Sort::communicator, value_of(own.self)});
  return own.self;
}

int start_loaded_code() {
  const Scoped starting(rank().is_starting_or_ending, true);
  own_process().code->run_constructors();
  require_success(loaded_entry().set_up(), "the setup");
  return MPI_SUCCESS;
}

int call_loaded(const Arguments& arguments, MPI_Request* request) {
  const Scoped depth(rank().algorithm_depth, 1);
  const LoadedEntry& entry = loaded_entry();
  poison_stack(current_run()->c, rank().call);
  return entry.call(arguments, request);
}

int end_loaded_rank() {
  Rank& own = rank();
  const Scoped ending(own.is_starting_or_ending, true);
  require_success(loaded_entry().clean_up(), "the clean-up");
  for (MPI_Comm* comm : {&own.self, &own.world}) {
    // Delete callbacks still see the handle.
    MPI_Comm handle = *comm;
    if (handle != MPI_COMM_NULL) MPI_Comm_free(&handle);
    *comm = MPI_COMM_NULL;
  }
  library().finalize_rank();
  own_process().code->run_destructors();
  release_retired_handles();
  // A message that it has probed for and kept is its own leak, and not the sender's mistake.
  if (std::ranges::any_of(own.ledger.open(), [](const auto& entry) { return entry.first.sort == Sort::message; }))
    library().take_note({Note::Act::excuse});
  return MPI_SUCCESS;
}

void report_exception(const char* detail) {
  std::string what = "throws " + demangle(fmt::format("_Z{}", abi::__cxa_current_exception_type()->name()));
  try {
    throw;
  } catch (const HarnessError&) {
    throw;
  } catch (const std::exception& error) {
    what += fmt::format(": {}", error.what());
  } catch (...) {  // NOLINT(bugprone-empty-catch): its type is all that can be told
  }
  if (rank().was_failed()) return;
  Symptom symptom = rank().symptom(Kind::crash, what, Role::thrown, rank().thrown_at);
  if (detail != nullptr) symptom.details.emplace_back(detail);
  rank().report_and_stop(std::move(symptom));
}

void add_leaks(Leaks& leaks, Rank& own, std::vector<const alloc::Allocation*> blocks) {
  const bool gave_up = current_run()->gave_up;
  Remains remains{std::move(blocks), own.ledger.open()};
  std::erase_if(remains.resources, [&](const auto& entry) {
    const auto [sort, value] = entry.first;
    // A library may have closed it, as fclose does.
    if (sort == Sort::descriptor) return close(static_cast<int>(value)) != 0;
    if (sort == Sort::mapping) munmap(from_value<void*>(value), entry.second.bytes);
    const auto request = sort == Sort::request ? own.requests.find(value) : own.requests.end();
    if (request == own.requests.end() || !request->second.is_active || request->second.is_persistent) return false;
    // A request whose peer is gone cannot be completed. A send that nobody receives has been reported as that.
    const bool is_send = request->second.message && request->second.message->is_send;
    return own.reporter->may_be_unmatched(value) &&
           (gave_up || (is_send && own.reporter->has_reported(Kind::stray_message)));
  });
  std::erase_if(remains.blocks, [&](const alloc::Allocation* block) {
    return gave_up && own.loans.pending_in(block->begin, block->end()) != nullptr;
  });
  if (remains.blocks.empty() && remains.resources.empty()) return;
  if (!current_run()->is_stock) {
    for (const CodeCopy& part : program_of(own.process).parts()) append(remains.roots, part.statics());
  }
  const auto has_attributes = [](const auto& entry) {
    return entry.first.sort <= Sort::datatype || entry.first.sort == Sort::window;
  };
  if (std::ranges::any_of(remains.resources, has_attributes))
    remains.roots.push_back(std::as_bytes(std::span(own.attribute_values)));
  remains.trail = trail_of(own);
  leaks.add(own, remains);
}

void report_unanswered(int process, Reporter& reporter, bool has_faults) {
  for (const Note& note :
       library().take_note({.act = Note::Act::leave, .process = process}).value_or(std::vector<Note>())) {
    if (note.act != Note::Act::meet || !has_faults) reporter.report(describe_unanswered(note));
  }
}

void reset_loaded_code(int processes) {
  for (int process = 0; process < processes; ++process) loaded_processes[process].code->reset();
}

}  // namespace collcheck::watch
