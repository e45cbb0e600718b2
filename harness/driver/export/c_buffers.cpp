// The buffers of one call as C. All that fills or checks them is a loop over the values of some pieces.

#include "driver/export/c_context.hpp"

namespace collcheck {
namespace {

std::int64_t bytes_in(const Pieces& pieces) {
  std::int64_t bytes = 0;
  for (const Piece& piece : pieces) bytes += piece.block.data_bytes();
  return bytes;
}

// Expressions in the variables of the loops around a statement.
struct Visit {
  std::string element;    // of the buffer
  std::string value;      // of the table
  std::string place;      // a format that names the element, such as "element %ld"
  std::string arguments;  // of that format
};

class BufferWriter {
 public:
  explicit BufferWriter(CScope& scope) : scope_(scope), data_(scope) {}

  CBuffers write() {
    CBuffers text{.filling = filling(), .checks = context_.checks_results() ? result_check() : ""};
    for (const Side side : sides_) {
      text.allocation += allocation(side);
      const bool is_scratch = side == Side::send && input_is_scratch_;
      if (context_.looks_for(Kind::clobber) && !is_scratch) text.checks += input_check(side) + gap_check(side);
    }
    return text;
  }

 private:
  [[nodiscard]] std::string variable(Side side) const { return scope_.name(scope_.buffer_name(side)); }

  [[nodiscard]] std::string buffer_words(Side side) const {
    return scope_.has_one_buffer() ? "the buffer" : side == Side::send ? "the send buffer" : "the receive buffer";
  }

  // It is the one that RankBuffers has.
  [[nodiscard]] std::string filler(Side side) const {
    return fmt::format("{} + rank{}", side == Side::send ? "0xC1" : "0xD1", scope_.shape.ranks > 13 ? " % 13" : "");
  }

  // The input that lies in the buffer of that side.
  [[nodiscard]] Pieces input(int rank, Side side) const {
    const bool is_in_place = scope_.has_one_buffer() || passes_in_place(call_, rank, Side::send);
    return is_in_place == (side == Side::receive) ? data_.inputs[rank] : Pieces();
  }

  // All data in that buffer. Of an input and a result that share one, the larger covers the other.
  [[nodiscard]] Pieces all_data(int rank, Side side) const {
    const Pieces own = input(rank, side);
    return side == Side::receive && bytes_in(own) < bytes_in(data_.results[rank]) ? data_.results[rank] : own;
  }

  // An expression for what a function makes of the bytes that the rank's buffer spans.
  std::string of_range(Side side, const char* what, const std::function<std::int64_t(ByteRange)>& value_of) {
    const auto on_rank = [&](int rank) { return value_of(scope_.memory(rank, side).layout.range); };
    return definitions_.number(scope_.buffer_name(side) + what, context_.per_rank(on_rank));
  }

  std::string for_each_value(Side side, const std::function<Pieces(int rank)>& pieces_on,
                             const std::function<std::string(const Visit&)>& statements, bool with_padding = false) {
    std::vector<Pieces> all = context_.per_rank(pieces_on);
    if (std::ranges::all_of(all, [](const Pieces& own) { return bytes_in(own) == 0; })) return "";
    const std::size_t peers = std::ranges::max(transformed(all, std::ranges::size));
    for (Pieces& own : all) own.resize(own.empty() ? 0 : peers, {{0, &call_.type}});
    const auto of_each = [&](const char* what, const std::function<std::int64_t(const Piece&)>& value_of) {
      return definitions_.number(scope_.buffer_name(side) + what,
                                 transformed(all, [&](const Pieces& own) { return transformed(own, value_of); }));
    };
    const std::string length = of_each("_lengths", [&](const Piece& piece) {
      return with_padding && values_.are_bytes ? piece.block.data_bytes() : values_.count_in(piece.block.data_bytes());
    });
    const std::string offset =
        of_each("_offsets", [&](const Piece& piece) { return piece.block.offset / values_.unit; });
    const std::string position =
        call_.huge ? fmt::format("sample(i, {}, {}, {})", values_.in_an_element, samples_a_block,
                                 of_each("_elements", [](const Piece& piece) { return piece.block.sampled_from; }))
                   : "i";
    std::string index = position;
    if (values_.are_bytes) {
      const auto shape = [&](const Datatype& type) { return "&" + context_.shape(type, with_padding); };
      const std::string is_alt =
          of_each("_is_alt", [&](const Piece& piece) { return piece.block.type != &call_.type; });
      index = fmt::format("offset_of_byte({}, {})",
                          is_alt == "0"   ? shape(call_.type)
                          : is_alt == "1" ? shape(*call_.alt_type)
                                          : is_alt + " ? " + shape(*call_.alt_type) + " : " + shape(call_.type),
                          position);
    }
    const std::string body =
        statements({fmt::format("{}[{}]", variable(side), sum_of({offset, index})),
                    data_.value(of_each("_rows", &Piece::row), sum_of({of_each("_starts", &Piece::start), "i"})),
                    fmt::format("{} %ld{}", values_.are_bytes ? "byte" : "element", peers > 1 ? " of block %d" : ""),
                    position + (peers > 1 ? ", peer" : "")});
    const std::string only =
        definitions_.only_on(transformed(all, [](const Pieces& own) -> std::int64_t { return !own.empty(); }));
    const std::string head = fmt::format("for (long i = 0; {}i < {}; i++)", peers > 1 ? "" : only, length);
    return under(peers > 1 ? fmt::format("for (int peer = 0; {}peer < {}; peer++)", only, peers) : "",
                 std::ranges::count(body, ';') > 1 ? braced(head, body) : under(head, body));
  }

  // A buffer has not a byte more than the call needs, so that a memory checker sees an overflow.
  std::string allocation(Side side) {
    if (!contains(context_.per_rank([&](int rank) { return scope_.memory(rank, side).use != BufferUse::absent; }),
                  true))
      return "";
    const std::int64_t lead = (buffer_lead(context_.c, call_) + values_.unit - 1) / values_.unit;
    const std::string size =
        of_range(side, "_sizes", [&](ByteRange range) { return lead + range.size() / values_.unit; });
    const std::string shift =
        of_range(side, "_shifts", [&](ByteRange range) { return lead - range.low / values_.unit; });
    const std::string bytes = product_of(size, values_.are_bytes ? "1" : "sizeof(" + values_.type + ")");
    const std::string block =
        call_.huge ? fmt::format("calloc({}, 1)", bytes) : fmt::format("filled({}, {})", bytes, filler(side));
    scope_.frees.push_back(fmt::format("free({}{})", variable(side), shift == "0" ? "" : " - (" + shift + ")"));
    return scope_.define(values_.type + "*", scope_.buffer_name(side),
                         shift == "0" ? block : fmt::format("({}*){} + ({})", values_.type, block, shift));
  }

  std::string filling() {
    if (context_.brevity.spares_inputs && !context_.checks_results() && !context_.looks_for(Kind::clobber)) {
      context_.reproducer.has_cut_data = true;
      return "";
    }
    const auto assign = [](const std::string& sign) {
      return [sign](const Visit& at) { return fmt::format("{} = {}{};\n", at.element, sign, at.value); };
    };
    const auto unless_covered = [&](int rank) {
      return bytes_in(input(rank, Side::receive)) < bytes_in(data_.results[rank]) ? data_.results[rank] : Pieces();
    };
    std::string text;
    // What a receive buffer holds at first must not be right by chance, and a faulty reduction may take it in.
    if (context_.checks_results() && !values_.spoiler.empty() && (collective_.reduces() || !context_.brevity.is_terse))
      text = for_each_value(Side::receive, unless_covered, assign(values_.spoiler));
    for (const Side side : sides_) {
      const auto own = [&](int rank) { return input(rank, side); };
      text += for_each_value(side, own, assign(""));
    }
    return text;
  }

  std::string result_check() {
    // Where more than one result is right, the ranks of an Allreduce must still agree.
    const bool must_agree = (values_.likeness == Likeness::truth || values_.likeness == Likeness::rounding) &&
                            collective_.wiring == &wiring::all_to_all && collective_.send.holds == Holds::one &&
                            scope_.shape.ranks > 1 && !scope_.shape.is_inter();
    const bool repeats = scope_.step.times > 1;
    const auto result = [&](int rank) { return data_.results[rank]; };
    const auto printed = [&](const char* name) { return fmt::format(fmt::runtime(values_.printed), name); };
    return for_each_value(Side::receive, result, [&](const Visit& at) {
      return fmt::format("{} found = {}, expected = {};\n", values_.type, at.element, at.value) +
             (must_agree ? "drift += ((long double)found - expected) * (i + 1);\n" : "") +
             complain_if(fmt::format(fmt::runtime(values_.wrong), "found", "expected"),
                         fmt::format("WRONG: rank %d, {0}{1}{2}: expected {3}, found {3}",
                                     scope_.suffix.empty() ? "" : call_.operation.mpi_name() + ", ",
                                     repeats ? "call %d, " : "", at.place, values_.format),
                         with_commas(std::vector<std::string>{repeats ? "rank, call" : "rank", at.arguments,
                                                              printed("expected"), printed("found")}));
    });
  }

  // In place, the input must stay where no result is due, as on rank 0 of an Exscan.
  std::string input_check(Side side) {
    const auto unchanging = [&](int rank) {
      const bool may_change =
          (side == Side::receive && !data_.results[rank].empty()) || (input_is_scratch_ && scope_.has_one_buffer());
      return may_change ? Pieces() : input(rank, side);
    };
    return for_each_value(side, unchanging, [&](const Visit& at) {
      return complain_if(fmt::format(fmt::runtime(values_.unequal), at.element, at.value),
                         fmt::format("CLOBBER: rank %d, {} of {}", at.place, buffer_words(side)),
                         "rank, " + at.arguments);
    });
  }

  // Puts the filler back over the data. Then all of the buffer must hold it.
  std::string gap_check(Side side) {
    const std::vector<std::int64_t> has_gaps = context_.per_rank([&](int rank) -> std::int64_t {
      const RankBuffer& own = scope_.memory(rank, side);
      return own.use != BufferUse::absent && bytes_in(all_data(rank, side)) < own.layout.range.size();
    });
    if (call_.huge || !contains(has_gaps, 1)) return "";
    const auto between_gaps = [&](int rank) { return has_gaps[rank] == 1 ? all_data(rank, side) : Pieces(); };
    const auto blank = [&](const Visit& at) {
      return fmt::format("memset(&{}, {}, sizeof({}));\n", at.element, filler(side), values_.type);
    };
    return for_each_value(side, between_gaps, blank, true) +
           under(fmt::format("for (long i = {}; {}i < {}; i++)", of_range(side, "_lows", &ByteRange::low),
                             definitions_.only_on(has_gaps), of_range(side, "_bytes", &ByteRange::high)),
                 complain_if(fmt::format("((unsigned char*){})[i] != {}", variable(side), filler(side)),
                             "CLOBBER: rank %d, byte %ld of " + buffer_words(side), "rank, i"));
  }

  CScope& scope_;
  const CData data_;
  CContext& context_ = scope_.context;
  CDefinitions& definitions_ = context_.definitions;
  const Call& call_ = scope_.call;
  const Collective& collective_ = scope_.collective;
  const CValues& values_ = data_.values;
  bool input_is_scratch_ = context_.reproducer.code.checked.clobbers_input;
  std::vector<Side> sides_ =
      scope_.has_one_buffer() ? std::vector{Side::receive} : std::vector{Side::send, Side::receive};
};

}  // namespace

CBuffers c_buffers(CScope& scope) { return BufferWriter(scope).write(); }

}  // namespace collcheck
