// What the writers of one exported program, and of one call in it, share.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "common/model/plan.hpp"
#include "common/reference/rank_buffers.hpp"
#include "driver/export/c_text.hpp"
#include "driver/export/c_types.hpp"
#include "driver/export/reproducer.hpp"

namespace collcheck {

inline std::string prefix_of(Side side) { return side == Side::send ? "send" : "recv"; }

// How far a program goes to be short.
struct Brevity {
  bool is_terse = false;       // it has nothing that its findings can do without
  int columns = 0;             // the values that it keeps of each input; 0 for all, if they are few
  bool spares_inputs = false;  // unless it checks data, its buffers just hold their filler
};

struct CContext {
  // The case is the exported one, or a prelude of it.
  CContext(const Reproducer& exported, const Case& own, Brevity wanted, CDefinitions& all)
      : reproducer(exported), c(own), brevity(wanted), definitions(all) {}

  const Reproducer& reproducer;
  const Case& c;
  Brevity brevity;
  CDefinitions& definitions;
  RankPlan plan{c};
  CExpressions expressions{c.comm_size(), definitions};
  CTypes types{definitions};
  bool has_cut_data = false;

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

  [[nodiscard]] std::string comm() const {
    const Shaping::Into into = shaping_of(c, 0).into;
    if (c.has_prelude() || into == Shaping::Into::duplicate) return "later";
    return c.intercomm ? "intercomm" : into != Shaping::Into::nothing ? "topology" : unshaped_comm();
  }
  [[nodiscard]] std::string unshaped_comm() const {
    return c.comm == CommKind::world && c.comms == 1 ? "MPI_COMM_WORLD" : "comm";
  }

  // A statement that makes a call of the checked code.
  [[nodiscard]] std::string checked(const std::string& call) const {
    return looks_for(Kind::error_return) && !hides_error() ? "require(" + call + ");\n" : call + ";\n";
  }
};

// What the writers of one step's call share: each rank's buffers, and the call's local variables.
struct CScope {
  CScope(CContext& program, const RankStep& own) : context(program), step(own) {
    for (int rank = 0; rank < shape.ranks; ++rank) buffers.emplace_back(call, shape, rank);
  }

  CContext& context;
  const RankStep& step;
  const Call& call = *step.call;
  const Collective& collective = *call.operation.collective;
  CommShape shape = context.c.shape();
  std::vector<RankBuffers> buffers;
  bool is_nonblocking = call.operation.form == Form::nonblocking;
  bool has_slots = is_nonblocking && step.times > 1;  // it is pending several times, so each variable is an array
  std::string suffix = step.does == RankStep::Does::round ? "" : fmt::format("_{}", step.calls_before + 1);
  std::string declarations;                  // of those arrays
  std::vector<std::string> allocated;        // what to free
  std::map<std::string, std::string> lists;  // arrays of counts, displacements and types, by their parameter's name

  [[nodiscard]] const RankBuffer& buffer(int rank, Side side) const {
    return buffers[static_cast<std::size_t>(rank)].buffer(side);
  }
  [[nodiscard]] SideArguments arguments(int rank, Side side) const {
    return side_arguments(context.c, call, rank, side, buffer(rank, side).layout);
  }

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

  // The expression for one of the call's own types.
  [[nodiscard]] std::string handle(const Datatype& type) const {
    return type.is_derived() ? name(&type == &call.type ? "type" : "alt_type") : context.types.handle(type);
  }

  // The text for the call's `alt_type` where the expression `is_alt` holds, and otherwise that for its `type`.
  [[nodiscard]] std::string either(const std::string& is_alt,
                                   const std::function<std::string(const Datatype&)>& text_of) const {
    if (is_alt == "0" || !call.alt_type) return text_of(call.type);
    if (is_alt == "1") return text_of(*call.alt_type);
    return fmt::format("{} ? {} : {}", is_alt, text_of(*call.alt_type), text_of(call.type));
  }

  // A broadcast has one buffer for both sides.
  [[nodiscard]] bool has_one_buffer() const { return collective.takes(Parameter::buffer); }
  [[nodiscard]] std::string buffer_name(Side side) const {
    return has_one_buffer() ? "buffer" : prefix_of(side) + "buf";
  }
  [[nodiscard]] const RankBuffer& memory(int rank, Side side) const {
    return buffer(rank, has_one_buffer() ? leading_side(call, shape, rank) : side);
  }
};

}  // namespace collcheck
