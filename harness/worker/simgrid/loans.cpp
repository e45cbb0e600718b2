#include "worker/simgrid/loans.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/misuse.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/tool_reports.hpp"
#include "worker/simgrid/transfers.hpp"

namespace collcheck::sim {
namespace {

// Every access is compared with each loan, so a rank's oldest are forgotten.
constexpr std::size_t most_loans = 512;

// A rank that was failed on purpose may have no way to complete its requests. Shared tmp buffers overlap by design.
bool are_loans_judged() { return !running->was_failed() && !is_scratch_shared() && !has_reported(Kind::misuse); }

bool conflicts(const Loan& loan, const Use& use) {
  if (!loan.use.writes && !use.writes) return false;
  // Atomic calls of one rank are ordered. Those of several must use one op, or only read.
  if (loan.use.atomic_op != MPI_OP_NULL && use.atomic_op != MPI_OP_NULL &&
      (loan.borrower == running || loan.use.atomic_op == use.atomic_op || !loan.use.writes || !use.writes))
    return false;
  // A rank may poll its window while another has it locked.
  return use.is_remote == loan.use.is_remote || !(use.is_passive || loan.use.is_passive);
}

bool is_surely_open(const Loan& loan) { return !loan.is_given_up || transfer_of(loan.use.request)->unmatched; }

// A tool would report the reading of unset bytes.
bool takes_fingerprint(const Use& use) { return !use.writes && !use.is_remote && !memory_tool; }

std::string describe_loan(const Loan& loan) {
  const std::string whose = loan.use.is_remote ? fmt::format(" of rank {}", loan.borrower->rank) : "";
  return fmt::format("a pending {}{} {}", loan.call, whose, loan.use.writes ? "writes" : "reads");
}

// For the stores that nothing reports: those of a prebuilt library, of the C library, or of MPI itself.
void check_unchanged(const Loan& loan) {
  if (!takes_fingerprint(loan.use) || loan.is_given_up || !are_loans_judged() || has_reported(Kind::use_after_free))
    return;
  if (loan.bytes.fingerprint() != loan.fingerprint)
    report_misuse(*running, "changes memory that " + describe_loan(loan), loan.site, "completed",
                  running->current_site());
}

template <class Predicate>
void end_loans_if(Rank& owner, Predicate ends) {
  std::erase_if(owner.mpi.loans, [&](const Loan& loan) {
    if (!ends(loan)) return false;
    check_unchanged(loan);
    return true;
  });
}

}  // namespace

void check_loans(std::span<const Elements> parts, const Use& use, const Rank& owner) {
  if (owner.mpi.loans.empty()) return;
  const ByteRange span = span_of(parts);
  for (const Loan& loan : owner.mpi.loans) {
    if (!intersect(loan.bytes.span(), span)) continue;
    const auto is_lent = [&](const Elements& part) { return loan.bytes.touches(part); };
    if (!conflicts(loan, use) || std::none_of(parts.begin(), parts.end(), is_lent)) continue;
    if (!are_loans_judged() || !is_surely_open(loan)) continue;
    const std::string whose = use.is_remote ? fmt::format(" of rank {}", owner.rank) : "";
    report_misuse(*running,
                  fmt::format("calls {} to {} memory{} that {}", running->mpi.call, use.writes ? "write" : "read",
                              whose, describe_loan(loan)),
                  loan.site, use.writes ? "written" : "read", running->current_site());
  }
}

void lend(std::span<const Elements> parts, const Use& use, Rank& owner) {
  Footprint bytes(parts);
  if (bytes.is_empty()) return;
  std::deque<Loan>& loans = owner.mpi.loans;
  owner.mpi.clear_stretches = {};
  if (loans.size() == most_loans) loans.pop_front();
  const std::size_t fingerprint = takes_fingerprint(use) ? bytes.fingerprint() : 0;
  loans.push_back({std::move(bytes), use, running, running->mpi.call, running->current_site(), fingerprint});
}

void end_loans(MPI_Request request) {
  if (request == MPI_REQUEST_NULL) return;
  end_loans_if(*running, [&](const Loan& loan) { return loan.use.request == request; });
  std::erase_if(running->mpi.unfinished_duplicates, [&](const auto& entry) { return entry.second == request; });
}

void end_loan_of_attached_buffer() {
  end_loans_if(*running, [](const Loan& loan) { return loan.use.request == nullptr && loan.use.window == nullptr; });
}

void end_loans(Rank& owner, MPI_Win window, int target, bool is_remote) {
  end_loans_if(owner, [&](const Loan& loan) {
    return loan.use.window == window && loan.use.is_remote == is_remote && (target < 0 || loan.use.target == target);
  });
}

void give_up_loans(MPI_Request request) {
  for (Loan& loan : running->mpi.loans) loan.is_given_up |= loan.use.request == request;
}

void check_access_to_loans(const void* address, std::size_t size, bool writes, const void* return_address) {
  const auto low = reinterpret_cast<std::int64_t>(address);
  const ByteRange range{low, low + static_cast<std::int64_t>(size)};
  auto& known = running->mpi.clear_stretches.at(static_cast<std::size_t>(writes));
  const auto holds_range = [&](ByteRange stretch) { return stretch.low <= range.low && range.high <= stretch.high; };
  if (std::any_of(known.begin(), known.end(), holds_range)) return;
  ByteRange clear{INT64_MIN, INT64_MAX};
  for (const Loan& loan : running->mpi.loans) {
    if (!conflicts(loan, {.writes = writes})) continue;
    const ByteRange lent = loan.bytes.span();
    if (lent.low < range.low) clear.low = std::max(clear.low, lent.high);
    if (lent.low >= range.low) clear.high = std::min(clear.high, lent.low);
    if (!loan.bytes.touches(range) || !are_loans_judged() || !is_surely_open(loan)) continue;
    report_misuse(*running, fmt::format("{} memory that {}", writes ? "writes" : "reads", describe_loan(loan)),
                  loan.site, writes ? "written" : "read", loaded_caller(return_address));
  }
  if (!holds_range(clear)) return;
  std::shift_right(known.begin(), known.end(), 1);
  known.front() = clear;
}

}  // namespace collcheck::sim
