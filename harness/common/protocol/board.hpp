// Where ranks leave notes for each other, so that each can compare its MPI calls with its partners'. The board only
// keeps and hands out notes; the ranks judge them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/model/observation.hpp"

namespace collcheck {

// The data that a call sends to one process, or has room for from it.
struct Amount {
  int peer = 0;
  bool is_sent = false;
  std::int64_t bytes = 0;
  std::vector<std::pair<int, std::int64_t>> signature;  // of one element: which scalar, and how many; empty if unknown

  bool operator==(const Amount&) const = default;
};

// What all ranks of a collective call must have in common.
struct Terms {
  int root = 0;
  std::string op;  // ranks may pass different ops of their own
  std::int64_t count = 0;
  bool in_place = false;
  std::vector<int> others;
};

struct Note {
  enum class Act {
    meet,     // a collective call; it gets the notes of the ranks that came before
    send,     // it stays until a receive takes it
    receive,  // it gets the sends that it may have met, and takes one away
    excuse,   // not every call will leave a note, so none is to be called unanswered
    leave,    // it gets that process's notes that are still there
  };
  Act act = Act::meet;
  std::uint64_t key = 0;  // the same for all who take part
  int parties = 0;        // of a collective call
  int process = 0;        // as amounts name their peers
  int rank = -1;          // in the case's communicator
  std::string call;
  Stack site;
  Terms terms;
  std::vector<Amount> amounts;
};

class Board {
 public:
  std::vector<Note> take_note(Note note);

 private:
  struct Place {
    std::vector<Note> notes;
    int visits = 0;
  };

  std::map<std::uint64_t, Place> places_;
  bool are_all_excused_ = false;
};

}  // namespace collcheck
