// The steps by which a wrong byte came about, and the one that is to blame.
#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/explain/flow_graph.hpp"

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

// A holder of the absent operand, as the wrong byte sees it.
struct Fate : Holder {
  bool is_on_own_rank = false;  // that of the wrong byte
  bool is_on_the_way = false;   // on a rank that the wrong byte has come through
  bool is_misdelivered = false;
  bool is_dead_end = false;
};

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
    for (const Lineage* byte : bytes_) tell(*byte);
    // A trail with a hole says nothing of what is absent.
    if (!judgement.absent.empty() && !has_type(result.origins, Origin::Type::unseen))
      fates_ =
          transformed(graph.holders_of(judgement.absent.front()), [&](const Holder& each) { return fate_of(each); });
    blame_ = find_blame();
  }

  [[nodiscard]] Explanation explanation(Symbolizer& symbolizer, const std::string& entry) const;

 private:
  [[nodiscard]] Fate fate_of(const Holder& holder) const {
    const Move& move = graph_.move(holder.move);
    const Move* buffer = graph_.buffer_at(holder.address, holder.move);
    const bool is_in_a_result = holder.parent >= 0 && buffer != nullptr && buffer->type == Move::Type::receive_buffer;
    Fate fate{holder, move.rank == place_.former().rank};
    fate.is_on_the_way = contains(bytes_, move.rank, [&](const Lineage* byte) { return graph_.move(byte->move).rank; });
    fate.is_misdelivered =
        is_in_a_result && fate.is_on_own_rank && !fate.is_passed_on && fate.address != result_.address;
    // Another rank's result is a rightful end, and a message that is never received is a finding of its own.
    fate.is_dead_end = !fate.is_passed_on && move.type != Move::Type::send &&
                       (!is_in_a_result || fate.is_on_own_rank || fate.overwritten_by >= 0);
    return fate;
  }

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
    const bool follows_miscomputed = !byte.is_miscomputed && !byte.miscomputing_moves.empty();
    const std::string content = follows_miscomputed ? "a result of that value" : place_.content(byte.origins);
    const std::string memory = memory_at(byte.address, byte.move);
    if (byte.is_miscomputed) return fmt::format("computes a value in {} that is not {}", memory, content);
    if (byte.parents.size() > 1) return fmt::format("makes {} in {}", content, memory);
    if (move.type == Move::Type::send) return fmt::format("sends {} to rank {}", content, move.other);
    const std::string sender = move.other == move.rank ? "itself" : fmt::format("rank {}", move.other);
    if (move.type == Move::Type::receive) return fmt::format("receives {} from {} into {}", content, sender, memory);
    if (move.type == Move::Type::allocate) return fmt::format("allocates {} of scratch", plural(move.size, "byte"));
    if (move.type == Move::Type::copy) return fmt::format("copies {} into {}", content, memory);
    return fmt::format("stores {} in {}", content, memory);
  }

  void tell(const Lineage& byte) {
    if (!fills_buffer(graph_.move(byte.move))) words_.try_emplace({byte.move, byte.address}, words_for(byte));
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
  int tell_end(const Fate& last) {
    for (const Holder* holder = &last; holder->parent >= 0; holder = &fates_[holder->parent]) {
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
    } else if (last.is_dead_end && last.parent >= 0 && last.stopped_short < 0) {
      remark(last.move, last.address, "", last.is_misdelivered ? ", where it does not belong" : ", and never uses it");
    }
    if (last.stopped_short >= 0) return last.stopped_short;
    return last.overwritten_by >= 0 && !last.is_misdelivered ? last.overwritten_by : last.move;
  }

  // Tells what became of some holders, and blames that.
  Blame ends_where(const std::function<bool(const Fate&)>& holds) {
    constexpr std::size_t most_told = 3;
    Blame blame;
    std::set<int> sites;
    // Of the ends on one line, that on the wrong element's rank is told, or else the latest.
    std::vector<Fate> ends = filtered(std::vector(fates_.rbegin(), fates_.rend()), holds);
    std::ranges::stable_sort(ends, std::greater(), &Fate::is_on_own_rank);
    for (const Fate& each : ends) {
      const int end = each.stopped_short >= 0    ? each.stopped_short
                      : each.overwritten_by >= 0 ? each.overwritten_by
                                                 : each.move;
      if (blame.moves.size() == most_told || !sites.insert(graph_.move(end).site).second) continue;
      if (const int move = tell_end(each); !fills_buffer(graph_.move(move))) blame.moves.push_back(move);
    }
    return blame;
  }

  // Where the absent operand is lost in a way that no algorithm means.
  Blame find_plain_loss() {
    Blame blame = ends_where(&Fate::is_misdelivered);
    // On a longer way, the last move may only have passed an earlier mistake on.
    blame.is_certain = std::ranges::all_of(fates_, [&](const Fate& each) {
      if (!each.is_misdelivered) return true;
      const Holder& parent = fates_[each.parent];
      return parent.parent < 0 || (parent.parent == 0 && graph_.move(parent.move).type == Move::Type::send);
    });
    if (!blame.moves.empty()) return blame;
    return ends_where([](const Fate& each) {
      return each.is_dead_end && (each.stopped_short >= 0 || (each.overwritten_by >= 0 && each.is_on_the_way));
    });
  }

  // The other ways to lose it are all told, and the first that there is gets the blame.
  Blame find_loss(const Blame& plain) {
    // Its own rank may turn out not to need a copy of the bare operand, while the operand itself goes on.
    const auto is_spare_copy = [&, is_forked = std::ranges::count(fates_, 0, &Holder::parent) > 1](const Fate& each) {
      return is_forked && each.parent == 0 && graph_.move(each.move).type == Move::Type::copy;
    };
    const auto is_replaced_by_result = [&](const Fate& each) {
      return each.is_passed_on && contains(bytes_, std::pair(each.overwritten_by, each.address),
                                           [](const Lineage* byte) { return std::pair(byte->move, byte->address); });
    };
    for (const Blame& loss :
         {plain, ends_where([](const Fate& each) { return each.is_dead_end && each.is_on_the_way; }),
          ends_where([](const Fate& each) { return each.stopped_short >= 0; }),
          ends_where([&](const Fate& each) { return each.is_dead_end && !each.is_on_the_way && !is_spare_copy(each); }),
          ends_where(is_replaced_by_result)}) {
      if (!loss.moves.empty()) return loss;
    }
    // It has only gone to other ranks.
    return {ends_where([](const Fate& each) { return !each.is_passed_on; }).moves, false};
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

  // Whether a byte already has what the diagnosis says: stale or unset data, or operands twice or out of order.
  [[nodiscard]] bool shows_diagnosis(const Lineage& byte) const {
    const std::int64_t call = place_.former().call;
    if (judgement_.diagnosis == Diagnosis::unset) return has_type(byte.origins, Origin::Type::unset);
    if (judgement_.diagnosis == Diagnosis::stale)
      return graph_.has_begun(call, byte.move) && std::ranges::min(transformed(byte.origins, &Origin::call)) < call;
    const Origins inputs = filtered(byte.origins, [](const Origin& each) { return each.type == Origin::Type::input; });
    if (judgement_.diagnosis == Diagnosis::doubled)
      return std::set(inputs.begin(), inputs.end()).size() < inputs.size();
    const auto are_apart = [](const Origin& left, const Origin& right) { return left.rank + 1 != right.rank; };
    return std::ranges::adjacent_find(inputs, are_apart) != inputs.end();
  }

  Blame find_blame() {
    const Diagnosis diagnosis = judgement_.diagnosis;
    if (diagnosis == Diagnosis::unknown) {
      // A store of one load's value in another form may be an encoding that a later one undoes.
      const auto first = result_.miscomputing_moves.begin();
      return result_.miscomputing_moves.empty() ? Blame() : Blame{{first->first}, first->second > 1};
    }
    const Blame plain = find_plain_loss();
    Blame loss = find_loss(plain);
    if (!plain.moves.empty() || diagnosis == Diagnosis::missing || diagnosis == Diagnosis::unwritten) return loss;
    if (diagnosis == Diagnosis::misplaced) return find_misplacement();
    for (const Lineage* byte : bytes_) {
      if (!byte->parents.empty() && shows_diagnosis(*byte)) return {{byte->move}};
    }
    return {};
  }

  const FlowGraph& graph_;
  const ResultPlace& place_;
  const Lineage& result_;
  std::vector<const Lineage*> bytes_;
  const Judgement& judgement_;
  std::vector<Fate> fates_;
  std::map<std::pair<int, std::uint64_t>, std::string> words_;  // by move, and the address of the byte
  std::set<std::pair<int, std::uint64_t>> remarked_;
  std::map<int, int> stores_;  // by load
  Blame blame_;
};

Explanation Story::explanation(Symbolizer& symbolizer, const std::string& entry) const {
  // Past this many, a line is only told the first time.
  constexpr std::size_t most_steps = 24;
  Explanation told;
  std::set<std::vector<std::string>> seen;
  std::set<std::vector<std::string>> blamed;
  std::map<int, std::vector<std::string>> latest_calls;  // by rank
  const auto frames_of = [&](int index) { return symbolizer.frames(symbolizer.shown(graph_.stack_of(index))); };
  for (const auto& [byte, words] : words_) {
    const int index = byte.first;
    const Move& move = graph_.move(index);
    const std::vector<Frame> frames = frames_of(index);
    // A load is told with its store, unless a variable takes the value to another line.
    const std::vector<Frame> of_store = stores_.contains(index) ? frames_of(stores_.at(index)) : std::vector<Frame>();
    if (!frames.empty() && !of_store.empty() && frames.front().location() == of_store.front().location()) continue;
    std::vector<std::string> locations(std::max<std::size_t>(frames.size(), 1));  // the outermost first
    std::transform(frames.rbegin(), frames.rend(), locations.begin(), std::mem_fn(&Frame::location));
    const bool is_key = contains(blame_.moves, index) && blamed.insert(locations).second;
    if (is_key) told.culprit = blame_.is_certain && blamed.size() == 1 ? graph_.stack_of(index) : Stack();
    const bool is_repeat = !seen.insert(locations).second;
    if (!is_key && is_repeat &&
        (words_.size() - stores_.size() > most_steps || (move.type == Move::Type::send && move.other == move.rank)))
      continue;
    // The mistake may be in what a helper is given.
    const std::vector<std::string> latest = std::exchange(latest_calls[move.rank], locations);
    const std::size_t shared = std::ranges::mismatch(locations, latest).in1 - locations.begin();
    for (std::size_t depth = shared; depth + 1 < frames.size(); ++depth) {
      if (const Frame& callee = frames[frames.size() - depth - 2]; !callee.file.empty())
        told.steps.push_back({move.rank, locations[depth], "calls " + callee.function, false, true});
    }
    told.steps.push_back({move.rank, locations.back(), words, is_key});
  }
  if (!entry.empty() && fates_.size() == 1 && !fates_.front().is_loaded && blame_.moves.empty()) {
    const Origin& absent = judgement_.absent.front();
    told.steps.push_back({absent.rank, entry, fmt::format("never reads {}", place_.content({absent}))});
  }
  return told;
}

}  // namespace

Explanation tell_story(const FlowGraph& graph, const ResultPlace& place, const Lineage& result,
                       const Judgement& judgement, Symbolizer& symbolizer, const std::string& entry) {
  return Story(graph, place, result, judgement).explanation(symbolizer, entry);
}

}  // namespace collcheck
