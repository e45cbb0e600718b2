// Which collective a function is, and how an entry calls it.
#pragma once

#include <optional>

#include "driver/init/survey.hpp"

namespace collcheck {

// The keys of an entry. Those that it does not need are empty.
struct Recognition {
  const OwnFunction* function;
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

  [[nodiscard]] bool is_ready() const { return doubt.empty(); }
};

bool names_a_collective(std::string_view text);

// Nothing if it looks like no collective.
std::optional<Recognition> recognise(const OwnFunction& function);

}  // namespace collcheck
