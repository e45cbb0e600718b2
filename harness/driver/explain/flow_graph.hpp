// Follows one byte through the moves of a traced case: back to its origins, or forward to wherever it gets.
// Every link is checked against the bytes that were really there, so a write that the trace lacks ends the trail.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "driver/explain/explain.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {

// A byte as one move has left it, and the earlier ones that it was made from.
struct Lineage {
  int move = -1;  // -1: the trace does not show who wrote it
  std::uint64_t address = 0;
  std::vector<Lineage> parents;  // the left operand first
  Origins origins;
  int loaded_by = -1;                             // the load by which the code's own loop took it for its child
  bool is_miscomputed = false;                    // the value is not what the call's op makes of the parents
  std::map<int, std::size_t> miscomputing_moves;  // of this byte and its ancestors, with their numbers of operands
};

inline bool fills_buffer(const Move& move) {
  return move.type == Move::Type::send_buffer || move.type == Move::Type::receive_buffer;
}

// A place that has held an operand, alone or folded with others.
struct Holder {
  int move = 0;
  std::uint64_t address = 0;
  int parent = -1;  // the holder that it came from
  bool is_passed_on = false;
  bool is_loaded = false;   // by the code's own loop, which may have compared it and left no trace
  int overwritten_by = -1;  // a move
  int stopped_short = -1;   // a move that ends just before it
};

class FlowGraph {
 public:
  FlowGraph(const Flow& flow, const ResultPlace& place);

  [[nodiscard]] const Move& move(int index) const { return flow_.moves[index]; }
  [[nodiscard]] const Stack& stack_of(int index) const { return flow_.sites.at(move(index).site); }

  // Nothing if the trace does not hold that call.
  [[nodiscard]] std::optional<Lineage> lineage_of_result(const ResultPlace& place, std::byte found) const;
  [[nodiscard]] Lineage lineage_of(const Holder& holder) const;

  // The first is the caller's buffer. Parents come before their children.
  [[nodiscard]] std::vector<Holder> holders_of(const Origin& input) const;

  // Whether the rank that makes a move has been given the buffers of that call by then.
  [[nodiscard]] bool has_begun(std::int64_t call, int index) const;

  // The move by which the caller filled the buffer that an address lies in, as of move `time`; null for scratch.
  [[nodiscard]] const Move* buffer_at(std::uint64_t address, int time) const;

 private:
  // The loads whose values a store is made from.
  struct Sources {
    std::vector<int> loads;
    bool is_explained = false;  // it is a copy of the one, or the fold of all
  };
  struct Loads;

  [[nodiscard]] Sources sources_of(const Move& store, const Loads& loads) const;
  [[nodiscard]] std::span<const std::byte> values(const Move& move, int part = 0) const;
  [[nodiscard]] bool folds_to(const std::vector<std::span<const std::byte>>& operands,
                              std::span<const std::byte> result) const;
  [[nodiscard]] bool is_reduced_rightly(const Move& reduction, std::size_t at) const;
  [[nodiscard]] int find_move(Move::Type type, int rank, std::int64_t call) const;
  [[nodiscard]] Lineage read(std::uint64_t address, int time, std::byte value, int& budget) const;
  [[nodiscard]] Lineage written_by(int index, std::uint64_t address, int& budget) const;

  const Flow& flow_;
  const ResultPlace& place_;
  std::map<int, Sources> sources_;  // of the stores that have any
  std::vector<int> buffers_;        // the moves that fill the callers' buffers
};

// `entry` is the location of the checked function, for what it fails to do; empty if that is not known.
Explanation tell_story(const FlowGraph& graph, const ResultPlace& place, const Lineage& result,
                       const Judgement& judgement, Symbolizer& symbolizer, const std::string& entry);

}  // namespace collcheck
