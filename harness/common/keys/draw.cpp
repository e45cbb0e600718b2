#include "common/keys/draw.hpp"

#include <algorithm>

namespace collcheck {
namespace {

void draw_unpinned(const DrawPlan& plan, bool only_call, Case& c) {
  std::vector<const Key*> keys(plan.keys.begin(), plan.keys.end());
  std::erase_if(keys, [&](const Key* key) {
    return !key->draw.run || (only_call && !key->syntax.of_call) ||
           (plan.settings.pins(key->name) && !key->draw.runs_if_pinned);
  });
  std::ranges::stable_sort(keys, [](const Key* a, const Key* b) { return a->draw.stage < b->draw.stage; });
  for (const Key* key : keys) {
    const auto redraws = plan.redraws.find(key);
    Draw draw{plan, Random({plan.seed, stable_hash(key->name), redraws == plan.redraws.end() ? 0 : redraws->second}),
              plan.settings.bounds(key->name)};
    key->draw.run(draw, c);
  }
}

}  // namespace

int Draw::rank(const Case& c) {
  const Bounds ranks = bounds.value_or(Bounds{0, INT32_MAX});
  return random.between(ranks.low, std::clamp(c.comm_size() - 1, ranks.low, ranks.high));
}

void draw_keys(const DrawPlan& plan, Case& c) {
  plan.settings.apply_all(c);
  draw_unpinned(plan, false, c);
}

void draw_call(const DrawPlan& plan, Case& c) {
  c.call = {c.target.operation};
  plan.settings.apply_to_call(c);
  draw_unpinned(plan, true, c);
}

}  // namespace collcheck
