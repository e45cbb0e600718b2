// What the driver and a worker say to each other: one JSON value a line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/model/collective.hpp"
#include "common/model/observation.hpp"
#include "common/protocol/board.hpp"

namespace collcheck {

// The worker's end of the socket.
constexpr int channel_descriptor = 3;

// Where a bundled or user target lives.
struct CodeLocation {
  std::string library;
  std::string symbol;
  std::string cleanup;
  std::vector<std::string> companions;  // shared objects that it needs, and that are checked like it

  // For an entry whose symbol is a function of statements (glue.hpp).
  bool has_steps = false;
  bool has_wait = false;
  bool has_test = false;
  std::map<std::string, std::vector<std::string>> parameters;

  // How the function departs from MPI's signature.
  std::vector<Parameter> wide;  // the numbers and arrays that it takes with 64 bits where MPI has 32
  bool returns_void = false;

  // How it departs from MPI's contract.
  bool clobbers_input = false;
  std::string refusals;  // the symbol of the function that knows them (glue.hpp); empty if there are none

  bool operator==(const CodeLocation&) const = default;
};

// What becomes of the MPI call that a case fails. The last two show whether the code looks at its result.
enum class FailedCall { fails, works_but_reports_error, works };

// How long a real rank follows the growth of its memory before it reports a leak.
enum class GrowthTest { brief, usual, whole };

struct RunOptions {
  std::int64_t repeat = 1;
  bool trace = false;
  bool paths = false;  // the trace has branches and failable calls; real ranks trace their blocks only for this
  bool flow = false;   // the trace has every move of data
  bool coverage = false;
  bool only_coverage = false;  // the verdicts do not count
  bool comparisons = false;
  bool patient = false;      // cases get the long time limits, and the first to run out of them ends the order
  bool long_limits = false;  // the long time limits, for all cases
  bool fresh = false;        // the first case gets processes that have run nothing, and a deadlock is told in full
  GrowthTest growth = GrowthTest::usual;
  bool only_holdings = false;  // for the test of growth: addresses are reused at once, and real ranks skip dear checks
  Stack repoisoned_site;       // blocks from here get `other_poison`, to find out which is read unset
  std::uint8_t other_poison = 0;
  std::optional<Kind> stop_at;     // skip the cases after the first that shows this kind
  bool plain_collectives = false;  // on real ranks, loaded code gets collcheck's collectives for the library's
  FailedCall failed_call = FailedCall::fails;
  bool debug = false;   // stop for a debugger at the first fault
  Stack debugged_site;  // ...of the kind `stop_at` that has this first place

  [[nodiscard]] bool has_long_limits() const { return patient || long_limits; }
  [[nodiscard]] bool stops_after(const Symptom& symptom) const {
    return (symptom.kind == stop_at && !symptom.is_only_growth()) || (patient && symptom.timed_out);
  }
};

// For a run whose verdict is final.
inline RunOptions thorough(RunOptions options = {}) {
  options.long_limits = options.fresh = true;
  options.growth = GrowthTest::whole;
  return options;
}

// A control variable of a real MPI library, and one of its values.
struct Control {
  std::string variable;
  int value = 0;
  std::string word;          // the value as the environment takes it
  bool is_constant = false;  // so only the environment can set it
  bool is_switch = false;    // the library keeps it in a bool
};

// The conditions under which a component of a real library...
struct Demands {
  std::string to_take;  // takes a communicator at all
  std::string to_keep;  // does not hand the call on to another
};

// In simulation, the cases start in a fresh process. A real rank gets one case, or none to load the code.
struct Order {
  std::vector<std::string> lines;
  CodeLocation code;
  RunOptions options;
  std::vector<int> job_ranks;  // the process that stands for each of the case's world ranks
  std::vector<Control> controls;
  std::optional<int> core;  // for a real rank: the one to keep to
};

// A worker's first words.
struct Greeting {
  std::string library;  // the path of the MPI library under test
  std::string version;
  std::map<std::string, std::vector<std::string>> algorithms;  // by operation
  std::map<std::string, std::vector<Control>> controls;        // those that force a target, by its name
  std::map<std::string, std::vector<Control>> parameters;      // likewise: each value of each, its default first
  std::map<std::string, Demands> components;                   // the targets that are one
  std::map<std::string, std::vector<std::string>> unknown;     // by operation: variables and components with no row
};

namespace event {

// From any worker.
struct Observed {  // a part of what there is to say of a case; one without any has passed
  std::size_t index = 0;
  Observation observation;
};
struct BadInput {
  std::string message;
};
struct Failure {  // of collcheck itself
  std::string message;
};

// From the simulator.
struct NewProcess {
  std::size_t first_case = 0;
};
struct OrderDone {
  std::size_t cases = 0;
};
struct Stopped {  // for a debugger
  enum class At { fault, last_pass, allocation } at = At::fault;
  int process = 0;
  std::uint64_t frame = 0;  // the address in the innermost frame of checked code; 0 if there is none
};

// From a real rank.
struct Hello {
  int rank = 0;
  int node = 0;
  int ranks = 0;
  std::string token;
};
struct Idle {
  bool has_moved = false;                // a message, since the last of these
  std::optional<Stack> starting_at;      // where it is, if that is in a call that must be local
  std::vector<PendingTransfer> pending;  // of loaded code
  bool awaits_driver = false;            // and not another rank
};
struct CaseDone {
  bool is_worn = false;  // a new process would be quicker
};
struct Dead {
  bool has_called = false;  // the case got as far as a collective
};
struct Injected {  // the case's fail= has struck
  int attempts = 0;
};
struct GiveTurn {
  int rank = 0;
};

// A real rank's questions. Each is followed by an Answer.
struct Meet {  // waits for the others
  bool whole_world = false;
  bool vote = false;
};
struct Enter {  // which rank is yet to enter this call?
  std::int64_t call = 0;
  int rank = -1;  // the one that enters it now, if any
};
struct Linger {  // which other rank is yet to get as far as it can in this call?
  std::int64_t call = 0;
};
struct Compare {  // which rank has got another result?
  std::int64_t call = 0;
  int rank = 0;
  std::uint64_t hash = 0;
};
struct AwaitTurn {  // waits for a GiveTurn
  int rank = 0;
};
struct Answer {
  std::optional<int> rank;
  bool any_vote = false;
  bool is_decided = false;  // the case has failed, or is refused
  std::vector<Note> notes;  // the board's, for a Note
};

}  // namespace event

using Event = std::variant<Greeting, event::Observed, event::BadInput, event::Failure, event::NewProcess,
                           event::OrderDone, event::Hello, event::Idle, event::CaseDone, event::Dead, event::Meet,
                           event::Enter, event::Linger, event::Compare, event::GiveTurn, event::AwaitTurn,
                           event::Answer, event::Stopped, event::Injected, Note>;

// Throws InputError or HarnessError if the event is a worker's complaint.
void throw_if_complaint(const Event& event);

std::string encode(const Order& order);
std::string encode(const Event& event);
Order decode_order(std::string_view line);
Event decode_event(std::string_view line);

// Lines over a file descriptor.
class LineChannel {
 public:
  explicit LineChannel(int descriptor) : descriptor_(descriptor) {}

  // False, or nothing, once the other end is gone.
  [[nodiscard]] bool send(std::string line) const;
  std::optional<std::string> receive();

  // A whole line has been read ahead, so that the descriptor may never become readable.
  [[nodiscard]] bool has_line() const { return unread_.find('\n') != std::string::npos; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  std::string unread_;
};

}  // namespace collcheck
