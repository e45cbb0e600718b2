#include "worker/process/link.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <functional>

#include "common/basics/errors.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

LineChannel driver(-1);
const pid_t rank_process = getpid();

void send_to_driver(const Event& event) {
  if (is_copy_of_rank() || !driver.send(encode(event))) _exit(EXIT_FAILURE);
}

// Whatever a rank says may be the last that is heard of it.
void send_new_output() {
  const Tracking off(false);
  event::Observed observed;
  const std::string& printed = observed.observation.trace.output = printed_output();
  const std::size_t hash = std::hash<std::string>()(printed);
  if (std::exchange(activity.output_hash, hash) != hash && !printed.empty()) send_to_driver(observed);
}

}  // namespace

void connect_to_driver(const std::string& host, const std::string& port) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found); error != 0)
    throw HarnessError("cannot look up {}, where collcheck runs: {}", host, gai_strerror(error));
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(descriptor, found->ai_addr, found->ai_addrlen) != 0)
    throw HarnessError("cannot reach collcheck at {}:{}: {}", host, port, std::strerror(errno));
  freeaddrinfo(found);
  const int yes = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  driver = LineChannel(descriptor);
}

bool is_copy_of_rank() { return getpid() != rank_process; }

int driver_descriptor() { return driver.descriptor(); }

void tell(const Event& event) {
  before_telling();
  if (activity.shows_output) send_new_output();
  send_to_driver(event);
}

std::string await_line(void (*keep_moving)(), int longest_nap_ms) {
  is_awaiting_driver = true;
  pollfd readable{driver.descriptor(), POLLIN, 0};
  for (int nap_ms = 1; !driver.has_line() && poll(&readable, 1, nap_ms) <= 0;) {
    const std::uint64_t before = message_events;
    keep_moving();
    nap_ms = message_events != before ? 0 : std::min(2 * nap_ms + 1, longest_nap_ms);
  }
  std::optional<std::string> line = driver.receive();
  if (!line) _exit(EXIT_SUCCESS);
  is_awaiting_driver = false;
  return std::move(*line);
}

Symptom own_symptom(Kind kind, std::string what, Role role, Stack stack) {
  Symptom symptom{kind, activity.rank, std::move(what)};
  if (!stack.empty()) symptom.places.push_back({role, std::move(stack)});
  return symptom;
}

void report_symptom(Symptom symptom) {
  const Tracking off(false);
  before_telling();
  if (activity.is_of_loaded_code && activity.has_reported(symptom.kind) && symptom.leaked == 0) return;
  if (!symptom.is_only_growth()) activity.reported_kinds.set(static_cast<std::size_t>(symptom.kind));
  tell(event::Observed{0, {{std::move(symptom)}}});
}

void report_refusal(Refusal refusal) { tell(event::Observed{0, {{}, std::move(refusal)}}); }

void play_dead() {
  is_awaiting_driver = true;
  tell(event::Dead{activity.has_called});
  for (;;) pause();
}

}  // namespace collcheck::real
