#include "worker/check/agreement.hpp"

#include <fmt/core.h>

#include "common/basics/text.hpp"
#include "worker/check/signature.hpp"

namespace collcheck {
namespace {

constexpr int untyped_index = -1;

TypeMap map_of(const Amount& amount) {
  TypeMap map;
  for (const auto& [index, count] : amount.signature)
    map.append(count, map.size(), TypeMap(index == untyped_index ? untyped_byte() : all_scalars()[index]));
  return map;
}

// Goes on from "calls MPI_Bcast"; empty if they agree.
std::string disagreement(const Note& own_note, const Note& first) {
  const Terms& own = own_note.terms;
  const Terms& theirs = first.terms;
  const int other = first.rank;
  if (first.call != own_note.call) return fmt::format("where rank {} calls {}", other, first.call);
  if (own.root != theirs.root)
    return fmt::format("with root {}, and rank {} with root {}", own.root, other, theirs.root);
  if (own.op != theirs.op) return fmt::format("with {}, and rank {} with {}", own.op, other, theirs.op);
  if (own.count != theirs.count)
    return fmt::format("with count {}, and rank {} with count {}", own.count, other, theirs.count);
  if (own.others != theirs.others) return fmt::format("with other arguments than rank {}", other);
  if (own.in_place == theirs.in_place) return "";
  return fmt::format("{} MPI_IN_PLACE, and rank {} {} it", own.in_place ? "with" : "without", other,
                     own.in_place ? "without" : "with");
}

// Empty if what the one has room for is what the other sends it.
std::string misfit_between(const Note& sender, const Note& receiver) {
  const auto towards = [](const Note& note, int peer, bool is_sent) {
    return std::ranges::find_if(note.amounts,
                                [&](const Amount& each) { return each.peer == peer && each.is_sent == is_sent; });
  };
  const auto sent = towards(sender, receiver.process, true);
  const auto room = towards(receiver, sender.process, false);
  if (sent == sender.amounts.end() || room == receiver.amounts.end()) return "";
  const auto sides = misfit(map_of(*sent), sent->bytes, map_of(*room), room->bytes, sender.act == Note::Act::meet);
  return sides ? fmt::format("calls {} to receive {}, where rank {} sends {}", receiver.call, sides->received,
                             sender.rank, sides->sent)
               : "";
}

}  // namespace

Amount amount_of(const TypeMap& map, std::int64_t bytes, int peer, bool is_sent) {
  constexpr std::size_t most_runs = 256;
  Amount amount{peer, is_sent, bytes};
  for (const ScalarRun& run : map.runs()) {
    const int index =
        run.scalar == &untyped_byte() ? untyped_index : static_cast<int>(run.scalar - all_scalars().data());
    if (amount.signature.empty() || amount.signature.back().first != index) amount.signature.emplace_back(index, 0);
    amount.signature.back().second += run.count;
  }
  if (amount.signature.size() > most_runs) amount.signature.clear();
  return amount;
}

void check_agreement(const Witness& witness, const Note& own, std::span<const Note> earlier) {
  if (const std::string how = earlier.empty() ? "" : disagreement(own, earlier.front()); !how.empty())
    witness.refuse_pair(fmt::format("calls {} {}", own.call, how), own.site, earlier.front().site);
  const auto compare = [&](const Note& sender, const Note& receiver) {
    if (std::string what = misfit_between(sender, receiver); !what.empty())
      Witness{witness.reporter, receiver.rank}.refuse_pair(std::move(what), receiver.site, sender.site);
  };
  compare(own, own);
  for (const Note& other : earlier) {
    compare(other, own);
    compare(own, other);
  }
}

void check_receipt(const Witness& witness, const Note& own, std::span<const Note> sends) {
  if (sends.empty() || std::ranges::any_of(sends, [&](const Note& send) { return misfit_between(send, own).empty(); }))
    return;
  witness.reporter->report({Kind::misuse,
                            own.rank,
                            misfit_between(sends.front(), own),
                            {{Role::called, own.site}, {Role::sent, sends.front().site}}});
}

Symptom describe_unanswered(const Note& note) {
  if (note.act == Note::Act::meet)
    return {Kind::misuse,
            note.rank,
            fmt::format("calls {}, which some rank of that communicator never calls", note.call),
            {{Role::called, note.site}}};
  return {Kind::stray_message,
          note.rank,
          fmt::format("posts a send of {}, which is never received", plural(note.amounts.front().bytes, "byte")),
          {{Role::sent, note.site}}};
}

}  // namespace collcheck
