// Attributes, names, error handlers and hints.

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/repairs/window.hpp"

namespace collcheck::sim::repaired {

// The callbacks for the three kinds of object differ only in the type of the pointer that they take first.
using CopyCallback = int(const void* object, int key, void* state, void* value, void* copied, int* flag);
using DeleteCallback = int(const void* object, int key, void* value, void* state);

template <class Handle>
constexpr const char* kind_of = std::is_same_v<Handle, MPI_Comm>  ? "communicators"
                                : std::is_same_v<Handle, MPI_Win> ? "windows"
                                                                  : "datatypes";

struct KeyValue {
  std::string_view kind;
  CopyCallback* copy;
  DeleteCallback* destroy;
  void* state;
};

struct ErrorHandler {
  std::string_view kind;
  void (*function)(void* object, int* code, ...);
};

// A number that no other variable is likely to hold.
constexpr int first_key = 0x4b5e0000;

std::vector<KeyValue> key_values;
std::deque<ErrorHandler> error_handlers;
std::map<const Rank*, std::map<const void*, Properties>> by_object;

KeyValue key_value(int key) { return key_values[key - first_key]; }

auto find_attribute(std::vector<Properties::Attribute>& attributes, int key) {
  return std::ranges::find(attributes, key, &Properties::Attribute::key);
}

void destroy(const void* object, Properties::Attribute attribute) {
  const KeyValue key = key_value(attribute.key);
  const Scoped phase(running->phase, Phase::target);
  if (key.destroy == nullptr || key.destroy(object, attribute.key, attribute.value, key.state) == MPI_SUCCESS) return;
  // A site is a return address, so it lies just past the place that it names.
  const Frames site(static_cast<const std::byte*>(code_address(key.destroy)) + 1);
  if (!running->was_failed()) running->misuse("has a delete callback that returns an error", site);
}

// A freed key value lasts as long as an attribute has it.
template <class Handle>
std::vector<Properties::Attribute>& attributes_for(Handle object, int key) {
  std::vector<Properties::Attribute>& attributes = properties_of(object).attributes;
  if (find_attribute(attributes, key) != attributes.end()) return attributes;
  require(running->ledger.count({Sort::key_value, value_of(key)}) > 0,
          "with a key value that is predefined, has been freed or was never made");
  if (key_value(key).kind != kind_of<Handle>) refuse_call(fmt::format("with a key value for {}", key_value(key).kind));
  return attributes;
}

template <class Handle>
int create_key(CopyCallback* copy, DeleteCallback* destroy, int* key, void* state) {
  *key = first_key + static_cast<int>(key_values.size());
  key_values.push_back({kind_of<Handle>, copy, destroy, state});
  return MPI_SUCCESS;
}

int free_key(int* key) { return give(MPI_KEYVAL_INVALID, key); }

// Deleting an attribute that is not set does nothing.
template <class Handle>
int delete_attribute(Handle object, int key) {
  std::vector<Properties::Attribute>& attributes = attributes_for(object, key);
  const auto found = find_attribute(attributes, key);
  if (found == attributes.end()) return MPI_SUCCESS;
  const Properties::Attribute attribute = *found;
  attributes.erase(found);
  destroy(object, attribute);
  return MPI_SUCCESS;
}

template <class Handle>
int set_attribute(Handle object, int key, void* value) {
  delete_attribute(object, key);
  properties_of(object).attributes.push_back({key, value});
  return MPI_SUCCESS;
}

std::optional<void*> predefined_attribute(MPI_Datatype /*type*/, int /*key*/) { return std::nullopt; }

std::optional<void*> predefined_attribute(MPI_Win handle, int key) {
  Window& window = window_of(handle);
  Exposed& own = window.own();
  if (key == MPI_WIN_BASE) return window.flavour == MPI_WIN_FLAVOR_DYNAMIC ? MPI_BOTTOM : own.base;
  if (key == MPI_WIN_SIZE) return &own.size;
  if (key == MPI_WIN_DISP_UNIT) return &own.unit;
  if (key == MPI_WIN_CREATE_FLAVOR) return &window.flavour;
  if (key == MPI_WIN_MODEL) return &window.model;
  return std::nullopt;
}

std::optional<void*> predefined_attribute(MPI_Comm /*comm*/, int key) {
  static std::map<int, int> values = {{MPI_TAG_UB, 0},          {MPI_HOST, MPI_PROC_NULL}, {MPI_IO, MPI_ANY_SOURCE},
                                      {MPI_WTIME_IS_GLOBAL, 0}, {MPI_APPNUM, 0},           {MPI_LASTUSEDCODE, 0},
                                      {MPI_UNIVERSE_SIZE, 0}};
  if (key >= 0 || !values.contains(key)) return std::nullopt;
  values[MPI_LASTUSEDCODE] = MPI_ERR_LASTCODE + static_cast<int>(running->mpi.added_errors.size());
  values[MPI_TAG_UB] = watch::highest_tag();
  values[MPI_UNIVERSE_SIZE] = world->c.world_size();
  return &values[key];
}

template <class Handle>
int get_attribute(Handle object, int key, void* value, int* flag) {
  std::optional<void*> found = predefined_attribute(object, key);
  if (!found) {
    std::vector<Properties::Attribute>& attributes = attributes_for(object, key);
    if (const auto own = find_attribute(attributes, key); own != attributes.end()) found = own->value;
  }
  *flag = static_cast<int>(found.has_value());
  if (found) checked_result(static_cast<void**>(value)) = *found;
  return MPI_SUCCESS;
}

std::string_view first_name(MPI_Win /*window*/) { return ""; }
std::string_view first_name(MPI_Datatype type) { return record_of(type).name; }
std::string_view first_name(MPI_Comm comm) {
  return comm == running->world ? "MPI_COMM_WORLD" : comm == running->self ? "MPI_COMM_SELF" : "";
}

template <class Handle>
int set_name(Handle object, const char* name) {
  require(name != nullptr, "with a null pointer for the name");
  properties_of(object).name = std::string_view(name).substr(0, MPI_MAX_OBJECT_NAME - 1);
  return MPI_SUCCESS;
}

template <class Handle>
int get_name(Handle object, char* name, int* length) {
  return give_text(properties_of(object).name.value_or(std::string(first_name(object))), name, length);
}

const ErrorHandler* own_handler(MPI_Errhandler handler) {
  const bool is_predefined = handler == MPI_ERRORS_RETURN || handler == MPI_ERRORS_ARE_FATAL;
  return is_predefined ? nullptr : reinterpret_cast<const ErrorHandler*>(handler);
}

template <class Handle>
int create_handler(decltype(ErrorHandler::function) function, MPI_Errhandler* made) {
  require(function != nullptr, "with a null pointer for the function");
  return give(reinterpret_cast<MPI_Errhandler>(&error_handlers.emplace_back(ErrorHandler{kind_of<Handle>, function})),
              made);
}

template <class Handle>
int set_handler(Handle object, MPI_Errhandler handler) {
  if (const ErrorHandler* own = own_handler(handler); own != nullptr && own->kind != kind_of<Handle>)
    refuse_call(fmt::format("with an error handler for {}", own->kind));
  properties_of(object).handler = handler;
  return MPI_SUCCESS;
}

template <class Handle>
int get_handler(Handle object, MPI_Errhandler* handler) {
  return give(properties_of(object).handler, handler);
}

template <class Handle>
int call_handler(Handle object, int code) {
  MPI_Errhandler handler = properties_of(object).handler;
  if (const ErrorHandler* own = own_handler(handler)) own->function(static_cast<void*>(&object), &code);
  if (handler != MPI_ERRORS_ARE_FATAL) return MPI_SUCCESS;
  const std::string what = fmt::format("raises error {}, which is fatal", code);
  if (!running->was_failed())
    reporter().report(running->symptom(Kind::error_return, what, Role::called, running->current_site()));
  end_process();
}

int Errhandler_free(MPI_Errhandler* handler) { return give(MPI_ERRHANDLER_NULL, handler); }

// MPI may ignore any hint, and reports only those that it uses.
int set_hints() { return MPI_SUCCESS; }
int get_hints(const void* /*object*/, MPI_Info* made) { return PMPI_Info_create(made); }

// The functions that each kind of object has alike. `prefix` is "MPI_Comm", "MPI_Type" or "MPI_Win".
template <class Handle>
void add_repairs_of(const std::string& prefix, Repairs& calls) {
  calls.add(prefix + "_create_keyval", &create_key<Handle>);
  calls.add(prefix + "_free_keyval", &free_key);
  calls.add(prefix + "_set_attr", &set_attribute<Handle>);
  calls.add(prefix + "_get_attr", &get_attribute<Handle>);
  calls.add(prefix + "_delete_attr", &delete_attribute<Handle>);
  calls.add(prefix + "_set_name", &set_name<Handle>);
  calls.add(prefix + "_get_name", &get_name<Handle>);
  if (std::is_same_v<Handle, MPI_Datatype>) return;
  calls.add(prefix + "_set_info", &set_hints);
  calls.add(prefix + "_get_info", &get_hints);
  calls.add(prefix + "_create_errhandler", &create_handler<Handle>);
  calls.add(prefix + "_set_errhandler", &set_handler<Handle>);
  calls.add(prefix + "_get_errhandler", &get_handler<Handle>);
  calls.add(prefix + "_call_errhandler", &call_handler<Handle>);
}

Properties& properties_of(const void* object) { return by_object[running][object]; }

int copy_attributes(const void* from, const void* to) {
  for (const Properties::Attribute attribute : std::vector(properties_of(from).attributes)) {
    const KeyValue key = key_value(attribute.key);
    void* value = attribute.value;
    int flag = static_cast<int>(key.copy != nullptr);
    if (key.copy != nullptr && code_address(key.copy) != MPI_DUP_FN) {
      const int code = key.copy(from, attribute.key, key.state, attribute.value, static_cast<void*>(&value), &flag);
      if (code != MPI_SUCCESS) return code;
    }
    if (flag != 0) properties_of(to).attributes.push_back({attribute.key, value});
  }
  return MPI_SUCCESS;
}

void end_properties(const void* object) {
  for (std::vector<Properties::Attribute>& attributes = properties_of(object).attributes; !attributes.empty();) {
    const Properties::Attribute newest = attributes.back();
    attributes.pop_back();
    destroy(object, newest);
  }
  by_object[running].erase(object);
}

void end_properties_of_predefined_types() {
  std::vector<const void*> types;
  for (const auto& [object, own] : by_object[running]) {
    if (!own.attributes.empty() && running->ledger.count({Sort::datatype, value_of(object)}) == 0 &&
        key_value(own.attributes.front().key).kind == kind_of<MPI_Datatype>)
      types.push_back(object);
  }
  std::ranges::for_each(types, end_properties);
}

void forget_properties() {
  by_object.clear();
  key_values.clear();
  error_handlers.clear();
}

void add_property_repairs(Repairs& calls) {
  add_repairs_of<MPI_Comm>("MPI_Comm", calls);
  add_repairs_of<MPI_Datatype>("MPI_Type", calls);
  add_repairs_of<MPI_Win>("MPI_Win", calls);

  // The names of MPI 1.
  calls.add("MPI_Keyval_create", &create_key<MPI_Comm>);
  calls.add("MPI_Keyval_free", &free_key);
  calls.add("MPI_Attr_put", &set_attribute<MPI_Comm>);
  calls.add("MPI_Attr_get", &get_attribute<MPI_Comm>);
  calls.add("MPI_Attr_delete", &delete_attribute<MPI_Comm>);
  calls.add("MPI_Errhandler_create", &create_handler<MPI_Comm>);
  calls.add("MPI_Errhandler_set", &set_handler<MPI_Comm>);
  calls.add("MPI_Errhandler_get", &get_handler<MPI_Comm>);
}

}  // namespace collcheck::sim::repaired
