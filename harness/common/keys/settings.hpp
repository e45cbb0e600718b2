// What --set pins, bounds, lists or demands.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/keys/traits.hpp"

namespace collcheck {

struct Bounds {
  int low;
  int high;

  [[nodiscard]] bool contains(int number) const { return low <= number && number <= high; }
};

// So that one job of real ranks can serve all wide cases.
constexpr std::size_t most_wide_nodes = 2;

// Each segment is a message between processes that share cores. The largest count that the case's parameters cut into
// no more than `segments`.
int count_within_segments(const Case& c, int segments);
constexpr int most_drawn_segments = 64;

class Settings {
 public:
  Settings() = default;

  // "KEY=VALUE", "KEY=LOW..HIGH", "KEY=A|B|C" or a condition
  explicit Settings(const std::vector<std::string>& assignments, const EngineRow& engine = simulator);

  // One for each way to choose from the lists, with no list left in it.
  [[nodiscard]] std::span<const Settings> choices() const { return choices_.empty() ? std::span(this, 1) : choices_; }

  // Those on keys that the target has.
  [[nodiscard]] Conditions conditions_on(const TargetName& target) const;

  [[nodiscard]] const EngineRow& engine_of(const TargetName& target) const {
    return target.family->engine_or(*engine_);
  }

  [[nodiscard]] bool pins(const std::string& key) const { return pins_.contains(key); }
  [[nodiscard]] bool has(const std::string& key) const { return pins(key) || bounds_.contains(key); }
  [[nodiscard]] std::optional<Bounds> bounds(const std::string& key) const;

  // With what is pinned, and the defaults for the rest.
  [[nodiscard]] Call pinned_call(const TargetName& target) const;

  // Whether any of its choices does.
  [[nodiscard]] bool makes_huge(const TargetName& target) const;

  // Writes the pinned value into `c`, if there is one and the target has that key.
  bool apply(const std::string& key, Case& c) const;

  // Writes every pin, or only those of keys that describe a call.
  void apply_all(Case& c) const;
  void apply_to_call(Case& c) const;

  // Shrinking and mutation stay where the user asked to look: outside, the code may not claim to work.
  [[nodiscard]] bool admits(const Case& c) const;

 private:
  void assign(const std::string& assignment);

  const EngineRow* engine_ = &simulator;  // of loaded code
  std::map<std::string, std::string> pins_;
  std::map<std::string, Bounds> bounds_;  // numbers, pinned ones too
  Conditions conditions_;
  std::vector<Settings> choices_;
};

}  // namespace collcheck
