#include "worker/simgrid/stock_algorithms.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "worker/simgrid/direct_entry.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/watch/stack_poison.hpp"

namespace collcheck::sim {
namespace {

struct Algorithm {
  std::string name;
  void* function;
};

// What SimGrid has for one operation.
struct Slot {
  void* binding = nullptr;
  std::vector<Algorithm> algorithms;  // "default" first
  const Algorithm* selected = nullptr;
};

std::array<std::array<Slot, collectives.size()>, 2> slots;

Slot& slot_of(Operation operation) { return slots.at(static_cast<std::size_t>(operation.form)).at(operation.row()); }

// The binding of Reduce_scatter_block calls the algorithm of Reduce_scatter.
Operation behind_binding(Operation operation) {
  static const Operation block = Operation::named("reduce_scatter_block");
  static const Operation ragged = Operation::named("reduce_scatter");
  return operation.collective == block.collective ? Operation{ragged.collective, operation.form} : operation;
}

struct SavedVariable {
  std::byte* address;
  std::vector<std::byte> initial;
};
std::vector<SavedVariable> selector_variables;

template <class... Extra>
int run_algorithm(Operation operation, const Algorithm& algorithm, const Arguments& arguments, Extra... extra) {
  try {
    return call_collective(*operation.collective, algorithm.function, arguments, extra...);
  } catch (const std::invalid_argument&) {
    running->refused_behind_selector |= TargetName::is_selector(algorithm.name);
    throw;
  }
}

// Left alone, it would take seconds to fill the stack, and pass for a hang on a slow machine.
void stop_endless_recursion() {
  constexpr int deepest = 40;  // a level for each halving of a count would fit
  if (running->algorithm_depth <= deepest) return;
  report(make_symptom(Kind::crash, running,
                      "calls collectives within collectives without end, until its stack overflows"));
  end_process();
}

MPI_Request* request_in() { return nullptr; }
MPI_Request* request_in(MPI_Request* request, int /*external*/) { return request; }

// `Extra` is nothing, or for a nonblocking form the request and SimGrid's own flag.
template <class... Extra>
int dispatch(const Collective& collective, const Arguments& arguments, const void* /*caller*/, Extra... extra) {
  const Operation operation{&collective, sizeof...(Extra) == 0 ? Form::blocking : Form::nonblocking};
  const Slot& slot = slot_of(operation);
  Rank& rank = *running;
  if (!rank.is_checked() || !world->is_stock)
    return call_collective(collective, slot.algorithms.front().function, arguments, extra...);
  if (rank.phase == Phase::target) {
    const Scoped depth(rank.algorithm_depth, rank.algorithm_depth + 1);
    stop_endless_recursion();
    return run_algorithm(operation, *slot.selected, arguments, extra...);
  }

  ++fired.algorithms;
  if (world->c.target.is_binding()) return standard_collective(collective, arguments, request_in(extra...));
  const Scoped phase(rank.phase, Phase::target);
  const Scoped depth(rank.algorithm_depth, 1);
  watch::poison_stack(world->c, rank.call);
  return rank.algorithm_result = run_algorithm(operation, *slot.selected, arguments, extra...);
}

void hook_operation(Operation operation) {
  Slot& slot = slot_of(operation);
  slot.binding = dlsym(RTLD_DEFAULT, operation.mpi_name().c_str());
  if (behind_binding(operation) != operation) return;

  const std::string name = operation.name();
  const std::string prefix = fmt::format("_ZN7simgrid4smpi5colls{}{}E", name.size(), name);
  const auto& symbols = simgrid_library().symbols();
  const auto symbol =
      std::find_if(symbols.begin(), symbols.end(), [&](const Module::Symbol& s) { return s.name.starts_with(prefix); });
  if (symbol == symbols.end() || slot.binding == nullptr) throw HarnessError("this SimGrid exports no colls::{}", name);

  void* entry = operation.form == Form::blocking
                    ? collective_entry<&dispatch<>>(*operation.collective)
                    : collective_entry<&dispatch<MPI_Request*, int>, MPI_Request*, int>(*operation.collective);
  if (symbol->is_function) {
    slot.algorithms = {{"default", symbol->address}};
    hook_address(symbol->address, entry);
    return;
  }
  for (const auto& description : *smpi::colls::get_smpi_coll_descriptions(name))
    slot.algorithms.push_back({description.name, description.coll});
  std::stable_partition(slot.algorithms.begin(), slot.algorithms.end(),
                        [](const Algorithm& a) { return a.name == "default"; });
  *reinterpret_cast<void**>(symbol->address) = entry;
}

template <class Visitor>
void for_each_operation(Visitor visit) {
  for (const Form form : {Form::blocking, Form::nonblocking}) {
    for (const Collective& collective : classic_collectives) visit(Operation{&collective, form});
  }
}

void select(Operation operation, const std::string& name) {
  Slot& slot = slot_of(operation);
  const auto found =
      std::find_if(slot.algorithms.begin(), slot.algorithms.end(), [&](const Algorithm& a) { return a.name == name; });
  if (found == slot.algorithms.end())
    throw InputError("{}", unknown_name(operation.name() + " algorithm", name, names_in(slot.algorithms)));
  slot.selected = &*found;
}

}  // namespace

void hook_stock_algorithms() {
  for_each_operation(hook_operation);
  for (const Module::Symbol& symbol : simgrid_library().symbols()) {
    if (symbol.is_function || !lower_case(symbol.name.substr(0, 4)).starts_with("mv2_")) continue;
    selector_variables.push_back({symbol.address, {symbol.address, symbol.address + symbol.size}});
  }
}

std::map<std::string, std::vector<std::string>> stock_algorithm_names() {
  std::map<std::string, std::vector<std::string>> names;
  for_each_operation([&](Operation operation) {
    names[operation.name()] = behind_binding(operation) == operation ? names_in(slot_of(operation).algorithms)
                                                                     : std::vector<std::string>{"default"};
  });
  return names;
}

void select_stock_algorithms(const Case& c) {
  for_each_operation([&](Operation operation) {
    Slot& slot = slot_of(operation);
    slot.selected = slot.algorithms.data();
    if (!c.selector().empty() && slot.algorithms.size() > 1) select(operation, c.selector());
  });
  for (const InnerChoice& choice : c.inner) select(behind_binding({choice.collective}), choice.algorithm);
  const Operation own = c.target.operation;
  if (!c.target.is_binding() && behind_binding(own) == own) select(own, c.target.algorithm);
}

int call_stock(Operation operation, const Arguments& arguments, MPI_Request* request) {
  const Collective& collective = *operation.collective;
  Rank& rank = *running;
  rank.algorithm_result = MPI_SUCCESS;
  int code = MPI_SUCCESS;
  if (world->c.entry == Entry::binding) {
    void* binding = slot_of(operation).binding;
    code = request == nullptr ? call_collective(collective, binding, arguments)
                              : call_collective(collective, binding, arguments, request);
  } else if (const std::optional<Arguments> prepared = as_the_binding_should(collective, arguments)) {
    const Collective& behind = *behind_binding(operation).collective;
    code = request == nullptr ? dispatch(behind, *prepared, nullptr) : dispatch(behind, *prepared, nullptr, request, 1);
  }
  return code != MPI_SUCCESS ? code : rank.algorithm_result;
}

void finalize_selectors() {
  if (const auto clean_up = std::exchange(smpi::colls::smpi_coll_cleanup_callback, nullptr)) clean_up();
  for (const SavedVariable& variable : selector_variables)
    std::copy(variable.initial.begin(), variable.initial.end(), variable.address);
}

}  // namespace collcheck::sim
