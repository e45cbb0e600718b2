#include "worker/simgrid/misuse.hpp"

#include <fmt/core.h>

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {

void refuse_call(std::string_view how, const char* other_role, const Frames& other_site) {
  report_misuse(*running, fmt::format("calls {} {}", running->mpi.call, how), running->current_site(), other_role,
                other_site);
  end_process();
}

void require_success(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  refuse_call(fmt::format("with arguments that give {}", text.data()));
}

void report_misuse(const Rank& rank, std::string what, const Frames& site, const char* other_role,
                   const Frames& other_site) {
  Symptom symptom = make_symptom(Kind::misuse, &rank, std::move(what));
  add_place(symptom, "called", site);
  add_place(symptom, other_role, other_site);
  report(symptom);
}

void refuse_pair(const Rank& rank, std::string what, const Frames& site, const Frames& other_site) {
  const Stack own = to_stack(site);
  const Stack other = to_stack(other_site);
  const bool comes_first = other.empty() || (!own.empty() && own <= other);
  report_misuse(rank, std::move(what), comes_first ? site : other_site, "also called",
                own == other  ? Frames()
                : comes_first ? other_site
                              : site);
  end_process();
}

void cannot_simulate(std::string_view what) {
  report_refusal(beyond_simulator(fmt::format("SimGrid lacks {}", what)));
  end_process();
}

}  // namespace collcheck::sim
