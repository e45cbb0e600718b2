#include "worker/simgrid/black_box.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "common/basics/errors.hpp"
#include "worker/check/witness.hpp"

namespace collcheck::sim {

BlackBox& black_box() {
  static void* const memory =
      mmap(nullptr, sizeof(BlackBox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw HarnessError("cannot map shared memory");
  return *static_cast<BlackBox*>(memory);
}

void send_event(const Event& event) {
  const std::string line = encode(event);
  const Scoped sending(black_box().is_sending, true);
  if (!LineChannel(channel_descriptor).send(line)) _exit(EXIT_FAILURE);
}

void fail_harness(const std::string& why) {
  send_event(event::Failure{why});
  black_box().broken = true;
  _exit(EXIT_FAILURE);
}

}  // namespace collcheck::sim
