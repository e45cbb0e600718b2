// Whether the library's predefined ops are right by themselves, so that no algorithm is blamed for one that is not.
#pragma once

#include <optional>
#include <string>

#include "common/model/case.hpp"

namespace collcheck::real {

// Says which op of the case the library gets wrong.
std::optional<std::string> find_wrong_op(const Case& c);

// Likewise, for one that it returns an error for. `call` is the index of the first call that has it.
struct RefusedOp {
  std::int64_t call = 0;
  std::string words;
};
std::optional<RefusedOp> find_refused_op(const Case& c);

}  // namespace collcheck::real
