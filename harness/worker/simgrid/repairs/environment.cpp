// The clock, addresses, infos, error codes, and what loaded code may ask about the library.

#include <simgrid/s4u/Engine.hpp>

#include "worker/call/mpi_error_text.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/watchdog.hpp"
#include "worker/watch/allocator_hooks.hpp"

namespace collcheck::sim::repaired {

constexpr double tick = 0x1p-20;

// Computing takes no simulated time, so each look at the clock moves it on. The steps grow while no message moves:
// a wait of a second ends after about a thousand looks, and a time limit around a real wait is still far off.
double wtime() {
  constexpr double growth = 1.01;
  constexpr double longest_step = 1;
  LoadedMpi::Clock& clock = running->mpi.clock;
  const bool has_moved = std::exchange(clock.world_step, world->step) != world->step;
  clock.step = has_moved ? tick : std::min(clock.step * growth, longest_step);
  clock.lead += clock.step;
  // Up to here, ranks that poll may be waiting for a time.
  if (clock.step < longest_step) note_progress();
  return simgrid::s4u::Engine::get_clock() - clock.start + clock.lead;
}

double wtick() { return tick; }

// SimGrid's own take a negative displacement for an overflow.
MPI_Aint add_addresses(MPI_Aint base, MPI_Aint displacement) { return base + displacement; }
MPI_Aint subtract_addresses(MPI_Aint left, MPI_Aint right) { return left - right; }

int Get_address(const void* place, MPI_Aint* address) {
  return give(place == MPI_BOTTOM ? 0 : reinterpret_cast<MPI_Aint>(place), address);
}

int Is_thread_main(int* flag) { return give(1, flag); }

int Pcontrol(int /*level*/) { return MPI_SUCCESS; }

// For calls that SimGrid has, but that would meet no disk, or handles that are not its own.
int File_open() { cannot_simulate(fmt::format("{} in this set-up", running->mpi_call)); }
auto* Win_c2f = &File_open;
auto* Errhandler_c2f = &File_open;
auto* Isendrecv = &File_open;
auto* Isendrecv_replace = &File_open;

// An added class is its own first code.
int Add_error_code(int error_class, int* code) {
  std::vector<LoadedMpi::AddedError>& added = running->mpi.added_errors;
  *code = MPI_ERR_LASTCODE + 1 + static_cast<int>(added.size());
  added.push_back({error_class < 0 ? *code : error_class, ""});
  return MPI_SUCCESS;
}

int Add_error_class(int* error_class) { return Add_error_code(-1, error_class); }

// Null for a predefined code.
LoadedMpi::AddedError* added_error(int code) {
  std::vector<LoadedMpi::AddedError>& added = running->mpi.added_errors;
  require(code >= 0 && code <= MPI_ERR_LASTCODE + std::ssize(added), "with an unknown error code");
  return code <= MPI_ERR_LASTCODE ? nullptr : &added[code - MPI_ERR_LASTCODE - 1];
}

int Add_error_string(int code, const char* text) {
  require(added_error(code) != nullptr, "with a predefined error code");
  added_error(code)->text = std::string_view(text).substr(0, MPI_MAX_ERROR_STRING - 1);
  return MPI_SUCCESS;
}

int Error_class(int code, int* error_class) {
  return give(added_error(code) != nullptr ? added_error(code)->error_class : code, error_class);
}

int Error_string(int code, char* text, int* length) {
  return give_text(added_error(code) != nullptr ? added_error(code)->text : mpi_error_text(code), text, length);
}

// SimGrid's own fills the whole buffer, and leaves a value that fills it without an end.
int Info_get(MPI_Info info, const char* key, int room, char* value, int* flag) {
  require(room >= 0, "with a negative length");
  int length = 0;
  if (const int code = PMPI_Info_get_valuelen(info, key, &length, flag); code != MPI_SUCCESS || *flag == 0) return code;
  std::string whole(static_cast<std::size_t>(length) + 1, '\0');
  PMPI_Info_get(info, key, length + 1, whole.data(), flag);
  return give_text(std::string_view(whole).substr(0, static_cast<std::size_t>(std::min(length, room))), value, &length);
}

// A real sleep would hold up every rank, and for real. One that is past the limit on wall time is left to that limit.
int sleep_for(std::int64_t seconds) {
  while (seconds >= patient_seconds_asleep) pause();
  // A thread of the code's own may be what the rank waits for.
  if (live_threads > 0) return sched_yield();
  let_others_run();
  return 0;
}

void hook_environment(Module& copy) {
  using watch::redirect_all;
  redirect_all(copy, {"MPI_Wtime", "PMPI_Wtime"}, &wtime);
  redirect_all(copy, {"MPI_Wtick", "PMPI_Wtick"}, &wtick);
  redirect_all(copy, {"MPI_Aint_add", "PMPI_Aint_add"}, &add_addresses);
  redirect_all(copy, {"MPI_Aint_diff", "PMPI_Aint_diff"}, &subtract_addresses);
  copy.redirect("sleep", code_address(+[](unsigned seconds) { return sleep_for(seconds); }));
  copy.redirect("usleep", code_address(+[](useconds_t micros) { return sleep_for(micros / 1'000'000); }));
  copy.redirect("nanosleep", code_address(+[](const timespec* time) { return sleep_for(time->tv_sec); }));
  copy.redirect("sched_yield", code_address(+[] { return sleep_for(0); }));
}

}  // namespace collcheck::sim::repaired
