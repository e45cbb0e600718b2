// MPICH may move messages within a node by shared memory of its own, and calls nothing that tells of it.
#pragma once

namespace collcheck::real {

// Since the last look. It reads a sample of the words, so it sees long messages, and short ones only by chance.
[[nodiscard]] bool has_shared_memory_changed();

}  // namespace collcheck::real
