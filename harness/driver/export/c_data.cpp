// The data of one call as C. It is all the Reference's: the program computes no input and no result.
#include <cmath>
#include <limits>

#include "driver/export/c_context.hpp"

namespace collcheck {
namespace {

std::string literal_of(const Scalar& scalar, const std::byte* at) {
  const std::vector<std::string> parts = transformed(scalar.fields, [&](const Field& field) {
    return visit_field(field, [&]<class Stored>(Stored) {
      using T = Ordinary<Stored>;
      const auto value = static_cast<T>(load<Stored>(at + field.offset));
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isinf(value) || value == 0)
          return fmt::format("{}{}", std::signbit(value) ? "-" : "", value == 0 ? "0.0" : "INFINITY");
        return fmt::format("{:.{}g}{}", value, std::numeric_limits<T>::max_digits10, sizeof(T) > 8 ? "L" : "");
      } else if constexpr (std::is_same_v<T, std::int64_t>) {
        // Its digits alone are too large for a literal.
        if (value == std::numeric_limits<T>::min()) return std::string("INT64_MIN");
      }
      return fmt::format("{}{}", +value, std::is_same_v<T, std::uint64_t> ? "u" : "");
    });
  });
  if (scalar.group == TypeGroup::complex) return fmt::format("{} + {} * I", parts[0], parts[1]);
  return scalar.group == TypeGroup::pair ? "{" + with_commas(parts) + "}" : parts[0];
}

// The first values of packed data.
std::vector<std::string> literals_of(const CValues& values, std::span<const std::byte> packed, std::int64_t most) {
  std::vector<std::string> all;
  values.call.type.map().for_each_packed_run(std::ssize(packed), [&](const ScalarRun& run) {
    for (std::int64_t at = run.offset; at < run.offset + run.bytes() && std::ssize(all) < most;
         at += run.scalar->size) {
      if (!values.are_bytes) all.push_back(literal_of(*run.scalar, &packed[at]));
      for (const Field& field : run.scalar->fields) {
        for (int byte = 0; values.are_bytes && byte < field.value_bytes && std::ssize(all) < most; ++byte)
          all.push_back(std::to_string(static_cast<int>(packed[at + field.offset + byte])));
      }
    }
  });
  return all;
}

std::string format_of(const Scalar& scalar) {
  const Field& field = scalar.fields[0];
  if (field.representation == Representation::floating)
    return field.width == sizeof(float) ? "%.9g" : field.width == sizeof(double) ? "%.17g" : "%.21Lg";
  const std::string length = scalar.c_type.ends_with("long long") ? "%ll" : field.width == sizeof(long) ? "%l" : "%";
  return length + (field.representation == Representation::signed_integer ? "d" : "u");
}

}  // namespace

CValues::CValues(const CScope& scope) : call(scope.call) {
  const Scalar& scalar = call.type.scalar();
  const Field& first = scalar.fields[0];
  if (are_bytes) {
    for (const ScalarRun& run : call.type.map().runs()) {
      for (const Field& field : run.scalar->fields) in_an_element += run.count * field.value_bytes;
    }
  } else if (scalar.group == TypeGroup::pair) {
    const std::string_view index = scalar.is_fortran ? scalar.c_type : "int";
    type = scope.context.definitions.add(fmt::format("typedef struct {{ {} value; {} index; }} ", scalar.c_type, index),
                                         "Pair", ";\n");
    format = fmt::format("({}, {})", format_of(scalar), scalar.is_fortran ? format_of(scalar) : "%d");
    printed = "{0}.value, {0}.index";
    unequal = "({0}.value != {1}.value || {0}.index != {1}.index)";
  } else if (scalar.group == TypeGroup::complex) {
    type = first.is_quadruple() ? "Complex32" : fmt::format("{} complex", scalar.c_type);
    format = "%.21Lg%+.21Lgi";
    printed = "creall({0}), cimagl({0})";
  } else {
    type = scalar.c_type;
    format = format_of(scalar);
    if (first.is_quadruple()) printed = "(long double){0}";
  }
  if (!are_bytes && (scalar.group == TypeGroup::pair || first.representation == Representation::floating)) spoiler = "";
  if (likeness == Likeness::truth) spoiler = "!";
  wrong = likeness == Likeness::truth ? "!{0} != !{1}" : unequal;
  if (likeness != Likeness::rounding) return;
  const double epsilon =
      visit_field(first, []<class T>(T) { return static_cast<double>(std::numeric_limits<Ordinary<T>>::epsilon()); });
  wrong = "!(({0} > {1} ? {0} - {1} : {1} - {0}) <= {1} * " + fmt::format("{:.6e})", 2 * scope.shape.ranks * epsilon);
}

CData::CData(const CScope& scope) : values(scope), scope_(scope) {
  const int times = scope.step.times;
  std::vector<std::string> tables;
  std::size_t height = 0;
  for (int turn = 0; turn < tables_; ++turn) {
    const std::int64_t index = turn / times * context_.plan.calls + scope.step.calls_before + turn % times;
    const Reference reference(scope.call, scope.shape, data_seed(context_.c, index));
    const Rows rows = find_pieces(reference);
    if (turn == 0) choose_form(rows);
    tables.push_back(table_of(rows));
    height = rows.size();
  }
  const char* row = !scope.collective.reduces() ? "block that is sent"
                    : context_.checks_results() ? "rank's input, then the results"
                                                : "rank's input";
  const std::string comment =
      is_pooled_ ? "The ranks' inputs are drawn from these values."
                 : fmt::format("A row for each {}.{}", row, tables_ > 1 ? " Calls take turns with the tables." : "");
  const std::string bounds = is_pooled_ ? "[]" : fmt::format("{}[{}][{}]", tables_ > 1 ? "[]" : "", height, width_);
  name_ = context_.definitions.add(
      fmt::format("// {}\nstatic const {} ", comment, values.type), "data",
      fmt::format("{} = {};\n", bounds, tables_ > 1 ? "{" + with_commas(tables) + "}" : tables.front()));
}

CData::Rows CData::find_pieces(const Reference& reference) {
  const Call& call = scope_.call;
  const bool reduces = scope_.collective.reduces();
  Rows rows;
  // Makes the last row reach over a block whose data starts `skip` bytes into it.
  const auto in_last_row = [&](const Block& block, std::int64_t skip) {
    rows.back() = {rows.back().data(), std::max<std::size_t>(rows.back().size(), skip + block.data_bytes())};
    return Piece{block, std::ssize(rows) - 1, values.count_in(skip)};
  };
  inputs = context_.per_rank([&](int rank) {
    Pieces pieces;
    if (!takes_part(call, scope_.shape, rank, Side::send)) return pieces;
    const Layout layout = passes_in_place(call, rank, Side::send) ? in_place_input(call, scope_.shape, rank)
                                                                  : scope_.buffers[rank].buffer(Side::send).layout;
    for (int index = 0; index < std::ssize(layout.blocks); ++index) {
      const std::byte* packed = reference.input(rank, index);
      if (index == 0 || !(reduces || call.displs == Displacements::overlapping)) rows.emplace_back(packed, 0);
      pieces.push_back(in_last_row(layout.blocks[index], packed - rows.back().data()));
    }
    // A reduction's blocks adjoin, so one piece does for all unless they are sampled.
    for (; reduces && !call.huge && pieces.size() > 1; pieces.pop_back())
      pieces.front().block.count += pieces.back().block.count;
    return pieces;
  });
  const std::size_t input_rows = rows.size();
  const Pattern pattern = scope_.collective.pattern(scope_.shape, call.root);
  results = context_.per_rank([&](int rank) {
    const RankBuffer& buffer = scope_.buffers[rank].buffer(Side::receive);
    const std::vector<Edge> edges = pattern.edges_into(rank);
    if (buffer.use != BufferUse::output || edges.empty()) return Pieces();
    if (reduces) {
      const Edge& edge = edges.front();
      const std::int64_t skip = reference.input(edge.sender, edge.send_block) - reference.input(edge.sender, 0);
      const std::byte* fold = reference.expected(rank, 0) - skip;
      if (fold != rows.back().data()) rows.emplace_back(fold, 0);
      return Pieces{in_last_row(buffer.layout.blocks.front(), skip)};
    }
    Pieces pieces(buffer.layout.blocks.size(), {{0, &call.type}});
    for (const Edge& edge : edges)
      pieces[edge.receive_block] = {buffer.layout.blocks[edge.receive_block], inputs[edge.sender][edge.send_block].row};
    return pieces;
  });
  if (!context_.checks_results()) rows.resize(input_rows);
  return rows;
}

void CData::choose_form(const Rows& rows) {
  constexpr std::int64_t most_values = 256;
  constexpr int usual_columns = 13;
  constexpr int rows_in_a_pool = 3;
  // Three tables show data that is left from the call before, or from the one before that.
  const int turns = std::min(3, scope_.step.times * context_.c.comms);
  std::int64_t all_values = 0;
  for (const auto& row : rows) {
    length_ = std::max(length_, values.count_in(std::ssize(row)));
    all_values += values.count_in(std::ssize(row));
  }
  const std::int64_t cells = turns * std::ssize(rows) * length_;
  const std::int64_t columns = context_.brevity.columns > 0 ? context_.brevity.columns : usual_columns;
  const bool can_pool = !scope_.collective.reduces() || !context_.checks_results();
  const bool is_whole = (context_.brevity.columns == 0 && cells <= most_values) ||
                        (can_pool ? cells <= rows_in_a_pool * columns : length_ <= columns);
  is_pooled_ = !is_whole && can_pool;
  width_ = is_whole ? length_ : is_pooled_ ? std::min(all_values, rows_in_a_pool * columns) : columns;
  tables_ = is_whole ? turns : 1;
  context_.reproducer.has_cut_data |= !is_whole && all_values > 0;
}

std::string CData::table_of(const Rows& rows) const {
  std::vector<std::string> items;
  for (const auto& row : rows) {
    if (is_pooled_) append(items, literals_of(values, row, width_ - std::ssize(items)));
    if (!is_pooled_) items.push_back("{" + with_commas(literals_of(values, row, width_)) + "}");
  }
  return "{" + with_commas(items) + "}";
}

std::string CData::value(const std::string& row, const std::string& position) const {
  const std::string turn = scope_.counter(scope_.step.times);
  if (tables_ > 1) return fmt::format("{}[({}) % {}][{}][{}]", name_, turn, tables_, row, position);
  if (!is_pooled_ && width_ == length_) return fmt::format("{}[{}][{}]", name_, row, position);
  // With a period, data that is misplaced by a multiple of it would look right.
  const std::string index = sum_of({is_pooled_ ? product_of(row, std::to_string(length_)) : "0", position, turn});
  return fmt::format("{}{}[{} % 65521 % {}]", name_, is_pooled_ ? "" : "[" + row + "]", product_of(index, "40499"),
                     width_);
}

}  // namespace collcheck
