#include "worker/check/loans.hpp"

#include <fmt/core.h>

namespace collcheck {
namespace {

// Every access is compared with each loan, so a rank's oldest are forgotten.
constexpr std::size_t most_loans = 512;

bool are_loans_judged(const Witness& by) {
  return by.reporter->judges_buffers() && !by.reporter->has_reported(Kind::misuse);
}

bool conflicts(const Loan& loan, const Use& use, const Witness& by) {
  if (!loan.use.writes && !use.writes) return false;
  // Atomic calls of one rank are ordered. Those of several must use one op, or only read.
  if (loan.use.atomic_op != 0 && use.atomic_op != 0 &&
      (loan.borrower == &by || loan.use.atomic_op == use.atomic_op || !loan.use.writes || !use.writes))
    return false;
  // A rank may poll its window while another has it locked.
  return use.is_remote == loan.use.is_remote || !(use.is_passive || loan.use.is_passive);
}

bool is_surely_open(const Loan& loan) {
  return !loan.is_given_up || loan.borrower->reporter->is_unmatched(loan.use.request);
}

bool takes_fingerprint(const Use& use, const Witness& by) {
  return !use.writes && !use.is_remote && by.reporter->may_read_unset_bytes();
}

std::string describe_loan(const Loan& loan) {
  const std::string whose = loan.use.is_remote ? fmt::format(" of rank {}", loan.borrower->rank) : "";
  return fmt::format("a pending {}{} {}", loan.call, whose, loan.use.writes ? "writes" : "reads");
}

// For the stores that nothing reports: those of a prebuilt library, of the C library, or of MPI itself.
void check_unchanged(const Loan& loan, const Witness& by) {
  if (!takes_fingerprint(loan.use, by) || loan.is_given_up || !are_loans_judged(by) ||
      by.reporter->has_reported(Kind::use_after_free))
    return;
  if (loan.bytes.fingerprint() != loan.fingerprint)
    by.misuse("changes memory that " + describe_loan(loan), loan.site, Role::completed, by.current_site());
}

}  // namespace

void Loans::check(const Witness& by, std::span<const Elements> parts, const Use& use) const {
  if (loans_.empty()) return;
  const ByteRange span = span_of(parts);
  for (const Loan& loan : loans_) {
    if (!intersect(loan.bytes.span(), span)) continue;
    const auto is_lent = [&](const Elements& part) { return loan.bytes.touches(part); };
    if (!conflicts(loan, use, by) || std::ranges::none_of(parts, is_lent)) continue;
    if (!are_loans_judged(by) || !is_surely_open(loan)) continue;
    by.misuse(fmt::format("calls {} to {} memory{} that {}", by.mpi_call, use.writes ? "write" : "read",
                          use.is_remote ? " of its target" : "", describe_loan(loan)),
              loan.site, use.writes ? Role::written : Role::read, by.current_site());
  }
}

void Loans::check_access(const Witness& by, const void* address, std::size_t size, bool writes,
                         const std::function<Frames()>& site) {
  const auto low = reinterpret_cast<std::int64_t>(address);
  const ByteRange range{low, low + static_cast<std::int64_t>(size)};
  auto& known = clear_stretches_.at(static_cast<std::size_t>(writes));
  const auto holds_range = [&](ByteRange stretch) { return stretch.low <= range.low && range.high <= stretch.high; };
  if (std::ranges::any_of(known, holds_range)) return;
  ByteRange clear{INT64_MIN, INT64_MAX};
  for (const Loan& loan : loans_) {
    if (!conflicts(loan, {.writes = writes}, by)) continue;
    const ByteRange lent = loan.bytes.span();
    if (lent.low < range.low) clear.low = std::max(clear.low, lent.high);
    if (lent.low >= range.low) clear.high = std::min(clear.high, lent.low);
    if (!loan.bytes.touches(range) || !are_loans_judged(by) || !is_surely_open(loan)) continue;
    by.misuse(fmt::format("{} memory that {}", writes ? "writes" : "reads", describe_loan(loan)), loan.site,
              writes ? Role::written : Role::read, site());
  }
  if (!holds_range(clear)) return;
  std::shift_right(known.begin(), known.end(), 1);
  known.front() = clear;
}

void Loans::lend(const Witness& by, std::span<const Elements> parts, const Use& use) {
  Footprint bytes(parts);
  if (bytes.is_empty()) return;
  clear_stretches_ = {};
  if (loans_.size() == most_loans) loans_.pop_front();
  const std::size_t fingerprint = takes_fingerprint(use, by) ? bytes.fingerprint() : 0;
  loans_.push_back({std::move(bytes), use, &by, by.mpi_call, by.current_site(), fingerprint});
}

void Loans::end(const Witness& by, const std::function<bool(const Use&)>& ends) {
  std::erase_if(loans_, [&](const Loan& loan) {
    if (!ends(loan.use)) return false;
    check_unchanged(loan, by);
    return true;
  });
}

void Loans::give_up(std::uintptr_t request) {
  for (Loan& loan : loans_) loan.is_given_up |= loan.use.request == request;
}

const Loan* Loans::pending_in(const std::byte* begin, const std::byte* end) const {
  const ByteRange range{reinterpret_cast<std::int64_t>(begin), reinterpret_cast<std::int64_t>(end)};
  const auto found = std::ranges::find_if(loans_, [&](const Loan& loan) {
    return loan.use.request != 0 && loan.bytes.touches(range) && is_surely_open(loan);
  });
  return found == loans_.end() ? nullptr : &*found;
}

void check_apart(const Witness& by, std::span<const Elements> written, std::span<const Elements> read) {
  if (!by.reporter->judges_buffers()) return;
  const char* how = has_a_byte_twice(written)     ? "to write some byte twice"
                    : share_a_byte(read, written) ? "with an input and an output buffer that overlap"
                                                  : nullptr;
  if (how != nullptr) by.misuse(fmt::format("calls {} {}", by.mpi_call, how), by.current_site());
}

}  // namespace collcheck
