#include "worker/real/algorithms.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/model/case.hpp"
#include "worker/real/components.hpp"
#include "worker/real/parameters.hpp"

namespace collcheck::real {
namespace {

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
    const auto word = std::find_if(endings.begin(), endings.end(), [&](const std::string& ending) {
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
  for (const Control& choice : mpich_choices(name)) {
    if (choice.word == word) return choice;
  }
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

// Both libraries build a persistent collective as they build the nonblocking one.
std::vector<Control> choices_for(Operation operation) {
  const bool blocks = operation.form == Form::blocking;
  std::string name = Operation{operation.collective, blocks ? Form::blocking : Form::nonblocking}.name();
  if (is_open_mpi) return open_mpi_choices(fmt::format("coll_{}_{}_algorithm", blocks ? "tuned" : "libnbc", name));
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  std::vector<Control> choices = mpich_choices(fmt::format("MPIR_CVAR_{}_INTRA_ALGORITHM", name));
  if (operation->scope != Scope::any) return choices;
  const std::vector<Control>& between_groups = mpich_choices(fmt::format("MPIR_CVAR_{}_INTER_ALGORITHM", name));
  choices.insert(choices.end(), between_groups.begin(), between_groups.end());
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
  for (const Form form : {Form::blocking, Form::nonblocking, Form::persistent}) {
    for (const Collective& collective : collectives) {
      if (library_function({&collective, form}) != nullptr) add_algorithms({&collective, form}, greeting);
    }
  }
  add_components(greeting);
  // Last, since MPICH reads its environment only once, and this makes it do so.
  add_parameters(greeting);
  check_variables();
  return greeting;
}

}  // namespace collcheck::real
