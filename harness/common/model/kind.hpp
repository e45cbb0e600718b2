// The one table of the kinds of finding. Code asks a kind's row, and does not branch on the kind.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace collcheck {

enum class Kind {
  leak,
  handle_leak,
  double_free,
  invalid_free,
  mismatched_free,
  overflow,
  use_after_free,
  uninitialized,
  wrong_result,
  clobber,
  deadlock,
  hang,
  crash,
  error_return,
  stray_message,
  unshared_scratch,
  misuse,
  not_local,
};

// What the place of a symptom says about the mistake behind it.
enum class SiteValue {
  none,                 // it differs from case to case, as where a rank happens to wait
  hint,                 // it tells some mistakes apart, but several may share it
  mistake_if_compiled,  // it is the mistake, unless an optimiser has copied the code many times over
  mistake,
};

enum class KindFact {
  ends_case,       // the rest of the case is not run, and its process is of no further use
  hides_others,    // a case that shows it says nothing of other faults
  accumulates,     // it can be counted, and may grow with calls or communicators
  ignores_poison,  // no read of unset memory can be behind it
  is_of_data,      // it means nothing where messages carry no data
  needs_peers,     // it means nothing once a rank has given the case up
  is_access,       // a read or write of memory
  is_of_blocks,    // the heap's records show it
  leaves_handle,   // SimGrid's own list of handles shows it
  needs_memcheck,  // on real ranks, a plain program that has it may run on unharmed
  stands_alone,    // it is a mistake by itself, and no effect of a wrong count, peer or offset
  may_stall,       // a plain program that has it may never end
};

template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet(std::initializer_list<Enum> members = {}) {
    for (const Enum member : members) bits_ |= std::uint64_t{1} << static_cast<int>(member);
  }
  [[nodiscard]] constexpr bool contains(Enum member) const { return (bits_ >> static_cast<int>(member) & 1) != 0; }

 private:
  std::uint64_t bits_ = 0;
};

// What happens at a place that a finding names.
enum class Role {
  called,
  also_called,
  allocated,
  made,
  freed,
  first_freed,
  read,
  written,
  last_written,
  used,
  posted,
  sent,
  received,
  completed,
  waits,
  polls,
  thrown,
  raised,
  stopped,
  died,
  matched,
  left,
  arose,
  given_up
};

constexpr std::string_view name_of(Role role) {
  constexpr std::array names = {"called",
                                "also called",
                                "allocated",
                                "made",
                                "freed",
                                "first freed",
                                "read",
                                "written",
                                "last written",
                                "used",
                                "posted",
                                "sent",
                                "received",
                                "completed",
                                "waits",
                                "polls",
                                "thrown",
                                "raised",
                                "stopped",
                                "died",
                                "matched by the wildcard",
                                "not freed by the return",
                                "the error arises",
                                "a pending request is freed"};
  return names.at(static_cast<std::size_t>(role));
}

struct KindRow {
  Kind kind;
  std::string_view name;
  int rank;  // where the order of events is unknown, the lower one is taken for the cause
  SiteValue site;
  EnumSet<Kind> follows_from;  // after one of these in the same case, it is only an effect
  EnumSet<KindFact> facts;
  std::string_view meaning;
  Role role = Role::called;       // of its site
  EnumSet<Kind> comes_with = {};  // the same mistake may show as these too, though it is one by itself
};

inline constexpr auto kind_rows = [] {
  using enum Kind;
  using enum KindFact;
  using enum SiteValue;
  constexpr int last = 9;
  // clang-format off
  return std::to_array<KindRow>({
      {leak, "leak", last, mistake, {}, {accumulates, is_of_blocks, stands_alone},
       "a block is never freed", Role::allocated, {invalid_free, mismatched_free}},
      {handle_leak, "handle-leak", last, mistake, {error_return}, {accumulates, is_of_blocks, leaves_handle, stands_alone},
       "an MPI object is never completed or freed", Role::made,
       {use_after_free, uninitialized, wrong_result, stray_message, misuse}},
      {double_free, "double-free", last, mistake, {}, {is_of_blocks, needs_memcheck, stands_alone},
       "a block is freed twice", Role::freed, {use_after_free, invalid_free}},
      {invalid_free, "invalid-free", last, mistake, {}, {is_of_blocks, needs_memcheck, stands_alone},
       "a shifted, foreign or caller's pointer is freed", Role::freed},
      {mismatched_free, "mismatched-free", last, mistake, {}, {is_of_blocks, stands_alone},
       "a block goes back to another allocator than it came from", Role::freed},
      {overflow, "overflow", 0, mistake_if_compiled, {},
       {ends_case, hides_others, is_access, needs_memcheck},
       "a read or write lies outside its buffer", Role::read},
      {use_after_free, "use-after-free", 1, mistake_if_compiled, {},
       {ends_case, hides_others, is_access, needs_memcheck},
       "a freed block is used, or one in use is freed", Role::read},
      {uninitialized, "uninitialized", last, hint, {}, {ignores_poison, is_access},
       "the outcome depends on memory that nobody set", Role::used},
      {wrong_result, "wrong-result", 4, none, {overflow, use_after_free, error_return, misuse}, {is_of_data, needs_peers},
       "the result is not what MPI defines"},
      {clobber, "clobber", last, hint, {overflow, use_after_free}, {},
       "memory of the caller that must stay as it is was written", Role::written},
      {deadlock, "deadlock", last, none, {overflow, use_after_free, error_return},
       {ends_case, hides_others, needs_peers, may_stall}, "the ranks wait, and none can move", Role::waits},
      {hang, "hang", last, none, {overflow, use_after_free, error_return},
       {ends_case, hides_others, needs_peers, may_stall}, "the call does not end within the limit", Role::polls},
      {crash, "crash", 3, hint, {overflow, use_after_free}, {ends_case, hides_others},
       "a signal, an abort or an uncaught exception"},
      {error_return, "error-return", 2, hint, {overflow, use_after_free}, {ends_case, hides_others, needs_peers},
       "an MPI error on legal arguments"},
      {stray_message, "stray-message", last, hint, {error_return},
       {hides_others, needs_peers, is_of_blocks, leaves_handle, may_stall},
       "a message is never received, or is received by the wrong call", Role::sent},
      {unshared_scratch, "unshared-scratch", last, mistake, {}, {ignores_poison, stands_alone},
       "scratch that grows with the count bypasses the tmp-buffer API", Role::allocated},
      {misuse, "misuse", 0, mistake, {overflow, use_after_free}, {needs_memcheck},
       "the code makes an MPI call that the standard calls erroneous"},
      {not_local, "not-local", last, hint, {overflow, use_after_free, error_return},
       {ends_case, ignores_poison, needs_peers, may_stall},
       "a nonblocking or persistent call waits for another rank before it returns", Role::waits},
  });
  // clang-format on
}();

static_assert(std::ranges::adjacent_find(kind_rows, std::greater_equal(), &KindRow::kind) == kind_rows.end() &&
                  kind_rows.back().kind == static_cast<Kind>(kind_rows.size() - 1),
              "the rows are in the order of Kind");

constexpr const KindRow& row_of(Kind kind) { return kind_rows.at(static_cast<std::size_t>(kind)); }
constexpr bool has(Kind kind, KindFact fact) { return row_of(kind).facts.contains(fact); }

const std::vector<std::string>& kind_names();
inline const std::string& name_of(Kind kind) { return kind_names()[static_cast<std::size_t>(kind)]; }
Kind kind_named(std::string_view name);

}  // namespace collcheck
