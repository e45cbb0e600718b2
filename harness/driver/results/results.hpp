// What a command has found, as every report format gets it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/judge/judge.hpp"
#include "driver/suppress/entry.hpp"
#include "driver/suppress/suppressions.hpp"

namespace collcheck {

// The lines of the user's sources that a target's function can reach, and which of them its cases have.
struct Coverage {
  enum class Reach {
    none,
    by_failure,  // only once an allocation or an MPI call has failed
    by_cases,
  };
  using Lines = std::map<int, Reach>;

  // A line that several branches or targets share counts by the one that has got furthest.
  void add(const std::string& file, int line, Reach reach) {
    Reach& known = files[file][line];
    known = std::max(known, reach);
  }

  [[nodiscard]] int lines() const { return lines(Reach::none) + lines(Reach::by_failure) + lines(Reach::by_cases); }

  [[nodiscard]] int lines(Reach wanted) const {
    int count = 0;
    for (const auto& [file, own] : files) {
      for (const auto& [line, reach] : own) count += static_cast<int>(reach == wanted);
    }
    return count;
  }

  // "ring.c:88". With `as_ranges`, those that no other line of code lies between are one: "ring.c:88-91".
  [[nodiscard]] std::vector<std::string> places(Reach wanted, bool as_ranges) const;

  std::map<std::string, Lines> files;
};

// One way to set off a fault.
struct Trigger {
  Case c;
  Conditions needs;
};

// A leak happens once for the process, or again for each of these.
enum class LeakGrowth { once, communicator, call };

const char* name_of(LeakGrowth growth);

// How often fresh processes showed a fault that they do not show every time.
struct Showings {
  int shown = 0;
  int tries = 0;
};

struct Finding {
  Case c;                           // the smallest known; its target is the finding's
  Fault fault;                      // as that case shows it
  std::optional<Conditions> needs;  // unknown if the case was not shrunk
  bool has_sure_needs = false;      // otherwise they will do for an entry, but are not told as the cause's
  Conditions shared;                // the triggers that all its failing cases have, needed or not
  Conditions untried;               // no case of the run lacks these, as under --set, so they may be needs too
  std::optional<LeakGrowth> growth;
  std::int64_t seen = 1;
  std::int64_t out_of = 0;                 // 0 if the case was given, not generated
  bool confirmed = true;                   // false only in a run that ended early
  std::optional<std::size_t> suppression;  // an index into Results::suppressions
  Trace trace;
  std::vector<Trigger> other_triggers;
  std::optional<Showings> unsteady;
  std::string regression;  // the "file:line" that has the case as passed, although an entry covers the fault
  Stack usual_release;     // of a leak: where other blocks from its site are freed, if that was seen

  [[nodiscard]] Kind kind() const { return fault.signature.kind; }
  [[nodiscard]] bool is_new() const { return !suppression; }

  // Its own case and needs, and then the other ways to set it off.
  [[nodiscard]] std::vector<Trigger> triggers() const;

  // Whether it needs something of the nodes. Where its needs are unknown, whether ranks of its case share one.
  [[nodiscard]] bool may_depend_on_nodes() const;

  // "rank 0 (root, alone on node 0) never frees 4 bytes, again on every call"
  [[nodiscard]] std::string headline() const;

  // One line on what is wrong: its explanation if it has one, or else the headline.
  [[nodiscard]] std::string summary() const;

  // What there is to say besides those two and the places, a line each.
  [[nodiscard]] std::vector<std::string> details() const;

  // The headline, the explanation, the places and the details, a line each.
  [[nodiscard]] std::vector<std::string> message_lines() const;
};

// One mistake in the code, which one edit would mend.
struct Cause {
  std::string id;
  std::string location;               // the line at fault if it is known, or else where it shows
  SourceLine source;                  // the same, or else its target's first line; without a file if neither is known
  std::vector<std::size_t> findings;  // indexes into Results::findings, the most telling first
  std::vector<Conditions> needs;      // alternatives; none if they are unknown
  bool is_plain = false;              // it shows with a predefined type and op, on the world, with nothing injected
  bool is_new = false;
};

// The account of one target. Each case that was asked for has passed, has failed, lies outside the contract or is
// unchecked. The exit status, the word "clean", JUnit's verdict and the record of --only-changed follow from it alone.
struct Tally {
  TargetName target;
  bool named = false;  // the user named or made it, so it must be checked
  std::int64_t passed = 0;
  std::int64_t failed = 0;
  std::int64_t outside = 0;
  std::int64_t unchecked = 0;
  std::map<Refusal, std::int64_t> refusals;  // the first few reasons for each of those two
  std::vector<std::string> doubts;           // what stands against its verdict as a whole
  std::string remark;
  std::optional<std::int64_t> drawn;  // of its cases, by a `run`
  Coverage coverage;

  [[nodiscard]] std::int64_t unsupported() const { return outside + unchecked; }
  [[nodiscard]] std::int64_t checked() const { return passed + failed; }
  [[nodiscard]] std::int64_t cases() const { return checked() + unsupported(); }
  void count(const Refusal& refusal, std::int64_t times = 1);
  [[nodiscard]] std::string commonest_refusal(bool of_unchecked) const;

  // Why it cannot be vouched for, a line each. There is none only if all that was asked of it was checked.
  [[nodiscard]] std::vector<std::string> shortfalls() const;
  [[nodiscard]] bool is_whole() const { return shortfalls().empty(); }
};

struct SuppressionUse {
  Suppression entry;
  bool is_shipped = false;
  bool in_scope = false;  // its target was run
  bool can_show = true;   // its fault, with this run's engine and tool
  std::int64_t matches = 0;
  std::string file;
  bool is_dropped = false;  // from that file, by this run

  [[nodiscard]] bool is_unused() const {
    return in_scope && can_show && matches == 0 && !entry.is_unsteady() && !is_dropped;
  }
};

// How often the blocks of one allocation site were released at one free site, on one kind of rank.
struct Pairing {
  std::string free_site;  // empty: never freed
  std::string free_location;
  std::string role;  // "root", "node leader" or "other"
  std::int64_t blocks = 0;
  Case example;
};

struct AllocationPaths {
  std::string site;
  std::string location;
  std::vector<Pairing> pairings;
};

// What `paths` has learnt of one target.
struct TargetPaths {
  TargetName target;
  std::vector<AllocationPaths> allocations;
  std::optional<std::vector<std::string>> unreached;  // "malloc in f at f.c:12"; unknown without the source
  std::int64_t failed_allocations = 0;
  std::int64_t failed_communications = 0;
  std::int64_t peak_scratch = 0;  // bytes, all ranks together
  std::int64_t peak_scratch_shared = 0;
  bool has_failed_all = false;  // both allocations and MPI calls
  bool shares_scratch = true;   // its engine can
  bool keeps_blocks = false;    // some were never freed, which on real ranks need not be a finding
};

struct Results {
  std::string command;
  std::uint64_t seed = 0;
  Means means;  // of loaded code
  double seconds = 0;
  std::string library;        // path and version
  std::string library_title;  // "SimGrid 3.32"
  LibraryBuilds library_builds;
  std::string replay_prefix;  // "collcheck replay"
  std::string replay_suffix;  // the options that a replay needs, quoted
  std::vector<Tally> targets;
  std::vector<TargetName> skipped;  // as unchanged since a green run
  std::vector<Finding> findings;
  std::vector<Cause> causes;  // new ones first, and among those the plain ones
  std::vector<SuppressionUse> suppressions;
  std::vector<PassRecord> pass_records;
  std::vector<TargetPaths> paths;
  std::vector<std::string> remarks;
  std::vector<std::string> not_checked;
  std::vector<std::string> not_checked_in_brief;
  bool fails_on_unused = false;
  bool interrupted = false;
  std::exception_ptr breakdown;  // what ended the run early

  // Why the run cannot vouch for all that was asked of it, a line each. Any makes it exit 3.
  [[nodiscard]] std::vector<std::string> shortfalls() const;

  // A breakdown before the first case leaves nothing to report.
  void throw_if_never_begun() const;

  // Whether unused entries make the run exit 1.
  [[nodiscard]] bool has_failing_entries() const;

  // The short summary has `in_brief` in its place, if that is given.
  void note_unchecked(const std::string& what, const std::string& in_brief = "");

  [[nodiscard]] Coverage coverage() const;  // of all targets together
  [[nodiscard]] std::vector<const Finding*> findings_of(const TargetName& target) const;
  [[nodiscard]] std::string replay_command(const Finding& finding) const;
  [[nodiscard]] const Finding& lead_of(const Cause& cause) const { return findings[cause.findings.front()]; }
};

}  // namespace collcheck
