#include "worker/real/parameters.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/basics/text.hpp"
#include "common/model/case.hpp"
#include "worker/real/variables.hpp"

namespace collcheck::real {
namespace {

// MPI_T tells which variables there are and their defaults, but neither who reads one nor its range. Those are from the
// variables' descriptions.
struct ParameterRow {
  std::string_view collectives;
  std::string_view algorithms;
  std::string_view variables;  // {0} is the operation, and {1} its blocking form
  std::string_view values;
};

// Less than most elements, a few of them, no multiple of them, and either side of an eager message.
constexpr std::string_view segment_sizes = "4 16 100 1024 8192";
constexpr std::string_view radixes = "2 3 4 5 8";
constexpr std::string_view off_or_on = "0 1";

constexpr auto parameter_rows = std::to_array<ParameterRow>({
    {"bcast|reduce", "chain|pipeline|*binary*|*nomial", "coll_tuned_{0}_algorithm_segmentsize", segment_sizes},
    {"allreduce|gather", "segmented_ring|linear_sync", "coll_tuned_{0}_algorithm_segmentsize", segment_sizes},
    {"bcast|reduce", "chain", "coll_tuned_{0}_algorithm_chain_fanout", "1 2 3 4 8"},
    {"reduce", "chain|pipeline|*binary*|binomial", "coll_tuned_{0}_algorithm_max_requests", "0 1 2 4"},
    {"alltoall|scatter", "linear_sync|linear_nb", "coll_tuned_{0}_algorithm_max_requests", "0 1 2 4"},
    {"*", "knomial", "coll_*_{0}_*knomial_radix", radixes},
    {"*", "han", "coll_han_{0}_segsize", segment_sizes},
    {"*", "han", "coll_han_{0}_@(up|low)_module|coll_han_use_simple_{0}", off_or_on},
    {"*", "adapt", "coll_adapt_{1}_segment_size", "0 4 16 100 1024 8192"},
    {"*", "adapt", "coll_adapt_{1}_algorithm", "1 2 3 4 5 6"},
    {"*", "adapt", "coll_adapt_{1}_max_@(send|recv)_requests", "1 2 3 8"},
    {"*", "adapt", "coll_adapt_{1}_synchronous_send", off_or_on},
    {"*", "sm", "coll_sm_tree_degree", "1 2 3 4"},
    {"bcast|*reduce", "sm", "coll_sm_fragment_size", "4096 8192 16384"},
    {"bcast|*reduce", "sm", "coll_sm_comm_num_segments", "2 4 8"},
    {"barrier|bcast|reduce", "basic", "coll_basic_crossover", "1 4 16"},
    {"*", "sync", "coll_sync_barrier_@(before|after)", "1 2"},

    {"*", "*tree", "MPIR_CVAR_{0}_TREE_KVAL", radixes},
    {"*", "*tree", "MPIR_CVAR_{0}_TREE_TYPE", "kary knomial_1 knomial_2"},
    {"*", "*tree", "MPIR_CVAR_{0}_TREE_PIPELINE_CHUNK_SIZE", segment_sizes},
    {"*", "*tree", "MPIR_CVAR_{0}_TREE_BUFFER_PER_CHILD", off_or_on},
    {"*", "tsp_ring", "MPIR_CVAR_{0}_RING_CHUNK_SIZE", segment_sizes},
    {"*", "*recexch*", "MPIR_CVAR_{0}_@(RECEXCH|SCATTERV|ALLGATHERV_RECEXCH)_KVAL", radixes},
    {"*", "tsp_brucks|k_brucks", "MPIR_CVAR_{0}_BRUCKS_KVAL", radixes},
    {"*", "tsp_brucks", "MPIR_CVAR_{0}_BRUCKS_BUFFER_PER_NBR", off_or_on},
    {"*", "tsp_scattered", "MPIR_CVAR_{0}_SCATTERED_BATCH_SIZE", "1 2 3 4"},
    {"*", "tsp_scattered", "MPIR_CVAR_{0}_SCATTERED_OUTSTANDING_TASKS", "4 5 8"},
    {"alltoall*", "scattered|sched_permuted_sendrecv|sched_blocked", "MPIR_CVAR_ALLTOALL_THROTTLE", "0 1 2 3"},
    {"allgatherv", "ring|sched_ring", "MPIR_CVAR_ALLGATHERV_PIPELINE_MSG_SIZE", segment_sizes},
});

// A value that forces the target is the default.
void add_values(const std::string& variable, std::string_view words, const std::vector<Control>& forced,
                std::vector<Control>& values) {
  const auto own = std::find_if(forced.begin(), forced.end(), [&](const Control& c) { return c.variable == variable; });
  const Control usual = own != forced.end() ? *own : control_of(variable);
  values.push_back(usual);
  for (const std::string& word : split_words(words)) {
    if (word != usual.word) values.push_back(control_of(variable, word));
  }
}

}  // namespace

bool fits(std::string_view pattern, const std::string& name) {
  return fnmatch(fmt::format("@({})", pattern).c_str(), name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void add_parameters(Greeting& greeting) {
  std::vector<std::string> variables = all_variable_names();
  std::erase_if(variables,
                [](const std::string& name) { return !name.starts_with(is_open_mpi ? "coll_" : "MPIR_CVAR_"); });
  for (const auto& [name, forced] : greeting.controls) {
    const TargetName target = TargetName::parse(name);
    const std::string collective(target.operation->name);
    // A persistent collective is built like the nonblocking one.
    const std::string operation = target.operation.form == Form::blocking ? collective : "i" + collective;
    for (const ParameterRow& row : parameter_rows) {
      if (!fits(row.collectives, collective) || !fits(row.algorithms, target.algorithm)) continue;
      const std::string pattern = fmt::format(fmt::runtime(row.variables), operation, collective);
      for (const std::string& variable : variables) {
        if (fits(pattern, variable)) add_values(variable, row.values, forced, greeting.parameters[name]);
      }
    }
  }
}

}  // namespace collcheck::real
