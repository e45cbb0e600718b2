// From what an engine saw to what is wrong.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/model/case.hpp"
#include "driver/symbols/site.hpp"

namespace collcheck {

// Of a wrong result that is the op's doing, whichever collective uses it.
inline Site site_of_ops() { return Site::of_function("MPI_Reduce_local"); }

// Two faults with the same signature are taken for one, unless they need different things.
struct Signature {
  Kind kind = Kind::crash;
  Site site;

  auto operator<=>(const Signature&) const = default;
};

// One thing that a rank did on the way to a fault.
struct Step {
  int rank = 0;
  std::string location;  // as Frame::location gives it; empty if unknown
  std::string what;      // it goes on from "rank 3 "
  bool is_key = false;   // it is here that things go wrong, so reports quote its line
  bool is_call = false;  // of the function in which the rank's next step lies
};

// How a fault came about.
struct Explanation {
  std::string diagnosis;  // of wrong data: "missing", "doubled", ...
  std::string summary;    // a sentence
  std::vector<Step> steps;
  Stack culprit;  // the one place at which the data goes wrong or is lost; empty unless that is certain
};

// A place of a symptom, as reports show it.
struct NamedPlace {
  std::string_view role;
  std::vector<Frame> frames;  // never empty

  // "allocated in helper at f.c:3, called in f at f.c:12"
  [[nodiscard]] std::string text() const;
};

struct Fault {
  Signature signature;
  std::string location;  // of the site, if it has one
  Symptom symptom;
  std::vector<NamedPlace> places;
  Explanation explanation;
};

// The cases that a process had run before another. All verdicts of a batch share one list.
struct EarlierCases {
  std::shared_ptr<const std::vector<Case>> batch;
  std::span<const Case> cases;
};

struct Verdict {
  Refusal refusal;
  std::vector<Fault> faults;
  bool binding_involved = false;
  Trace trace;
  Feedback feedback;
  EarlierCases earlier;  // only if it has failed
  bool had_long_limits = false;
  bool was_costly = false;  // it has failed by running out of time, or so that real ranks must be launched again

  [[nodiscard]] const Fault* find(const Signature& signature) const;
  [[nodiscard]] bool failed() const { return !faults.empty(); }
  [[nodiscard]] bool timed_out() const { return failed() && faults.back().symptom.timed_out; }
  [[nodiscard]] bool passed() const { return refusal.empty() && !failed(); }
};

// Whether the site names the mistake itself, so that all cases that show it there are one fault.
bool is_named_by_site(Kind kind, const TargetName& target);

// The same fault, once unset memory is known to be behind it.
Signature as_uninitialized(const Signature& seen);

std::string entry_function(const TargetName& target);

// The site of a fault that belongs to no one place.
inline Site entry_site(const TargetName& target) { return Site::of_function(entry_function(target)); }

// From what the ranks of a deadlock have posted to who waits for whom, and why.
Explanation explain_waiting(const Symptom& symptom, Symbolizer& symbolizer);

// Drops symptoms that follow from an earlier one, and names the rest.
Verdict judge(const TargetName& target, Observation observation, Symbolizer& symbolizer);

}  // namespace collcheck
