// A library's own object for a communicator, and the functions that make and free one.
#pragma once

#include <optional>

#include "driver/init/survey.hpp"

namespace collcheck {

// A statement, and the function that it calls.
struct Statement {
  const Unit* unit = nullptr;
  const DescribedFunction* function = nullptr;
  std::string text;
};

struct HandleLife {
  Statement setup;
  Statement cleanup;
};

// Nothing unless just one function makes such an object from a communicator alone, and one with a like name frees it.
std::optional<HandleLife> life_of(const DescribedParameter& handle, const Survey& survey);

}  // namespace collcheck
