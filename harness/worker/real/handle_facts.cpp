#include "worker/real/handle_facts.hpp"

#include "common/model/limits.hpp"
#include "worker/call/mpi_handles.hpp"
#include "worker/check/signature.hpp"

namespace collcheck::real {
namespace {

std::map<MPI_Datatype, KnownType> predefined_types;
// A handle may come back as another type's, so each type points to its record by an attribute.
std::deque<KnownType> derived_types;
int record_key = MPI_KEYVAL_INVALID;

struct Contents {
  int combiner = MPI_UNDEFINED;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<const KnownType*> members;
};

Contents contents_of(MPI_Datatype type) {
  Contents contents;
  int integers = 0;
  int addresses = 0;
  int members = 0;
  // A type that was made by a large-count function gives an error.
  if (MPI_Type_get_envelope(type, &integers, &addresses, &members, &contents.combiner) != MPI_SUCCESS) return {};
  if (contents.combiner == MPI_COMBINER_NAMED) return contents;
  contents.integers.resize(integers + 1);
  contents.addresses.resize(addresses + 1);
  std::vector<MPI_Datatype> handles(static_cast<std::size_t>(members) + 1);
  MPI_Type_get_contents(type, integers, addresses, members, contents.integers.data(), contents.addresses.data(),
                        handles.data());
  for (MPI_Datatype& member : std::span(handles).first(members)) {
    if (!contents.members.emplace_back(&known_type(member))->facts.is_predefined) MPI_Type_free(&member);
  }
  return contents;
}

// Nothing for the parts of arrays, or for a type of too many runs.
std::optional<TypeMap> decode(const Contents& contents) {
  constexpr std::int64_t most_runs = 16 * limits::type_runs;
  const int how = contents.combiner;
  const bool is_single = how == MPI_COMBINER_DUP || how == MPI_COMBINER_RESIZED || how == MPI_COMBINER_CONTIGUOUS;
  const bool is_strided = how == MPI_COMBINER_VECTOR || how == MPI_COMBINER_HVECTOR;
  const bool has_lengths = how == MPI_COMBINER_INDEXED || how == MPI_COMBINER_HINDEXED || how == MPI_COMBINER_STRUCT;
  if (!is_single && !is_strided && !has_lengths && how != MPI_COMBINER_INDEXED_BLOCK &&
      how != MPI_COMBINER_HINDEXED_BLOCK)
    return std::nullopt;
  const auto integer = [&](std::int64_t index) { return std::int64_t{contents.integers[index]}; };
  const std::int64_t blocks = is_single ? 1 : integer(0);
  TypeMap map;
  for (std::int64_t block = 0; block < blocks; ++block) {
    const KnownType& member = *contents.members[how == MPI_COMBINER_STRUCT ? static_cast<std::size_t>(block) : 0];
    const std::int64_t length = how == MPI_COMBINER_CONTIGUOUS ? integer(0)
                                : is_single                    ? 1
                                                               : integer(has_lengths ? 1 + block : 1);
    const std::int64_t new_runs = member.map.is_dense() ? 1 : length * std::ssize(member.map.runs());
    if (member.map.size() != member.size || std::max(block, std::ssize(map.runs()) + new_runs) > most_runs)
      return std::nullopt;
    std::int64_t offset = is_single ? 0 : how == MPI_COMBINER_HVECTOR ? block * contents.addresses.front() : 0;
    if (how == MPI_COMBINER_VECTOR) offset = block * integer(2) * member.map.extent();
    if (how == MPI_COMBINER_INDEXED || how == MPI_COMBINER_INDEXED_BLOCK)
      offset = integer(block + (has_lengths ? 1 + blocks : 2)) * member.map.extent();
    if (how == MPI_COMBINER_HINDEXED || how == MPI_COMBINER_HINDEXED_BLOCK || how == MPI_COMBINER_STRUCT)
      offset = contents.addresses[block];
    map.append(length, offset, member.map);
  }
  return map;
}

KnownType describe_type(MPI_Datatype type) {
  const Contents contents = contents_of(type);
  KnownType known;
  MPI_Count size = 0;
  MPI_Count lb = 0;
  MPI_Count extent = 0;
  MPI_Type_size_x(type, &size);
  MPI_Type_get_extent_x(type, &lb, &extent);
  known.size = size;
  if (contents.combiner != MPI_UNDEFINED && contents.combiner != MPI_COMBINER_STRUCT && contents.members.empty()) {
    const auto scalar = std::ranges::find_if(
        all_scalars(), [&](const Scalar& each) { return handle_of(each) == type && library_has(each); });
    const bool is_known = scalar != all_scalars().end();
    known.facts = {true, true, true, is_known ? &*scalar : nullptr, is_known ? scalar->mpi_name : "MPI_PACKED"};
    is_known ? void(known.map = standard_map_of(*scalar)) : known.map.append(size, 0, TypeMap(untyped_byte()));
  } else {
    known.map = decode(contents).value_or(TypeMap());
    if (contents.combiner == MPI_COMBINER_DUP) known.facts = contents.members.front()->facts;
    known.facts.is_predefined = false;
  }
  known.map.resize(lb, extent);
  return known;
}

std::vector<int> neighbours_in(MPI_Comm comm, int kind, int rank, Side side) {
  std::vector<int> sources;
  int count = 0;
  if (kind == MPI_CART) {
    MPI_Cartdim_get(comm, &count);
    sources.resize(2 * static_cast<std::size_t>(count));
    for (int axis = 0; axis < count; ++axis)
      MPI_Cart_shift(comm, axis, 1, sources.data() + 2 * axis, sources.data() + 2 * axis + 1);
    return sources;
  }
  if (kind == MPI_GRAPH) {
    MPI_Graph_neighbors_count(comm, rank, &count);
    sources.resize(count);
    if (count > 0) MPI_Graph_neighbors(comm, rank, count, sources.data());
    return sources;
  }
  int out = 0;
  int is_weighted = 0;
  MPI_Dist_graph_neighbors_count(comm, &count, &out, &is_weighted);
  sources.resize(static_cast<std::size_t>(count + out) + 1);
  std::vector<int> destinations = sources;
  std::vector<int> weights = sources;
  MPI_Dist_graph_neighbors(comm, count, sources.data(), weights.data(), out, destinations.data(),
                           weights.data() + count);
  sources.resize(count);
  destinations.resize(out);
  return side == Side::send ? destinations : sources;
}

}  // namespace

const KnownType& known_type(MPI_Datatype type) {
  static const KnownType no_type{{.exists = false}};
  if (const auto found = predefined_types.find(type); found != predefined_types.end()) return found->second;
  if (record_key == MPI_KEYVAL_INVALID)
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &record_key, nullptr);
  KnownType* record = nullptr;
  int is_set = 0;
  if (MPI_Type_get_attr(type, record_key, static_cast<void*>(&record), &is_set) != MPI_SUCCESS) return no_type;
  if (is_set != 0) return *record;
  KnownType known = describe_type(type);
  if (known.facts.is_predefined) return predefined_types[type] = std::move(known);
  MPI_Type_set_attr(type, record_key, &derived_types.emplace_back(std::move(known)));
  return derived_types.back();
}

void forget_derived_types() { derived_types.clear(); }

std::optional<std::vector<Edge>> edges_of_topology(MPI_Comm comm, int rank, Side side, Holds sent) {
  int kind = MPI_UNDEFINED;
  MPI_Topo_test(comm, &kind);
  if (kind == MPI_UNDEFINED) return std::nullopt;
  const std::vector<int> others = neighbours_in(comm, kind, rank, side);
  std::vector<Edge> edges;
  for (int turn = 0; turn < std::ssize(others); ++turn) {
    // On a grid, what is sent down arrives from above.
    const int block = side == Side::receive && kind == MPI_CART ? turn ^ 1 : turn;
    const int other = others[block];
    if (other == MPI_PROC_NULL) continue;
    edges.push_back(side == Side::send ? Edge{rank, other, sent == Holds::each ? block : 0, 0}
                                       : Edge{other, rank, 0, block});
  }
  return edges;
}

}  // namespace collcheck::real
