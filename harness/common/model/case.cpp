#include "common/model/case.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"

namespace collcheck {

bool is_parameter_word(std::string_view text) {
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("_.+-:", letter) != nullptr;
  };
  return !text.empty() && std::ranges::all_of(text, fits);
}

TargetName TargetName::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 3 || parts[2].empty())
    throw InputError("'{:.100}' is no target: expected FAMILY/COLLECTIVE/ALGORITHM", text);
  return {&family_named(parts[0]), Operation::named(parts[1]), std::string(parts[2])};
}

std::string TargetName::text() const { return fmt::format("{}/{}/{}", family->name, operation.name(), algorithm); }

bool TargetName::is_selector(std::string_view algorithm) {
  const auto selectors = {"default", "mpich", "ompi", "mvapich2", "impi", "automatic"};
  return contains(selectors, algorithm);
}

int Call::largest_count() const {
  return counts.empty() ? std::max(count, back_count.value_or(0)) : *std::ranges::max_element(counts);
}

int Case::world_rank_of(int rank) const { return comm == CommKind::listed ? members[rank] : rank; }

int Case::rank_of(int world_rank) const {
  if (comm != CommKind::listed) return world_rank;
  const auto found = std::ranges::find(members, world_rank);
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

std::vector<int> Case::comm_nodes() const {
  if (comm != CommKind::listed) return nodes;
  return transformed(members, [&](int member) { return nodes[member]; });
}

std::vector<const Scalar*> Case::scalars() const {
  std::vector<const Scalar*> named;
  std::vector<Datatype> types;
  const auto add = [&](const Call& each) { types.insert(types.end(), {each.type, each.alt_type.value_or(each.type)}); };
  std::ranges::for_each(after, add);
  add(call);
  while (!types.empty()) {
    const Datatype type = types.back();
    types.pop_back();
    if (!type.is_derived()) named.push_back(&type.scalar());
    append(types, type.recipe().members);
  }
  return named;
}

namespace {

void require_rank(std::string_view what, int rank, int ranks) {
  if (rank >= ranks)
    throw InputError("{} {} is outside the communicator, which has {}", what, rank, plural(ranks, "rank"));
}

void validate_types(const Call& call) {
  for (const Datatype& type : {call.type, call.alt_type.value_or(Datatype())}) {
    if (type.map().overlaps_itself()) throw InputError("elements of type {} overlap in a buffer", type.text());
  }
  if (call.alt_type && call.type.elements_of(*call.alt_type) < 0)
    throw InputError("no number of {} has the signature of one {}", call.alt_type->text(), call.type.text());
  if (call.alt_on == AltOn::odd_peers && !call.operation->has_type_lists())
    throw InputError("alt_on=odd_peers needs a type for each peer, which only alltoallw has");
  if (call.operation->reduces() && !is_legal(call.op, call.type)) {
    throw InputError("op {} is illegal on type {}, which takes {}", name_of(call.op), call.type.text(),
                     fmt::join(transformed(legal_ops(call.type), [](Op op) { return name_of(op); }), ", "));
  }
  if (call.rounding && (call.op != Op::sum || !call.type.can_round() || call.extreme_values))
    throw InputError("rounding=yes needs op=sum on a floating-point type other than real16, and no extreme_values");
  // The standard forbids a Scatterv to read a place twice.
  const bool may_overlap = call.operation->takes(Parameter::sdispls) && !call.operation->has_root();
  if (call.displs == Displacements::overlapping && (!may_overlap || call.huge || call.alt_on == AltOn::odd_peers))
    throw InputError("displs=overlapping is for alltoallv and alltoallw, with one type for all peers and no huge=yes");
}

void validate_shape(const Case& c) {
  const int ranks = c.comm_size();
  if (std::set(c.members.begin(), c.members.end()).size() != c.members.size())
    throw InputError("comm lists a world rank twice");
  const auto outsider = std::ranges::find_if(c.members, [&](int member) { return member >= c.world_size(); });
  if (outsider != c.members.end())
    throw InputError("comm lists rank {}, outside the world of {}", *outsider, plural(c.world_size(), "rank"));
  if (ranks > limits::shaped_ranks && (c.intercomm || c.call.huge || c.call.operation->is_neighbourhood()))
    throw InputError("a topology, two groups and huge=yes are limited to {} ranks", limits::shaped_ranks);
  c.topology.validate(ranks);
  if (!c.intercomm && c.first_group != 1) throw InputError("first_group needs intercomm=yes");
  if (c.intercomm && c.first_group >= ranks)
    throw InputError("first_group={} leaves the second group none of {}", c.first_group, plural(ranks, "rank"));
  if (c.intercomm && c.traffic != Traffic::none) throw InputError("intercomm=yes takes no traffic=");
}

void validate_usage(const Case& c) {
  const Form form = c.call.operation.form;
  if (c.history != History::none && (c.intercomm || c.call.huge || c.call.operation->is_neighbourhood()))
    throw InputError("history takes no topology, no two groups and no huge=yes");
  if (c.history == History::halves && c.comm_size() < 2) throw InputError("history=halves needs two ranks");
  if (c.history >= History::freed && form != (c.history == History::tested ? Form::persistent : Form::nonblocking))
    throw InputError("history=tested is for persistent calls, and freed, crossed and elsewhere for nonblocking ones");
  if (c.history == History::freed && c.traffic != Traffic::none) throw InputError("history=freed takes no traffic=");
  if (c.buffers == Placement::bottom && (c.call.operation->reduces() || c.call.operation->has_type_lists()))
    throw InputError("buffers=bottom needs one type for each buffer, which {} does not take", c.call.operation.name());
}

void validate_on_shape(const Case& c, const Call& call) {
  if (c.intercomm && call.operation->scope != Scope::any)
    throw InputError("MPI has no {} on an intercommunicator", call.operation.name());
  if (c.intercomm && call.in_place) throw InputError("MPI has no MPI_IN_PLACE on an intercommunicator");
  if (!c.intercomm && call.back_count) throw InputError("back_count needs intercomm=yes");
  if (call.operation->is_neighbourhood() && !c.call.operation->is_neighbourhood())
    throw InputError("after={} needs the topology that only a neighbourhood target has", call.operation.name());
}

void validate_reach(const Call& call, const CommShape& shape) {
  if (!call.huge && call.reach != Reach::total) throw InputError("reach needs huge=yes");
  if (call.reach == Reach::offset && !call.operation->has_displacements())
    throw InputError("reach=offset needs displacements, which {} does not have", call.operation.name());
  if (call.huge && largest_buffer(call, shape) < huge_threshold)
    throw InputError("huge=yes needs some data to make large, in the blocks that `reach` names");
  if ((call.huge || shape.is_inter()) && !call.large_count && !fits_ints(call, shape))
    throw InputError("a count or displacement does not fit an int; that needs large_count=yes, or a larger type");
}

}  // namespace

void validate(const Case& c) {
  const int ranks = c.comm_size();
  validate_shape(c);
  validate_usage(c);
  if (c.late) require_rank("late rank", *c.late, ranks);
  if (c.fail) require_rank("failing rank", c.fail->rank, ranks);

  if (c.scratch == ScratchMode::shared && c.target.family->has_binding && (c.comms > 1 || c.traffic != Traffic::none))
    throw InputError("in SimGrid's replay mode no message carries data, so scratch=shared takes no comms= or traffic=");

  const std::int64_t most_bytes = c.call.huge ? limits::huge_buffer_bytes : limits::buffer_bytes;
  std::int64_t bytes = 0;
  const auto validate_call = [&](const Call& call, int times) {
    require_rank("root", call.root, ranks);
    validate_types(call);
    validate_on_shape(c, call);
    const bool all_to_all = call.operation->send.holds == Holds::each || call.operation->receive.holds == Holds::each;
    if (all_to_all && std::int64_t{ranks} * ranks > limits::blocks)
      throw InputError("{} on {} ranks is past the limit of {} blocks", call.operation.name(), ranks, limits::blocks);
    validate_reach(call, c.shape());
    bytes += std::min(buffer_bytes(call, c.shape()), most_bytes + 1) *
             (call.operation.form == Form::nonblocking ? times : 1);
  };
  for (const Call& call : c.after) {
    if (call.operation.form == Form::persistent) throw InputError("after= takes no persistent collective");
    if (call.huge) throw InputError("after= takes no huge=yes");
    validate_call(call, 1);
  }
  validate_call(c.call, c.calls);
  if (bytes > most_bytes)
    throw InputError("the ranks' buffers together are past the limit of {} MiB", most_bytes >> 20);
  for (const Case& before : c.earlier) validate(before);
}

bool is_valid(const Case& c) {
  try {
    validate(c);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace collcheck
