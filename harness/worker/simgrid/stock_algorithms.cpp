#include "worker/simgrid/stock_algorithms.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/simgrid/type_repair.hpp"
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
  running->report_and_stop(
      running->symptom(Kind::crash, "calls collectives within collectives without end, until its stack overflows"));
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

  tick_off("an algorithm's start");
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
      std::ranges::find_if(symbols, [&](const Module::Symbol& s) { return s.name.starts_with(prefix); });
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

std::byte* keep(std::size_t size, BufferUse use, const char* name) {
  return running->kept_arguments.emplace_back(allocate_argument(size, use, name));
}

const void* copy_of_receive_buffer(const void* origin) {
  if (origin == nullptr) return nullptr;
  const std::span<const std::byte> buffer = running->latest_output;
  // Writable, like the binding's own copy.
  std::byte* copy = keep(buffer.size(), BufferUse::output, "in-place data, copied,");
  std::copy(buffer.begin(), buffer.end(), copy);
  return copy + (static_cast<const std::byte*>(origin) - buffer.data());
}

void describe_send_side_like_receive_side(const Collective& collective, Arguments& arguments, int rank) {
  arguments.sendtype = arguments.recvtype;
  if (collective.receive.who == Who::root) {
    arguments.sendcount = 0;
  } else if (collective.send.holds == Holds::one && !collective.reduces()) {
    const bool ragged = collective.is_ragged();
    const std::int64_t displacement = ragged ? arguments.rdispls[rank] : std::int64_t{rank} * arguments.recvcount;
    arguments.sendbuf = static_cast<std::byte*>(arguments.recvbuf) + displacement * map_of(arguments.recvtype).extent();
    arguments.sendcount = ragged ? arguments.recvcounts[rank] : arguments.recvcount;
  } else {
    arguments.sendbuf = copy_of_receive_buffer(arguments.recvbuf);
    arguments.sendcount = arguments.recvcount;
    arguments.sendcounts = arguments.recvcounts;
    arguments.sdispls = arguments.rdispls;
    arguments.sendtypes = arguments.recvtypes;
  }
}

// The arguments that SimGrid's algorithms count on getting from the binding, which for most collectives takes
// MPI_IN_PLACE away. Anything else would blame them for calls that they never receive. Nothing if the binding would not
// call the algorithm at all. Copies go into the running rank's `kept_arguments`.
std::optional<Arguments> as_the_binding_should(const Collective& collective, Arguments arguments) {
  const int rank = arguments.comm->rank();
  const auto ranks = static_cast<std::size_t>(arguments.comm->size());
  if (collective.takes(Parameter::buffer) && ranks == 1) return std::nullopt;
  if (arguments.sendbuf == MPI_IN_PLACE) describe_send_side_like_receive_side(collective, arguments, rank);
  if (arguments.recvbuf == MPI_IN_PLACE) {
    arguments.recvtype = arguments.sendtype;
    arguments.recvcount = collective.is_ragged() ? arguments.sendcounts[rank] : arguments.sendcount;
  }
  if (collective.reduces() && collective.send.holds == Holds::each && !collective.is_ragged()) {
    auto* counts = reinterpret_cast<int*>(keep(ranks * sizeof(int), BufferUse::list, "array of counts"));
    std::fill_n(counts, ranks, arguments.count);
    arguments.recvcounts = counts;
  }
  return arguments;
}

template <class Visitor>
void for_each_operation(Visitor visit) {
  for (const Form form : {Form::blocking, Form::nonblocking}) {
    for (const Collective& collective : classic_collectives) visit(Operation{&collective, form});
  }
}

void select(Operation operation, const std::string& name) {
  Slot& slot = slot_of(operation);
  slot.selected = find_by(slot.algorithms, name, &Algorithm::name);
  if (slot.selected == nullptr)
    throw InputError("{}", unknown_name(operation.name() + " algorithm", name, names_in(slot.algorithms)));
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
