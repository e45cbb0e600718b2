// Explains a deadlock. A *near miss* is a send and a receive that would match but for one thing, and that nothing else
// can come to meet.
#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {
namespace {

using Posted = PendingTransfer;
using PostedList = std::vector<const Posted*>;

constexpr int wildcard = -1;

bool is_collective(const Posted& posted) { return posted.form == Posted::Form::part_of_collective; }
bool is_probe(const Posted& posted) { return posted.form == Posted::Form::probe; }

std::string peer_name(int peer) {
  if (peer == Posted::outsider) return "a process outside the communicator";
  return peer == wildcard ? "any rank" : fmt::format("rank {}", peer);
}

std::string communicator_name(int number) {
  return number == 0 ? "the caller's communicator" : fmt::format("other communicator #{}", number);
}

// What keeps a send and a receive apart.
enum class Mismatch { none, destination, source, tag, communicator, several };

Mismatch mismatch_of(const Posted& send, const Posted& receive) {
  std::vector<Mismatch> all;
  if (send.peer != receive.rank) all.push_back(Mismatch::destination);
  if (receive.peer != wildcard && receive.peer != send.rank) all.push_back(Mismatch::source);
  if (receive.tag != wildcard && receive.tag != send.tag) all.push_back(Mismatch::tag);
  if (receive.communicator != send.communicator) all.push_back(Mismatch::communicator);
  return all.empty() ? Mismatch::none : all.size() == 1 ? all.front() : Mismatch::several;
}

struct Reason {
  std::string sentence;
  PostedList keys;
};

class WaitGraph {
 public:
  explicit WaitGraph(const std::vector<Posted>& pending) {
    for (const Posted& posted : pending) {
      if (posted.form == Posted::Form::position) {
        positions[posted.rank] = &posted;
      } else if (!is_collective(posted)) {
        (posted.is_send ? sends : receives_).push_back(&posted);
      }
    }
    for (const Posted& posted : pending) {
      // A loop may go on probing for a message that is there.
      const auto answers = [&](const Posted* send) { return mismatch_of(*send, posted) == Mismatch::none; };
      if (is_probe(posted) && std::ranges::any_of(sends, answers)) {
        std::erase(receives_, &posted);
      } else if (posted.is_awaited) {
        waits[posted.rank].push_back(&posted);
      }
    }
  }

  [[nodiscard]] Reason reason() const {
    for (const Posted* receive : receives_) {
      // A rank's latest send is the likeliest to have been meant.
      for (auto send = sends.rbegin(); send != sends.rend(); ++send) {
        if (is_near_miss(**send, *receive)) return {near_miss_sentence(**send, *receive), {*send, receive}};
      }
    }
    for (const auto& [rank, own] : waits) {
      for (const Posted* wait : own) {
        if (!is_absent(wait->peer)) continue;
        const char* how = is_collective(*wait) ? "in a collective for"
                          : wait->is_send      ? "to send to"
                                               : "for a message from";
        const char* why = wait->peer == Posted::outsider ? "" : ", which has returned";
        return with_message_from_another_peer(
            {fmt::format("rank {} waits {} {}{}", rank, how, peer_name(wait->peer), why), {wait}});
      }
    }
    return circle();
  }

  std::map<int, const Posted*> positions;  // by rank
  std::map<int, PostedList> waits;         // likewise
  PostedList sends;

 private:
  [[nodiscard]] bool is_absent(int rank) const { return rank != wildcard && !positions.contains(rank); }

  // Whether `rank` can do nothing more until `other` does.
  [[nodiscard]] bool is_held_up_by(int rank, int other) const {
    std::set<int> seen;
    for (std::vector<int> open = {rank}; !open.empty();) {
      const auto own = waits.find(open.back());
      open.pop_back();
      if (own == waits.end()) continue;
      for (const Posted* wait : own->second) {
        if (wait->peer == other || wait->peer == wildcard) return true;
        if (seen.insert(wait->peer).second) open.push_back(wait->peer);
      }
    }
    return false;
  }

  // A rank that is only held up elsewhere may yet post the right counterpart, and have other plans for this one.
  [[nodiscard]] bool is_near_miss(const Posted& send, const Posted& receive) const {
    const Mismatch mismatch = mismatch_of(send, receive);
    const bool is_misdirected =
        mismatch == Mismatch::destination && !send.is_awaited && is_absent(send.peer) && receive.peer != wildcard;
    if (send.call != receive.call ||
        !(is_misdirected || mismatch == Mismatch::tag || mismatch == Mismatch::communicator))
      return false;
    const bool is_last_word = is_absent(send.rank) || (send.is_awaited && receive.is_awaited);
    if (!is_probe(receive) && (is_last_word ? send.bytes > receive.bytes : send.bytes != receive.bytes)) return false;
    const auto waits_in_vain = [&](const Posted& own, const Posted& other) {
      return own.is_awaited && (is_absent(other.rank) || is_held_up_by(other.rank, own.rank));
    };
    return waits_in_vain(receive, send) || waits_in_vain(send, receive);
  }

  static std::string near_miss_sentence(const Posted& send, const Posted& receive) {
    const char* verb = is_probe(receive) ? "probes" : "waits";
    if (mismatch_of(send, receive) == Mismatch::destination)
      return fmt::format("the peer differs: rank {} {} for a message from rank {}, which sends it to {}", receive.rank,
                         verb, send.rank, peer_name(send.peer));
    if (mismatch_of(send, receive) == Mismatch::tag)
      return fmt::format("the tag differs: rank {} sends with tag {}, and rank {} {} for tag {}", send.rank, send.tag,
                         receive.rank, verb, receive.tag);
    return fmt::format("the communicator differs: rank {} sends on {}, and rank {} {} on {}", send.rank,
                       communicator_name(send.communicator), receive.rank, verb,
                       communicator_name(receive.communicator));
  }

  // The receive may name the wrong source, or the message may be for a later receive. Nothing tells which.
  [[nodiscard]] Reason with_message_from_another_peer(Reason reason) const {
    const Posted& receive = *reason.keys.front();
    if (receive.is_send || is_collective(receive)) return reason;
    const PostedList others = filtered(sends, [&](const Posted* send) {
      return mismatch_of(*send, receive) == Mismatch::source && send->call == receive.call;
    });
    if (others.size() != 1) return reason;
    reason.sentence += fmt::format("; rank {} has an unreceived message with that tag from another peer, rank {}",
                                   receive.rank, others.front()->rank);
    reason.keys.push_back(others.front());
    return reason;
  }

  static std::string circle_sentence(const PostedList& circle) {
    constexpr std::size_t most_links = 4;
    if (circle.size() == 1) return fmt::format("rank {} waits for itself", circle.front()->rank);
    std::vector<std::string> links;
    for (std::size_t index = 0; index < circle.size(); ++index)
      links.push_back(fmt::format("{} for {}", circle[index]->rank, circle[(index + 1) % circle.size()]->rank));
    if (links.size() > most_links) *links.erase(links.begin() + 2, links.end() - 2) = "...";
    const bool all_send =
        std::ranges::all_of(circle, [](const Posted* wait) { return wait->is_send && !is_collective(*wait); });
    return fmt::format("{} ranks wait in a circle: {}{}", circle.size(), fmt::join(links, ", "),
                       all_send ? "; each is in a send that ends only when it is received" : "");
  }

  // Follows the first wait of each rank, up to a rank that it has met before or that waits for no one rank.
  [[nodiscard]] Reason circle() const {
    PostedList path;
    std::map<int, std::ptrdiff_t> met;
    auto next = waits.begin();
    for (; next != waits.end() && met.emplace(next->first, path.size()).second; next = waits.find(path.back()->peer))
      path.push_back(next->second.front());
    if (next == waits.end()) {
      if (path.empty() || path.back()->peer != wildcard) return {};
      return {fmt::format("rank {} waits for a message from any rank, and none comes", path.back()->rank),
              {path.back()}};
    }
    path.erase(path.begin(), path.begin() + met.at(next->first));
    // Who passes a collective's data on is the simulator's business.
    const auto share_collective = [](const Posted* a, const Posted* b) {
      return is_collective(*a) && is_collective(*b) && a->communicator == b->communicator;
    };
    if (!std::ranges::all_of(path, [](const Posted* wait) { return is_collective(*wait); })) {
      while (share_collective(path.back(), path.front())) std::rotate(path.begin(), path.begin() + 1, path.end());
      path.erase(std::unique(path.begin(), path.end(), share_collective), path.end());
    }
    constexpr std::size_t most_keys = 4;
    std::string sentence = circle_sentence(path);
    path.resize(std::min(path.size(), most_keys));
    return with_message_from_another_peer({std::move(sentence), std::move(path)});
  }

  PostedList receives_;  // and probes
};

class StepWriter {
 public:
  StepWriter(const Symptom& symptom, const WaitGraph& graph, Symbolizer& symbolizer)
      : graph_(graph), symbolizer_(symbolizer), verb_(symptom.kind == Kind::hang ? "poll" : "wait") {
    std::set<int> communicators;
    for (const Posted& posted : symptom.pending) {
      if (posted.form != Posted::Form::position && !is_collective(posted)) communicators.insert(posted.communicator);
    }
    names_communicators_ = communicators.size() > 1;
  }

  std::vector<Step> write(const PostedList& keys) && {
    constexpr std::size_t most_steps = 8;  // before ranks are only counted
    constexpr int most_ranks_a_line = 2;
    constexpr std::size_t most_counts = 3;
    constexpr int most_other_sends = 2;
    for (const Posted* key : keys) add(*key, true);
    std::map<Stack, int> listed;
    std::map<Stack, std::vector<int>> unlisted;
    for (const int rank : told_) ++listed[graph_.positions.at(rank)->stack];
    for (const auto& [rank, position] : graph_.positions) {
      if (told_.contains(rank)) continue;
      if (steps_.size() >= most_steps || ++listed[position->stack] > most_ranks_a_line) {
        unlisted[position->stack].push_back(rank);
      } else if (const auto own = graph_.waits.find(rank); own != graph_.waits.end()) {
        add(*own->second.front(), false);
      } else {
        add_step(rank, position->stack, fmt::format("{}s{}", verb_, in_call(position->stack)), false);
      }
    }
    for (std::size_t counts = 0; const auto& [stack, ranks] : unlisted) {
      if (counts++ == most_counts) break;
      const std::string who =
          ranks.size() == 1 ? verb_ + "s" : fmt::format("and {} {}", plural(std::ssize(ranks) - 1, "more rank"), verb_);
      add_step(ranks.front(), stack, who + in_call(stack), false);
    }
    for (int shown = 0; const Posted* send : graph_.sends) {
      if (!send->is_awaited && !contains(keys, send) && shown++ < most_other_sends) add(*send, false);
    }
    return std::move(steps_);
  }

 private:
  std::string in_call(const Stack& stack) {
    const std::string callee =
        stack.empty() || !symbolizer_.can_read(stack) ? "" : symbolizer_.frames(stack).front().callee;
    return callee.empty() ? "" : " in " + callee;
  }

  void add_step(int rank, const Stack& stack, std::string what, bool is_key) {
    const bool is_known = !stack.empty() && symbolizer_.can_read(stack);
    steps_.push_back({rank, is_known ? symbolizer_.frames(stack).front().location() : "", std::move(what), is_key});
  }

  [[nodiscard]] std::string envelope(const Posted& posted) const {
    return fmt::format("{} {} with {}{}", posted.is_send ? "to" : "from", peer_name(posted.peer),
                       posted.tag == wildcard ? "any tag" : fmt::format("tag {}", posted.tag),
                       names_communicators_ ? " on " + communicator_name(posted.communicator) : "");
  }

  void add(const Posted& posted, bool is_key) {
    const auto position = graph_.positions.find(posted.rank);
    const char* action = posted.is_send ? "send" : "receive";
    const std::string data = fmt::format("{} {}", plural(posted.bytes, "byte"), envelope(posted));
    const std::string transfer = fmt::format("{} of {}", action, data);
    if (!posted.is_awaited || position == graph_.positions.end())
      return add_step(posted.rank, posted.stack, "has posted an unmatched " + transfer, is_key);
    told_.insert(posted.rank);
    const Stack& stands_at = position->second->stack;
    if (is_probe(posted))
      return add_step(posted.rank, posted.stack, "probes for a message " + envelope(posted), is_key);
    const std::string waits = fmt::format("{}s{}", verb_, in_call(stands_at));
    if (posted.stack == stands_at)
      return add_step(posted.rank, stands_at,
                      is_collective(posted) ? waits : fmt::format("{} to {} {}", waits, action, data), is_key);
    add_step(posted.rank, posted.stack,
             is_collective(posted) ? "starts a collective" + in_call(posted.stack) : "posts a " + transfer, is_key);
    add_step(posted.rank, stands_at, waits + " for it", false);
  }

  const WaitGraph& graph_;
  Symbolizer& symbolizer_;
  std::string verb_;
  bool names_communicators_ = false;
  std::set<int> told_;  // the ranks whose wait has a step
  std::vector<Step> steps_;
};

}  // namespace

Explanation explain_waiting(const Symptom& symptom, Symbolizer& symbolizer) {
  const WaitGraph graph(symptom.pending);
  const Reason reason = graph.reason();
  return {"", reason.sentence, StepWriter(symptom, graph, symbolizer).write(reason.keys)};
}

}  // namespace collcheck
