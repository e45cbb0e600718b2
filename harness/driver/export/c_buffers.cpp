#include "driver/export/c_buffers.hpp"

#include <algorithm>

namespace collcheck {
namespace {

const char* word_for(Side side) { return side == Side::send ? "send" : "receive"; }

// The head of a loop that only the ranks with `condition` enter.
std::string loop_head(const std::string& type, const std::string& index, const std::string& bound,
                      const std::string& condition) {
  return fmt::format("for ({0} {1} = 0; {2}{1} < {3}; {1}++)", type, index, condition == "1" ? "" : condition + " && ",
                     bound);
}

// Nothing is written to an idle block, so it is a gap.
std::vector<Block> with_idle_ones_empty(std::vector<Block> blocks) {
  for (Block& block : blocks) {
    if (block.is_idle) block.count = 0;
  }
  return blocks;
}

// Blocks of a buffer, and where the table has their values. None where the rank has no such data.
struct Content {
  std::vector<Block> blocks;
  std::vector<CData::Place> places;
};

// In terms of the loops around a statement.
struct Visit {
  std::string element;
  std::string value;
  std::string position;  // in its block
  bool has_peers = false;
};

class BufferWriter {
 public:
  BufferWriter(CScope& scope, const CData& data) : scope_(scope), data_(data) {}

  CBuffers write() { return {allocation(), filling(), checks()}; }

 private:
  [[nodiscard]] std::string variable(Side side) const { return scope_.name(scope_.buffer_name(side)); }

  // As RankBuffers has it.
  [[nodiscard]] std::string filler(Side side) const {
    return fmt::format("{} + rank{}", side == Side::send ? "0xC1" : "0xD1", scope_.shape.ranks > 13 ? " % 13" : "");
  }

  // The input that lies in the buffer of that side.
  [[nodiscard]] Content input(int rank, Side side) const {
    const bool is_in_place = passes_in_place(call_, rank, Side::send);
    if (side == Side::send ? !is_significant(call_, scope_.shape, rank, side) : !is_in_place) return {};
    Content content{
        is_in_place ? in_place_input(call_, scope_.shape, rank).blocks : scope_.buffer(rank, side).layout.blocks,
        data_.places(rank, Side::send)};
    for (; content.blocks.size() > content.places.size(); content.blocks.pop_back())
      content.blocks.front().count += content.blocks.back().count;
    return content;
  }

  [[nodiscard]] Content result(int rank) const {
    const std::vector<CData::Place>& places = data_.places(rank, Side::receive);
    const RankBuffer& buffer = scope_.buffer(rank, Side::receive);
    if (buffer.use != BufferUse::output || places.empty()) return {};
    return {with_idle_ones_empty(buffer.layout.blocks), places};
  }

  // Where more than one result is right, ranks that are due the same one must still agree.
  [[nodiscard]] bool must_agree() const {
    const bool admits_several = values_.likeness == Likeness::truth || values_.likeness == Likeness::rounding;
    if (collective_.send.holds == Holds::each || !admits_several || scope_.shape.ranks == 1) return false;
    const auto differs = [&](int rank) {
      return result(rank).places.empty() || result(rank).places[0].row != data_.places(0, Side::receive)[0].row;
    };
    return !result(0).places.empty() && expressions_.ranks_where(differs).empty();
  }

  // Where value number `i` of a huge block's samples lies among all of its values.
  std::string sampled_index(const std::string& length) {
    context_.definitions.add("sample",
                             fmt::format(R"(// Only {} elements of a long block hold data. An element has `unit` values.
static long sample(long i, long unit, long elements) {{ return elements ? i / unit * (elements - 1) / {} * unit + i % unit : i; }}
)",
                                         samples_a_block, samples_a_block - 1));
    return fmt::format("sample(i, {}, {})", values_.count_in(call_.type.map().size()), length);
  }

  std::string for_each_value(Side side, const std::function<Content(int rank)>& content_on,
                             const std::function<std::string(const Visit&)>& statements, bool with_padding = false) {
    std::vector<Content> contents;
    for (const int rank : expressions_.ranks_where()) contents.push_back(content_on(rank));
    const auto content = [&](int rank) -> Content& { return contents[static_cast<std::size_t>(rank)]; };
    const CExpressions::Ranks ranks = expressions_.ranks_where([&](int rank) { return !content(rank).blocks.empty(); });
    if (ranks.empty()) return "";
    int peers = 0;
    for (const int rank : ranks) peers = std::max(peers, static_cast<int>(content(rank).blocks.size()));
    const auto of_each = [&](const char* what, auto list, auto value_of) {
      return expressions_.number(prefix_of(side) + what, ranks, peers, [&](int rank, int peer) -> std::int64_t {
        const auto& items = content(rank).*list;
        return peer >= std::ssize(items) ? 0 : value_of(items[static_cast<std::size_t>(peer)]);
      });
    };
    std::string count = of_each("_lengths", &Content::blocks, [&](const Block& block) {
      return with_padding && values_.are_bytes ? block.data_bytes() : values_.count_in(block.data_bytes());
    });
    if (count == "0") return "";
    std::string offset = of_each("_offsets", &Content::blocks, [&](const Block& b) { return b.offset / values_.unit; });
    const bool has_whole_lists = !collective_.is_neighbourhood() && !scope_.shape.is_inter() && !call_.huge;
    if (peers > 1 && collective_.has_displacements() && !values_.are_bytes && has_whole_lists) {
      count = scope_.lists.at(prefix_of(side) + "counts") + "[peer]";
      offset = scope_.lists.at(prefix_of(side) + "displs") + "[peer]";
      if (collective_.has_type_lists()) offset += fmt::format(" / sizeof({})", values_.type);
    }
    const std::string position =
        call_.huge
            ? sampled_index(of_each("_elements", &Content::blocks, [](const Block& b) { return b.sampled_from; }))
            : "i";
    std::string index = position;
    if (values_.are_bytes) {
      const std::string is_alt =
          of_each("_uses_alt_type", &Content::blocks, [&](const Block& b) { return b.type == &call_.type ? 0 : 1; });
      const std::string shape =
          scope_.either(is_alt, [&](const Datatype& type) { return "&" + context_.types.shape(type, with_padding); });
      index = fmt::format("offset_of_byte({}, {})", shape, position);
    }
    const std::string row = of_each("_rows", &Content::places, [](const CData::Place& place) { return place.row; });
    const std::string start =
        of_each("_starts", &Content::places, [](const CData::Place& place) { return place.start; });
    const std::string body = statements({fmt::format("{}[{}]", variable(side), sum_of({offset, index})),
                                         data_.value(row, sum_of({start, "i"})), position, peers > 1});
    const std::string condition = expressions_.condition(ranks);
    const std::string head = loop_head("long", "i", count, peers > 1 ? "1" : condition);
    return under(peers > 1 ? loop_head("int", "peer", std::to_string(peers), condition) : "",
                 std::count(body.begin(), body.end(), ';') > 1 ? braced(head, body) : under(head, body));
  }

  // Not a byte more than the call needs, so that a memory checker sees an overflow.
  std::string allocation() {
    std::string text;
    for (const Side side : sides_) {
      const auto ranks =
          expressions_.ranks_where([&](int rank) { return scope_.memory(rank, side).use != BufferUse::absent; });
      if (ranks.empty()) continue;
      const auto of_range = [&](const char* what, auto value_of) {
        return expressions_.number(prefix_of(side) + what, ranks,
                                   [&](int rank) { return value_of(scope_.memory(rank, side).layout.range); });
      };
      const std::int64_t lead = (buffer_lead(context_.c, call_) + values_.unit - 1) / values_.unit;
      const std::string size = of_range("_sizes", [&](ByteRange range) { return lead + range.size() / values_.unit; });
      const std::string shift = of_range("_shifts", [&](ByteRange range) { return lead - range.low / values_.unit; });
      const std::string bytes = product_of(size, values_.are_bytes ? "1" : "sizeof(" + values_.type + ")");
      const std::string block =
          call_.huge ? fmt::format("calloc({}, 1)", bytes) : fmt::format("filled({}, {})", bytes, filler(side));
      text += scope_.define(values_.type + "*", scope_.buffer_name(side),
                            shift == "0" ? block : fmt::format("({}*){} + ({})", values_.type, block, shift));
      scope_.allocated.push_back(variable(side) + (shift == "0" ? "" : " - (" + shift + ")"));
    }
    return text;
  }

  std::string filling() {
    if (context_.brevity.spares_inputs && !context_.checks_results() && !context_.looks_for(Kind::clobber)) {
      context_.has_cut_data = true;
      return "";
    }
    const auto assign = [](const std::string& sign) {
      return [sign](const Visit& at) { return fmt::format("{} = {}{};\n", at.element, sign, at.value); };
    };
    std::string text;
    // What a receive buffer holds at first must not be right by chance, and a faulty reduction may take it in.
    if (!values_.spoiler.empty() && (collective_.reduces() || !context_.brevity.is_terse)) {
      const auto unless_covered = [&](int rank) {
        return input(rank, Side::receive).blocks.size() < result(rank).blocks.size() ? result(rank) : Content{};
      };
      text = for_each_value(Side::receive, unless_covered, assign(values_.spoiler));
    }
    for (const Side side : {Side::send, Side::receive})
      text += for_each_value(
          side, [&](int rank) { return input(rank, side); }, assign(""));
    return text;
  }

  std::string result_check() {
    const auto check = [&](const Visit& at) {
      const bool repeats = scope_.step.times > 1;
      const std::string format =
          fmt::format("WRONG: rank %d, {0}{1}{2}{3} %ld: expected {4}, found {4}",
                      scope_.suffix.empty() ? "" : call_.operation.mpi_name() + ", ", repeats ? "call %d, " : "",
                      at.has_peers ? "block %d, " : "", values_.are_bytes ? "byte" : "element", values_.format);
      return fmt::format("{} found = {}, expected = {};\n", values_.type, at.element, at.value) +
             (must_agree() ? "drift += ((long double)found - expected) * (i + 1);\n" : "") +
             complain_if(values_.differ(context_.c.comm_size()), "wrong", format,
                         fmt::format("rank, {}{}{}, {}, {}", repeats ? "call, " : "", at.has_peers ? "peer, " : "",
                                     at.position, fmt::format(fmt::runtime(values_.printed), "expected"),
                                     fmt::format(fmt::runtime(values_.printed), "found")));
    };
    return for_each_value(
        Side::receive, [&](int rank) { return result(rank); }, check);
  }

  // In place, the input must stay where no result is due, as on rank 0 of an Exscan.
  std::string input_check(Side side) {
    const auto unchanging = [&](int rank) {
      const bool is_replaced =
          side == Side::receive && !collective_.pattern(scope_.shape, call_.root).edges_into(rank).empty();
      return is_replaced ? Content{} : input(rank, side);
    };
    return for_each_value(side, unchanging, [&](const Visit& at) {
      return complain_if(
          fmt::format(fmt::runtime(values_.unequal), at.element, at.value), "clobbered",
          fmt::format("CLOBBER: rank %d, {} %ld of {}the {} buffer", values_.are_bytes ? "byte" : "element",
                      at.has_peers ? "block %d of " : "", word_for(side)),
          "rank, " + at.position + (at.has_peers ? ", peer" : ""));
    });
  }

  // Puts the filler back over the data. Then all of the buffer must hold it.
  std::string gap_check(Side side) {
    const auto data_in = [&](int rank) {
      const RankBuffer& own = scope_.memory(rank, side);
      if (own.use == BufferUse::ignored || own.use == BufferUse::absent) return Content{};
      const bool holds_more = collective_.reduces() && !input(rank, side).blocks.empty();
      return Content{holds_more ? input(rank, side).blocks : with_idle_ones_empty(own.layout.blocks), {}};
    };
    const auto ranks = expressions_.ranks_where([&](int rank) {
      std::int64_t bytes = 0;
      for (const Block& block : data_in(rank).blocks) bytes += block.data_bytes();
      return scope_.memory(rank, side).use != BufferUse::absent &&
             bytes < scope_.memory(rank, side).layout.range.size();
    });
    if (ranks.empty()) return "";
    const auto bound = [&](const char* what, auto member) {
      return expressions_.number(prefix_of(side) + what, ranks,
                                 [&](int rank) { return scope_.memory(rank, side).layout.range.*member; });
    };
    const auto between_gaps = [&](int rank) {
      return std::binary_search(ranks.begin(), ranks.end(), rank) ? data_in(rank) : Content{};
    };
    const auto blank = [&](const Visit& at) {
      return fmt::format("memset(&{}, {}, sizeof({}));\n", at.element, filler(side), values_.type);
    };
    const std::string condition = expressions_.condition(ranks);
    return for_each_value(side, between_gaps, blank, true) +
           under(fmt::format("for (long i = {}; {}i < {}; i++)", bound("_lows", &ByteRange::low),
                             condition == "1" ? "" : condition + " && ", bound("_bytes", &ByteRange::high)),
                 complain_if(fmt::format("((unsigned char*){})[i] != {}", variable(side), filler(side)), "clobbered",
                             fmt::format("CLOBBER: rank %d, byte %ld of the {} buffer", word_for(side)), "rank, i"));
  }

  std::string checks() {
    std::string text = result_check();
    if (!context_.looks_for(Kind::clobber)) return text;
    const auto is_scratch = [&](Side side) {
      return side == Side::send && context_.reproducer.code.checked.clobbers_input;
    };
    for (const Side side : {Side::send, Side::receive}) text += is_scratch(side) ? "" : input_check(side);
    if (call_.huge) return text;
    for (const Side side : sides_) text += is_scratch(side) ? "" : gap_check(side);
    return text;
  }

  CScope& scope_;
  const CData& data_;
  CContext& context_ = scope_.context;
  CExpressions& expressions_ = context_.expressions;
  const Call& call_ = scope_.call;
  const Collective& collective_ = scope_.collective;
  const CValues& values_ = data_.values;
  std::vector<Side> sides_ =
      scope_.has_one_buffer() ? std::vector{Side::receive} : std::vector{Side::send, Side::receive};
};

}  // namespace

CBuffers c_buffers(CScope& scope, const CData& data) { return BufferWriter(scope, data).write(); }

}  // namespace collcheck
