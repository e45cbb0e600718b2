// A value is named by its origins: the places whose data was folded into it, from left to right. A wrong one is
// diagnosed by comparing its origins with those that are due.
#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "driver/explain/explain.hpp"

namespace collcheck {
namespace {

// "0, 2 and 4 to 7"
std::string rank_numbers(const Origins& origins) {
  std::string text;
  for (std::size_t first = 0, end = 1; first < origins.size(); first = end++) {
    while (end < origins.size() && origins[end].rank == origins[end - 1].rank + 1) ++end;
    const bool repeats = first > 0 && origins[first - 1].rank == origins[first].rank;
    if (end - first < 3 || repeats) end = first + 1;
    text += fmt::format("{}{}", first == 0 ? "" : end == origins.size() ? " and " : ", ", origins[first].rank);
    if (end > first + 1) text += fmt::format(" to {}", origins[end - 1].rank);
  }
  return text;
}

// "rank 2's operand is", "the operands of ranks 1 and 2 are"
std::string operands_are(const Origins& origins) {
  return origins.size() == 1 ? fmt::format("rank {}'s operand is", origins.front().rank)
                             : fmt::format("the operands of ranks {} are", rank_numbers(origins));
}

std::string element_name(const Case& c, const Origin& origin, Side side) {
  const Layout layout = layout_of(call_at(c, origin.call), c.shape(), origin.rank, side);
  const std::int64_t size = layout.blocks.at(origin.block).type->map().size();
  return fmt::format("{}element {}{}",
                     origin.offset % size == 0 ? "" : fmt::format("byte {} of ", origin.offset % size),
                     origin.offset / size, layout.blocks.size() > 1 ? fmt::format(" of block {}", origin.block) : "");
}

// `origin` with the block that holds an address, and the offset in its packed data.
std::optional<Origin> find_in(const Layout& layout, std::int64_t address, Origin origin) {
  std::optional<Origin> found;
  for (; origin.block < std::ssize(layout.blocks) && !found; ++origin.block) {
    const Block& block = layout.blocks[origin.block];
    std::int64_t packed = 0;
    block.type->map().for_each_run(block.data_bytes(), [&](const ScalarRun& run) {
      const std::int64_t inside = address - block.offset - run.offset;
      if (!found && inside >= 0 && inside < run.bytes()) found.emplace(origin).offset = packed + inside;
      packed += run.bytes();
    });
  }
  return found;
}

// Whether they are what is due on another rank, as when a scan goes one rank too far.
bool is_result_of_another(const ResultPlace& place, Origins origins) {
  std::ranges::sort(origins);
  const Pattern pattern = place.call().operation->pattern(place.c().shape(), place.call().root);
  for (int rank = 0; rank < place.c().comm_size(); ++rank) {
    if (std::ranges::equal(pattern.edges_into(rank), origins, {}, &Edge::sender, &Origin::rank)) return true;
  }
  return false;
}

}  // namespace

bool has_type(const Origins& origins, Origin::Type type) { return contains(origins, type, &Origin::type); }

const char* name_of(Diagnosis diagnosis) {
  return std::array{"missing", "doubled", "misordered", "misplaced", "stale", "unwritten", "unset", "unknown"}.at(
      static_cast<std::size_t>(diagnosis));
}

const Call& call_at(const Case& c, std::int64_t index) {
  const auto place = static_cast<std::size_t>(index % (std::ssize(c.after) + c.calls));
  return place < c.after.size() ? c.after[place] : c.call;
}

Spot spot_in(const Block& block, std::int64_t offset) {
  const TypeMap& map = block.type->map();
  std::int64_t inside = offset % map.size();
  for (const ScalarRun& run : map.runs()) {
    if (inside < run.bytes())
      return {run.scalar, block.offset + offset / map.size() * map.extent() + run.offset + inside};
    inside -= run.bytes();
  }
  return {};
}

Origin origin_at(const Case& c, std::int64_t call, int rank, Side side, std::int64_t address) {
  const Call& given = call_at(c, call);
  std::optional<Origin> found;
  if (side == Side::receive && passes_in_place(given, rank, Side::send))
    found = find_in(in_place_input(given, c.shape(), rank), address, {Origin::Type::input, call, rank});
  const Origin::Type type = side == Side::send ? Origin::Type::input : Origin::Type::former;
  if (!found && is_significant(given, c.shape(), rank, side))
    found = find_in(layout_of(given, c.shape(), rank, side), address, {type, call, rank});
  return found.value_or(Origin{Origin::Type::gap, call, rank});
}

ResultPlace::ResultPlace(const Case& c, int rank, std::int64_t call, int block, std::int64_t offset)
    : case_(&c), former_{Origin::Type::former, call, rank, block, offset} {
  const Call& given = call_at(c, call);
  for (const Edge& edge : given.operation->pattern(c.shape(), given.root).edges_into(rank)) {
    if (edge.receive_block == block) due_.push_back({Origin::Type::input, call, edge.sender, edge.send_block, offset});
  }
  spot_ = spot_in(layout_of(given, c.shape(), rank, Side::receive).blocks.at(block), offset);
}

Origin ResultPlace::before_the_call() const {
  return origin_at(*case_, former_.call, former_.rank, Side::receive, spot_.address);
}

bool ResultPlace::op_selects() const {
  const Op op = call().op;
  return call().operation->reduces() &&
         (op == Op::max || op == Op::min || op == Op::maxloc || op == Op::minloc || is_logical_op(op));
}

std::string ResultPlace::name() const {
  return fmt::format("{} on rank {}", element_name(*case_, former_, Side::receive), former_.rank);
}

std::string ResultPlace::name_of_alike(const Origins& origins) const {
  const Origin& origin = origins.front();
  const std::string when = origin.call == former_.call ? "" : fmt::format(" in call {}", origin.call + 1);
  if (origin.type == Origin::Type::unset) return "unset scratch";
  if (origin.type == Origin::Type::constant) return "a constant";
  if (origin.type == Origin::Type::unseen) return "a value of unknown origin";
  if (origin.type == Origin::Type::gap)
    return fmt::format("bytes of rank {}'s buffers that are no data{}", origin.rank, when);
  const auto element = [&](Side side) { return element_name(*case_, origin, side); };
  if (origin.type == Origin::Type::former)
    return fmt::format("the unwritten {} of rank {}'s receive buffer{}", element(Side::receive), origin.rank, when);
  const bool is_operand =
      call().operation->reduces() && origin.block == due_.front().block && origin.offset == former_.offset;
  if (origins.size() > 1)
    return fmt::format("{}ranks {}{}", is_operand ? "" : element(Side::send) + " of ", rank_numbers(origins), when);
  return is_operand ? fmt::format("rank {}'s operand{}", origin.rank, when)
                    : fmt::format("{} of rank {}'s input{}", element(Side::send), origin.rank, when);
}

std::string ResultPlace::content(const Origins& origins) const {
  if (origins.size() == 1) return name_of_alike(origins);
  constexpr std::size_t most_parts = 5;
  // Inputs from the same place on several ranks are named together.
  std::vector<Origins> groups;
  for (const Origin& origin : origins) {
    const auto group = std::ranges::find_if(groups, [&](const Origins& each) {
      return each.front() == Origin{Origin::Type::input, origin.call, each.front().rank, origin.block, origin.offset};
    });
    (group == groups.end() || origin.type != Origin::Type::input ? groups.emplace_back() : *group).push_back(origin);
  }
  std::vector<std::string> parts;
  for (Origins& group : groups) {
    if (call().op != Op::user_noncommutative) std::ranges::sort(group);
    parts.push_back(name_of_alike(group));
  }
  if (parts.size() > most_parts) {
    parts.resize(most_parts);
    parts.back() = "more";
  }
  const std::map<Op, const char*> nouns = {
      {Op::sum, "sum"}, {Op::prod, "product"}, {Op::max, "maximum"}, {Op::min, "minimum"}};
  return fmt::format("the {} of {}", nouns.contains(call().op) ? nouns.at(call().op) : "reduction",
                     fmt::join(parts, " with "));
}

Judgement never_written(const ResultPlace& place) {
  Origins absent = place.due();
  if (absent.size() > 1) std::erase(absent, place.before_the_call());
  return {Diagnosis::unwritten,
          fmt::format("{} still has what the receive buffer held before the call, not {}", place.name(),
                      place.content(place.due())),
          absent};
}

Judgement lacking(const ResultPlace& place, const Origins& absent) {
  return {Diagnosis::missing, fmt::format("{} missing from {}", operands_are(absent), place.name()), absent};
}

Judgement judge_origins(const ResultPlace& place, const Origins& origins, bool is_known_written) {
  const Origins& due = place.due();
  const Origin& former = place.former();
  const Origins data = filtered(origins, [](const Origin& each) { return each.type != Origin::Type::constant; });
  const Origins absent = filtered(due, [&](const Origin& each) { return !contains(data, each); });
  const std::string has = place.content(origins);
  const auto judged = [&](Diagnosis diagnosis, const char* lead) {
    return Judgement{diagnosis, fmt::format("{} {}: it has {}, not {}", place.name(), lead, has, place.content(due)),
                     absent};
  };
  const auto any = [&](auto holds) { return std::ranges::any_of(data, holds); };
  // Where the same data is due on several ranks, their buffers hold the same before the call.
  const auto is_former = [&](Origin each) {
    if (place.call().operation->send.holds == Holds::one) each.rank = former.rank;
    return each == former;
  };
  const auto is_of_other_place = [&](const Origin& each) {
    if (each.type != Origin::Type::input) return !is_former(each);
    return each.call != former.call || each.block != due.front().block || each.offset != former.offset;
  };
  const bool reduces = place.call().operation->reduces();

  if (has_type(data, Origin::Type::unseen)) return judged(Diagnosis::unknown, "is wrong");
  if (has_type(data, Origin::Type::unset)) return judged(Diagnosis::unset, "comes from scratch that nobody wrote");
  if (any([&](const Origin& each) { return each.call < former.call; }))
    return judged(Diagnosis::stale, "has an earlier call's data");
  if (data.size() == 1 && (is_former(data.front()) || (!is_known_written && data.front() == place.before_the_call() &&
                                                       !contains(due, data.front()))))
    return never_written(place);
  const bool has_outsider =
      any([&](const Origin& each) { return each.type == Origin::Type::input && !contains(due, each); });
  if (any(is_of_other_place) || (has_outsider && (data.size() == 1 || is_result_of_another(place, data))))
    return judged(Diagnosis::misplaced, "has another place's data");
  if (!reduces) return data == due ? Judgement() : judged(Diagnosis::unknown, "is wrong");

  const std::string contrast = due.size() > 1 && data.size() > 1 && data.size() == origins.size() && !any(is_former)
                                   ? fmt::format(": it has {}, not of {}", has, rank_numbers(due))
                                   : fmt::format(": it has {}, not {}", has, place.content(due));
  if (!absent.empty()) return {Diagnosis::missing, lacking(place, absent).summary + contrast, absent};
  const Origins repeated = filtered(due, [&](const Origin& each) { return std::ranges::count(data, each) > 1; });
  const Op op = place.call().op;
  const bool repeats_matter = op == Op::lxor || (!place.op_selects() && op != Op::band && op != Op::bor);
  if (!repeated.empty() && repeats_matter)
    return {Diagnosis::doubled, fmt::format("{} repeated in {}{}", operands_are(repeated), place.name(), contrast)};
  if (has_outsider || any(is_former)) return judged(Diagnosis::unknown, "has more than its operands");
  if (op == Op::user_noncommutative && data != due)
    return {Diagnosis::misordered, fmt::format("{} has its operands in the wrong order: ranks {}, not {}", place.name(),
                                               rank_numbers(data), rank_numbers(due))};
  return data.size() == origins.size() ? Judgement() : judged(Diagnosis::unknown, "has more than its operands");
}

}  // namespace collcheck
