#include "worker/real/library.hpp"

#include <numeric>
#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/process/tracked_heap.hpp"
#include "worker/real/handle_facts.hpp"
#include "worker/real/library_faults.hpp"
#include "worker/real/mpi_errors.hpp"
#include "worker/real/questions.hpp"
#include "worker/real/variables.hpp"
#include "worker/watch/loaded_code.hpp"

namespace collcheck::real {
namespace {

// Each note takes a question to the driver, and a loop without end must still run out of time.
constexpr int most_notes = 1024;

OwnRun* own_run = nullptr;
thread_local bool is_ranks_thread = false;

// Code that starts afresh in each case would use up what a library has only so many of.
void note_left_behind(int share) {
  constexpr int most = 200;
  static int left = 0;
  activity.is_worn |= (left += share) > most;
}

template <auto Standard, auto Synchronous>
constexpr decltype(Standard) in_send_mode = []<class... Args>(Args... args) {
  return own_run->c.send == SendMode::sync ? Synchronous(args...) : Standard(args...);
};

// Only the real MPI_COMM_WORLD is sure to have the predefined ones.
int get_attribute(MPI_Comm comm, int key, void* value, int* flag) {
  const std::initializer_list<int> predefined = {MPI_TAG_UB,        MPI_HOST,   MPI_IO,          MPI_WTIME_IS_GLOBAL,
                                                 MPI_UNIVERSE_SIZE, MPI_APPNUM, MPI_LASTUSEDCODE};
  const int code = MPI_Comm_get_attr(contains(predefined, key) ? MPI_COMM_WORLD : comm, key, value, flag);
  static int bound = 0;
  if (key == MPI_TAG_UB) *static_cast<int**>(value) = &(bound = watch::highest_tag());
  return code;
}

class RealLibrary final : public watch::Library {
 public:
  watch::Repairs prepare_for_loaded_code() override {
    int* bound = nullptr;
    int is_set = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &is_set);
    highest_tag = *bound;
    watch::Repairs repairs;
    repairs.add("MPI_Send", in_send_mode<&MPI_Send, &MPI_Ssend>);
    repairs.add("MPI_Isend", in_send_mode<&MPI_Isend, &MPI_Issend>);
    repairs.add("MPI_Send_init", in_send_mode<&MPI_Send_init, &MPI_Ssend_init>);
    repairs.add("MPI_Reduce_local", &reduce_local_or_plainly);
    for (const char* name : {"MPI_Comm_get_attr", "MPI_Attr_get"}) repairs.add(name, &get_attribute);
    repairs.add(
        "MPI_Type_set_attr", +[](MPI_Datatype type, int key, void* value) {
          if (known_type(type).facts.is_predefined) own_run->attributes_of_predefined_types.emplace(type, key);
          return MPI_Type_set_attr(type, key, value);
        });
    repairs.add(
        "MPI_Type_delete_attr", +[](MPI_Datatype type, int key) {
          own_run->attributes_of_predefined_types.erase({type, key});
          return MPI_Type_delete_attr(type, key);
        });
    repairs.add(
        "MPI_Add_error_class", +[](int* error_class) {
          note_left_behind(2);
          return MPI_Add_error_class(error_class);
        });
    return repairs;
  }

  void hook_copy(Module& copy, const std::string& path, int /*process*/) override {
    for (const std::string_view needed : copy.needed_libraries()) {
      if (needed.starts_with("libsimgrid") || needed.starts_with(is_open_mpi ? "libmpich." : "libmpi.so.40"))
        throw InputError("{} is linked with {}; build it with the mpicc of this engine", path, needed);
    }
  }

  void finalize_rank() override {
    for (const auto& [type, key] : std::exchange(own_run->attributes_of_predefined_types, {}))
      MPI_Type_delete_attr(type, key);
    void* buffer = nullptr;
    int size = 0;
    if (std::exchange(own_run->rank.has_attached_buffer, false)) MPI_Buffer_detach(static_cast<void*>(&buffer), &size);
  }

  MPI_Comm meant_by(MPI_Comm comm) override {
    return comm == MPI_COMM_WORLD ? own_run->rank.world : comm == MPI_COMM_SELF ? watch::own_self() : comm;
  }

  watch::CommFacts facts_of_comm(MPI_Comm comm) override {
    if (const auto known = own_run->communicators.find(comm);
        known != own_run->communicators.end() && !is_partly_watched)
      return known->second;
    watch::CommFacts facts;
    int is_inter = 0;
    MPI_Comm_rank(comm, &facts.rank);
    MPI_Comm_size(comm, &facts.size);
    MPI_Comm_test_inter(comm, &is_inter);
    if (is_inter != 0) MPI_Comm_remote_size(comm, &facts.remote_size);
    return facts;
  }

  // Ranks make the communicators that they share in one order, unless they do not wait for them.
  void note_made(Resource made) override {
    if (made.sort == Sort::window) report_errors_of_window(watch::from_value<MPI_Win>(made.value));
    if (made.sort != Sort::communicator || own_run->is_stock) return;
    const auto comm = watch::from_value<MPI_Comm>(made.value);
    if (comm == own_run->rank.world || comm == own_run->rank.self)
      MPI_Comm_set_name(comm, comm == own_run->rank.world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    own_run->communicators.erase(comm);
    if (std::string_view(own_run->rank.mpi_call).starts_with("MPI_Comm_idup")) return;
    watch::CommFacts facts = facts_of_comm(comm);
    std::vector<int> members = job_ranks_in(comm, &MPI_Comm_group, facts.size);
    if (facts.remote_size > 0) append(members, job_ranks_in(comm, &MPI_Comm_remote_group, facts.remote_size));
    facts.processes = &own_run->member_lists.emplace_back(members);
    std::ranges::sort(members);
    facts.id = own_run->communicators_by_members[members]++;
    for (const int member : members) facts.id = Random({*facts.id, watch::value_of(member)}).next();
    own_run->communicators[comm] = facts;
  }

  std::vector<Edge> neighbour_edges(MPI_Comm comm, Side side, Holds sent) override {
    const auto edges = edges_of_topology(comm, facts_of_comm(comm).rank, side, sent);
    if (!edges) own_run->rank.refuse("with a communicator that has no topology");
    return *edges;
  }

  watch::TypeFacts facts_of_type(MPI_Datatype type) override { return known_type(type).facts; }
  std::int64_t size_of(MPI_Datatype type) override { return known_type(type).size; }
  const TypeMap& map_of(MPI_Datatype type) override { return known_type(type).map; }

  bool is_on_a_stack(const void* address) override {
    constexpr std::uintptr_t usual_stack = std::uintptr_t{8} << 20;
    return is_ranks_thread && watch::value_of(address) - watch::value_of(__builtin_frame_address(0)) < usual_stack;
  }

  bool stand_in(Operation operation, const watch::CollectiveCall& call, MPI_Request* request) override {
    return stand_in_plainly(operation, call, request);
  }

  std::optional<std::vector<Note>> take_note(const Note& note) override {
    if (own_run->notes_left == 0) return std::nullopt;
    if (--own_run->notes_left == 0) ask(Note{Note::Act::excuse});
    return ask(note).notes;
  }

  void note_posted(const watch::Message& message) override {
    // The ranks of any other communicator are not the case's.
    if (message.comm != own_run->callers_comm || message.peer == MPI_PROC_NULL) return;
    const Case& c = own_run->c;
    // What would come of it, a deadlock or a truncated message, would not name the call.
    if (message.is_send ? c.traffic == Traffic::receives
                        : c.traffic == Traffic::messages && (message.tag == 0 || message.tag == MPI_ANY_TAG)) {
      const watch::Rank& own = own_run->rank;
      own.report_and_stop(own.symptom(
          Kind::stray_message,
          message.is_send ? "posts a send on the caller's communicator, which the application's own receive takes"
                          : "posts a receive on the caller's communicator, which takes the application's own message",
          Role::posted, own.current_site()));
    }
    // Of a call that both sends and receives, either half may be over.
    if (std::string_view(message.call).starts_with("MPI_Sendrecv") || message.elements.map == nullptr) return;
    activity.blocked_in = {
        .rank = activity.rank,
        .is_send = message.is_send,
        .peer = message.peer == MPI_ANY_SOURCE ? -1 : c.shape().peers(activity.rank).first + message.peer,
        .tag = message.tag == MPI_ANY_TAG ? -1 : message.tag,
        .is_awaited = true,
        .bytes = message.elements.bytes(),
        .call = activity.call};
  }

  void note_returned() override { activity.blocked_in.reset(); }
} real_library;

}  // namespace

std::vector<int> job_ranks_in(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group*), int size) {
  std::array<MPI_Group, 2> groups{};
  get_group(comm, &groups.front());
  MPI_Comm_group(MPI_COMM_WORLD, &groups.back());
  std::vector<int> own(static_cast<std::size_t>(size));
  std::iota(own.begin(), own.end(), 0);
  std::vector<int> in_job = own;
  MPI_Group_translate_ranks(groups.front(), size, own.data(), groups.back(), in_job.data());
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  return in_job;
}

OwnRun::OwnRun(const Case& its_case, const RunOptions& its_options, int case_rank, bool leaves_notes)
    : CaseRun(its_case, its_options), notes_left(leaves_notes ? most_notes : 0) {
  const HookLock lock(true);
  rank.reporter = &reporter();
  rank.rank = case_rank;
  processes = {&rank};
  is_ranks_thread = true;
  own_run = this;
  own_rank = &rank;
  memory->begin_run(*this);
}

OwnRun::~OwnRun() {
  const HookLock lock(true);
  for (const auto& [resource, entry] : rank.ledger.open()) {
    if (resource.sort == Sort::communicator || resource.sort == Sort::window) note_left_behind(1);
  }
  own_rank = nullptr;
  own_run = nullptr;
  memory->end_run();
  forget_derived_types();
}

}  // namespace collcheck::real

namespace collcheck::watch {

Library& library() { return real::real_library; }
CheckedMemory& checked_memory() { return *real::memory; }
CaseRun* current_run() { return real::own_run; }
// The library's own threads work for no rank.
Rank* running_rank() {
  return real::own_run != nullptr && (real::is_ranks_thread || is_in_own_thread) ? &real::own_run->rank : nullptr;
}

}  // namespace collcheck::watch
