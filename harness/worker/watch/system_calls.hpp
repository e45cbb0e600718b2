// Enters the mappings and file descriptors of loaded code in its rank's ledger.
#pragma once

#include "worker/loader/module.hpp"

namespace collcheck::watch {

void hook_system_calls(Module& copy);

}  // namespace collcheck::watch
