// Changes to a case that keep the rest of it meaningful. The result may still be illegal.
#pragma once

#include <functional>
#include <vector>

#include "common/model/case.hpp"

namespace collcheck {

// Applies `edit` to the case's own call and to each after= call.
void edit_calls(Case& c, const std::function<void(Call&)>& edit);

// Only the communicator's ranks for which `keep` holds. Roots, groups and edges move along with them.
Case with_ranks(const Case& c, const std::function<bool(int rank)>& keep);

// Numbers the nodes as they first appear.
void renumber_nodes(std::vector<int>& nodes);

// A world with that layout, and a communicator of all of it.
Case with_nodes(const Case& c, std::vector<int> nodes);

// The calls that are made first on other communicators, each as a case in the same world: one, or one for each half.
std::vector<Case> preludes_of(const Case& c);

// If the call's op is illegal on the type, with the plainest one that is legal.
Call with_type(Call call, const Datatype& type);

constexpr int largest_block_log2 = 20;  // of a generated case, in bytes

// The most elements a block may have, so that all ranks' buffers stay within the budget of a generated case.
int affordable_count(const Call& call, const CommShape& shape, int calls);

// Ragged counts keep their shape.
Call with_count(Call call, int count);

// A small example of each way in which a derived type can be awkward, plainest first.
const std::vector<Datatype>& model_types();

}  // namespace collcheck
