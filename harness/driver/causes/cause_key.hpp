#pragma once

#include "driver/results/results.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {

// Findings with equal keys have one cause.
struct CauseKey {
  const Family* family = nullptr;
  std::optional<Kind> kind;  // none for the many effects of a wrong count, peer or offset
  std::string spot;          // a source line, or else code addresses or a function
  std::string block;         // the spot that the block concerned comes from
  Topics trigger;
  std::optional<std::size_t> entry;

  auto operator<=>(const CauseKey&) const = default;
};

// What one finding shows of the mistake behind it.
struct Clues {
  Clues(const Finding& of, Symbolizer& symbolizer);

  const Finding* finding;
  Topics trigger;              // what its failing cases need
  Topics present;              // what they all have, needed or not
  std::optional<Frame> frame;  // where it goes wrong, or else where it shows
  CauseKey subject;            // what it is about within its target, without a trigger
  CauseKey key;
};

}  // namespace collcheck
