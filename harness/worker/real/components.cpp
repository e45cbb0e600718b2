#include "worker/real/components.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "worker/real/parameters.hpp"
#include "worker/real/variables.hpp"

namespace collcheck::real {
namespace {

struct ComponentRow {
  std::string_view name;
  std::string_view operations;  // a pattern
  std::string_view to_take;     // as in Demands
  std::string_view to_keep;
  std::string_view switch_on;  // a variable that it needs at 1
};

// From ompi/mca/coll of 4.1, since Open MPI does not say which component has served a call. `default` runs the others:
// tuned, libnbc, self for one rank and inter for two groups.
constexpr auto component_rows = std::to_array<ComponentRow>({
    {"han", "barrier", "nodes>=2", "shared_node=yes"},
    {"han", "allreduce", "nodes>=2", "shared_node=yes noncommutative=no"},
    {"han", "reduce", "nodes>=2", "shared_node=yes uneven_nodes=no noncommutative=no"},
    {"han", "bcast|gather|scatter|allgather", "nodes>=2", "shared_node=yes uneven_nodes=no"},
    {"adapt", "bcast|ibcast", "ranks>=2"},
    {"adapt", "reduce|ireduce", "ranks>=2", "noncommutative=no"},
    {"sm", "barrier|bcast|reduce|allreduce", "ranks>=2 nodes<=1"},
    {"basic", "!(i*|*_init|neighbor_*)"},
    {"sync", "bcast|gather?(v)|scatter?(v)|reduce|reduce_scatter|scan|exscan", "", "", "coll_sync_barrier_before"},
});

}  // namespace

std::string target_named(Operation operation, const std::string& algorithm) {
  return TargetName{&family_named(is_open_mpi ? "openmpi" : "mpich"), operation, algorithm}.text();
}

Control top_priority(const std::string& component) { return {fmt::format("coll_{}_priority", component), 100, "100"}; }

bool force_a_component(const std::vector<Control>& controls) {
  return !controls.empty() && controls.front().variable.ends_with("_priority");
}

void add_components(Greeting& greeting) {
  for (const ComponentRow& row : component_rows) {
    const std::string name(row.name);
    if (!is_open_mpi || !variable_named(top_priority(name).variable).exists()) continue;
    for (auto& [operation, algorithms] : greeting.algorithms) {
      if (!fits(row.operations, operation)) continue;
      algorithms.push_back(name);
      const std::string target = target_named(Operation::named(operation), name);
      greeting.components[target] = {std::string(row.to_take), std::string(row.to_keep)};
      greeting.controls[target] = {top_priority(name)};
      if (!row.switch_on.empty()) greeting.controls[target].push_back(control_of(std::string(row.switch_on), "1"));
    }
  }
}

}  // namespace collcheck::real
