// Which collective a function is, and how an entry calls it.
#pragma once

#include <optional>

#include "driver/project/signature.hpp"

namespace collcheck {

// The keys of an entry. Those that it does not need are empty.
struct Recognition {
  Operation operation;
  std::string doubt;  // what only the user can settle; it goes on from the function's declaration
  std::string call;
  std::string state;
  std::vector<std::string> parameters;
  std::vector<std::string> types;
  std::vector<std::string> restrictions;
  std::string comm_setup;
  std::string comm_cleanup;

  // The library's own stand-in for a communicator, with its name in `state`, if nothing else is in doubt.
  std::optional<DescribedParameter> handle;
};

bool names_a_collective(std::string_view text);

// With its namespaces, and without a template's arguments.
std::string callable_name(const DescribedFunction& function);

// Nothing if it looks like no collective. One that lies in a header has no symbol to be called by.
std::optional<Recognition> recognise(const DescribedFunction& function, bool has_symbol);

}  // namespace collcheck
