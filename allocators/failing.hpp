// Decides which of a series of attempts fails, so that each can be failed in turn and replayed by its number.
#pragma once

namespace collcheck::alloc {

class FailureSchedule {
 public:
  FailureSchedule() = default;  // nothing fails
  FailureSchedule(int ordinal, bool onward) : ordinal_(ordinal), onward_(onward) {}

  bool next_fails() {
    ++attempts_;
    return attempts_ == ordinal_ || (onward_ && has_failed());
  }

  [[nodiscard]] int attempts() const { return attempts_; }
  [[nodiscard]] bool has_failed() const { return ordinal_ > 0 && attempts_ >= ordinal_; }

 private:
  int ordinal_ = 0;  // from 1
  bool onward_ = false;
  int attempts_ = 0;
};

}  // namespace collcheck::alloc
