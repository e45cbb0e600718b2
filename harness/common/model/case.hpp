// One case: a world, a communicator in it, and the calls made on that. docs/cases.md explains each key.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/collective.hpp"
#include "common/model/datatype.hpp"
#include "common/model/family.hpp"
#include "common/model/op.hpp"

namespace collcheck {

// The values that each parameter of a target may take, the default first, by its key: "param.radix".
using Parameters = std::map<std::string, std::vector<std::string>>;
constexpr std::string_view parameter_prefix = "param.";

// Whether it can stand in a case line as a parameter's name or value.
bool is_parameter_word(std::string_view text);

// FAMILY/COLLECTIVE/ALGORITHM
struct TargetName {
  const Family* family = families.data();
  Operation operation;
  std::string algorithm;
  std::shared_ptr<const Parameters> parameters;  // null until the catalog has looked the name up

  static TargetName parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_binding() const { return family->has_binding && algorithm == "binding"; }
  [[nodiscard]] bool is_behind_binding() const { return family->has_binding && !is_binding(); }
  [[nodiscard]] TargetName binding() const { return {family, operation, "binding"}; }

  // Each of its calls runs all the other algorithms of its collective.
  [[nodiscard]] bool runs_siblings() const { return family->has_binding && algorithm == "automatic"; }
  [[nodiscard]] std::uint64_t cost() const { return runs_siblings() ? 10 : 1; }

  // It picks among other algorithms, so it must take every legal call.
  [[nodiscard]] static bool is_selector(std::string_view algorithm);

  // A library has other algorithms for two groups than for one. The names of those start with "inter"; Open MPI's
  // component `basic` has both.
  [[nodiscard]] bool serves_intracomms() const { return family->is_loaded() || !algorithm.starts_with("inter"); }
  [[nodiscard]] bool serves_intercomms() const {
    return family->is_loaded() || algorithm == "default" || algorithm == "basic" || !serves_intracomms();
  }

  bool operator==(const TargetName& other) const {
    return family == other.family && operation == other.operation && algorithm == other.algorithm;
  }
};

enum class Displacements { packed, gaps, reversed, shuffled, negative, overlapping };
enum class Ignored { valid, null, junk };

// Where `alt_type` stands in for `type`.
enum class AltOn { receive, send, odd_ranks, odd_peers };

// What spans 2^31 bytes in a huge call: a buffer's blocks together, one block, the gap before the last block, or the
// blocks before it.
enum class Reach { total, block, offset, last };

// The arguments of one call.
struct Call {
  Operation operation;
  int root = 0;
  int count = 1;
  std::vector<int> counts;  // ragged counts, repeated as far as needed; if empty, all are `count`
  Displacements displs = Displacements::packed;
  Datatype type;
  std::optional<Datatype> alt_type;
  AltOn alt_on = AltOn::receive;
  Op op = Op::sum;
  bool in_place = false;
  Ignored ignored = Ignored::valid;
  bool rounding = false;          // floating-point sums are inexact
  bool extreme_values = false;    // floating-point inputs have infinities and signed zeros
  std::optional<int> back_count;  // in place of `count`, for what the second of two groups sends
  bool huge = false;
  Reach reach = Reach::total;
  bool large_count = false;  // the function that ends in _c is called

  [[nodiscard]] int largest_count() const;
  bool operator==(const Call&) const = default;
};

enum class CommKind { world, dup, listed };
enum class SendMode { eager, sync };
enum class Entry { binding, direct };
enum class Completion { wait, waitall, waitany, waitsome, test, testall, testany, testsome };
enum class Traffic { none, receives, messages };
enum class ScratchMode { own, shared };
enum class Placement { aligned, unaligned, bottom };
enum class TagBound { usual, least };

// What has become, or becomes, of the communicator and the requests.
enum class History { none, reversed, halves, parent, grid, freed, crossed, elsewhere, tested };

// A failure injected into one rank.
struct Injection {
  enum class Of { allocation, communication, local_call };
  Of of = Of::allocation;
  int rank = 0;
  int ordinal = 1;      // which of the rank's attempts of that sort fails, from 1
  bool onward = false;  // all later ones fail too

  bool operator==(const Injection&) const = default;
};

// The algorithm that answers when the target calls another collective.
struct InnerChoice {
  const Collective* collective = nullptr;
  std::string algorithm;

  bool operator==(const InnerChoice&) const = default;
};

constexpr std::uint8_t default_poison = 0xA5;

struct Case {
  TargetName target;
  std::vector<int> nodes{0};  // each world rank's node
  CommKind comm = CommKind::world;
  std::vector<int> members;  // a listed communicator's world ranks, in its order
  bool intercomm = false;
  int first_group = 1;
  Topology topology;
  std::vector<Call> after;  // made first, on the same communicator
  Call call;
  int calls = 1;
  int rounds = 1;  // the calls are made that many times over, and each round is complete before the next
  int comms = 1;   // all of the calls are made on that many like communicators, one after another
  SendMode send = SendMode::eager;
  Entry entry = Entry::binding;
  Completion complete = Completion::wait;
  bool free_early = false;  // the type and op are freed while a nonblocking call is pending
  Traffic traffic = Traffic::none;
  History history = History::none;
  Placement buffers = Placement::aligned;
  TagBound tags = TagBound::usual;
  std::vector<InnerChoice> inner;
  std::optional<int> late;
  int timing = 0;
  int data = 0;
  std::uint8_t poison = default_poison;
  ScratchMode scratch = ScratchMode::own;
  std::optional<Injection> fail;
  std::vector<Case> earlier;                 // whole cases that the same process runs first
  std::map<std::string, std::string> words;  // by key: the values, other than defaults, of keys with no member above

  Case() = default;
  explicit Case(const TargetName& name) : target(name) { call.operation = name.operation; }

  [[nodiscard]] int world_size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] int comm_size() const {
    return comm == CommKind::listed ? static_cast<int>(members.size()) : world_size();
  }
  [[nodiscard]] CommShape shape() const { return {comm_size(), intercomm ? first_group : 0, topology}; }
  [[nodiscard]] std::string selector() const { return words.contains("selector") ? words.at("selector") : ""; }
  [[nodiscard]] bool has_inner_choice() const { return !inner.empty() || words.contains("selector"); }
  // The call is first made on another communicator.
  [[nodiscard]] bool has_prelude() const {
    return history == History::reversed || history == History::halves || history == History::parent;
  }
  [[nodiscard]] int world_rank_of(int rank) const;
  [[nodiscard]] int rank_of(int world_rank) const;  // -1 outside the communicator
  [[nodiscard]] int node_of(int rank) const { return nodes[world_rank_of(rank)]; }

  // The node of each rank of the communicator.
  [[nodiscard]] std::vector<int> comm_nodes() const;

  // The predefined types that its calls' types are made of, with repeats.
  [[nodiscard]] std::vector<const Scalar*> scalars() const;

  bool operator==(const Case&) const = default;
};

// Throws InputError unless the case is legal MPI and within the limits.
void validate(const Case& c);
bool is_valid(const Case& c);

}  // namespace collcheck
