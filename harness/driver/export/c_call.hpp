// One call of a collective as C statements: its arguments, the call, its completion and its checks.
#pragma once

#include "driver/export/c_context.hpp"

namespace collcheck {

struct CCall {
  std::string start;
  std::string finish;  // of a nonblocking call; it comes after the start of all the others
};

// For all the times that the step makes it.
CCall c_call(CContext& context, const RankStep& step);

}  // namespace collcheck
