// The edges: a fixed list of cases that random draws would meet rarely or never.
#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

// A root past the last rank stands for the last rank.
constexpr auto special_edges = std::to_array<const char*>({
    // Blocks past the usual thresholds and the stack's size, and ranks past the usual sizes of arrays and masks.
    "ranks=3 count=600011 root=999",
    "ranks=2 count=600011 in_place=yes",
    "ranks=2 count=2359299",
    "ranks=67 count=3",
    "ranks=131 root=999",
    "ranks=259 send=sync",  // SimGrid takes quadratic time over eager messages that are under way together
    "ranks=2 count=3 huge=yes reach=offset",
    "ranks=2 count=3 huge=yes reach=offset root=1 displs=reversed",
    // Tags and counters.
    "ranks=5 count=37 tags=least calls=3",
    "nodes=0,0,1 count=3 rounds=300 root=999",
    "nodes=0,0 tags=least rounds=33000",
    // Histories.
    "ranks=3 count=5 history=reversed",
    "nodes=0,0,1,1 count=5 history=reversed root=1",
    "ranks=5 count=5 history=halves",
    "nodes=0,0,0,0,1,1,1,1 count=9 history=halves root=999",
    "ranks=3 count=5 history=parent",
    "nodes=0,0,1,1 count=5 history=parent in_place=yes",
    "nodes=0,0,1,1 count=5 history=grid",
    "ranks=4 count=5 history=freed send=sync",
    "ranks=4 count=5 history=crossed calls=3",
    "nodes=0,0 count=5 history=crossed calls=2 send=sync",
    "ranks=4 count=5 history=elsewhere root=999 send=sync",
    "ranks=3 count=5 history=tested",
    // Arguments.
    "ranks=3 count=37 buffers=unaligned",
    "nodes=0,0 count=1031 buffers=unaligned in_place=yes",
    "ranks=2 count=67 buffers=unaligned type=double",
    "ranks=2 count=131 buffers=unaligned type=float",
    "ranks=2 count=131 buffers=unaligned type=unsigned_char",
    "ranks=3 count=5 buffers=bottom type=resized(indexed(1@1,int),4,8)",
    "nodes=0,0,1,1 count=5 buffers=bottom type=resized(indexed(1@1,int),4,8) root=1 in_place=yes",
    "ranks=3 count=5 displs=negative",
    "nodes=0,0,1,1 count=5 displs=negative root=1 in_place=yes",
    "nodes=0,0,1,1 counts=3,1,5 displs=overlapping",
    "ranks=3 count=67 type=double extreme_values=yes",
    "nodes=0,0,1,1 count=67 type=float extreme_values=yes op=max in_place=yes",
    "ranks=2 count=67 type=double extreme_values=yes op=min root=1",
    "ranks=3 count=5 type=contiguous(4,int) alt_type=int",
    "nodes=0,0,1,1 count=5 type=contiguous(4,int) alt_type=int alt_on=odd_ranks root=1",
    // A library may set up its algorithm for shared memory only after some calls.
    "nodes=0,0,0,0 count=3 calls=8 type=indexed(1@1,int) root=1",
    "nodes=0,0,0,0 count=3 calls=8 type=vector(2,1,2,int) in_place=yes",
});

// They take the place of all others under --set huge=yes. Their elements are bytes, so those reach 2^31 too.
constexpr auto huge_edges = std::to_array<const char*>({
    "nodes=0,0,0 type=unsigned_char reach=last",
    "nodes=0,0 type=unsigned_char reach=block large_count=yes",
    "nodes=0,0 type=contiguous(2,unsigned_char) reach=block",
});

class EdgeList {
 public:
  EdgeList(const Generator& generator, const Admissible& admissible)
      : generator_(generator),
        admissible_(admissible),
        plainest_(shrink(
            generator.at(0),
            [](std::span<const Case> cases) { return cases.empty() ? std::nullopt : std::optional<std::size_t>(0); },
            admissible)) {}

  std::vector<Case> huge() && {
    for (const char* keys : huge_edges) {
      for (const char* in_place : {"no", "yes"})
        try_to_add(changed(fmt::format("{} huge=yes in_place={}", keys, in_place)));
    }
    return std::move(edges_);
  }

  std::vector<Case> all() && {
    add_plain_combinations();
    for (const char* keys : special_edges) add(changed(keys));
    const Case crowded = changed("ranks=67 count=3 root=999 in_place=yes");
    add(with_nodes(crowded, std::vector<int>(crowded.nodes.size())));
    if (plainest_.call.operation.form != Form::persistent && plainest_.call.operation->moves_data()) add_sequences();
    if (plainest_.target.family->is_real_library && plainest_.target.text().ends_with("/allreduce/default")) add_ops();
    return std::move(edges_);
  }

 private:
  // Keys that the collective does not have are passed over.
  [[nodiscard]] Case changed(const std::string& keys) const {
    Case c = plainest_;
    for (const std::string& word : split_words(keys)) {
      const auto [key, value] = parse_word(word);
      if (key->applies(c.target)) key->parse(c, value);
      if (key->name == "count") c.call.counts.clear();
      if (key->name == "type") c.call = with_type(c.call, c.call.type);
    }
    c.call.root = std::min(c.call.root, c.comm_size() - 1);
    return c;
  }

  // A restriction often asks for a power of two of ranks, or for a count that the ranks divide.
  void add(Case wanted) {
    if (!admits_sync_sends_) wanted.send = plainest_.send;
    std::vector<int> rounded(std::bit_ceil(wanted.nodes.size()));
    for (std::size_t rank = 0; rank < rounded.size(); ++rank)
      rounded[rank] = wanted.nodes[std::min(rank, wanted.nodes.size() - 1)];
    std::vector<int> apart(rounded.size());
    std::iota(apart.begin(), apart.end(), 0);
    for (const std::vector<int>& nodes : {wanted.nodes, rounded, apart, plainest_.nodes}) {
      Case c = with_nodes(wanted, nodes);
      if (try_to_add(c)) return;
      c.call = with_count(c.call, (c.call.largest_count() + c.comm_size() - 1) / c.comm_size() * c.comm_size());
      if (try_to_add(c)) return;
    }
  }

  // The target's parameters vary from edge to edge, as they do in the drawn cases.
  bool try_to_add(Case c) {
    if (!is_valid(c) || !admissible_(c)) return false;
    if (!lines_.insert(case_line(c)).second) return true;
    Case varied = c;
    if (c.target.parameters && !c.target.parameters->empty()) varied.words = generator_.at(edges_.size()).words;
    edges_.push_back(admissible_(varied) ? std::move(varied) : std::move(c));
    return true;
  }

  void add_plain_combinations() {
    // The last is just past the largest eager message.
    constexpr std::array counts = {0, 1, 37, 1031, 16411};
    for (const char* nodes : {"0", "0,1", "0,0", "0,1,2", "0,0,1,1", "0,1,0,1,1", "0,0,0,0,0,0,1,1"}) {
      for (const char* others : {"root=0", "root=999", "root=0 in_place=yes", "root=999 in_place=yes"}) {
        for (const int calls : {1, 8}) {
          for (const int count : counts)
            add(changed(fmt::format("nodes={} {} calls={} count={}", nodes, others, calls, count)));
        }
      }
    }
  }

  // Many counts in turn, and types that are each freed before the next is made, so that a handle comes back.
  void add_sequences() {
    Case counts = changed("ranks=4");
    Case types = counts;
    constexpr int length = 20;
    for (int turn = 1; turn <= length; ++turn) {
      counts.after.push_back(with_count(counts.call, 4 * (turn * turn * turn % 97)));
      const std::string type = fmt::format("contiguous({},int)", 1 + turn % 3);
      if (turn <= 3) types.after.push_back(with_count(with_type(types.call, Datatype::parse(type)), 4));
    }
    add(counts);
    add(types);
  }

  // A real library has a function for each predefined op on each predefined type. The count is past the widest vector
  // instruction, with a rest.
  void add_ops() {
    for (const Scalar& scalar : all_scalars()) {
      Case c = changed("nodes=0,0 count=131");
      c.call.type = Datatype(scalar);
      for (const Op op : legal_ops(c.call.type)) {
        if (!is_user_op(c.call.op = op)) try_to_add(c);
      }
    }
  }

  const Generator& generator_;
  const Admissible& admissible_;
  Case plainest_;
  bool admits_sync_sends_ = admissible_(changed("send=sync"));
  std::set<std::string> lines_;
  std::vector<Case> edges_;
};

}  // namespace

std::vector<Case> edges_of(const Generator& generator, const Admissible& admissible, bool are_huge) {
  EdgeList list(generator, admissible);
  return are_huge ? std::move(list).huge() : std::move(list).all();
}

}  // namespace collcheck
