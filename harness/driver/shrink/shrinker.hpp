#pragma once

#include <functional>
#include <optional>
#include <span>

#include "common/model/case.hpp"

namespace collcheck {

// The position of the first case that shows the fault being shrunk. It gets many at once, since a process is costly.
// It is asked about many cases more than once, and it bounds the effort: shrinking ends when it finds none.
using FirstFailing = std::function<std::optional<std::size_t>(std::span<const Case>)>;
using Admissible = std::function<bool(const Case&)>;

// The simplest legal, admissible case that it can find and that still fails.
Case shrink(Case failing, const FirstFailing& first_failing, const Admissible& admissible);

}  // namespace collcheck
