#include "driver/export/c_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace collcheck {
namespace {

constexpr std::int64_t most_values = 256;
constexpr int usual_columns = 13;
constexpr int rows_in_a_pool = 3;

// Enough to show data that is left from the call before, or from the one before that.
constexpr int most_tables = 3;

std::string literal_of(const Scalar& scalar, const std::byte* at) {
  std::vector<std::string> parts;
  for (const Field& field : scalar.fields) {
    parts.push_back(visit_field(field, [&]<class Stored>(Stored) {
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
    }));
  }
  if (scalar.group == TypeGroup::complex) return fmt::format("{} + {} * I", parts[0], parts[1]);
  return scalar.group == TypeGroup::pair ? fmt::format("{{{}}}", fmt::join(parts, ", ")) : parts[0];
}

std::string format_of(const Scalar& scalar) {
  const Field& field = scalar.fields[0];
  if (field.representation == Representation::floating)
    return field.width == sizeof(float) ? "%.9g" : field.width == sizeof(double) ? "%.17g" : "%.21Lg";
  return fmt::format("%{}{}",
                     scalar.c_type.ends_with("long long") ? "ll"
                     : field.width == sizeof(long)        ? "l"
                                                          : "",
                     field.representation == Representation::signed_integer ? "d" : "u");
}

}  // namespace

CValues::CValues(const CScope& scope) : call(scope.call) {
  if (likeness == Likeness::truth) spoiler = "!";
  if (are_bytes) {
    for (const ScalarRun& run : call.type.map().runs()) {
      for (const Field& field : run.scalar->fields) in_an_element += run.count * field.value_bytes;
    }
    return;
  }
  const Scalar& scalar = call.type.scalar();
  const bool is_quadruple = scalar.fields[0].is_quadruple();
  in_an_element = 1;
  type = scalar.c_type;
  format = format_of(scalar);
  if (scalar.group == TypeGroup::pair || scalar.fields[0].representation == Representation::floating) spoiler = "";
  if (scalar.group == TypeGroup::pair) {
    type = "Pair" + scope.suffix;
    scope.context.definitions.add(type, fmt::format("typedef struct {{ {} value; {} index; }} {};\n", scalar.c_type,
                                                    scalar.is_fortran ? scalar.c_type : "int", type));
    format = fmt::format("({}, {})", format, scalar.is_fortran ? format : "%d");
    printed = "{0}.value, {0}.index";
    unequal = "({0}.value != {1}.value || {0}.index != {1}.index)";
  } else if (scalar.group == TypeGroup::complex) {
    type = is_quadruple ? "Complex32" : type + " complex";
    format = "%.21Lg%+.21Lgi";
    printed = "creall({0}), cimagl({0})";
  } else if (is_quadruple) {
    printed = "(long double){0}";
  }
}

std::vector<std::string> CValues::literals(const std::byte* packed, std::int64_t bytes, std::int64_t most) const {
  std::vector<std::string> all;
  call.type.map().for_each_run(bytes, [&](const ScalarRun& run) {
    for (std::int64_t left = run.count; left > 0 && std::ssize(all) < most; --left, packed += run.scalar->size) {
      if (!are_bytes) {
        all.push_back(literal_of(*run.scalar, packed));
        continue;
      }
      for (const Field& field : run.scalar->fields) {
        for (int at = field.offset; at < field.offset + field.value_bytes && std::ssize(all) < most; ++at)
          all.push_back(std::to_string(static_cast<int>(packed[at])));
      }
    }
  });
  return all;
}

std::string CValues::differ(int ranks) const {
  if (likeness == Likeness::truth) return "!found != !expected";
  if (likeness != Likeness::rounding) return fmt::format(fmt::runtime(unequal), "found", "expected");
  const long double epsilon = visit_field(call.type.scalar().fields[0], []<class T>(T) {
    return static_cast<long double>(std::numeric_limits<Ordinary<T>>::epsilon());
  });
  return fmt::format("!((found > expected ? found - expected : expected - found) <= {:.6e} * expected)",
                     static_cast<double>(2 * ranks * epsilon));
}

CData::CData(const CScope& scope)
    : values(scope), scope_(scope), name_("data" + scope.suffix), turn_(scope.counter(scope.step.times)) {
  const Case& c = context_.c;
  const int times = scope.step.times;
  std::vector<std::string> tables;
  std::size_t height = 0;
  for (int turn = 0; turn < tables_; ++turn) {
    const std::int64_t index = turn / times * context_.plan.calls + scope.step.calls_before + turn % times;
    const Reference reference(scope.call, scope.shape, data_seed(c, index));
    const std::vector<Row> rows = find_places(reference);
    if (turn == 0) choose_form(rows, times * c.comms);
    tables.push_back(table_of(rows));
    height = rows.size();
  }
  const char* row = !scope.collective.reduces() ? "block that is sent"
                    : context_.checks_results() ? "rank's input, then the results"
                                                : "rank's input";
  const std::string comment = is_pooled_ ? "// The ranks' inputs are drawn from these values.\n"
                                         : fmt::format("// A row for each {}.{}\n", row,
                                                       tables_ > 1 ? " Calls take turns with the tables." : "");
  const std::string bounds = is_pooled_ ? "[]" : fmt::format("{}[{}][{}]", tables_ > 1 ? "[]" : "", height, width_);
  context_.definitions.add(
      name_, fmt::format("{}static const {} {}{} = {};\n", context_.brevity.is_terse ? "" : comment, values.type, name_,
                         bounds, tables_ > 1 ? fmt::format("{{{}}}", fmt::join(tables, ", ")) : tables.front()));
}

std::vector<CData::Row> CData::find_places(const Reference& reference) {
  const CommShape& shape = scope_.shape;
  const Collective& collective = scope_.collective;
  const bool overlap = scope_.call.displs == Displacements::overlapping;
  std::vector<Row> rows;
  inputs_ = results_ = std::vector<std::vector<Place>>(static_cast<std::size_t>(shape.ranks));
  for (int rank = 0; rank < shape.ranks; ++rank) {
    if (!takes_part(scope_.call, shape, rank, Side::send)) continue;
    std::vector<Place>& blocks = inputs_[static_cast<std::size_t>(rank)];
    for (int block = 0; const std::int64_t size : input_sizes(scope_.call, shape, rank)) {
      if (block == 0 || !(collective.reduces() || overlap)) rows.push_back({reference.input(rank, block), 0});
      const std::int64_t start = overlap ? 0 : rows.back().bytes;
      if (block == 0 || !collective.reduces() || scope_.call.huge)
        blocks.push_back({static_cast<int>(rows.size()) - 1, values.count_in(start)});
      rows.back().bytes = std::max(rows.back().bytes, start + size);
      ++block;
    }
  }
  const Pattern pattern = collective.pattern(shape, scope_.call.root);
  for (int rank = 0; rank < shape.ranks && context_.checks_results(); ++rank) {
    std::vector<Place>& blocks = results_[static_cast<std::size_t>(rank)];
    for (const Edge& edge : pattern.edges_into(rank)) {
      const std::vector<Place>& sent = places(edge.sender, Side::send);
      if (!collective.reduces()) {
        const auto block = static_cast<std::size_t>(edge.receive_block);
        blocks.resize(std::max(blocks.size(), block + 1));
        blocks[block] = sent[static_cast<std::size_t>(edge.send_block)];
        continue;
      }
      // A fold is found by the first of its edges.
      const std::int64_t start = reference.input(edge.sender, edge.send_block) - reference.input(edge.sender, 0);
      const std::byte* fold = reference.expected(rank, edge.receive_block) - start;
      if (fold != rows.back().packed) rows.push_back({fold, rows[static_cast<std::size_t>(sent.front().row)].bytes});
      blocks.push_back({static_cast<int>(rows.size()) - 1, values.count_in(start)});
      break;
    }
  }
  return rows;
}

void CData::choose_form(const std::vector<Row>& rows, int turns) {
  for (const Row& row : rows) length_ = std::max(length_, values.count_in(row.bytes));
  const std::int64_t all_rows = std::ssize(rows) * std::min(most_tables, turns);
  const int columns = context_.brevity.columns > 0 ? context_.brevity.columns : usual_columns;
  const bool can_pool = !scope_.collective.reduces() || !context_.checks_results();
  const bool is_whole = (context_.brevity.columns == 0 && all_rows * length_ <= most_values) ||
                        (can_pool ? all_rows * length_ <= rows_in_a_pool * columns : length_ <= columns);
  std::int64_t all_values = 0;
  for (const Row& row : rows) all_values += values.count_in(row.bytes);
  is_pooled_ = !is_whole && can_pool;
  width_ = is_whole ? length_ : is_pooled_ ? std::min<std::int64_t>(all_values, rows_in_a_pool * columns) : columns;
  tables_ = is_whole ? std::min(most_tables, turns) : 1;
  context_.has_cut_data |= !is_whole && all_values > 0;
}

std::string CData::table_of(const std::vector<Row>& rows) const {
  std::vector<std::string> items;
  for (const Row& row : rows) {
    const std::vector<std::string> literals =
        values.literals(row.packed, row.bytes, is_pooled_ ? width_ - std::ssize(items) : width_);
    if (is_pooled_) {
      items.insert(items.end(), literals.begin(), literals.end());
    } else {
      items.push_back(fmt::format("{{{}}}", fmt::join(literals, ", ")));
    }
  }
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string CData::value(const std::string& row, const std::string& position) const {
  if (!is_pooled_ && width_ == length_) {
    const bool wraps = context_.c.comms > 1 || context_.c.calls > tables_;
    const std::string table = wraps ? fmt::format("[({}) % {}]", turn_, tables_) : "[" + turn_ + "]";
    return fmt::format("{}{}[{}][{}]", name_, tables_ > 1 ? table : "", row, position);
  }
  // With a period, data that is misplaced by a multiple of it would look right.
  const std::string index = sum_of({is_pooled_ ? product_of(row, std::to_string(length_)) : "0", position, turn_});
  return fmt::format("{}{}[{} % 65521 % {}]", name_, is_pooled_ ? "" : "[" + row + "]", product_of(index, "40499"),
                     width_);
}

}  // namespace collcheck
