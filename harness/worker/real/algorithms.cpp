#include "worker/real/algorithms.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/model/case.hpp"

namespace collcheck::real {
namespace {

struct ComponentRow {
  std::string_view name;
  std::string_view operations;  // a pattern
  std::string_view to_take;     // as in Demands
  std::string_view to_keep;
  std::string_view switch_on;  // a variable that it needs at 1
};

// `default` runs the first four. The others are for GPUs and failed processes, and hand all else on.
constexpr std::string_view untargeted_components = "tuned|libnbc|self|inter|cuda|accelerator|ftagree|monitoring";
constexpr std::string_view blocking_operations = "!(i*|*_init|neighbor_*)";

// From ompi/mca/coll, since Open MPI does not say which component has served a call.
constexpr auto component_rows = std::to_array<ComponentRow>({
    {"han", "barrier", "nodes>=2", "shared_node=yes"},
    {"han", "allreduce", "nodes>=2", "shared_node=yes noncommutative=no"},
    {"han", "reduce", "nodes>=2", "shared_node=yes uneven_nodes=no noncommutative=no"},
    {"han", "bcast|gather|scatter|allgather", "nodes>=2", "shared_node=yes uneven_nodes=no"},
    {"adapt", "bcast|ibcast", "ranks>=2"},
    {"adapt", "reduce|ireduce", "ranks>=2", "noncommutative=no"},
    {"sm", "barrier|bcast|reduce|allreduce", "ranks>=2 nodes<=1"},
    {"xhc", "barrier|bcast|reduce|allreduce", "ranks>=2 nodes<=1"},
    {"acoll", "barrier|bcast|?(all)reduce|?(all)gather|alltoall", "ranks>=2", "", "coll_acoll_comm_size_thresh"},
    {"basic", blocking_operations},
    {"sync", "bcast|gather?(v)|scatter?(v)|reduce|reduce_scatter|scan|exscan", "", "", "coll_sync_barrier_before"},
});

std::string target_named(Operation operation, const std::string& algorithm) {
  return TargetName{&family_named(is_open_mpi ? "openmpi" : "mpich"), operation, algorithm}.text();
}

// Under it, the component is the first to be asked.
Control top_priority(const std::string& component) { return {fmt::format("coll_{}_priority", component), 100, "100"}; }

// As a target for each of its operations that the greeting lists.
void add_component(const ComponentRow& row, bool is_known, Greeting& greeting) {
  const std::string name(row.name);
  const std::string switch_on(row.switch_on);
  for (auto& [operation, algorithms] : greeting.algorithms) {
    if (!fits(row.operations, operation)) continue;
    algorithms.push_back(name);
    if (!is_known) greeting.unknown[operation].push_back("the component " + name);
    const std::string target = target_named(Operation::named(operation), name);
    greeting.components[target] = {std::string(row.to_take), std::string(row.to_keep)};
    greeting.controls[target] = {top_priority(name)};
    // One that is switched on later may set itself up on the whole world, in a case that has only some ranks.
    if (variable_named(switch_on).exists())
      greeting.controls[target].emplace_back(control_of(switch_on, "1")).is_constant = !is_known;
  }
}

// Each of Open MPI's components has a priority, and some have a switch.
void add_components(const std::vector<std::string>& variables, Greeting& greeting) {
  for (const ComponentRow& row : component_rows) {
    if (contains(variables, top_priority(std::string(row.name)).variable)) add_component(row, true, greeting);
  }
  for (const std::string& variable : variables) {
    if (!fits("coll_+([a-z0-9])_priority", variable)) continue;
    const std::string name(split(variable, '_').at(1));
    if (!contains(component_rows, name, &ComponentRow::name) && !fits(untargeted_components, name))
      add_component({name, blocking_operations, "", "", fmt::format("coll_{}_enable", name)}, false, greeting);
  }
}

std::string in_child_process(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw HarnessError("cannot fork");
  if (child == 0) {
    const std::string text = work();
    _exit(write(ends[1], text.data(), text.size()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  close(ends[1]);
  std::string text(4096, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(ends[0], text.data(), text.size()))));
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return text;
}

// MPICH names a variable's values only in its description, as "NAME - TEXT" with nothing between one text and the next
// name. So it is asked which ending of the word before each dash it takes, and it reads its environment once a process.
std::vector<Control> ask_mpich_for_choices(const std::string& name) {
  static std::set<std::string> likely = {"auto"};
  static std::map<std::string, std::string> answers;  // by the word before the dash, which many variables share
  const std::string text = in_child_process([&] { return variable_named(name).description; });
  std::vector<Control> choices;
  for (std::size_t dash = 0; (dash = text.find(" -", dash + 1)) != std::string::npos;) {
    const std::string_view before = trim(std::string_view(text).substr(0, dash));
    const std::string glued(before.substr(before.find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") + 1));
    std::vector<std::string> endings;
    for (std::size_t start = 0; start < glued.size(); ++start) endings.push_back(glued.substr(start));
    // Only to save time.
    std::stable_partition(endings.begin(), endings.end(), [&](const std::string& ending) {
      return likely.contains(ending) || glued == "algorithm" + ending || ending.starts_with("sched_") ||
             ending.starts_with("tsp_");
    });
    const int value = static_cast<int>(choices.size());
    if (answers.contains(glued)) {
      choices.push_back({name, value, answers[glued]});
      continue;
    }
    const auto word = std::ranges::find_if(endings, [&](const std::string& ending) {
      return std::to_string(value) == in_child_process([&] {
               setenv(name.c_str(), ending.c_str(), 1);
               const int found = value_of(variable_named(name));
               // It gives up at a word that it does not know, before it gets to this variable.
               return value_of(variable_named("MPIR_CVAR_NUM_CLIQUES")) < 0 ? "" : std::to_string(found);
             });
    });
    if (word != endings.end()) choices.push_back({name, value, answers[glued] = *likely.insert(*word).first});
  }
  return choices;
}

const std::vector<Control>& mpich_choices(const std::string& name) {
  static std::map<std::string, std::vector<Control>> known;
  if (!known.contains(name)) known[name] = ask_mpich_for_choices(name);
  return known[name];
}

Control mpich_choice(const std::string& name, const std::string& word) {
  if (const Control* choice = find_by(mpich_choices(name), word, &Control::word)) return *choice;
  throw HarnessError("this MPICH does not take {}={}", name, word);
}

std::vector<Control> open_mpi_choices(const std::string& name) {
  std::vector<Control> choices;
  std::array<char, 256> word{};
  int count = 0;
  int length = word.size();
  MPI_T_enum all = variable_named(name).choices;
  if (all != MPI_T_ENUM_NULL) MPI_T_enum_get_info(all, &count, word.data(), &length);
  for (int item = 0; item < count; ++item) {
    int value = 0;
    length = word.size();
    MPI_T_enum_get_item(all, item, &value, word.data(), &length);
    choices.push_back({name, value, word.data()});
  }
  return choices;
}

std::string mpich_variable(Operation operation, std::string_view ending) {
  std::string name = fmt::format("MPIR_CVAR_{}_{}", name_in_variables(operation), ending);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return name;
}

std::vector<Control> choices_for(Operation operation) {
  if (is_open_mpi)
    return open_mpi_choices(fmt::format("coll_{}_{}_algorithm", operation.form == Form::blocking ? "tuned" : "libnbc",
                                        name_in_variables(operation)));
  std::vector<Control> choices = mpich_choices(mpich_variable(operation, "INTRA_ALGORITHM"));
  if (operation->scope != Scope::any) return choices;
  append(choices, mpich_choices(mpich_variable(operation, "INTER_ALGORITHM")));
  return choices;
}

void add_algorithms(Operation operation, Greeting& greeting) {
  std::vector<std::string>& names = greeting.algorithms[operation.name()] = {"default"};
  for (const Control& choice : choices_for(operation)) {
    // The first leaves the choice to the library.
    if (choice.value == 0) continue;
    const std::string prefix = choice.variable.ends_with("_INTER_ALGORITHM") ? "inter_" : "";
    names.push_back(choice.word == "default" ? "forced_default" : prefix + choice.word);
    std::vector<Control>& controls = greeting.controls[target_named(operation, names.back())] = {choice};
    // With no segment size it is the plain ring. This one is small, so that small cases have several segments.
    if (is_open_mpi && choice.word == "segmented_ring")
      controls.push_back({choice.variable + "_segmentsize", 256, "256"});
    // Version 5 would leave a call across nodes to han.
    if (choice.variable.starts_with("coll_tuned")) controls.push_back(top_priority("tuned"));
    if (is_open_mpi) continue;
    // The device would choose before the variable is looked at.
    controls.push_back(mpich_choice("MPIR_CVAR_DEVICE_COLLECTIVES", "none"));
    controls.push_back(mpich_choice("MPIR_CVAR_COLLECTIVE_FALLBACK", "print"));
  }
}

// MPICH's device has algorithms for the ranks of one node, and compositions that join those to the ones between nodes.
void add_device_algorithms(Operation operation, Greeting& greeting) {
  const auto add = [&](const std::string& name, std::vector<Control> controls, const char* to_take) {
    greeting.algorithms[operation.name()].push_back(name);
    controls.push_back(mpich_choice("MPIR_CVAR_COLLECTIVE_FALLBACK", "print"));
    greeting.controls[target_named(operation, name)] = std::move(controls);
    greeting.components[target_named(operation, name)] = {to_take};
  };
  for (const Control& choice : mpich_choices(mpich_variable(operation, "POSIX_INTRA_ALGORITHM"))) {
    // Otherwise a communicator's first calls would go elsewhere.
    const Control at_once{"MPIR_CVAR_POSIX_NUM_COLLS_THRESHOLD", 0, "0"};
    if (choice.word != "auto")
      add(choice.word, {choice, at_once}, operation->name == "allreduce" ? "ranks>=2 nodes<=1" : "shared_node=yes");
  }
  const std::string variable = mpich_variable(operation, "COMPOSITION");
  const std::string listing = in_child_process([&] { return variable_named(variable).description; });
  for (int number = 1; listing.find(fmt::format("{} ", number)) != std::string::npos; ++number)
    add(fmt::format("composition_{}", number), {{variable, number, std::to_string(number)}}, "");
}

// "MPICH Version: 4.0.2 ...", or "Open MPI v4.1.4, ..."
std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::string_view rest(text.data());
  rest.remove_prefix(std::min(rest.find_first_of("0123456789"), rest.size()));
  return std::string(rest.substr(0, rest.find_first_of(", \n/")));
}

}  // namespace

bool force_a_component(const std::vector<Control>& controls) {
  return !controls.empty() && controls.front().variable.ends_with("_priority");
}

void* library_function(Operation operation, bool large_count) {
  const std::string name = operation.mpi_name() + (large_count ? "_c" : "");
  void* standard = dlsym(RTLD_DEFAULT, name.c_str());
  // Open MPI 4 has the persistent collectives as an extension.
  return standard != nullptr ? standard : dlsym(RTLD_DEFAULT, ("MPIX" + name.substr(3)).c_str());
}

Greeting describe_library() {
  Dl_info library{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Init"), &library);
  Greeting greeting{std::filesystem::canonical(library.dli_fname), library_version()};
  for (const Operation operation : all_operations()) {
    if (library_function(operation) != nullptr) add_algorithms(operation, greeting);
    if (!is_open_mpi && operation.form != Form::persistent) add_device_algorithms(operation, greeting);
  }
  // Last, since MPICH reads its environment only once, and this makes it do so.
  std::vector<std::string> variables = all_variable_names();
  std::erase_if(variables,
                [](const std::string& name) { return !name.starts_with(is_open_mpi ? "coll_" : "MPIR_CVAR_"); });
  add_components(variables, greeting);
  add_parameters(variables, greeting);
  check_variables();
  return greeting;
}

}  // namespace collcheck::real
