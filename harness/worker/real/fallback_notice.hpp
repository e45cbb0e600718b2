#pragma once

namespace collcheck::real {

// MPICH says on standard error that it cannot apply a forced algorithm. This makes such a case unsupported.
void listen_for_fallbacks();

}  // namespace collcheck::real
