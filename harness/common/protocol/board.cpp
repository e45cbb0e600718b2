#include "common/protocol/board.hpp"

namespace collcheck {

std::vector<Note> Board::take_note(Note note) {
  using enum Note::Act;
  std::vector<Note> answer;
  are_all_excused_ |= note.act == excuse;
  if (note.act == excuse) return answer;
  if (note.act == leave) {
    for (const auto& [key, place] : places_) {
      const Note& first = place.notes.front();
      if (first.process == note.process && !are_all_excused_) answer.push_back(first);
    }
    return answer;
  }
  const auto place = places_.try_emplace(note.key).first;
  std::vector<Note>& notes = place->second.notes;
  if (note.act != send) answer = notes;
  if (note.act == receive) {
    // Receives need not end in the order in which they were matched.
    const auto is_as_long = [&](const Note& sent) { return sent.amounts.front().bytes == note.amounts.front().bytes; };
    const auto met = std::ranges::find_if(notes, is_as_long);
    if (!notes.empty()) notes.erase(met == notes.end() ? notes.begin() : met);
  } else if (note.act == meet && ++place->second.visits == note.parties) {
    notes.clear();
  } else if (notes.empty() || !note.amounts.empty()) {
    notes.push_back(std::move(note));
  }
  if (notes.empty()) places_.erase(place);
  return answer;
}

}  // namespace collcheck
