#include "worker/simgrid/transfer.hpp"

#include <fmt/format.h>

#include "common/basics/text.hpp"

namespace collcheck::sim {

std::string describe(const Transfer& transfer) {
  if (transfer.is_collective()) return "a nonblocking collective";
  const Rank* peer = rank_of_actor(transfer.peer);
  const std::string who = transfer.peer == MPI_ANY_SOURCE ? "any rank"
                          : peer == nullptr               ? "a rank that does not exist"
                                                          : fmt::format("rank {}", peer->rank);
  return fmt::format("a {} of {} {} {} with {}", transfer.sends() ? "send" : "receive", plural(transfer.bytes, "byte"),
                     transfer.sends() ? "to" : "from", who,
                     transfer.tag == MPI_ANY_TAG ? "any tag" : fmt::format("tag {}", transfer.tag));
}

const Transfer* pending_transfer_in(const Rank& rank, const std::byte* low, const std::byte* high) {
  for (const Transfer* transfer : rank.transfers) {
    // A rank that frees a request must learn in some other way that it is over, as from a reply.
    const bool may_be_over = transfer->given_up && !transfer->unmatched;
    if (low <= transfer->first_byte && transfer->first_byte < high && !may_be_over) return transfer;
  }
  return nullptr;
}

std::vector<const Transfer*> checked_transfers_in_order() {
  std::vector<const Transfer*> transfers;
  for (const auto& [request, transfer] : transfers_by_request) {
    if (transfer.is_checked) transfers.push_back(&transfer);
  }
  std::sort(transfers.begin(), transfers.end(), [](const Transfer* a, const Transfer* b) {
    return std::tie(a->order, a->rank->rank, a->peer, a->flags) < std::tie(b->order, b->rank->rank, b->peer, b->flags);
  });
  return transfers;
}

}  // namespace collcheck::sim
