#include "driver/causes/cause_key.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/keys/case_line.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/symbols/ownership.hpp"

namespace collcheck {
namespace {

// The first of its places that has one of the roles, or any role if none is given.
Stack place_of(const Finding& finding, const std::vector<Role>& roles, Symbolizer& symbolizer) {
  for (const Place& place : finding.fault.symptom.places) {
    if ((roles.empty() || contains(roles, place.role)) && !place.stack.empty() && symbolizer.can_read(place.stack))
      return symbolizer.shown(place.stack);
  }
  return {};
}

// Without lines, nothing says which function is a mere helper, so the callers count too. A real library is seen through
// its wrappers of malloc or of abort, and its outer frames differ from target to target.
std::string spot_of(const Stack& stack, const Frame& own, bool is_block, const Family& family, Symbolizer& symbolizer) {
  if (!family.is_real_library && !own.file.empty()) return own.location();
  const std::size_t depth = !family.is_real_library ? stack.size() : is_block ? 2 : 4;
  std::string spot;
  for (std::size_t index = 0; index < std::min(depth, stack.size()); ++index)
    spot += symbolizer.frame(stack[index]).location() + "<";
  return spot;
}

// A leak is known by the row of frees that it skips. A real library's frees are not seen, so there its case tells.
std::string loss_of(const Finding& finding, const Frame& owner, Symbolizer& symbolizer) {
  if (finding.c.target.family->is_real_library) return case_line(finding.c);
  for (const CodeAddress& release : finding.usual_release) {
    if (symbolizer.frame(release).identity == owner.identity)
      return fmt::to_string(symbolizer.file(release.module).first_call_in_row(release.offset));
  }
  return owner.location();
}

// A case that was not shrunk is taken to need all that is special in it.
Topics trigger_of(const Finding& finding) {
  const Case& c = finding.c;
  Topics needed = topics_of(finding.needs ? *finding.needs : shared_qualities({c}));
  // A race shows by luck, so its other needs are accidents.
  if (finding.unsteady || needed.contains(Theme::timing)) return {Theme::timing};
  // A long message is sent synchronously.
  const bool is_long = c.call.largest_count() * c.call.type.map().size() * c.comm_size() >= 1 << 16;
  if (has(finding.kind(), KindFact::may_stall) && is_long && needed.erase(Theme::size) > 0)
    needed.insert(Condition::parse("send=sync"));
  // Many ranks are seldom the reason where there is another.
  if (needed.size() > 1) needed.erase(Theme::many_ranks);
  return needed;
}

// One of SimGrid's selectors runs its siblings' code. A real library's wait and test calls serve all its algorithms.
std::string code_of(const Finding& finding, const Topics& trigger) {
  const TargetName& target = finding.c.target;
  if (target.family->has_binding) {
    const std::string last = finding.fault.places.empty() ? "" : finding.fault.places.front().frames.back().function;
    return last.starts_with(target.operation.name() + "__") ? last : finding.fault.signature.site.outer_function();
  }
  const auto is_of_completion = [](const Topic& topic) { return is_on_trait(topic, "complete"); };
  if (target.family->is_real_library && std::ranges::any_of(trigger, is_of_completion)) return "";
  return fmt::format("{}/{}", target.operation->name, target.algorithm);
}

}  // namespace

Clues::Clues(const Finding& of, Symbolizer& symbolizer)
    : finding(&of), trigger(trigger_of(of)), present(topics_of(of.shared)) {
  const Family& family = *of.c.target.family;
  const Kind kind = of.kind();
  // If nothing is known to set it off, only its smallest case can tell what it follows from.
  present.merge(trigger.empty() && !of.has_sure_needs ? topics_of(shared_qualities({of.c})) : Topics(trigger));
  // To take one type for the other is a mistake of its own, whatever gaps they have.
  if (trigger.contains(Condition::parse("mixed_types"))) {
    trigger.erase(Theme::type);
    present.erase(Theme::type);
  }
  // Wrong data is mostly written last by a line that is right, so a race's suspect or the culprit says more.
  Stack stack = place_of(of, {Role::matched, Role::given_up}, symbolizer);
  if (stack.empty() && !has(of.fault.symptom.kind, KindFact::is_of_data)) stack = place_of(of, {}, symbolizer);
  if (stack.empty()) stack = symbolizer.shown(of.fault.explanation.culprit);
  const bool is_lost = has(kind, KindFact::accumulates);
  const bool is_refusal = kind == Kind::error_return;
  const bool stands_alone = has(kind, KindFact::stands_alone) || ((is_refusal || of.c.fail) && !stack.empty());
  const std::string code = code_of(of, trigger);
  key = {&family, kind, code};
  if (!of.fault.places.empty()) frame = of.fault.places.front().frames.front();
  if (!stack.empty()) {
    // A helper that copies or sends may get a type or a size wrong, but knows nothing of ranks or of MPI_IN_PLACE.
    const bool may_be_helpers = stands_alone || trigger.empty() || trigger.contains(Theme::type) ||
                                trigger.contains(Theme::size) || trigger.contains(Theme::no_data);
    const Frame& own = symbolizer.frame(is_lost      ? owner_in(stack, symbolizer)
                                        : is_refusal ? stack.front()
                                                     : decider_in(stack, may_be_helpers, symbolizer));
    key.spot = spot_of(stack, own, is_lost, family, symbolizer);
    frame = family.is_real_library || (may_be_helpers && !is_lost) ? symbolizer.frame(stack.front()) : own;
  }
  if (const Stack block = place_of(of, {Role::allocated}, symbolizer); !block.empty())
    key.block = spot_of(block, symbolizer.frame(owner_in(block, symbolizer)), true, family, symbolizer);

  if (of.fault.signature.site == site_of_ops()) {
    // A library's ops have one piece of code for all the names of a C type.
    const Field& field = of.c.call.type.scalar().fields.front();
    subject = key = {&family, kind, fmt::format("{} {}", static_cast<int>(field.representation), field.value_bytes)};
  } else if (stands_alone && family.has_binding && frame && frame->file.empty()) {
    // Without lines, an optimiser's copies of one call look like several calls.
    subject = {&family, kind, frame->identity + frame->callee, "", topics_of_arguments(trigger)};
  } else if (stands_alone) {
    subject = is_lost && frame ? CauseKey{&family, kind, loss_of(of, *frame, symbolizer)} : key;
  } else {
    // Two faults of ordinary cases have no trigger in common, so those that name a mistake stay apart.
    const bool stays_apart = trigger.empty() && (kind == Kind::clobber || is_named_by_site(kind, of.c.target));
    subject = {&family, is_refusal || stays_apart ? key.kind : std::nullopt, code, stays_apart ? key.block : ""};
    const bool has_spot = family.is_loaded() || (family.is_real_library && row_of(kind).site != SiteValue::none);
    key = has_spot && !stack.empty() ? CauseKey{&family, std::nullopt, key.spot, key.block} : subject;
    if (!family.is_real_library || key == subject) key.trigger = trigger;
    // A selector adds needs of its own to those of the code that it runs.
    if (family.has_binding && !topics_of_arguments(trigger).empty()) key.trigger = topics_of_arguments(trigger);
    // What cases that were not shrunk have in common may be an accident.
    if (!of.needs) subject.spot += case_line(of.c);
  }
}

}  // namespace collcheck
