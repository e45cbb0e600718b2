// What the driver, or the simulator, keeps for the checks that can only be made across ranks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/model/observation.hpp"
#include "common/model/pattern.hpp"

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

// Where ranks leave notes for each other, so that each can compare its MPI calls with its partners'. The board only
// keeps and hands out notes; the ranks judge them.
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

// Who has entered a call, and whether all have got the same result.
class Agreement {
 public:
  explicit Agreement(int ranks) : entered_(static_cast<std::size_t>(ranks), -1) {}

  void enter(int rank, std::int64_t call) { entered_.at(static_cast<std::size_t>(rank)) = call; }

  [[nodiscard]] std::optional<int> rank_yet_to_enter(std::int64_t call, RankRange among = {0, INT32_MAX}) const {
    const auto end = entered_.begin() + std::min<std::ptrdiff_t>(among.end, std::ssize(entered_));
    const auto absent =
        std::find_if(entered_.begin() + among.first, end, [&](std::int64_t latest) { return latest < call; });
    return absent == end ? std::nullopt : std::optional(static_cast<int>(absent - entered_.begin()));
  }

  // The first rank to have given a hash for that call, if that was another one.
  std::optional<int> disagreeing_rank(std::int64_t call, int rank, std::uint64_t hash) {
    const auto& [first_rank, first_hash] = first_results_.try_emplace(call, rank, hash).first->second;
    return first_hash == hash ? std::nullopt : std::optional(first_rank);
  }

  void forget_results() { first_results_.clear(); }

 private:
  std::vector<std::int64_t> entered_;  // by rank: the latest call
  std::map<std::int64_t, std::pair<int, std::uint64_t>> first_results_;
};

}  // namespace collcheck
