#pragma once

#include <optional>
#include <string>

#include "driver/results/results.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {

// Findings with equal keys have one cause. A spot is a source line, or code addresses where lines are unknown.
struct CauseKey {
  const Family* family = nullptr;
  std::optional<Kind> kind;  // none for the many effects of a wrong count, peer or offset
  std::string spot;
  std::string block;  // the spot that the block concerned comes from
  Topics reason;      // what sets it off
  std::optional<std::size_t> entry;

  auto operator<=>(const CauseKey&) const = default;
};

// What one finding shows of the mistake behind it.
struct Clues {
  Clues(const Finding& of, Symbolizer& symbolizer);

  const Finding* finding;
  Topics needed;               // by its failing cases
  Topics present;              // in all of them
  std::string code;            // the function that answers for it
  bool stands_alone = false;   // it is a mistake by itself, at its own line
  std::optional<Frame> frame;  // where it goes wrong, or else where it shows
  CauseKey in_target;          // equal for the findings of one mistake in that code
  CauseKey anywhere;           // its cause's key, if it is the most telling of those
};

}  // namespace collcheck
