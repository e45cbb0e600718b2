#include "worker/simgrid/loaded_collectives.hpp"

#include <fmt/core.h>

#include <map>

#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/loans.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/simgrid/watched_call.hpp"

namespace collcheck::sim {
namespace inner {
namespace {

// What all ranks must have in common. Amounts and types are compared as the messages meet.
struct Terms {
  int root = 0;
  const char* op = nullptr;  // a predefined one's name; ranks may pass different ops of their own
  bool in_place = false;
  std::vector<int> others;
  int count = 0;  // of a reduction
};

// One call, as the first rank to get there has made it.
struct Opening {
  std::string_view name;
  Terms terms;
  const Rank* rank;
  Frames site;
  int missing;
};

// Of a communicator, while its ranks have not all made the same number of calls.
struct Ledger {
  std::deque<Opening> open;
  std::vector<std::size_t> calls;  // by rank
  std::size_t closed = 0;
};
std::map<int, Ledger> ledgers;

// Goes on from "calls MPI_Bcast"; empty if they agree.
std::string disagreement(const Terms& own, const Opening& first) {
  const int other = first.rank->rank;
  const Terms& theirs = first.terms;
  const auto name = [](const char* op) { return op != nullptr ? op : "a user's op"; };
  if (first.name != running->mpi.call) return fmt::format("where rank {} calls {}", other, first.name);
  if (own.root != theirs.root)
    return fmt::format("with root {}, and rank {} with root {}", own.root, other, theirs.root);
  if (own.op != theirs.op) return fmt::format("with {}, and rank {} with {}", name(own.op), other, name(theirs.op));
  if (own.count != theirs.count)
    return fmt::format("with count {}, and rank {} with count {}", own.count, other, theirs.count);
  if (own.others != theirs.others) return fmt::format("with other arguments than rank {}", other);
  if (own.in_place == theirs.in_place) return "";
  return fmt::format("{} MPI_IN_PLACE, and rank {} {} it", own.in_place ? "with" : "without", other,
                     own.in_place ? "without" : "with");
}

void agree(MPI_Comm comm, Terms terms) {
  // A rank that was failed on purpose has left calls out.
  if (comm->size() == 1 || world->gave_up) return;
  Ledger& ledger = ledgers[comm->id()];
  ledger.calls.resize(static_cast<std::size_t>(comm->size()));
  const std::size_t position = ledger.calls[static_cast<std::size_t>(comm->rank())]++ - ledger.closed;
  if (position == ledger.open.size()) {
    ledger.open.push_back({running->mpi.call, std::move(terms), running, running->current_site(), comm->size() - 1});
    return;
  }
  Opening& first = ledger.open[position];
  if (const std::string how = disagreement(terms, first); !how.empty())
    refuse_pair(*running, fmt::format("calls {} {}", running->mpi.call, how), running->current_site(), first.site);
  if (--first.missing > 0) return;
  ledger.open.pop_front();
  ++ledger.closed;
  if (ledger.open.empty()) ledgers.erase(comm->id());
}

// The buffers of one call, as far as they are significant on the running rank.
class Buffers {
 public:
  Buffers(const Collective& collective, const Arguments& given)
      : collective_(collective), given_(given), ranks_(given.comm->size()), rank_(given.comm->rank()) {
    const bool sends = includes(collective.send.who, rank_, given.root);
    const bool receives = includes(collective.receive.who, rank_, given.root);
    const auto at_root = [&](InPlace rule) { return collective.in_place == rule && rank_ == given.root; };
    const bool sends_in_place = sends && given.sendbuf == MPI_IN_PLACE;
    const bool receives_in_place = receives && given.recvbuf == MPI_IN_PLACE;
    require((!sends_in_place || collective.in_place == InPlace::all_for_send || at_root(InPlace::root_for_send)) &&
                (!receives_in_place || at_root(InPlace::root_for_receive)),
            "with MPI_IN_PLACE where MPI does not allow it");
    if (collective.takes(Parameter::buffer)) {
      (sends ? read : written).push_back(checked_elements(given.buffer, given.count, given.datatype));
    } else if (collective.reduces()) {
      add_reduction(receives);
    } else {
      if (sends && !sends_in_place) {
        read = blocks(collective.send, collective.takes(Parameter::sendcounts), given.sendbuf, given.sendcount,
                      given.sendcounts, given.sdispls, given.sendtype, given.sendtypes);
      }
      if (receives && !receives_in_place) {
        written = blocks(collective.receive, collective.takes(Parameter::recvcounts), given.recvbuf, given.recvcount,
                         given.recvcounts, given.rdispls, given.recvtype, given.recvtypes);
      }
    }
    check_apart(written, read);
  }

  std::vector<Elements> read;
  std::vector<Elements> written;
  std::vector<Elements> lists;  // of counts, displacements and types

 private:
  template <class T>
  std::span<const T> list(const T* items) {
    const std::span<const T> checked = checked_list(items, ranks_);
    lists.push_back({reinterpret_cast<const std::byte*>(items), &map_of(MPI_BYTE), std::ssize(std::as_bytes(checked))});
    return checked;
  }

  void add_reduction(bool receives) {
    const bool is_ragged = collective_.takes(Parameter::recvcounts);
    const void* operand = given_.sendbuf == MPI_IN_PLACE ? given_.recvbuf : given_.sendbuf;
    Elements& input = read.emplace_back(checked_elements(operand, given_.count, given_.datatype));
    input.count *= collective_.send.blocks(ranks_);
    for (const int count : is_ragged ? list(given_.recvcounts) : std::span<const int>())
      input.count += checked_elements(operand, count, given_.datatype).count;
    const bool gets_nothing = collective_.wiring == &wiring::all_below_self && rank_ == 0;
    if (given_.sendbuf == MPI_IN_PLACE) {
      written.swap(read);
    } else if (receives && !gets_nothing) {
      written = {
          checked_elements(given_.recvbuf, is_ragged ? given_.recvcounts[rank_] : given_.count, given_.datatype)};
    }
    check_argument(given_.op);
    check_op_on_type(given_.op, given_.datatype);
  }

  std::vector<Elements> blocks(const Direction& direction, bool is_ragged, const void* buffer, int count,
                               const int* counts, const int* displacements, MPI_Datatype type,
                               const MPI_Datatype* types) {
    if (!is_ragged) {
      Elements all = checked_elements(buffer, count, type);
      all.count *= direction.blocks(ranks_);
      return {all};
    }
    list(counts);
    list(displacements);
    const bool has_types = collective_.has_type_lists();
    if (has_types) list(types);
    std::vector<Elements> each;
    for (int peer = 0; peer < ranks_; ++peer) {
      if (has_types && counts[peer] == 0 && types[peer] == MPI_DATATYPE_NULL) continue;
      Elements& block = each.emplace_back(checked_elements(buffer, counts[peer], has_types ? types[peer] : type));
      block.origin += displacements[peer] * (has_types ? 1 : block.map->extent());
    }
    return each;
  }

  const Collective& collective_;
  const Arguments& given_;
  int ranks_;
  int rank_;
};

Terms terms_of(const Collective& collective, const Arguments& given) {
  Terms terms{given.root, predefined_name(given.op), false, {}, collective.reduces() ? given.count : 0};
  // The standard asks it of every rank, except in the scans and in MPI_Reduce_scatter.
  const bool is_for_all = collective.in_place == InPlace::all_for_send && collective.wiring == &wiring::all_to_all &&
                          !(collective.reduces() && collective.is_ragged());
  terms.in_place = is_for_all && given.sendbuf == MPI_IN_PLACE;
  return terms;
}

const char* name_of_call(Operation operation) {
  static std::array<std::string, 2 * collectives.size()> names;
  std::string& name = names.at(2 * operation.row() + static_cast<std::size_t>(operation.form));
  if (name.empty()) name = operation.mpi_name();
  return name.c_str();
}

int carry_out(Operation operation, const Arguments& given, MPI_Request* request) {
  check_argument(given.comm);
  if (given.root < 0 || given.root >= given.comm->size())
    refuse_call(fmt::format("with root {}, but the ranks are 0 to {}", given.root, given.comm->size() - 1));
  if (operation.form != Form::blocking) checked_result(request);
  const Buffers buffers(*operation.collective, given);
  agree(given.comm, terms_of(*operation.collective, given));
  check_loans(buffers.read, {.writes = false});
  check_loans(buffers.lists, {.writes = false});
  check_loans(buffers.written, {.writes = true});
  const int code = standard_collective(*operation.collective, given, request);
  if (request == nullptr) return code;
  note_made(*request);
  lend(buffers.read, {.writes = false, .request = *request});
  lend(buffers.lists, {.writes = false, .request = *request});
  lend(buffers.written, {.writes = true, .request = *request});
  return code;
}

int call(Operation operation, const Arguments& given, const void* caller, MPI_Request* request) {
  const MpiCall current(name_of_call(operation), Frames(caller));
  check_may_communicate();
  return unless_failed(Injection::Of::communication, caller, false,
                       [&] { return carry_out(operation, given, request); });
}

int on_blocking(const Collective& collective, const Arguments& given, const void* caller) {
  return call({&collective, Form::blocking}, given, caller, nullptr);
}

int on_nonblocking(const Collective& collective, const Arguments& given, const void* caller, MPI_Request* request) {
  return call({&collective, Form::nonblocking}, given, caller, request);
}

int reduce_local(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op) {
  const Elements read = checked_elements(in, count, type);
  const Elements written = checked_elements(in_out, count, type);
  check_op_on_type(op, type);
  check_apart({&written, 1}, {&read, 1});
  check_loans({&read, 1}, {.writes = false});
  check_loans({&written, 1}, {.writes = true});
  if (read.bytes() > 0) checked_apply(op, read.origin, const_cast<std::byte*>(written.origin), &count, type);
  if (read.bytes() == 0 && flow::is_on) flow::reduces(in, *read.map, in_out, *read.map, 0);
  return MPI_SUCCESS;
}

int op_free(MPI_Op* op) {
  retire_handle(std::exchange(*op, MPI_OP_NULL), [](void* handle) {
    auto* last = static_cast<MPI_Op>(handle);
    smpi::Op::unref(&last);
  });
  return MPI_SUCCESS;
}

}  // namespace
}  // namespace inner

void agree_on_call(MPI_Comm comm, std::vector<int> arguments) {
  inner::agree(comm, {0, {}, false, std::move(arguments)});
}

void report_unanswered_collective() {
  if (inner::ledgers.empty() || world->gave_up || has_reported_a_fault()) return;
  const inner::Opening& call = inner::ledgers.begin()->second.open.front();
  report_misuse(*call.rank, fmt::format("calls {}, which some rank of that communicator never calls", call.name),
                call.site, "", {});
}

void forget_collective_calls() { inner::ledgers.clear(); }

void add_collective_calls(CallTable& calls) {
  using namespace inner;
  for (const Collective& collective : classic_collectives) {
    calls.add_unwatched(Operation{&collective}.mpi_name(), collective_entry<&on_blocking>(collective));
    calls.add_unwatched(Operation{&collective, Form::nonblocking}.mpi_name(),
                        collective_entry<&on_nonblocking, MPI_Request*>(collective));
  }
  calls.add<"MPI_Reduce_local", &reduce_local>();
  calls.add<"MPI_Op_create", &PMPI_Op_create, checks_itself | makes>();
  calls.add<"MPI_Op_free", &op_free, frees>();
  calls.add<"MPI_Op_commutative", &PMPI_Op_commutative>();
}

}  // namespace collcheck::sim
