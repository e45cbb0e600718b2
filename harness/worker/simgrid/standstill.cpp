#include "worker/simgrid/standstill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/library_calls.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/transfer.hpp"

namespace collcheck::sim {
namespace {

int on_wait(MPI_Request* request, MPI_Status* status) {
  const LibraryCall call(__builtin_return_address(0));
  const Scoped awaited(running->awaited, {request, 1});
  return smpi::Request::wait(request, status);
}

template <auto Wait>
int on_wait_for_several(int count, MPI_Request* requests, MPI_Status* status) {
  const LibraryCall call(__builtin_return_address(0));
  const Scoped awaited(running->awaited, {requests, static_cast<std::size_t>(std::max(count, 0))});
  return Wait(count, requests, status);
}

int on_test(MPI_Request* request, MPI_Status* status, int* flag) {
  const LibraryCall call(__builtin_return_address(0));
  if (Transfer* transfer = transfer_of(*request)) transfer->polled_at = fired.yields;
  return smpi::Request::test(request, status, flag);
}

// A blocking call waits for what it has posted itself.
bool is_of_current_call(const Transfer& transfer) {
  const Frames site = transfer.rank->current_site();
  return site.depth > 0 && std::equal(site.begin(), site.end(), transfer.site.begin(), transfer.site.end());
}

// Lately: a rank may have tried it for a while, and then turned to something else.
bool is_polled(const Transfer& transfer, Kind kind) {
  return kind == Kind::hang && transfer.polled_at > fired.yields - world->idle_yields / 4;
}

PendingTransfer::Form form_of(const Transfer& transfer) {
  using enum PendingTransfer::Form;
  if ((transfer.flags & request_flag::probe) != 0) return probe;
  return !world->is_stock && transfer.tag < 0 && transfer.tag != MPI_ANY_TAG ? part_of_collective : message;
}

int peer_of(const Transfer& transfer) {
  if (transfer.peer == MPI_ANY_SOURCE) return -1;
  const Rank* peer = rank_of_actor(transfer.peer);
  return peer == nullptr || peer->rank < 0 ? PendingTransfer::outsider : peer->rank;
}

void add_transfers(Symptom& symptom, const std::vector<const Rank*>& inside, std::size_t most) {
  std::vector<const Transfer*> transfers = checked_transfers_in_order();
  std::erase_if(transfers, [](const Transfer* transfer) {
    return !transfer->unmatched || transfer->rank->rank < 0 || transfer->is_collective();
  });
  if (transfers.size() > most) return;
  std::set<const Transfer*> awaited;
  for (const Rank* rank : inside) {
    for (MPI_Request request : rank->awaited) awaited.insert(transfer_of(request));
    const Transfer* probe = rank->latest_probe.get();
    if (probe != nullptr && (is_of_current_call(*probe) || is_polled(*probe, symptom.kind))) transfers.push_back(probe);
  }
  std::map<int, int> numbers = {{inside.front()->communicator, 0}};
  for (const Transfer* transfer : transfers) {
    // A buffered send is over for its sender.
    const bool waits =
        (transfer->active || !transfer->sends()) &&
        (awaited.contains(transfer) || is_polled(*transfer, symptom.kind) || is_of_current_call(*transfer));
    symptom.pending.push_back({transfer->rank->rank, transfer->sends(), peer_of(*transfer),
                               transfer->tag == MPI_ANY_TAG ? -1 : transfer->tag,
                               numbers.try_emplace(transfer->communicator, numbers.size()).first->second, waits,
                               to_stack(transfer->site), form_of(*transfer), transfer->bytes, transfer->call});
  }
}

}  // namespace

void hook_waits() {
  using smpi::Request;
  hook(&Request::wait, &on_wait);
  hook(&Request::waitall, &on_wait_for_several<&Request::waitall>);
  hook(&Request::waitany, &on_wait_for_several<&Request::waitany>);
  hook(&Request::test, &on_test);
}

Symptom describe_standstill(Kind kind) {
  Symptom symptom = make_symptom(
      kind, nullptr, kind == Kind::deadlock ? "waits, and no rank can move" : "polls for ever, and no message moves");
  std::vector<const Rank*> inside;
  std::vector<int> returned;
  for (int index = 0; index < world->c.comm_size(); ++index) {
    const Rank& rank = world->ranks[static_cast<std::size_t>(world->c.world_rank_of(index))];
    rank.is_checked() ? inside.push_back(&rank) : returned.push_back(index);
  }
  constexpr std::size_t most_named = 8;
  if (!returned.empty()) {
    const std::size_t named = std::min(returned.size(), most_named);
    symptom.details.push_back(
        fmt::format("already out of the call: rank {}{}", fmt::join(std::span(returned).first(named), ", "),
                    named == returned.size() ? "" : fmt::format(" and {} more", returned.size() - named)));
  }
  if (inside.empty()) return symptom;
  symptom.rank = inside.front()->rank;
  add_place(symptom, row_of(kind).role, inside.front()->current_site());

  // Thousands of a run's cases may end here, and only a small one is shown without being run again.
  const std::size_t most = world->options.fresh || world->options.trace ? 10'000 : 8;
  if (inside.size() > most) return symptom;
  for (const Rank* rank : inside) {
    symptom.pending.push_back(
        {.rank = rank->rank, .stack = to_stack(rank->current_site()), .form = PendingTransfer::Form::position});
  }
  add_transfers(symptom, inside, 2 * most);
  return symptom;
}

}  // namespace collcheck::sim
