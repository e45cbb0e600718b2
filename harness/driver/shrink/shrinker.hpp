// Cases that are simpler than a failing one, or lie around it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/keys/keys.hpp"
#include "common/model/case.hpp"

namespace collcheck {

constexpr int shrink_stages = static_cast<int>(ShrinkStage::layouts) + 1;

// Each stage tries one aspect, boldest candidates first. Some candidates may be illegal.
Cases simpler_cases(const Case& c, int stage);

// For choosing which failure to start from.
bool is_smaller(const Case& a, const Case& b);

// The same as a total order, so that a choice does not depend on which thread came first.
bool comes_first(const Case& a, const Case& b);

// The position of the first case that shows the fault being shrunk. It gets many at once, since a process is costly.
// It is asked about many cases more than once, and it bounds the effort: shrinking ends when it finds none.
using FirstFailing = std::function<std::optional<std::size_t>(std::span<const Case>)>;
using Admissible = std::function<bool(const Case&)>;

// The simplest legal, admissible case that it can find and that still fails.
Case shrink(Case failing, const FirstFailing& first_failing, const Admissible& admissible);

// Those that differ from `c` in one respect, simpler or not, by a fixed list of changes.
std::vector<Case> neighbours_of(const Case& c);

struct Variants {
  std::vector<Case> near;  // differ in one respect, such as the layout or the type
  std::vector<Case> far;   // differ in several
};

// These take their changes from the donors, which are random cases of the same target.
Variants variants_of(const Case& c, std::span<const Case> donors);

}  // namespace collcheck
