// Who sends to whom in one call of a collective: a list of edges, which follows from the communicator's shape.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace collcheck {

enum class Side { send, receive };

// One block of a sender's buffer goes to one block of a receiver's.
struct Edge {
  int sender;
  int receiver;
  int send_block;
  int receive_block;

  [[nodiscard]] int rank_on(Side side) const { return side == Side::send ? sender : receiver; }
  [[nodiscard]] int block_on(Side side) const { return side == Side::send ? send_block : receive_block; }
};

// From `first` up to, but without, `end`.
struct RankRange {
  int first = 0;
  int end = 0;

  [[nodiscard]] bool contains(int rank) const { return first <= rank && rank < end; }
  [[nodiscard]] int size() const { return end > first ? end - first : 0; }
  bool operator==(const RankRange&) const = default;
};

// An edge from each of the senders to each of the receivers, so that the list stays short on thousands of ranks. Where
// a buffer has a block for each peer, those of a bundle are adjacent.
struct EdgeBundle {
  RankRange senders;
  RankRange receivers;
  int first_send_block = 0;
  int first_receive_block = 0;
};

struct Pattern {
  std::vector<EdgeBundle> bundles;
  bool sends_each_its_own = false;
  bool receives_each_apart = false;

  [[nodiscard]] Edge edge(const EdgeBundle& bundle, int sender, int receiver) const {
    return {sender, receiver, sends_each_its_own ? bundle.first_send_block + receiver - bundle.receivers.first : 0,
            bundle.first_receive_block + (receives_each_apart ? sender - bundle.senders.first : 0)};
  }

  // In the order in which a reduction folds them.
  [[nodiscard]] std::vector<Edge> edges_at(int rank, Side side) const;
  [[nodiscard]] std::vector<Edge> edges_into(int receiver) const { return edges_at(receiver, Side::receive); }
  [[nodiscard]] std::vector<Edge> edges_from(int sender) const { return edges_at(sender, Side::send); }
};

// Beyond the rim of a grid: MPI_PROC_NULL.
constexpr int no_rank = -1;

// The grid or graph of a neighbourhood collective's communicator, by the rules of MPI 4.1, 8.6. By default it is a ring
// of all ranks: a Cartesian grid that names no axis.
struct Topology {
  enum class Kind { cart, graph, dist_graph };
  struct Axis {
    int ranks = 1;
    bool is_periodic = false;

    bool operator==(const Axis&) const = default;
  };

  Kind kind = Kind::cart;
  std::vector<Axis> axes;
  std::vector<std::pair<int, int>> pairs;  // of a graph, joined both ways; of a distributed one, from first to second

  // "ring", "cart(2p,3)", "graph(0-1,1-1)" or "dist_graph(0-1,0-1)". Throws InputError.
  static Topology parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  // Throws InputError unless it fits a communicator of that size.
  void validate(int ranks) const;

  // None for a graph.
  [[nodiscard]] std::vector<Axis> axes_for(int ranks) const;

  // Each block of each rank is in one of these. The block of a neighbour that is not there is joined to `no_rank`.
  [[nodiscard]] std::vector<Edge> edges(int ranks) const;

  // The destinations or the sources of a rank, in the order of its blocks.
  [[nodiscard]] std::vector<int> neighbours(int ranks, int rank, Side side) const;

  bool operator==(const Topology&) const = default;
};

// What a collective's pattern and buffers need to know of the communicator.
// The ranks of an intercommunicator are numbered through: the first group's, and then the second's.
struct CommShape {
  int ranks;
  int first_group;    // its size; 0 in an intracommunicator
  Topology topology;  // for a neighbourhood collective

  // A size alone stands for the usual shape.
  CommShape(int size, int size_of_first_group = 0, Topology grid_or_graph = {})
      : ranks(size), first_group(size_of_first_group), topology(std::move(grid_or_graph)) {}

  [[nodiscard]] bool is_inter() const { return first_group > 0; }
  [[nodiscard]] bool is_in_second_group(int rank) const { return is_inter() && rank >= first_group; }

  // Those that it can address: all, or the other group.
  [[nodiscard]] RankRange peers(int rank) const {
    return is_in_second_group(rank) ? RankRange{0, first_group} : RankRange{first_group, ranks};
  }
  [[nodiscard]] RankRange group_of(int rank) const { return peers(peers(rank).first); }
};

using Wiring = std::vector<EdgeBundle> (*)(const CommShape& shape, int root);

namespace wiring {

std::vector<EdgeBundle> all_to_all(const CommShape& shape, int root);
std::vector<EdgeBundle> all_to_root(const CommShape& shape, int root);
std::vector<EdgeBundle> root_to_all(const CommShape& shape, int root);
std::vector<EdgeBundle> root_to_others(const CommShape& shape, int root);
std::vector<EdgeBundle> all_up_to_self(const CommShape& shape, int root);
std::vector<EdgeBundle> all_below_self(const CommShape& shape, int root);
std::vector<EdgeBundle> to_neighbours(const CommShape& shape, int root);

// Those of the edges that join ranks which can address each other. In an intracommunicator, all.
std::vector<EdgeBundle> between_peers(std::vector<EdgeBundle> bundles, const CommShape& shape);

}  // namespace wiring
}  // namespace collcheck
