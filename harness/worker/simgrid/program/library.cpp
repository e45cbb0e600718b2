#include "worker/simgrid/program/library.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <simgrid/s4u/Engine.hpp>

#include <cctype>
#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/repairs/window.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/watch/collective_call.hpp"
#include "worker/watch/loaded_code.hpp"

namespace collcheck::sim {
namespace {

using namespace repaired;

// By process: the variable that its copy takes for MPI_COMM_WORLD.
std::map<int, MPI_Comm> world_variables;

Repairs repairs_by_name() {
  constexpr std::string_view prefix = "collcheck::sim::repaired::";
  const Module worker(code_address(&hook_environment));
  Repairs repairs;
  for (const Module::Symbol& symbol : worker.symbols()) {
    const std::string whole = demangle(symbol.name);
    if (!whole.starts_with(prefix) || std::isupper(whole[prefix.size()]) == 0) continue;
    repairs["MPI_" + whole.substr(prefix.size(), whole.find('(') - prefix.size())] =
        symbol.is_function ? symbol.address : *reinterpret_cast<void**>(symbol.address);
  }
  if (repairs.empty()) throw HarnessError("the worker was linked without exporting its repairs of SimGrid");
  add_property_repairs(repairs);
  return repairs;
}

class Simulator final : public watch::Library {
 public:
  Simulator() {
    // MPICH's. Open MPI's is higher, and the standard promises only 32767.
    highest_tag = (1 << 28) - 1;
    sees_transfers = true;
  }

  Repairs prepare_for_loaded_code() override {
    give_pair_types_their_standard_size();
    // The caller's communicators carry the attributes of loaded code too.
    hook(&PMPI_Comm_free, [](MPI_Comm* comm) {
      end_properties(*comm);
      return PMPI_Comm_free(comm);
    });
    // Fortran's calls stay inside SimGrid, which aborts on this one if it has no data.
    hook(&PMPI_Sendrecv_replace, [](void* buffer, int count, MPI_Datatype type, int to, int send_tag, int from,
                                    int receive_tag, MPI_Comm comm, MPI_Status* status) {
      int size = 1;
      PMPI_Type_size(type, &size);
      if (count != 0 && size != 0)
        return PMPI_Sendrecv_replace(buffer, count, type, to, send_tag, from, receive_tag, comm, status);
      return PMPI_Sendrecv(nullptr, 0, type, to, send_tag, buffer, 0, type, from, receive_tag, comm, status);
    });
    // SimGrid compares handles where the standard compares signatures, as transfers.cpp does.
    hook_if_called(code_address(&smpi::Request::match_types), code_address(+[] { return true; }));
    Repairs repairs = repairs_by_name();
    // The types and communicators that the caller makes get records, attributes and topologies too.
    for (const std::string& name :
         split_words("Comm_dup Cart_create Type_contiguous Type_vector Type_create_hvector Type_indexed "
                     "Type_create_hindexed Type_create_struct Type_create_resized Type_dup Type_free"))
      hook_address(dlsym(RTLD_DEFAULT, ("PMPI_" + name).c_str()), repairs.at("MPI_" + name));
    return repairs;
  }

  void hook_copy(Module& copy, const std::string& path, int process) override {
    for (const std::string_view needed : copy.needed_libraries()) {
      if (needed.starts_with("libmpi"))
        throw InputError("{} is linked with {}; build it against SimGrid's mpi.h, as smpicc does", path, needed);
    }
    hook_blocking_calls(copy);
    hook_environment(copy);
    copy.redirect("MPI_COMM_WORLD", &world_variables[process]);
    // SimGrid's own matches the messages of every communicator.
    copy.redirect("smpi_process_comm_self", code_address(&watch::own_self));
  }

  void hook_linked_library(Module& linked) override { hook_blocking_calls(linked); }

  void finalize_rank() override {
    world_variables[running->process] = MPI_COMM_NULL;
    end_properties_of_predefined_types();
  }

  watch::CommFacts facts_of_comm(MPI_Comm comm) override { return {comm->rank(), comm->size(), 0, comm->id()}; }
  std::vector<Edge> neighbour_edges(MPI_Comm /*comm*/, Side /*side*/, Holds /*sent*/) override {
    cannot_simulate("neighbourhood collectives");
  }

  watch::TypeFacts facts_of_type(MPI_Datatype type) override {
    const TypeRecord* record = find_record(type);
    if (record == nullptr || record->handles == 0) return {.exists = false};
    if (!record->is_plain) return {};
    const TypeRecord& element = record_of(record->element);
    return {true, record == &element, true, element.scalar, element.name};
  }

  const TypeMap& map_of(MPI_Datatype type) override { return sim::map_of(type); }
  bool is_on_a_stack(const void* address) override { return sim::is_on_a_stack(address); }

  bool stand_in(Operation operation, const watch::CollectiveCall& call, MPI_Request* request) override {
    if (operation.form == Form::persistent) cannot_simulate("persistent collectives");
    standard_collective(call.collective, call.given, request);
    return true;
  }

  std::optional<std::vector<Note>> take_note(const Note& note) override {
    return world->gave_up ? std::nullopt : std::optional(world->board.take_note(note));
  }
  void note_returned() override { running->shared_accesses = 0; }

  // Ranks take turns, so here one loses its turn: often at first, and then often enough for a spin to end.
  void before_shared_access(const void* address, bool writes) override {
    constexpr int first_accesses = 32;
    const int later_stride = running->is_spinning ? 2 : 256;
    constexpr int percent_of_first = 30;
    const int longest_pause = running->is_spinning ? 2000 : 200;
    const int count = ++running->shared_accesses;
    if (live_threads > 0 || running->is_in_op || (count > first_accesses && count % later_stride != 0)) return;
    const Case& c = world->c;
    Random random({value_of(c.data), value_of(c.timing), c.poison, value_of(running->process), value_of(count),
                   value_of(running->call), running->switched_at.size()});
    if (count <= first_accesses && !random.percent(percent_of_first)) return;
    running->is_spinning = !running->switched_at.emplace(address, running->latest_private).second && !writes;
    if (!running->is_spinning) note_progress();
    pause_for(random.between(1, longest_pause));
  }

  void note_call_from_thread() override { cannot_simulate("MPI calls from a second thread"); }
} simulator_library;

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
  if (needed > mapping_limit())
    throw HarnessError("{} ranks of this code need {} memory mappings, past the limit of {} (sysctl vm.max_map_count)",
                       ranks, needed, mapping_limit());
}

}  // namespace

void load_copies(const CodeLocation& code, int ranks) {
  watch::load_code(code, 1);
  require_mappings(watch::program_of(0), ranks);
  watch::load_code(code, ranks);
}

void begin_rank_of_loaded_code(std::int64_t repeat) {
  running->mpi.clock.start = simgrid::s4u::Engine::get_clock();
  MPI_Comm& own = world_variables[running->process];
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  watch::begin_loaded_rank(own, repeat);
}

void reset_copies(int ranks) {
  forget_properties();
  made_windows.clear();
  watch::reset_loaded_code(ranks);
}

}  // namespace collcheck::sim

namespace collcheck::watch {

Library& library() { return sim::simulator_library; }
CheckedMemory& checked_memory() { return sim::memory; }
CaseRun* current_run() { return sim::world; }
Rank* running_rank() { return sim::running; }

}  // namespace collcheck::watch
