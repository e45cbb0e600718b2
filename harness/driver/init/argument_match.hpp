// Which of a collective's arguments each parameter of a function takes, by their types and order, and then their names.
#pragma once

#include "common/model/collective.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {

struct ArgumentMatch {
  Operation operation;
  std::vector<int> arguments;        // for each parameter, an index into c_parameters; -1 if it takes none
  std::vector<std::string> missing;  // the arguments that no parameter takes, and that nothing stands for
  std::string element;               // the type that its buffers have, as `types` names it; empty for any
  std::string op;                    // the one that its name says, if it takes none
  bool is_in_order = false;          // it takes all arguments, each in its place
  bool shares_description = false;   // one count or type serves both buffers
  bool has_unnamed_root = false;     // so the parameter may be something else, such as a radix or a peer

  [[nodiscard]] std::ptrdiff_t extras() const { return std::ranges::count(arguments, -1); }
  [[nodiscard]] std::ptrdiff_t flaws() const { return extras() + std::ssize(missing); }
};

ArgumentMatch match_arguments(const DescribedFunction& function, Operation operation);

}  // namespace collcheck
