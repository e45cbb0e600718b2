#include "common/keys/draw.hpp"

namespace collcheck {
namespace {

void draw_unpinned(const DrawPlan& plan, bool only_call, Case& c) {
  for (int stage = 0; stage <= static_cast<int>(DrawStage::finish); ++stage) {
    for (const Key* key : plan.keys) {
      if (key->draw.stage != static_cast<DrawStage>(stage) || !key->draw.run) continue;
      if ((only_call && !key->syntax.of_call) || (plan.settings.pins(key->name) && !key->only_adds_cases)) continue;
      const Random random({plan.seed, stable_hash(key->name), plan.redraws.contains(key) ? plan.redraws.at(key) : 0});
      Draw draw{random, plan, plan.settings.engine_of(c.target), plan.settings.bounds(key->name)};
      key->draw.run(draw, c);
    }
  }
}

}  // namespace

int Draw::rank(const Case& c) {
  const Bounds ranks = bounds.value_or(Bounds{0, INT32_MAX});
  return between(ranks.low, std::clamp(c.comm_size() - 1, ranks.low, ranks.high));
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
