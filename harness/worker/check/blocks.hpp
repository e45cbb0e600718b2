// The one way from what a heap finds wrong to a symptom.
#pragma once

#include <string>

#include "common/reference/rank_buffers.hpp"
#include "worker/check/witness.hpp"

namespace collcheck {

// "a block of 4 bytes"
std::string describe(const alloc::Allocation& block);

// Its first place is `site`. The others are where the block was freed and allocated.
Symptom symptom_about(const Witness& witness, Kind kind, std::string what, const alloc::Allocation* block, Role role,
                      const Frames& site);

// Of a write that has shown only afterwards, in a block's guard bytes or in a freed block.
Symptom describe_damage(const Witness& witness, const alloc::Violation& damage);

Symptom describe_bad_free(const Witness& witness, const alloc::Violation& violation, alloc::Source source,
                          const Frames& site);

// `pending` goes on from "while ".
Symptom describe_early_free(const Witness& witness, const alloc::Allocation& block, const Frames& freed,
                            const std::string& pending, const Frames& posted);

// A read or write of adjacent bytes.
struct Touch {
  const std::byte* from;
  std::size_t size;
  bool writes;
  const char* verb;
  Frames site;
};

Symptom describe_bad_access(const Witness& witness, const alloc::Violation& violation, const Touch& touch);
Symptom describe_overrun(const Witness& witness, const Touch& touch, bool is_static);
Symptom describe_null_access(const Witness& witness, const Touch& touch, bool is_in_place);

// An argument's tag is its use.
[[nodiscard]] bool may_be_written(const alloc::Allocation& argument);
Symptom describe_clobber(const Witness& witness, const alloc::Allocation& argument, const Touch& touch);

// A compiler copies an object onto itself with memcpy, so that is let pass.
[[nodiscard]] bool overlaps_in_copy(const void* to, const void* from, std::size_t size);
void report_overlapping_copy(const Witness& witness, std::size_t size, const Frames& site);

}  // namespace collcheck
