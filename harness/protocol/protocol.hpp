// What the driver and a worker say to each other: one JSON object a line.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/observation.hpp"

namespace collcheck {

// The worker's end of the socket.
constexpr int channel_descriptor = 3;

// Where a bundled or user target lives.
struct CodeLocation {
  std::string library;
  std::string symbol;
  std::string cleanup;
};

struct RunOptions {
  std::int64_t repeat = 1;
  bool trace = false;
  bool coverage = false;
  bool comparisons = false;
  bool patient = false;   // allow many times the usual time before calling it a hang
  Stack repoisoned_site;  // blocks from here get `other_poison`, to find out which is read unset
  std::uint8_t other_poison = 0;
  std::optional<Kind> stop_at;  // skip the cases after the first that shows this kind
};

// The cases start in a fresh process.
struct Order {
  std::vector<std::string> lines;
  CodeLocation code;
  RunOptions options;
};

// A worker's first words.
struct Greeting {
  std::string library;  // the path of the MPI library under test
  std::string version;
  std::map<std::string, std::vector<std::string>> algorithms;  // by operation
};

struct Event {
  enum class Type {
    greeting,
    new_process,  // `index` is its first case
    observed,     // part of the observation of case `index`; a case without one passed
    done,         // `index` cases were run
    bad_input,
    failure,
  };
  Type type = Type::done;
  std::size_t index = 0;
  Observation observation;
  Greeting greeting;
  std::string text;
};

std::string encode(const Order& order);
std::string encode(const Event& event);
Order decode_order(std::string_view line);
Event decode_event(std::string_view line);

// Lines over a file descriptor.
class LineChannel {
 public:
  explicit LineChannel(int descriptor) : descriptor_(descriptor) {}

  // False, or nothing, once the other end is gone.
  [[nodiscard]] bool send(std::string line) const;
  std::optional<std::string> receive();

 private:
  int descriptor_;
  std::string unread_;
};

}  // namespace collcheck
