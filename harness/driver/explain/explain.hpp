// Where the wrong element of a result has come from.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/layout.hpp"
#include "common/model/observation.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {

struct Origin {
  enum class Type {
    input,
    former,    // what the receive buffer held before the call, where that is no input
    gap,       // a byte of a caller's buffer that is no data
    unset,     // scratch that nobody wrote
    constant,  // such as the zeros that a sum starts from
    unseen,    // it was written in a way that the trace does not show
  };
  Type type = Type::unseen;
  std::int64_t call = 0;
  int rank = 0;
  int block = 0;
  std::int64_t offset = 0;  // in the block's packed data

  auto operator<=>(const Origin&) const = default;
};

using Origins = std::vector<Origin>;

bool has_type(const Origins& origins, Origin::Type type);

enum class Diagnosis { missing, doubled, misordered, misplaced, stale, unwritten, unset, unknown };

const char* name_of(Diagnosis diagnosis);

// The arguments of the case's call number `index`.
const Call& call_at(const Case& c, std::int64_t index);

// The scalar that holds a byte of a block's packed data, and where that byte lies from the buffer's origin.
struct Spot {
  const Scalar* scalar = nullptr;
  std::int64_t address = 0;
};
Spot spot_in(const Block& block, std::int64_t offset);

// A place in one rank's result, and what must be there.
class ResultPlace {
 public:
  ResultPlace(const Case& c, int rank, std::int64_t call, int block, std::int64_t offset);

  [[nodiscard]] const Case& c() const { return *case_; }
  [[nodiscard]] const Call& call() const { return call_at(*case_, former_.call); }
  [[nodiscard]] const Origin& former() const { return former_; }
  [[nodiscard]] const Origins& due() const { return due_; }
  [[nodiscard]] const Spot& spot() const { return spot_; }

  // What was there before the call: in place, an input.
  [[nodiscard]] Origin before_the_call() const;

  // Whether the op picks one operand, or its truth, so that a result does not show which others it has met.
  [[nodiscard]] bool op_selects() const;

  // "element 2 of block 1 on rank 0"
  [[nodiscard]] std::string name() const;

  // "rank 2's operand", "the sum of ranks 0 and 1"
  [[nodiscard]] std::string content(const Origins& origins) const;

 private:
  [[nodiscard]] std::string name_of_alike(const Origins& origins) const;

  const Case* case_;
  Origin former_;
  Origins due_;
  Spot spot_;
};

// What the caller had put at an address, counted from the origin of one of its buffers.
Origin origin_at(const Case& c, std::int64_t call, int rank, Side side, std::int64_t address);

struct Judgement {
  Diagnosis diagnosis = Diagnosis::unknown;
  std::string summary;  // empty if the origins are as good as the due ones
  Origins absent;       // due, and not among the origins
};

// In place, an input may come back to where it was, and only a trace shows that it has been written there.
Judgement judge_origins(const ResultPlace& place, const Origins& origins, bool is_known_written = false);

// For a place that still holds what it did before the call.
Judgement never_written(const ResultPlace& place);

// For one whose `absent` operands are known to have been left out, whatever has become of the others.
Judgement lacking(const ResultPlace& place, const Origins& absent);

// What the op makes of the data at those origins, in the place's own case.
std::vector<std::byte> value_from(const ResultPlace& place, const Origins& origins);

// What another run has put in the same place: an empty value if it was right, and nothing if there is no telling.
using ValueInRun = std::function<std::optional<std::vector<std::byte>>(const Case&)>;

// Runs the case with other inputs, a few times. Nothing, unless just one way explains all values, and chance does not.
std::optional<Origins> origins_by_values(const ResultPlace& place, const std::vector<std::byte>& found,
                                         const ValueInRun& value_in);

struct TracedExplanation {
  std::optional<Judgement> judgement;  // nothing if the trace has a hole that the values may fill
  Explanation explanation;             // its steps and its culprit
};

// `entry` is the location of the checked function, for what it fails to do; empty if that is not known.
TracedExplanation explain_by_trace(const Flow& flow, const ResultPlace& place, const std::vector<std::byte>& found,
                                   Symbolizer& symbolizer, const std::string& entry);

}  // namespace collcheck
