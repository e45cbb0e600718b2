#include "common/protocol/protocol.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/basics/errors.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace collcheck {

using nlohmann::json;

// A value crosses as the list of its fields. Their names would take most of the time.
#define PUT_FIELD(field) out.push_back(value.field);
#define TAKE_FIELD(field) in.at(next++).get_to(value.field);
#define CROSSES_AS(Type, ...)                                                                                      \
  void to_json(json& out, const Type& value) { NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(PUT_FIELD, __VA_ARGS__)) } \
  void from_json(const json& in, Type& value) {                                                                    \
    std::size_t next = 0;                                                                                          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TAKE_FIELD, __VA_ARGS__))                                             \
  }

CROSSES_AS(CodeAddress, module, offset)

// A flow is too long for a JSON value for each number, so its lists cross as their bytes, in two letters each.
template <class T>
std::string as_letters(const std::vector<T>& items) {
  std::string letters;
  for (const std::byte byte : std::as_bytes(std::span(items))) {
    letters += static_cast<char>('a' + static_cast<int>(byte) / 16);
    letters += static_cast<char>('a' + static_cast<int>(byte) % 16);
  }
  return letters;
}

template <class T>
std::vector<T> from_letters(const std::string& letters) {
  std::vector<T> items(letters.size() / 2 / sizeof(T));
  for (std::size_t at = 0; std::byte & byte : std::as_writable_bytes(std::span(items))) {
    byte = static_cast<std::byte>((letters[at] - 'a') * 16 + letters[at + 1] - 'a');
    at += 2;
  }
  return items;
}

void to_json(json& out, const Flow& flow) {
  out = json::array({as_letters(flow.moves), as_letters(flow.values), flow.sites});
}

void from_json(const json& in, Flow& flow) {
  flow = {from_letters<Move>(in.at(0)), from_letters<std::byte>(in.at(1)), in.at(2).get<std::vector<Stack>>()};
}

CROSSES_AS(Place, role, stack)
CROSSES_AS(PendingTransfer, rank, is_send, peer, tag, communicator, is_awaited, stack, form, bytes, call)
CROSSES_AS(WrongValue, call, block, offset, found)
CROSSES_AS(Symptom, kind, rank, what, places, details, detector, fingerprint, leaked, timed_out, block, is_of_op,
           is_read, wrong_value, leaked_bytes, pending, retention, trail)
CROSSES_AS(TracedMessage, from, to, bytes, sent_step, received_step)
CROSSES_AS(TracedBlock, rank, bytes, allocator, allocated, freed, allocated_step, freed_step)
CROSSES_AS(FailableCall, site, rank, ordinal, is_local)
CROSSES_AS(Trace, flow, failable_calls, branches, steps_after_failure, messages, blocks, allocations, communications,
           peak_scratch, shared_scratch, output)
CROSSES_AS(Comparison, site, seen, wanted)
CROSSES_AS(Feedback, features, comparisons)
CROSSES_AS(Control, variable, value, word, is_constant, is_switch)
CROSSES_AS(Demands, to_take, to_keep)
CROSSES_AS(Greeting, library, version, algorithms, controls, parameters, components, unknown)
CROSSES_AS(CodeLocation, library, symbol, cleanup, companions, has_steps, has_wait, has_test, parameters, wide,
           returns_void, clobbers_input, refusals)
CROSSES_AS(RunOptions, repeat, trace, paths, flow, coverage, only_coverage, comparisons, patient, long_limits, fresh,
           growth, only_holdings, repoisoned_site, other_poison, stop_at, plain_collectives, failed_call, debug,
           debugged_site)
CROSSES_AS(Order, lines, code, options, job_ranks, controls, core)
CROSSES_AS(Amount, peer, is_sent, bytes, signature)
CROSSES_AS(Terms, root, op, count, in_place, others)
CROSSES_AS(Note, act, key, parties, process, rank, call, site, terms, amounts)
CROSSES_AS(Refusal, why, is_unchecked)
CROSSES_AS(Declined, rank, call, error)
CROSSES_AS(Observation, symptoms, refusal, binding_involved, trace, feedback, declined)

namespace event {
CROSSES_AS(Observed, index, observation)
CROSSES_AS(BadInput, message)
CROSSES_AS(Failure, message)
CROSSES_AS(NewProcess, first_case)
CROSSES_AS(OrderDone, cases)
CROSSES_AS(Stopped, at, process, frame)
CROSSES_AS(Hello, rank, node, ranks, token)
CROSSES_AS(Idle, has_moved, starting_at, pending, awaits_driver)
CROSSES_AS(CaseDone, is_worn)
CROSSES_AS(Dead, has_called)
CROSSES_AS(Meet, whole_world, vote)
CROSSES_AS(Enter, call, rank)
CROSSES_AS(Linger, call)
CROSSES_AS(Compare, call, rank, hash)
CROSSES_AS(Injected, attempts)
CROSSES_AS(GiveTurn, rank)
CROSSES_AS(AwaitTurn, rank)
CROSSES_AS(Answer, rank, any_vote, is_decided, notes)
}  // namespace event

namespace {

// The checked code's own words may be any bytes.
std::string one_line(const json& object) { return object.dump(-1, ' ', false, json::error_handler_t::replace); }

template <std::size_t Index = 0>
Event event_from(std::size_t index, const json& fields) {
  if constexpr (Index < std::variant_size_v<Event>) {
    return index == Index ? fields.get<std::variant_alternative_t<Index, Event>>()
                          : event_from<Index + 1>(index, fields);
  }
  throw HarnessError("a worker has sent an unknown event");
}

}  // namespace

std::string encode(const Order& order) { return one_line(order); }

Order decode_order(std::string_view line) { return json::parse(line); }

std::string encode(const Event& event) {
  return std::visit([&](const auto& fields) { return one_line(json::array({event.index(), fields})); }, event);
}

Event decode_event(std::string_view line) {
  const json pair = json::parse(line);
  return event_from(pair.at(0), pair.at(1));
}

void throw_if_complaint(const Event& event) {
  if (const auto* bad = std::get_if<event::BadInput>(&event)) throw InputError("{}", bad->message);
  if (const auto* failure = std::get_if<event::Failure>(&event)) throw HarnessError("{}", failure->message);
}

bool LineChannel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> LineChannel::receive() {
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    std::array<char, 1 << 14> chunk;
    const ssize_t got = read(descriptor_, chunk.data(), chunk.size());
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return std::nullopt;
    const std::size_t searched = unread_.size();
    unread_.append(chunk.data(), static_cast<std::size_t>(got));
    end = unread_.find('\n', searched);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

}  // namespace collcheck
