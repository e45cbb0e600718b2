#include "driver/explain/story.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"

namespace collcheck {
namespace {

// All bytes of a lineage that the trace shows, the earliest first.
std::vector<const Lineage*> in_order(const Lineage& last) {
  std::vector<const Lineage*> all = {&last};
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const Lineage& parent : all[next]->parents) all.push_back(&parent);
  }
  std::erase_if(all, [](const Lineage* byte) { return byte->move < 0; });
  std::ranges::stable_sort(all, [](const Lineage* a, const Lineage* b) { return a->move < b->move; });
  return all;
}

template <class Predicate>
const Lineage* first_where(const std::vector<const Lineage*>& bytes, Predicate holds) {
  const auto found = std::ranges::find_if(bytes, [&](const Lineage* byte) { return holds(*byte); });
  return found == bytes.end() ? nullptr : *found;
}

// Where things go wrong: some moves, and whether it is certain that it is there.
struct Blame {
  std::vector<int> moves;
  bool is_certain = true;
};

// The moves that made one wrong byte, and those that took its absent operand elsewhere.
class Story {
 public:
  Story(const FlowGraph& graph, const ResultPlace& place, const Lineage& result, const Judgement& judgement)
      : graph_(graph), place_(place), result_(result), bytes_(in_order(result)), judgement_(judgement) {
    for (const Lineage* byte : bytes_) {
      tell(*byte);
      ranks_.insert(graph.move(byte->move).rank);
    }
    // A trail with a hole says nothing of what is absent.
    if (!judgement.absent.empty() && !has_type(result.origins, Origin::Type::unseen))
      holders_ = graph.holders_of(judgement.absent.front());
    blame_ = find_blame();
  }

  [[nodiscard]] Explanation explanation(const Flow& flow, Symbolizer& symbolizer, const std::string& entry) const;

 private:
  [[nodiscard]] std::string memory_at(std::uint64_t address, int time) const {
    const Move* buffer = graph_.buffer_at(address, time);
    if (buffer == nullptr) return "scratch";
    const Origin there = origin_at(place_.c(), buffer->other, buffer->rank, Side::receive,
                                   static_cast<std::int64_t>(address - buffer->from));
    const std::string owner = buffer->rank == graph_.move(time).rank ? "its" : fmt::format("rank {}'s", buffer->rank);
    if (buffer->type == Move::Type::send_buffer) return owner + " send buffer";
    const bool has_blocks = place_.call().operation->receive.holds == Holds::each && there.type == Origin::Type::former;
    return fmt::format("{}{} receive buffer", has_blocks ? fmt::format("block {} of ", there.block) : "", owner);
  }

  [[nodiscard]] std::string words_for(const Lineage& byte) const {
    const Move& move = graph_.move(byte.move);
    const bool follows_miscomputed = !byte.is_miscomputed && first_miscomputed(byte) != nullptr;
    const std::string content = follows_miscomputed ? "a result of that value" : place_.content(byte.origins);
    const std::string memory = memory_at(byte.address, byte.move);
    if (byte.is_miscomputed) {
      return fmt::format("computes a value in {} that is not {}", memory, content);
    }
    if (byte.parents.size() > 1) return fmt::format("makes {} in {}", content, memory);
    switch (move.type) {
      case Move::Type::send:
        return fmt::format("sends {} to rank {}", content, move.other);
      case Move::Type::receive:
        return fmt::format("receives {} from {} into {}", content,
                           move.other == move.rank ? "itself" : fmt::format("rank {}", move.other), memory);
      case Move::Type::allocate:
        return fmt::format("allocates {} of scratch", plural(move.size, "byte"));
      case Move::Type::copy:
        return fmt::format("copies {} into {}", content, memory);
      default:
        return fmt::format("stores {} in {}", content, memory);
    }
  }

  [[nodiscard]] bool is_callers(int move) const {
    return graph_.move(move).type == Move::Type::send_buffer || graph_.move(move).type == Move::Type::receive_buffer;
  }

  void tell(const Lineage& byte) {
    if (!is_callers(byte.move)) words_.try_emplace({byte.move, byte.address}, words_for(byte));
    for (const Lineage& parent : byte.parents) {
      if (parent.loaded_by < 0) continue;
      words_.try_emplace({parent.loaded_by, parent.address}, "reads " + place_.content(parent.origins));
      stores_[parent.loaded_by] = byte.move;
    }
  }

  void remark(int move, std::uint64_t address, const std::string& alone, const std::string& added) {
    const auto [entry, is_new] = words_.try_emplace({move, address}, alone);
    if (remarked_.insert(entry->first).second && !is_new) entry->second += added;
  }

  // The way of the absent operand to a holder, and what became of it there. Returns the move that ends it.
  int tell_end(const Holder& last) {
    for (const Holder* holder = &last; holder->parent >= 0;
         holder = &holders_[static_cast<std::size_t>(holder->parent)]) {
      if (!words_.contains({holder->move, holder->address})) tell(graph_.lineage_of(*holder));
    }
    const std::string content = place_.content(graph_.lineage_of(last).origins);
    if (last.stopped_short >= 0) {
      const Move& move = graph_.move(last.stopped_short);
      const char* verb = move.type == Move::Type::send     ? "sends"
                         : move.type == Move::Type::reduce ? "reduces"
                         : move.type == Move::Type::copy   ? "copies"
                                                           : "reads";
      remark(last.stopped_short, last.address,
             fmt::format("{} {} and stops just before {}", verb, plural(move.size, "byte"), content),
             ", and stops just before " + content);
    }
    if (last.overwritten_by >= 0) {
      const std::string loss = fmt::format("overwrites {}{}", content, last.is_passed_on ? "" : ", unused");
      remark(last.overwritten_by, last.address, loss, ", which " + loss);
    } else if (is_dead_end(last) && last.parent >= 0 && last.stopped_short < 0) {
      remark(last.move, last.address, "", is_misdelivered(last) ? ", where it does not belong" : ", and never uses it");
    }
    if (last.stopped_short >= 0) return last.stopped_short;
    return last.overwritten_by >= 0 && !is_misdelivered(last) ? last.overwritten_by : last.move;
  }

  [[nodiscard]] bool is_in_a_result(const Holder& holder) const {
    const Move* buffer = graph_.buffer_at(holder.address, holder.move);
    return holder.parent >= 0 && buffer != nullptr && buffer->type == Move::Type::receive_buffer;
  }

  [[nodiscard]] bool is_on_own_rank(const Holder& holder) const {
    return graph_.move(holder.move).rank == place_.former().rank;
  }

  [[nodiscard]] bool is_misdelivered(const Holder& holder) const {
    return is_in_a_result(holder) && is_on_own_rank(holder) && !holder.is_passed_on &&
           holder.address != result_.address;
  }

  // Another rank's result is a rightful end, and a message that is never received is a finding of its own.
  [[nodiscard]] bool is_dead_end(const Holder& holder) const {
    return !holder.is_passed_on && graph_.move(holder.move).type != Move::Type::send &&
           (!is_in_a_result(holder) || is_on_own_rank(holder) || holder.overwritten_by >= 0);
  }

  template <class Predicate>
  Blame ends_where(Predicate holds) {
    constexpr std::size_t most_told = 3;
    Blame blame;
    std::set<int> sites;
    // Of the ends on one line, that on the wrong element's rank is told, or else the latest.
    std::vector<const Holder*> ends;
    for (auto holder = holders_.rbegin(); holder != holders_.rend(); ++holder) {
      if (holds(*holder)) ends.push_back(&*holder);
    }
    std::stable_partition(ends.begin(), ends.end(), [&](const Holder* holder) { return is_on_own_rank(*holder); });
    for (const Holder* holder : ends) {
      const int end = holder->stopped_short >= 0    ? holder->stopped_short
                      : holder->overwritten_by >= 0 ? holder->overwritten_by
                                                    : holder->move;
      if (blame.moves.size() == most_told || !sites.insert(graph_.move(end).site).second) continue;
      if (const int move = tell_end(*holder); !is_callers(move)) blame.moves.push_back(move);
    }
    return blame;
  }

  // Where the absent operand is lost in a way that no algorithm means.
  Blame find_plain_loss() {
    Blame blame = ends_where([&](const Holder& each) { return is_misdelivered(each); });
    // On a longer way, the last move may only have passed an earlier mistake on.
    blame.is_certain = std::ranges::all_of(holders_, [&](const Holder& each) {
      if (!is_misdelivered(each)) return true;
      const Holder& parent = holders_[static_cast<std::size_t>(each.parent)];
      return parent.parent < 0 || (parent.parent == 0 && graph_.move(parent.move).type == Move::Type::send);
    });
    if (!blame.moves.empty()) return blame;
    return ends_where([&](const Holder& each) {
      return is_dead_end(each) && (each.stopped_short >= 0 || (each.overwritten_by >= 0 && is_on_the_way(each)));
    });
  }

  [[nodiscard]] bool is_on_the_way(const Holder& holder) const {
    return ranks_.contains(graph_.move(holder.move).rank);
  }

  [[nodiscard]] bool is_replaced_by_result(const Holder& holder) const {
    return first_where(bytes_, [&](const Lineage& byte) {
             return byte.move == holder.overwritten_by && byte.address == holder.address;
           }) != nullptr;
  }

  // A copy of the bare operand that its own rank turns out not to need, while the operand itself goes on.
  [[nodiscard]] bool is_spare_copy(const Holder& holder) const {
    return holder.parent == 0 && graph_.move(holder.move).type == Move::Type::copy &&
           std::ranges::count_if(holders_, [](const Holder& each) { return each.parent == 0; }) > 1;
  }

  // Each of these is told, and the first that there is gets the blame.
  Blame find_loss() {
    const std::vector<Blame> losses = {
        find_plain_loss(), ends_where([&](const Holder& each) { return is_dead_end(each) && is_on_the_way(each); }),
        ends_where([&](const Holder& each) { return each.stopped_short >= 0; }), ends_where([&](const Holder& each) {
          return is_dead_end(each) && !is_on_the_way(each) && !is_spare_copy(each);
        }),
        ends_where([&](const Holder& each) { return each.is_passed_on && is_replaced_by_result(each); })};
    const auto found = std::ranges::find_if(losses, [](const Blame& loss) { return !loss.moves.empty(); });
    if (found != losses.end()) return *found;
    // It has only gone to other ranks.
    Blame elsewhere = ends_where([&](const Holder& each) { return !each.is_passed_on; });
    elsewhere.is_certain = false;
    return elsewhere;
  }

  template <class Predicate>
  [[nodiscard]] Blame first_move_where(Predicate holds) const {
    const Lineage* byte =
        first_where(bytes_, [&](const Lineage& each) { return !each.parents.empty() && holds(each); });
    return byte == nullptr ? Blame() : Blame{{byte->move}};
  }

  // Scratch may be laid out in any way, so of several moves any may have the wrong address. But a message straight from
  // one caller's buffer to another's shows which side has.
  [[nodiscard]] Blame find_misplacement() const {
    const auto is_foreign = [&](const Origin& origin) {
      return origin.type != Origin::Type::constant && !contains(place_.due(), origin);
    };
    Blame blame;
    for (const Lineage* byte : bytes_) {
      if (!byte->parents.empty() && std::ranges::any_of(byte->origins, is_foreign)) blame.moves.push_back(byte->move);
    }
    constexpr std::size_t most_suspects = 3;
    std::set<int> sites;
    for (const int move : blame.moves) sites.insert(graph_.move(move).site);
    if (sites.size() > most_suspects) return {};
    const bool is_one_message = blame.moves.size() == 2 && graph_.move(blame.moves[0]).type == Move::Type::send;
    const Origin& found = result_.origins.front();
    const Origin& due = place_.due().front();
    if (!is_one_message || found.type != Origin::Type::input || found.offset != due.offset) return blame;
    if (found.rank == due.rank) blame.moves.pop_back();
    if (found.rank != due.rank && found.block == due.block) blame.moves.erase(blame.moves.begin());
    return blame;
  }

  [[nodiscard]] Blame find_reuse() const {
    const auto is_earlier = [&](const Origin& origin) { return origin.call < place_.former().call; };
    return first_move_where([&](const Lineage& byte) {
      return graph_.has_begun(place_.former().call, byte.move) && std::ranges::any_of(byte.origins, is_earlier);
    });
  }

  Blame find_blame() {
    const auto or_else = [&](const Blame& other) {
      Blame plain = find_plain_loss();
      find_loss();
      return plain.moves.empty() ? other : plain;
    };
    const auto inputs_of = [](const Lineage& byte) {
      Origins inputs = byte.origins;
      std::erase_if(inputs, [](const Origin& origin) { return origin.type != Origin::Type::input; });
      return inputs;
    };
    switch (judgement_.diagnosis) {
      case Diagnosis::missing:
      case Diagnosis::unwritten:
        return find_loss();
      case Diagnosis::doubled:
        return first_move_where([&](const Lineage& byte) {
          const Origins inputs = inputs_of(byte);
          return std::set(inputs.begin(), inputs.end()).size() < inputs.size();
        });
      case Diagnosis::misordered:
        return first_move_where([&](const Lineage& byte) {
          const Origins inputs = inputs_of(byte);
          const auto are_apart = [](const Origin& left, const Origin& right) { return left.rank + 1 != right.rank; };
          return std::adjacent_find(inputs.begin(), inputs.end(), are_apart) != inputs.end();
        });
      case Diagnosis::misplaced:
        return or_else(find_misplacement());
      case Diagnosis::stale:
        return or_else(find_reuse());
      case Diagnosis::unset:
        return or_else(
            first_move_where([](const Lineage& byte) { return has_type(byte.origins, Origin::Type::unset); }));
      default: {
        // A store of one load's value in another form may be an encoding that a later one undoes.
        const Lineage* byte = first_miscomputed(result_);
        return byte == nullptr ? Blame() : Blame{{byte->move}, byte->parents.size() > 1};
      }
    }
  }

  const FlowGraph& graph_;
  const ResultPlace& place_;
  const Lineage& result_;
  std::vector<const Lineage*> bytes_;
  const Judgement& judgement_;
  std::set<int> ranks_;  // that the wrong byte has come through
  std::vector<Holder> holders_;
  std::map<std::pair<int, std::uint64_t>, std::string> words_;  // by move, and the address of the byte
  std::set<std::pair<int, std::uint64_t>> remarked_;
  std::map<int, int> stores_;  // by load
  Blame blame_;
};

Explanation Story::explanation(const Flow& flow, Symbolizer& symbolizer, const std::string& entry) const {
  // Past this many, a line is only told the first time.
  constexpr std::size_t most_steps = 24;
  Explanation told;
  std::set<std::vector<std::string>> seen;
  std::set<std::vector<std::string>> blamed;
  std::map<int, std::vector<std::string>> latest_calls;  // by rank
  const auto stack_of = [&](int index) { return flow.sites.at(static_cast<std::size_t>(graph_.move(index).site)); };
  const auto frames_of = [&](int index) { return symbolizer.frames(symbolizer.shown(stack_of(index))); };
  for (const auto& [byte, words] : words_) {
    const int index = byte.first;
    const Move& move = graph_.move(index);
    const std::vector<Frame> frames = frames_of(index);
    // A load is told with its store, unless a variable takes the value to another line.
    if (stores_.contains(index) && !frames.empty() && !frames_of(stores_.at(index)).empty() &&
        frames.front().location() == frames_of(stores_.at(index)).front().location())
      continue;
    std::vector<std::string> locations(std::max<std::size_t>(frames.size(), 1));  // the outermost first
    std::transform(frames.rbegin(), frames.rend(), locations.begin(),
                   [](const Frame& frame) { return frame.location(); });
    const bool is_blamed = contains(blame_.moves, index);
    const bool is_key = is_blamed && blamed.insert(locations).second;
    if (is_key) told.culprit = blame_.is_certain && blamed.size() == 1 ? stack_of(index) : Stack();
    const bool is_repeat = !seen.insert(locations).second;
    if (!is_key && is_repeat &&
        (words_.size() - stores_.size() > most_steps || (move.type == Move::Type::send && move.other == move.rank)))
      continue;
    // The mistake may be in what a helper is given.
    const std::vector<std::string> latest = std::exchange(latest_calls[move.rank], locations);
    const auto shared =
        std::mismatch(locations.begin(), locations.end(), latest.begin(), latest.end()).first - locations.begin();
    for (auto depth = static_cast<std::size_t>(shared); depth + 1 < frames.size(); ++depth) {
      if (const Frame& callee = frames[frames.size() - depth - 2]; !callee.file.empty())
        told.steps.push_back({move.rank, locations[depth], "calls " + callee.function, false, true});
    }
    told.steps.push_back({move.rank, locations.back(), words, is_key});
  }
  if (!entry.empty() && holders_.size() == 1 && !holders_.front().is_loaded && blame_.moves.empty()) {
    const Origin& absent = judgement_.absent.front();
    told.steps.push_back({absent.rank, entry, fmt::format("never reads {}", place_.content({absent}))});
  }
  return told;
}

}  // namespace

const Lineage* first_miscomputed(const Lineage& last) {
  return first_where(in_order(last), [](const Lineage& byte) { return byte.is_miscomputed; });
}

Explanation tell_story(const Flow& flow, const FlowGraph& graph, const ResultPlace& place, const Lineage& result,
                       const Judgement& judgement, Symbolizer& symbolizer, const std::string& entry) {
  return Story(graph, place, result, judgement).explanation(flow, symbolizer, entry);
}

}  // namespace collcheck
