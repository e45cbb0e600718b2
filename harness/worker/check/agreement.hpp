// Whether the calls of several ranks go together, by the notes that they have left on the board.
#pragma once

#include <span>

#include "common/model/type_map.hpp"
#include "common/protocol/board.hpp"
#include "worker/check/witness.hpp"

namespace collcheck {

Amount amount_of(const TypeMap& map, std::int64_t bytes, int peer, bool is_sent);

// Of a collective call. It ends the case if the call does not go with those of the ranks that came before.
void check_agreement(const Witness& witness, const Note& own, std::span<const Note> earlier);

// Of a receive that is over. It is wrong only if none of the sends that it may have met fits it.
void check_receipt(const Witness& witness, const Note& own, std::span<const Note> sends);

// Of a note that no rank has answered by the end of the case.
Symptom describe_unanswered(const Note& note);

}  // namespace collcheck
