#include "worker/real/variables.hpp"

#include <dlfcn.h>

#include "common/basics/errors.hpp"

namespace collcheck::real {
namespace {

void start_tool_interface() {
  int level = 0;
  [[maybe_unused]] static const int once = MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
}

// Open MPI lets MPI_T write few of its variables, though it reads them for each communicator or call. A launch for each
// value would cost a hundred cases, so they are written where they lie. Null if there is none.
void* open_mpi_storage(const std::string& name) {
  static auto* const find =
      reinterpret_cast<int (*)(const char*, int*)>(dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name"));
  static auto* const locate =
      reinterpret_cast<int (*)(int, void*, void*, void*)>(dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  if (find == nullptr || locate == nullptr) throw HarnessError("this Open MPI does not show where its variables are");
  int index = 0;
  void* storage = nullptr;
  if (find(name.c_str(), &index) == 0) locate(index, static_cast<void*>(&storage), nullptr, nullptr);
  return storage;
}

// Returns the value that it had. Of a size_t, the low half will do.
int write_control(const Control& control) {
  if (is_open_mpi) {
    void* storage = open_mpi_storage(control.variable);
    return control.is_switch ? static_cast<int>(std::exchange(*static_cast<bool*>(storage), control.value != 0))
                             : std::exchange(*static_cast<int*>(storage), control.value);
  }
  const Variable& variable = variable_named(control.variable);
  const int before = value_of(variable);
  MPI_T_cvar_write(variable.handle, &control.value);
  return before;
}

bool is_text(const Variable& variable) { return variable.type == MPI_CHAR; }

}  // namespace

const Variable& variable_named(const std::string& name) {
  static std::map<std::string, Variable> variables;
  start_tool_interface();
  const auto [entry, is_new] = variables.try_emplace(name);
  Variable& variable = entry->second;
  int index = 0;
  if (!is_new || MPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS) return variable;
  std::array<char, 4096> description{};
  int length = description.size();
  int no_name = 0;
  int unused = 0;
  MPI_T_cvar_get_info(index, nullptr, &no_name, &unused, &variable.type, &variable.choices, description.data(), &length,
                      &unused, &unused);
  variable.description = description.data();
  MPI_T_cvar_handle_alloc(index, nullptr, &variable.handle, &unused);
  return variable;
}

std::vector<std::string> all_variable_names() {
  start_tool_interface();
  int count = 0;
  MPI_T_cvar_get_num(&count);
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    std::array<char, 256> name{};
    int length = name.size();
    int unused = 0;
    int no_text = 0;
    Variable about;
    if (MPI_T_cvar_get_info(index, name.data(), &length, &unused, &about.type, &about.choices, nullptr, &no_text,
                            &unused, &unused) == MPI_SUCCESS)
      names.emplace_back(name.data());
  }
  return names;
}

int value_of(const Variable& variable) {
  std::int64_t value = 0;  // room for any number
  return variable.exists() && MPI_T_cvar_read(variable.handle, &value) == MPI_SUCCESS ? static_cast<int>(value) : -1;
}

Control control_of(const std::string& name) {
  const Variable& variable = variable_named(name);
  if (!is_text(variable)) return control_of(name, std::to_string(value_of(variable)));
  std::array<char, 4096> text{};
  MPI_T_cvar_read(variable.handle, text.data());
  return control_of(name, text.data());
}

Control control_of(const std::string& name, const std::string& word) {
  const Variable& variable = variable_named(name);
  // MPICH looks at its words in MPI_Init alone.
  if (is_text(variable)) return {name, 0, word, true};
  return {name, std::stoi(word), word, false, variable.type == MPI_C_BOOL};
}

void check_variables() {
  constexpr int odd_value = 7;
  const Control trial{is_open_mpi ? "coll_basic_crossover" : "MPIR_CVAR_ALLTOALL_THROTTLE", odd_value, "7"};
  if (!variable_named(trial.variable).exists()) return;
  const Forcing forcing({trial});
  if (value_of(variable_named(trial.variable)) != odd_value)
    throw HarnessError("this library keeps its variables in an unknown way, so no algorithm can be forced");
}

bool is_present(const Control& control) { return !is_open_mpi || open_mpi_storage(control.variable) != nullptr; }

Forcing::Forcing(const std::vector<Control>& controls) {
  for (const Control& control : controls) {
    if (control.is_constant) continue;
    before_.emplace_back(control).value = write_control(control);
    if (write_control(control) != control.value)
      throw HarnessError("the library does not let {} be set to {}", control.variable, control.word);
  }
}

Forcing::~Forcing() {
  for (const Control& control : before_) write_control(control);
}

}  // namespace collcheck::real
