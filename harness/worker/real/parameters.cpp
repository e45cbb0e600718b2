// The control variables that tune a library's algorithms, and the values that they may take.
#include <fmt/core.h>
#include <fnmatch.h>

#include <set>

#include "common/basics/text.hpp"
#include "common/model/case.hpp"
#include "worker/real/algorithms.hpp"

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
    {"*", "*tree", "MPIR_CVAR_{0}_IS_NON_BLOCKING", off_or_on},
    {"*", "pipelined_tree", "MPIR_CVAR_{0}_RECV_PRE_POST", off_or_on},
    {"*", "*recexch*", "MPIR_CVAR_{0}_@(RECEXCH|SCATTERV|ALLGATHERV_RECEXCH)_KVAL", radixes},
    {"*", "k_reduce_scatter_allgather", "MPIR_CVAR_{0}_RECEXCH_KVAL", radixes},
    {"*", "tsp_scatterv_ring_allgatherv", "MPIR_CVAR_{0}_SCATTERV_KVAL", radixes},
    {"*", "recexch*|k_reduce_scatter_allgather", "MPIR_CVAR_{0}_RECEXCH_SINGLE_PHASE_RECV", off_or_on},
    {"*", "*k_dissemination", "MPIR_CVAR_{0}_DISSEM_KVAL", radixes},
    {"*", "recursive_multiplying", "MPIR_CVAR_{0}_RECURSIVE_MULTIPLYING_KVAL", radixes},
    {"*", "pairwise_sendrecv_replace", "MPIR_CVAR_{0}_PAIRWISE_NEW", off_or_on},
    {"*", "release_gather", "MPIR_CVAR_{1}_INTRANODE_TREE_KVAL?(_LARGE)", radixes},
    {"*", "release_gather", "MPIR_CVAR_{1}_INTRANODE_NUM_CELLS", "2 4 8"},
    {"*", "tsp_brucks|k_brucks", "MPIR_CVAR_{0}_BRUCKS_KVAL", radixes},
    {"*", "tsp_brucks", "MPIR_CVAR_{0}_BRUCKS_BUFFER_PER_NBR", off_or_on},
    {"*", "tsp_scattered", "MPIR_CVAR_{0}_SCATTERED_BATCH_SIZE", "1 2 3 4"},
    {"*", "tsp_scattered", "MPIR_CVAR_{0}_SCATTERED_OUTSTANDING_TASKS", "4 5 8"},
    {"alltoall*", "scattered|sched_permuted_sendrecv|sched_blocked", "MPIR_CVAR_ALLTOALL_THROTTLE", "0 1 2 3"},
    {"allgatherv", "ring|sched_ring", "MPIR_CVAR_ALLGATHERV_PIPELINE_MSG_SIZE", segment_sizes},
});

// What both libraries' names say of a variable that no row has. Any forced algorithm of its operation may read it.
constexpr auto conventions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"*_@(kval|radix|fanout)", radixes},
    {"*_@(chunk_size|segmentsize|segment_size|segsize)", segment_sizes},
    {"*_tree_type", "kary knomial_1 knomial_2"},
});

// Variables that are known, and left as they are: they choose among algorithms, describe hardware or size buffers, or
// Open MPI has them for every collective whether or not one is read.
constexpr std::string_view settled_variables =
    "*_@(algorithm|composition|device_collective|ccl|min_procs|threshold|msg|msg_size|algorithm_count)|*_@(topo|"
    "dynamic|shm_per|intranode)_*|"
    "*_algorithm_@(segmentsize|*_fanout|max_requests)|*_@(cache_per_leader|local_copy_offsets|max_requests|skip_dt_"
    "decision)";

// A value that forces the target is the default.
void add_values(const std::string& variable, std::string_view words, const std::vector<Control>& forced,
                std::vector<Control>& values) {
  const Control* own = find_by(forced, variable, &Control::variable);
  const Control usual = own != nullptr ? *own : control_of(variable);
  values.push_back(usual);
  for (const std::string& word : split_words(words)) {
    if (word != usual.word) values.push_back(control_of(variable, word));
  }
}

// The longest name in it counts, since that of reduce_scatter starts with that of reduce.
std::string operation_in(const std::string& variable) {
  std::string longest;
  for (const Operation operation : all_operations()) {
    const std::string name = name_in_variables(operation);
    const bool has_it = lower_case(variable).find(name) != std::string::npos &&
                        fits(fmt::format("@(MPIR_CVAR|coll_+([a-z0-9]))_{}_*", name), variable);
    if (has_it && name.size() > longest.size()) longest = name;
  }
  return longest;
}

}  // namespace

bool fits(std::string_view pattern, const std::string& name) {
  return fnmatch(fmt::format("@({})", pattern).c_str(), name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// A persistent collective is built like the nonblocking one.
std::string name_in_variables(Operation operation) {
  return Operation{operation.collective, std::min(operation.form, Form::nonblocking)}.name();
}

void add_parameters(const std::vector<std::string>& variables, Greeting& greeting) {
  std::set<std::string> unknown(variables.begin(), variables.end());
  for (const auto& [name, forced] : greeting.controls) {
    const TargetName target = TargetName::parse(name);
    const std::string collective(target.operation->name);
    for (const ParameterRow& row : parameter_rows) {
      if (!fits(row.collectives, collective)) continue;
      const std::string pattern =
          fmt::format(fmt::runtime(row.variables), name_in_variables(target.operation), collective);
      for (const std::string& variable : variables) {
        if (!fits(pattern, variable)) continue;
        if (fits(row.algorithms, target.algorithm)) add_values(variable, row.values, forced, greeting.parameters[name]);
        unknown.erase(variable);
      }
    }
  }
  for (const std::string& variable : unknown) {
    const std::string operation = fits(settled_variables, variable) ? "" : operation_in(variable);
    if (operation.empty()) continue;
    const auto* convention =
        std::ranges::find_if(conventions, [&](const auto& row) { return fits(row.first, variable); });
    for (const Operation form : all_operations()) {
      if (name_in_variables(form) == operation) greeting.unknown[form.name()].push_back(variable);
    }
    for (const auto& [name, forced] : greeting.controls) {
      if (convention != conventions.end() && name_in_variables(TargetName::parse(name).operation) == operation)
        add_values(variable, convention->second, forced, greeting.parameters[name]);
    }
  }
}

}  // namespace collcheck::real
