// The data of one call as C. It is all the Reference's: the program computes no input and no result.
#pragma once

#include "common/reference/fold.hpp"
#include "driver/export/c_context.hpp"

namespace collcheck {

// How values are written, compared and printed. A value is an element of a predefined type. With derived or mixed
// types, or a user's op, it is a byte of data, and padding is none.
struct CValues {
  explicit CValues(const CScope& scope);

  const Call& call;
  Likeness likeness = likeness_of_results(call);
  bool are_bytes = call.type.is_derived() || call.alt_type.value_or(call.type) != call.type ||
                   (call.operation->reduces() ? is_user_op(call.op) : call.extreme_values);
  int unit = are_bytes ? 1 : call.type.scalar().size;  // the size of `type`
  std::int64_t in_an_element = are_bytes ? 0 : 1;
  std::string type = "unsigned char";
  std::string format = "0x%02x";
  std::string printed = "{0}";         // the arguments of that format, for the value {0}
  std::string unequal = "{0} != {1}";  // a condition
  std::string wrong;                   // likewise: the result {0} does not pass for {1}
  std::string spoiler = "~";           // an operator; none where a buffer's filler cannot be right by chance

  // For whole elements of the call's type, packed.
  [[nodiscard]] std::int64_t count_in(std::int64_t bytes) const {
    return bytes == 0 ? 0 : bytes / call.type.map().size() * in_an_element;
  }
};

// A block of a buffer, and where its values start in the table.
struct Piece {
  Block block;
  std::int64_t row = 0;
  std::int64_t start = 0;
};
using Pieces = std::vector<Piece>;

// The table of values. A row is one block that is sent; in a reduction, all that one rank puts in, or one fold of such
// rows. Every op works value by value, so if all rows take their values from the same few columns, each result is still
// the right one. Where no fold is looked at, all rows can draw on one pool. That keeps a large case small.
class CData {
 public:
  explicit CData(const CScope& scope);

  const CValues values;
  std::vector<Pieces> inputs;   // by rank, wherever they lie
  std::vector<Pieces> results;  // likewise; the block of a neighbour that is not there is empty

  // From expressions to an expression.
  [[nodiscard]] std::string value(const std::string& row, const std::string& position) const;

 private:
  using Rows = std::vector<std::span<const std::byte>>;

  Rows find_pieces(const Reference& reference);
  void choose_form(const Rows& rows);
  [[nodiscard]] std::string table_of(const Rows& rows) const;

  const CScope& scope_;
  CContext& context_ = scope_.context;
  std::string name_;
  std::int64_t length_ = 1;  // of the longest row
  std::int64_t width_ = 1;   // of the table
  int tables_ = 1;           // with which the calls take turns
  bool is_pooled_ = false;
};

}  // namespace collcheck
