#include "driver/generate/generator.hpp"

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"

namespace collcheck {
namespace {

constexpr std::uint64_t most_fresh_starts = 400;
constexpr std::uint64_t most_starts_for_one_word = 30;
constexpr int most_redraws = 24;

// A fault that any exotic argument sets off would otherwise stand in front of those that everyone meets.
constexpr int percent_plain = 30;

// To the preferences.
constexpr std::uint64_t cases_an_exception = 6;

const Condition* first_unmet(const Conditions& conditions, const Case& c) {
  const auto unmet = std::ranges::find_if(
      conditions, [&](const Condition& condition) { return !hold_for_every_call({condition}, c); });
  return unmet == conditions.end() ? nullptr : &*unmet;
}

// The words of "scalar=int|double" take turns, since the commonest would otherwise get nearly all cases.
Conditions with_one_word_each(Conditions conditions, std::uint64_t turn) {
  for (Condition& condition : conditions) {
    if (condition.word.find('|') == std::string::npos) continue;
    const std::vector<std::string_view> words = split(condition.word, '|');
    const std::size_t count = words.size();
    condition.word = std::string(words[turn % count]);
    turn /= count;
  }
  return conditions;
}

}  // namespace

Generator::Generator(TargetName target, Settings settings, std::uint64_t seed, InnerOptions inner,
                     Conditions restrictions, Conditions preferences)
    : target_(std::move(target)),
      keys_(keys_of(target_)),
      settings_(std::move(settings)),
      seed_(Random({seed, stable_hash(target_.text())}).next()),
      inner_(std::move(inner)),
      restrictions_(std::move(restrictions)),
      preferred_(std::move(preferences)) {
  // If it cannot be done, the cases are reported as unsupported, with the restriction that they break.
  if (!restrictions_.empty() && !hold_for_every_call(restrictions_, steered_case(0, restrictions_)))
    restrictions_.clear();
  const bool has_preferences = !preferred_.empty();
  preferred_.insert(preferred_.begin(), restrictions_.begin(), restrictions_.end());
  if (has_preferences && !hold_for_every_call(preferred_, steered_case(0, preferred_))) preferred_ = restrictions_;
}

// Only the key whose condition is unmet is drawn again, so that the others stay as varied as they were.
Case Generator::steered_case(std::uint64_t index, const Conditions& restrictions) const {
  Case c;
  for (std::uint64_t start = 0; start < most_fresh_starts; ++start) {
    Random random({seed_, index, start});
    const Settings& chosen = settings_.choices()[random.below(settings_.choices().size())];
    DrawPlan plan{keys_, chosen, inner_, random.next(), random.percent(percent_plain), {}};
    // They are too few and too dear to be spent on other faults.
    plan.plain |= chosen.makes_huge(target_);
    Conditions wanted = chosen.conditions_on(target_);
    append(wanted, start < most_starts_for_one_word ? with_one_word_each(restrictions, index) : restrictions);
    for (int redraws = 0; redraws < most_redraws; ++redraws) {
      draw_keys(plan, c = Case(target_));
      if (!is_valid(c)) break;
      const Condition* unmet = first_unmet(wanted, c);
      if (unmet == nullptr) return c;
      ++plan.redraws[unmet->trait->key];
    }
  }
  return c;
}

Case Generator::at(std::uint64_t index) const {
  Case c = steered_case(index, index % cases_an_exception == cases_an_exception - 1 ? restrictions_ : preferred_);
  const auto is_wanted = [&](const Settings& choice) { return hold_for_every_call(choice.conditions_on(target_), c); };
  try {
    validate(c);
    if (std::ranges::none_of(settings_.choices(), is_wanted))
      throw InputError("none is drawn that meets {}", conditions_text(settings_.conditions_on(target_)));
  } catch (const InputError& error) {
    throw InputError("--set leaves {} no legal case: {}", target_.text(), error.what());
  }
  return c;
}

}  // namespace collcheck
