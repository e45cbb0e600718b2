// Which function of a stack answers for a block, or for a call. The stacks are not empty.
#include <dwarf.h>

#include "driver/symbols/symbolizer.hpp"

namespace collcheck {
namespace {

struct Shape {
  int pointers = 0;
  bool is_record = false;  // that, or what it points to, is a struct or class which may be written
};

// Of a parameter or a result. An MPI handle counts as a pointer, whatever the library makes of it.
Shape shape_of(Dwarf_Die owner) {
  Shape shape;
  bool is_const = false;
  for (Dwarf_Attribute attribute;
       dwarf_formref_die(dwarf_attr_integrate(&owner, DW_AT_type, &attribute), &owner) != nullptr;) {
    const int tag = dwarf_tag(&owner);
    const char* name = dwarf_diename(&owner);
    if (name != nullptr && std::string_view(name).starts_with("MPI_")) {
      const bool is_handle = std::string_view(name) != "MPI_Aint" && std::string_view(name) != "MPI_Status";
      return {shape.pointers + static_cast<int>(is_handle && !is_const)};
    }
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type) {
      ++shape.pointers;
      is_const = false;
    }
    is_const |= tag == DW_TAG_const_type;
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) shape.is_record = !is_const;
  }
  return shape;
}

// Those of the function at the address, without the checks of its loads and stores.
std::vector<std::string> callees_at(const CodeAddress& address, Symbolizer& symbolizer) {
  const CodeFile& file = symbolizer.file(address.module);
  const CodeFile::Function* function = file.function_at(address.offset - 1);
  std::vector<std::string> labels;
  if (function == nullptr) return labels;
  for (const CodeFile::CallSite& call : file.calls_in(*function)) labels.push_back(callee_label(file, call));
  std::erase_if(
      labels, [](const std::string& label) { return label == "load" || label == "store" || label.starts_with("__"); });
  return labels;
}

// A function that calls one of these does a collective's own work, and is no mere maker of things.
bool frees_or_transfers(const std::string& callee) {
  const auto starts = {"free", "delete", "MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Reduce"};
  return std::ranges::any_of(starts, [&](const char* start) { return callee.starts_with(start); });
}

// What a function keeps there is its own to free, even if it returns it too.
bool caches_on_communicator(const std::string& callee) {
  return callee.ends_with("MPI_Comm_set_attr") || callee.ends_with("MPI_Attr_put");
}

// Without debug information, no function is taken to.
bool may_hand_on(const CodeAddress& address, Symbolizer& symbolizer) {
  const std::unique_lock lock = symbolizer.lock();
  std::vector<Dwarf_Die> functions = symbolizer.file(address.module).described_functions(address.offset - 1);
  if (functions.empty()) return false;
  const std::vector<std::string> callees = callees_at(address, symbolizer);
  if (std::ranges::any_of(callees, caches_on_communicator)) return false;
  const Shape result = shape_of(functions.front());
  if (result.pointers > 0 || result.is_record) return true;
  bool takes_record = false;
  Dwarf_Die child;
  for (int end = dwarf_child(&functions.front(), &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const Shape parameter = dwarf_tag(&child) == DW_TAG_formal_parameter ? shape_of(child) : Shape();
    if (parameter.pointers > 1) return true;
    takes_record |= parameter.pointers > 0 && parameter.is_record;
  }
  return takes_record && std::ranges::none_of(callees, frees_or_transfers);
}

}  // namespace

CodeAddress owner_in(const Stack& stack, Symbolizer& symbolizer) {
  return *std::find_if(stack.begin(), stack.end() - 1,
                       [&](const CodeAddress& address) { return !may_hand_on(address, symbolizer); });
}

CodeAddress decider_in(const Stack& stack, bool types_matter, Symbolizer& symbolizer) {
  const auto counts = [&](const std::string& callee) {
    return types_matter || !(callee.starts_with("MPI_Type_size") || callee.starts_with("MPI_Type_get_"));
  };
  return *std::find_if(stack.begin(), stack.end() - 1, [&](const CodeAddress& address) {
    return std::ranges::count_if(callees_at(address, symbolizer), counts) != 1;
  });
}

}  // namespace collcheck
