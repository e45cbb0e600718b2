// Puts the checks between loaded code and the MPI library.
#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/basics/errors.hpp"
#include "worker/call/completion.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/watch/argument_rules.hpp"
#include "worker/watch/hooks.hpp"
#include "worker/watch/rules.hpp"

namespace collcheck::watch {
namespace {

std::vector<Row> rows;

// The letters of the handles, in the order of Sort.
constexpr std::string_view given_letters = "CTOGIWE";
constexpr std::string_view made_letters = "ctogiwekrm";

void check_parameters(MpiCall& call) {
  for (std::size_t position = 0; const char letter : call.row.parameters) {
    if (letter == 'C') call.replace(position, library().meant_by(call.get<MPI_Comm>(position)));
    const auto word = call.get<std::uintptr_t>(position++);
    auto* place = from_value<std::byte*>(word);
    if (letter == '.' || letter == 'l') continue;
    if (const std::size_t sort = given_letters.find(letter); sort != std::string_view::npos)
      check_handle(handle_at(static_cast<Sort>(sort), &word));
    if (const std::size_t sort = made_letters.find(letter); sort != std::string_view::npos)
      checked_list(place, static_cast<std::int64_t>(handle_size(static_cast<Sort>(sort))));
    if (std::string_view("=fxn8").find(letter) != std::string_view::npos)
      checked_list(place, letter == '8' ? 8 : sizeof(int));
    if (letter == 's' && from_value<MPI_Status*>(word) != MPI_STATUS_IGNORE) checked_list(place, sizeof(MPI_Status));
  }
}

int free_handle(MpiCall& call) {
  const Resource handle =
      handle_at(static_cast<Sort>(made_letters.find(call.row.parameters.front())), call.get<void*>(0));
  if (!may_free(handle)) return MPI_SUCCESS;
  Rank& own = rank();
  // A library would give the value to the next object at once. Only attributes show when an object really ends.
  const bool is_put_off = (handle.sort >= Sort::op && handle.sort <= Sort::info) ||
                          (handle.sort == Sort::datatype && !own.has_type_attributes);
  const int code = is_put_off ? MPI_SUCCESS : call.carry_out();
  if (is_put_off) {
    retire(handle, [function = call.row.function, copy = handle.value]() mutable {
      reinterpret_cast<int (*)(void*)>(function)(&copy);
    });
    const std::uintptr_t null = null_handle(handle.sort);
    std::memcpy(call.get<void*>(0), &null, handle_size(handle.sort));
  }
  if (!own.ledger.release(handle) || own.ledger.count(handle) > 0) return code;
  // A member that MPI_Type_get_contents has returned may be the caller's type, and live on.
  const bool is_own_type = handle.sort == Sort::datatype && own.constructed.erase(handle.value) > 0;
  if (is_own_type) own.uncommitted.erase(handle.value);
  if (handle.sort == Sort::communicator || handle.sort == Sort::op || (is_own_type && is_put_off))
    own.ledger.note_stale(handle, own.current_site());
  return code;
}

int carry_out_and_note(MpiCall& call) {
  const Row& row = call.row;
  const bool is_freeing = (row.traits & frees) == frees;
  if ((row.traits & agreed) != 0) agree(library().facts_of_comm(call.get<MPI_Comm>(row.parameters.find('C'))));
  const int code = is_freeing ? free_handle(call) : row.rule != nullptr ? row.rule(call) : call.carry_out();
  library().note_returned();
  if ((row.traits & may_fail) == 0 && !call.is_callers && !rank().has_generalized_requests && !current_run()->gave_up)
    refuse_if_argument_error(code);
  for (std::size_t position = 0; code == MPI_SUCCESS && !is_freeing && position < row.parameters.size(); ++position) {
    const std::size_t sort = made_letters.find(row.parameters[position]);
    if (sort == std::string_view::npos) continue;
    note_made(handle_at(static_cast<Sort>(sort), call.get<void*>(position)));
    call.pending.is_persistent = (row.traits & persists) != 0;
    if (static_cast<Sort>(sort) == Sort::request)
      note_request(*call.get<MPI_Request*>(position), std::move(call.pending));
  }
  return code;
}

// The return address is null for the collective's caller.
int make_call(const Row& row, const Words& words, const void* return_address) {
  MpiCall call(row, words, return_address == nullptr);
  if (call.is_callers) return carry_out_and_note(call);
  if (running_rank() == nullptr) return call.carry_out();
  const bool can_leak = (row.traits & frees) != frees && row.parameters.find_first_of("ctogiwek") != std::string::npos;
  const Frames site = can_leak ? loaded_caller(return_address) : Frames(return_address);
  Rank& own = rank();
  const Scoped where(own.site, &site);
  const Scoped which(own.mpi_call, row.name.c_str());
  const Scoped depth(own.depth, own.depth + 1);
  if (is_in_own_thread) library().note_call_from_thread();
  own.reporter->pass_site(site);
  check_parameters(call);
  require((row.traits & communicates) == 0 || !own.is_in_op, "inside the function of an op");

  const bool is_local = (row.traits & (communicates | completes)) == 0;
  const bool can_fail = (row.traits & releases) == 0 && !(is_local && own.is_in_op);
  CaseRun& run = *current_run();
  if (!can_fail ||
      !run.is_to_fail(own, is_local ? Injection::Of::local_call : Injection::Of::communication, return_address))
    return carry_out_and_note(call);
  const FailedCall mode = run.options.failed_call;
  const int code = (row.traits & completes) != 0 || mode != FailedCall::fails ? carry_out_and_note(call) : MPI_SUCCESS;
  return mode == FailedCall::works ? code : MPI_ERR_OTHER;
}

}  // namespace

// Each row has a stub, which leaves its number here and jumps on. So the arguments stay where the caller has put them.
extern "C" {
[[gnu::used, gnu::tls_model("initial-exec")]] thread_local int watched_row = 0;
[[gnu::visibility("hidden")]] extern std::byte watched_stubs[];

using Word = std::uintptr_t;
[[gnu::used]] int on_watched_call(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,
                                  Word k, Word l, Word m) {
  return make_call(rows[watched_row], {a, b, c, d, e, f, g, h, i, j, k, l, m}, __builtin_return_address(0));
}
}

constexpr std::size_t most_rows = 768;
constexpr std::size_t stub_bytes = 32;
__asm__(R"(
  .pushsection .text
  .balign 32
watched_stubs:
  .set next_row, 0
  .rept 768
  .balign 32
  movl $next_row, %fs:watched_row@tpoff
  jmp on_watched_call
  .set next_row, next_row + 1
  .endr
  .popsection
)");

namespace {

template <auto Function, class... Args>
void complete_through_checks(int (*&function)(Args...), std::string_view name) {
  static const Row& row = *std::ranges::find_if(rows, [&](const Row& each) { return each.name == name; });
  function = [](Args... args) { return make_call(row, {value_of(args)...}, nullptr); };
}

}  // namespace

void prepare_calls(const Repairs& repairs) {
  rows = watched_functions();
  for (Row& row : rows)
    row.function = repairs.contains(row.name) ? repairs.at(row.name) : dlsym(RTLD_DEFAULT, ("P" + row.name).c_str());
  std::erase_if(rows, [](const Row& row) { return row.function == nullptr; });

  if (rows.size() > most_rows) throw HarnessError("too many MPI functions are watched");
  CompletionFunctions& own = completion_functions;
  complete_through_checks<&MPI_Wait>(own.wait, "MPI_Wait");
  complete_through_checks<&MPI_Waitall>(own.waitall, "MPI_Waitall");
  complete_through_checks<&MPI_Waitany>(own.waitany, "MPI_Waitany");
  complete_through_checks<&MPI_Waitsome>(own.waitsome, "MPI_Waitsome");
  complete_through_checks<&MPI_Test>(own.test, "MPI_Test");
  complete_through_checks<&MPI_Testall>(own.testall, "MPI_Testall");
  complete_through_checks<&MPI_Testany>(own.testany, "MPI_Testany");
  complete_through_checks<&MPI_Testsome>(own.testsome, "MPI_Testsome");
}

void hook_calls(Module& copy) {
  static const auto entries = [] {
    std::map<std::string, const Row*, std::less<>> by_name;
    for (const Row& row : rows) by_name[row.name] = by_name["P" + row.name] = &row;
    return by_name;
  }();
  // What moves messages that no rule follows, or makes handles that no row lists. The small letters are Fortran's.
  const char* unfollowed =
      "@(?(P)MPI_@(Isendrecv|Psend_init|Precv_init|File_i|File_get_|Session|T_|Info_create_env|Comm_spawn|Comm_accept|"
      "Comm_connect|Comm_join|Type_get_contents_c|*_from_)*|?(P)MPIX_!(*_init)|?(p)mpi_*_)";
  for (const std::string_view name : copy.needed_symbols()) {
    library().is_partly_watched |= fnmatch(unfollowed, std::string(name).c_str(), FNM_EXTMATCH) == 0;
    const auto entry = entries.find(name);
    if (entry == entries.end()) continue;
    copy.redirect(name, watched_stubs + stub_bytes * static_cast<std::size_t>(entry->second - rows.data()));
    library().calls_collectives |= entry->second->rule == collective_rule || entry->second->rule == reduce_local_rule;
  }
}

}  // namespace collcheck::watch
