// The buffers of one call as C.
#pragma once

#include "driver/export/c_data.hpp"

namespace collcheck {

struct CBuffers {
  std::string allocation;
  std::string filling;
  std::string checks;
};

// The statements use the scope's arrays of counts and displacements, so it must have those.
CBuffers c_buffers(CScope& scope, const CData& data);

}  // namespace collcheck
