#include "worker/watch/argument_rules.hpp"

#include <fmt/core.h>

#include <cstring>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "worker/call/mpi_error_text.hpp"
#include "worker/check/agreement.hpp"

namespace collcheck::watch {
namespace {

struct PredefinedOp {
  MPI_Op handle;
  const char* name;
};

// In the order of Op, then those of one-sided calls.
const std::array<PredefinedOp, 14> predefined_ops = {{{MPI_SUM, "MPI_SUM"},
                                                      {MPI_PROD, "MPI_PROD"},
                                                      {MPI_MAX, "MPI_MAX"},
                                                      {MPI_MIN, "MPI_MIN"},
                                                      {MPI_LAND, "MPI_LAND"},
                                                      {MPI_LOR, "MPI_LOR"},
                                                      {MPI_LXOR, "MPI_LXOR"},
                                                      {MPI_BAND, "MPI_BAND"},
                                                      {MPI_BOR, "MPI_BOR"},
                                                      {MPI_BXOR, "MPI_BXOR"},
                                                      {MPI_MAXLOC, "MPI_MAXLOC"},
                                                      {MPI_MINLOC, "MPI_MINLOC"},
                                                      {MPI_REPLACE, "MPI_REPLACE"},
                                                      {MPI_NO_OP, "MPI_NO_OP"}}};

const PredefinedOp* find_predefined(MPI_Op op) { return find_by(predefined_ops, op, &PredefinedOp::handle); }

struct NullHandle {
  template <class Handle>
  NullHandle(Handle handle, const char* its_name) : value(value_of(handle)), size(sizeof(Handle[1])), name(its_name) {}

  std::uintptr_t value;
  std::size_t size;
  const char* name;
};

const NullHandle& null_of(Sort sort) {
#define NULL_HANDLE(Type, name) NullHandle(static_cast<Type>(name), #name)
  // In the order of Sort.
  static const std::array nulls = {NULL_HANDLE(MPI_Comm, MPI_COMM_NULL),
                                   NULL_HANDLE(MPI_Datatype, MPI_DATATYPE_NULL),
                                   NULL_HANDLE(MPI_Op, MPI_OP_NULL),
                                   NULL_HANDLE(MPI_Group, MPI_GROUP_NULL),
                                   NULL_HANDLE(MPI_Info, MPI_INFO_NULL),
                                   NULL_HANDLE(MPI_Win, MPI_WIN_NULL),
                                   NULL_HANDLE(MPI_Errhandler, MPI_ERRHANDLER_NULL),
                                   NULL_HANDLE(int, MPI_KEYVAL_INVALID),
                                   NULL_HANDLE(MPI_Request, MPI_REQUEST_NULL),
                                   NULL_HANDLE(MPI_Message, MPI_MESSAGE_NULL)};
#undef NULL_HANDLE
  return nulls.at(static_cast<std::size_t>(sort));
}

bool is_predefined(Resource handle) {
  const auto is = [&](auto predefined) { return handle.value == value_of(predefined); };
  switch (handle.sort) {
    case Sort::communicator:
      return is(rank().world) || is(rank().self);
    case Sort::datatype:
      return library().facts_of_type(from_value<MPI_Datatype>(handle.value)).is_predefined;
    case Sort::op:
      return predefined_name(from_value<MPI_Op>(handle.value)) != nullptr;
    case Sort::group:
      return is(MPI_GROUP_EMPTY);
    case Sort::info:
      return is(MPI_INFO_ENV);
    case Sort::error_handler:
      return is(MPI_ERRORS_RETURN) || is(MPI_ERRORS_ARE_FATAL);
    case Sort::message:
      return is(MPI_MESSAGE_NO_PROC);
    default:
      return false;
  }
}

}  // namespace

bool is_argument_error(int code) {
  const std::initializer_list<int> others = {MPI_SUCCESS,     MPI_ERR_OTHER,  MPI_ERR_INTERN,
                                             MPI_ERR_UNKNOWN, MPI_ERR_NO_MEM, MPI_ERR_UNSUPPORTED_OPERATION};
  int error_class = code;
  if (code != MPI_SUCCESS) PMPI_Error_class(code, &error_class);
  return std::ranges::count(others, error_class) == 0;
}

void refuse_if_argument_error(int code) {
  if (!is_argument_error(code)) return;
  PMPI_Error_class(code, &code);
  refuse_call("with arguments that give " + mpi_error_text(code));
}

void check_handle(Resource handle) {
  const Rank& own = rank();
  const char* what = row_of(handle.sort).with_article;
  if (handle.value == null_of(handle.sort).value) {
    if (handle.sort != Sort::info) refuse_call(fmt::format("with {}", null_of(handle.sort).name));
    return;
  }
  // A callback is still handed the type of a pending call, whose handle may have been freed.
  if (handle.sort == Sort::datatype && (own.is_in_op || own.depth > 1)) return;
  // An unwatched call may have handed the value of a freed communicator out again.
  if (handle.sort == Sort::communicator && library().is_partly_watched) return;
  if (const Frames* freed = own.ledger.where_freed(handle))
    refuse_call(fmt::format("with {} that has been freed", what), Role::freed, *freed);
  const auto is_making_it = [&](const auto& request) { return request.second.duplicate == handle.value; };
  require(handle.sort != Sort::communicator || own.unfinished_duplicates == 0 ||
              std::ranges::none_of(own.requests, is_making_it),
          "with a communicator whose MPI_Comm_idup is pending");
  // The caller makes communicators, types and ops too.
  const bool exists = handle.sort == Sort::datatype
                          ? library().facts_of_type(from_value<MPI_Datatype>(handle.value)).exists
                          : handle.sort <= Sort::op || library().is_partly_watched || own.ledger.count(handle) > 0 ||
                                is_predefined(handle);
  if (!exists) refuse_call(fmt::format("with {} that has been freed, or was never made", what));
}

std::uintptr_t null_handle(Sort sort) { return null_of(sort).value; }
std::size_t handle_size(Sort sort) { return null_of(sort).size; }

Resource handle_at(Sort sort, const void* place) {
  Resource handle{sort, 0};
  std::memcpy(&handle.value, place, handle_size(sort));
  return handle;
}

// A constructor may return the empty group. An error handler that a query returns is to be freed, predefined or not.
void note_made(Resource handle) {
  if (handle.value == null_of(handle.sort).value) return;
  library().note_made(handle);
  if ((handle.sort != Sort::group && handle.sort != Sort::message) || !is_predefined(handle))
    rank().ledger.make(handle, rank());
}

bool may_free(Resource handle) {
  Rank& own = rank();
  require(handle.value != null_handle(handle.sort), "with a null handle");
  if (handle.sort == Sort::communicator)
    handle.value = value_of(library().meant_by(from_value<MPI_Comm>(handle.value)));
  if (own.ledger.count(handle) > 0) return true;
  if (own.ledger.where_freed(handle) == nullptr) {
    if (handle.sort != Sort::group && is_predefined(handle))
      refuse_call(fmt::format("with a predefined {}", row_of(handle.sort).name));
    if (is_predefined(handle) || library().is_partly_watched) return true;
  }
  const std::string what =
      fmt::format("frees a handle ({}) that it did not make, or has freed before", row_of(handle.sort).name);
  own.reporter->report(own.symptom(Kind::invalid_free, what, Role::freed, own.current_site()));
  return false;
}

void retire(Resource handle, std::function<void()> release) {
  constexpr std::size_t most_a_rank = 64;
  release_retired_handles(most_a_rank - 1);
  rank().retired.emplace_back(handle, std::move(release));
}

void release_retired_handles(std::size_t but_latest) {
  for (Rank& own = rank(); own.retired.size() > but_latest;) {
    const auto [handle, release] = std::move(own.retired.front());
    own.retired.pop_front();
    own.ledger.note_fresh(handle);
    release();
  }
}

const char* predefined_name(MPI_Op op) {
  const PredefinedOp* row = find_predefined(op);
  return row == nullptr ? nullptr : row->name;
}

void check_op_on_type(MPI_Op op, MPI_Datatype type) {
  const PredefinedOp* row = find_predefined(op);
  if (row == nullptr) return;
  if (op == MPI_REPLACE || op == MPI_NO_OP)
    refuse_call(fmt::format("with {}, which is for one-sided calls", row->name));
  const TypeFacts facts = library().facts_of_type(type);
  if (!facts.is_plain) refuse_call(fmt::format("with {}, which is not defined on a derived datatype", row->name));
  const bool is_defined = facts.scalar != nullptr
                              ? is_legal(static_cast<Op>(row - predefined_ops.data()), Datatype(*facts.scalar))
                              : type != MPI_PACKED;
  if (!is_defined) refuse_call(fmt::format("with {}, which is not defined on {}", row->name, facts.name));
}

void check_peer(int peer, int ranks) {
  if (peer != MPI_PROC_NULL && (peer < 0 || peer >= ranks))
    refuse_call(fmt::format("with rank {}, but the ranks are 0 to {}", peer, ranks - 1));
}

void check_tag(int tag) {
  if (tag >= 0 && tag <= highest_tag()) return;
  require(tag != MPI_ANY_TAG, "with MPI_ANY_TAG, which is for receives");
  refuse_call(fmt::format("with tag {}, outside 0 to MPI_TAG_UB ({})", tag, highest_tag()));
}

Elements checked_elements(const void* buffer, std::int64_t count, MPI_Datatype type) {
  require(count >= 0, "with a negative count");
  check_type(type);
  if (rank().uncommitted.contains(value_of(type)))
    refuse_call("with a datatype that has not been committed", Role::made,
                rank().ledger.where_made({Sort::datatype, value_of(type)}));
  const Elements elements{buffer == MPI_BOTTOM ? nullptr : static_cast<const std::byte*>(buffer),
                          &library().map_of(type), count};
  require(buffer != MPI_IN_PLACE || elements.bytes() == 0, "with MPI_IN_PLACE where MPI does not allow it");
  return elements;
}

void check_transfer(const Elements& elements, bool writes) {
  pass_access(elements.origin, writes);
  if (!library().sees_transfers)
    checked_memory().check_elements(elements.origin, *elements.map, elements.bytes(),
                                    {writes, writes ? "receives" : "sends", &rank(), rank().site});
}

void check_buffers(std::span<const Elements> read, std::span<const Elements> written) {
  Rank& own = rank();
  check_apart(own, written, read);
  own.loans.check(own, read, {.writes = false});
  own.loans.check(own, written, {.writes = true});
  for (const Elements& part : read) check_transfer(part, false);
  for (const Elements& part : written) check_transfer(part, true);
}

void agree(const CommFacts& comm, Terms terms, std::vector<Amount> amounts) {
  const int parties = comm.size + comm.remote_size;
  if (!comm.id || (parties == 1 && amounts.empty())) return;
  Rank& own = rank();
  const Note note{Note::Act::meet,
                  Random({*comm.id, own.collective_calls[*comm.id]++}).next(),
                  parties,
                  comm.processes == nullptr ? 0 : (*comm.processes)[comm.rank],
                  own.rank,
                  own.mpi_call,
                  own.reporter->stack_of(own.current_site()),
                  std::move(terms),
                  std::move(amounts)};
  if (const auto earlier = library().take_note(note)) check_agreement(own, note, *earlier);
}

}  // namespace collcheck::watch
