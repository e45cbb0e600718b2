// Every layout, root and in-place choice for few ranks, with each class of count and of type and op.
#include <fmt/format.h>

#include <numeric>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

constexpr int usual_most_ranks = 5;
constexpr int most_exhaustive_ranks = 10;  // 115,975 layouts
constexpr int segmented_bytes = 8192;

// Replaces each case by the variants that `vary` makes of it.
template <class Range, class Vary>
void multiply(std::vector<Case>& cases, const Range& choices, Vary vary) {
  std::vector<Case> product;
  for (const Case& c : cases) {
    for (const auto& choice : choices) vary(product.emplace_back(c), choice);
  }
  cases = std::move(product);
}

std::vector<int> numbers_within(Bounds bounds) {
  std::vector<int> numbers(static_cast<std::size_t>(std::max(0, bounds.high - bounds.low + 1)));
  std::iota(numbers.begin(), numbers.end(), bounds.low);
  return numbers;
}

void multiply_by_data(std::vector<Case>& cases, const Settings& settings, int ranks) {
  const Collective& collective = *cases.front().call.operation.collective;
  const std::vector<std::pair<const char*, Op>> classes = {{"int", Op::sum},
                                                           {"double", Op::max},
                                                           {"double_int", Op::minloc},
                                                           {"int", Op::user_noncommutative},
                                                           {"vector(2,1,2,int)", Op::user},
                                                           {"indexed(1@1,int)", Op::user},
                                                           {"resized(int,-4,12)", Op::user_noncommutative},
                                                           {"resized(vector(2,1,3,int),0,8)", Op::user}};
  multiply(cases, classes, [&](Case& c, const auto& choice) {
    c.call.type = Datatype::parse(choice.first);
    if (collective.reduces()) c.call.op = choice.second;
    settings.apply_to_call(c);
  });
  const Bounds counts = settings.bounds("count").value_or(Bounds{0, INT32_MAX});
  constexpr int segmented = -1;
  multiply(cases, std::set{0, 1, ranks - 1, ranks, ranks + 1, 2 * ranks + 1, segmented}, [&](Case& c, int count) {
    const auto size = static_cast<int>(std::max<std::int64_t>(1, c.call.type.map().size()));
    if (!settings.has("counts"))
      c.call.count = std::clamp(count == segmented ? segmented_bytes / size + 1 : count, counts.low, counts.high);
  });
  if (!collective.is_ragged() || settings.has("counts")) return;
  multiply(cases, std::array{false, true}, [&](Case& c, bool ragged) {
    if (!ragged) return;
    if (collective.has_displacements()) c.call.displs = Displacements::shuffled;
    if (c.call.count > counts.low)
      c.call.counts = {std::exchange(c.call.count, 1), counts.low, std::max(counts.low, 1)};
  });
}

// On the given layout; other layouts of the same size take the same calls.
std::vector<Case> all_calls(const TargetName& target, const Settings& settings, const std::vector<int>& layout) {
  std::vector<Case> cases(1, Case(target));
  cases.front().nodes = layout;
  settings.apply_all(cases.front());
  const int ranks = cases.front().comm_size();
  const std::vector<int> every_rank = numbers_within({0, ranks - 1});
  if (target.operation->has_root()) multiply(cases, every_rank, [](Case& c, int root) { c.call.root = root; });
  if (target.operation->in_place != InPlace::never)
    multiply(cases, std::array{false, true}, [](Case& c, bool yes) { c.call.in_place = yes; });
  if (target.operation->moves_data()) multiply_by_data(cases, settings, ranks);
  if (!target.operation->moves_data() || settings.has("late"))
    multiply(cases, every_rank, [](Case& c, int late) { c.late = late; });
  for (const auto& [key, member] :
       {std::pair("calls", &Case::calls), {"comms", &Case::comms}, {"timing", &Case::timing}, {"data", &Case::data}}) {
    constexpr int most_values = 100;
    const std::optional<Bounds> bounds = settings.bounds(key);
    if (bounds && bounds->high - bounds->low >= most_values)
      throw InputError("--exhaustive takes at most {} values of {}", most_values, key);
    if (bounds) multiply(cases, numbers_within(*bounds), [number = member](Case& c, int value) { c.*number = value; });
  }
  // A library's parameters keep their defaults, unless --set pins them.
  for (const auto& [name, values] : target.parameters&& target.family->is_users ? *target.parameters : Parameters())
    multiply(cases, values, [&key = key_named(name)](Case& c, const std::string& value) { key.parse(c, value); });
  std::set<std::string> seen;
  for (Case& c : cases) settings.apply_all(c);
  std::erase_if(
      cases, [&](const Case& c) { return !is_valid(c) || !settings.admits(c) || !seen.insert(case_line(c)).second; });
  return cases;
}

// Every way to put `ranks` ranks on nodes, up to the nodes' names.
std::vector<std::vector<int>> all_layouts(int ranks) {
  std::vector<std::vector<int>> layouts = {{0}};
  for (int placed = 1; placed < ranks; ++placed) {
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& layout : layouts) {
      const int new_node = *std::ranges::max_element(layout) + 1;
      for (int node = 0; node <= new_node; ++node) longer.emplace_back(layout).push_back(node);
    }
    layouts = std::move(longer);
  }
  return layouts;
}

class ExhaustiveSearch : public NumberedSearch {
 public:
  ExhaustiveSearch(const TargetName& target, const Settings& settings, Shard shard)
      : NumberedSearch([this](std::uint64_t index) { return at(index); }, {}, shard) {
    for (const Settings& choice : settings.choices()) add_tiers(target, choice);
    budget_.cases = end_;
    if (end_ == 0) throw InputError("--set leaves {} no legal case among those of --exhaustive", target.text());
  }

  void conclude(Tally& tally, Results& /*results*/) override {
    const std::uint64_t own_share = shard_.share(shard_.index, end_);
    if (static_cast<std::uint64_t>(tally.cases()) < own_share) {
      tally.doubts.push_back(fmt::format("not exhaustive: stopped after {} of {} cases", tally.cases(), own_share));
    } else {
      tally.remark = (shard_.count > 1 ? fmt::format("shard {}/{} of a search ", shard_.index + 1, shard_.count) : "") +
                     coverage();
    }
  }

  [[nodiscard]] std::uint64_t size() const { return end_; }

  [[nodiscard]] Case at(std::uint64_t index) const {
    const Tier& tier =
        *std::find_if(tiers_.rbegin(), tiers_.rend(), [&](const Tier& each) { return each.first <= index; });
    Case c = tier.calls[(index - tier.first) % tier.calls.size()];
    c.nodes = tier.layouts[(index - tier.first) / tier.calls.size()];
    return c;
  }

 private:
  // All cases of one world size: each layout with each call.
  struct Tier {
    std::uint64_t first;
    std::vector<std::vector<int>> layouts;
    std::vector<Case> calls;
  };

  void add_tiers(const TargetName& target, const Settings& settings) {
    Case pinned(target);
    const bool one_layout = settings.apply("nodes", pinned);
    const Bounds ranks = one_layout ? Bounds{pinned.world_size(), pinned.world_size()}
                                    : settings.bounds("ranks").value_or(Bounds{1, usual_most_ranks});
    if (ranks.high > most_exhaustive_ranks && !one_layout)
      throw InputError("--exhaustive is limited to {} ranks", most_exhaustive_ranks);
    for (const int size : numbers_within(ranks)) {
      Tier tier{end_, one_layout ? std::vector<std::vector<int>>{pinned.nodes} : all_layouts(size), {}};
      tier.calls = all_calls(target, settings, tier.layouts.front());
      end_ += tier.layouts.size() * tier.calls.size();
      if (!tier.calls.empty()) tiers_.push_back(std::move(tier));
    }
  }

  // Read off the cases themselves, so that it cannot claim more than there is.
  [[nodiscard]] std::string coverage() const {
    std::size_t layouts = 0;
    std::set<std::string> data;
    std::set<std::string> in_place;
    std::vector<std::string> by_size;
    bool ragged = false;
    const Collective& collective = *tiers_.front().calls.front().call.operation.collective;
    for (const Tier& tier : tiers_) {
      std::set<int> counts;
      std::set<int> roots;
      for (const Case& c : tier.calls) {
        data.insert(c.call.type.text() + (collective.reduces() ? " with " + name_of(c.call.op) : ""));
        in_place.insert(c.call.in_place ? "yes" : "no");
        counts.insert(c.call.largest_count());
        roots.insert(c.late.value_or(c.call.root));
        ragged |= !c.call.counts.empty();
      }
      layouts += tier.layouts.size();
      std::string text = fmt::format("{}: {}", plural(tier.calls.front().world_size(), "rank"),
                                     plural(std::ssize(tier.layouts), "layout"));
      if (collective.has_root() || !collective.moves_data())
        text += fmt::format(", {} {}", collective.has_root() ? "roots" : "late ranks", fmt::join(roots, ","));
      if (collective.moves_data()) text += fmt::format(", counts {}", fmt::join(counts, ","));
      by_size.push_back(text);
    }
    if (collective.in_place != InPlace::never)
      by_size.push_back(fmt::format("each with in_place {}", fmt::join(in_place, " and ")));
    if (collective.moves_data())
      by_size.push_back(fmt::format("types {}{}", fmt::join(data, "; "), ragged ? "; equal and ragged counts" : ""));
    return fmt::format("exhaustive over {} in {}, other keys at their defaults or as --set gives them\n    {}",
                       plural(end_, "case"), plural(layouts, "layout"), fmt::join(by_size, "\n    "));
  }

  std::vector<Tier> tiers_;
  std::uint64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Search> exhaustive_search(const TargetName& target, const Settings& settings, Shard shard) {
  return std::make_unique<ExhaustiveSearch>(target, settings, shard);
}

void visit_series(const Target& target, const CaseSeries& series, std::size_t count,
                  const std::function<void(const Case&)>& visit) {
  const Settings settings(series.settings, *series.engine);
  if (series.seed) {
    const Generator generator = target.generator(settings, *series.seed);
    for (std::size_t index = 0; index < count; ++index) visit(generator.at(index));
  } else {
    const ExhaustiveSearch search(target.name, settings, {});
    for (std::size_t index = 0; index < std::min<std::size_t>(count, search.size()); ++index) visit(search.at(index));
  }
}

}  // namespace collcheck
