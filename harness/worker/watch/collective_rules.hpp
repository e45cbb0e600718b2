#pragma once

#include "worker/watch/call.hpp"

namespace collcheck::watch {

// For every form of every collective.
int collective_rule(MpiCall& call);

int reduce_local_rule(MpiCall& call);

}  // namespace collcheck::watch
