// What the writers of one exported program, and of one call in it, share.
#pragma once

#include "common/model/plan.hpp"
#include "common/reference/rank_buffers.hpp"
#include "common/reference/reference.hpp"
#include "driver/export/c_text.hpp"
#include "driver/export/reproducer.hpp"

namespace collcheck {

// How far a program goes to be short.
struct Brevity {
  bool is_terse = false;       // it has nothing that its findings can do without
  int columns = 0;             // the values that it keeps of each input; 0 for all, if they are few
  bool spares_inputs = false;  // unless it checks data, its buffers just hold their filler
};

struct CContext {
  Reproducer& reproducer;
  const Case& c;  // the exported one, or a prelude of it
  Brevity brevity;
  CDefinitions& definitions;
  RankPlan plan{c};
  std::map<std::string, Datatype> shaped_types;  // those of which shape() was asked, by their text

  // What `function` gives for each rank of the communicator.
  template <class Function>
  [[nodiscard]] auto per_rank(Function function) const {
    std::vector<decltype(function(0))> all(c.comm_size());
    for (int rank = 0; rank < c.comm_size(); ++rank) all[rank] = function(rank);
    return all;
  }

  // Without a finding, or after a misuse, there is no telling what to look for.
  [[nodiscard]] bool is_open() const { return reproducer.findings.empty() || reproducer.shows(Kind::misuse); }
  [[nodiscard]] bool looks_for(Kind kind) const { return reproducer.shows(kind) || (is_open() && !brevity.is_terse); }

  // Most of SimGrid's bindings discard an algorithm's error code, so only what follows from it can show.
  [[nodiscard]] bool hides_error() const {
    return reproducer.shows(Kind::error_return) && c.target.is_behind_binding();
  }
  [[nodiscard]] bool checks_results() const {
    return is_open() || hides_error() || reproducer.shows(Kind::wrong_result) || reproducer.shows(Kind::uninitialized);
  }

  // The communicator of the calls, and the one that it is made from.
  [[nodiscard]] std::string comm() const {
    return c.has_prelude() || shaping_of(c, 0).into != Shaping::Into::nothing ? "call_comm" : unshaped_comm();
  }
  [[nodiscard]] std::string unshaped_comm() const {
    return c.comm == CommKind::world && c.comms == 1 ? "MPI_COMM_WORLD" : "comm";
  }

  // A statement that makes a call of the checked code.
  [[nodiscard]] std::string checked(const std::string& call) const {
    return looks_for(Kind::error_return) && !hides_error() ? "require(" + call + ");\n" : call + ";\n";
  }

  // An expression that gives a committed handle. That of a derived type must be freed.
  std::string new_handle(const Datatype& type);

  // The name of the type's Shape. Padding is what lies within its scalars, which a call may write.
  std::string shape(const Datatype& type, bool with_padding = false);

  // The name of the function behind a user's op.
  std::string op_function(const Call& call);

  // A statement for each derived type that has a shape, which tries it outside any collective.
  std::string type_checks();
};

// What the writers of one step's call share: each rank's buffers, and the call's local variables.
struct CScope {
  CContext& context;
  const RankStep& step;
  const Call& call = *step.call;
  const Collective& collective = *call.operation.collective;
  CommShape shape = context.c.shape();
  std::vector<RankBuffers> buffers;  // by rank
  bool is_nonblocking = call.operation.form == Form::nonblocking;
  bool has_slots = is_nonblocking && step.times > 1;  // it is pending several times, so each variable is an array
  std::string suffix = step.does == RankStep::Does::round ? "" : fmt::format("_{}", step.calls_before + 1);
  std::string declarations;        // of those arrays
  std::vector<std::string> frees;  // a call for each block on the heap

  // An expression that counts the times that the call is made, if that is `a_pass` on each communicator.
  [[nodiscard]] std::string counter(int a_pass) const {
    return sum_of(
        {product_of(context.c.comms > 1 ? "pass" : "0", std::to_string(a_pass)), step.times > 1 ? "call" : "0"});
  }

  [[nodiscard]] std::string name(const std::string& base) const { return base + suffix + (has_slots ? "[call]" : ""); }

  // Returns the statement that gives it its value.
  std::string define(const std::string& type, const std::string& base, const std::string& value) {
    if (has_slots) declarations += fmt::format("{} {}{}[{}];\n", type, base, suffix, step.times);
    return fmt::format("{}{} = {};\n", has_slots ? "" : type + " ", name(base), value);
  }

  // A broadcast has one buffer for both sides.
  [[nodiscard]] bool has_one_buffer() const { return collective.takes(Parameter::buffer); }
  [[nodiscard]] std::string buffer_name(Side side) const {
    return has_one_buffer() ? "buffer" : side == Side::send ? "sendbuf" : "recvbuf";
  }
  [[nodiscard]] const RankBuffer& memory(int rank, Side side) const {
    return buffers[rank].buffer(has_one_buffer() ? leading_side(call, shape, rank) : side);
  }
};

// The statements on the buffers of a call that moves data.
struct CBuffers {
  std::string allocation;
  std::string filling;
  std::string checks;
};
CBuffers c_buffers(CScope& scope);

// The statements for all the times that a step makes its call.
struct CCall {
  std::string start;
  std::string finish;  // of a nonblocking call; it comes after the start of all the others
};
CCall c_call(CContext& context, const RankStep& step);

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
