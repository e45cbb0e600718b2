#include "driver/causes/cause_key.hpp"

#include <fmt/format.h>

#include "common/basics/ranges.hpp"
#include "common/keys/case_line.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/symbols/ownership.hpp"

namespace collcheck {
namespace {

// Without lines, nothing says which function is a mere helper, so the callers count too. A real library is seen through
// its wrappers of malloc or of abort, and its outer frames differ from target to target.
std::string spot_of(const Stack& stack, bool is_block, const Family& family, const CodeAddress& own,
                    Symbolizer& symbolizer) {
  if (!family.is_real_library && !symbolizer.frame(own).file.empty()) return symbolizer.frame(own).location();
  const std::size_t depth = !family.is_real_library ? stack.size() : is_block ? 2 : 4;
  std::string spot;
  for (std::size_t index = 0; index < std::min(depth, stack.size()); ++index)
    spot += symbolizer.frame(stack[index]).location() + "<";
  return spot;
}

// A leak is known by the row of frees that it skips, as after an early `return`. Where a library's frees are not seen,
// the blocks of one lost object have one case.
std::string loss_of(const Finding& finding, const Frame& owner, Symbolizer& symbolizer) {
  if (finding.c.target.family->is_real_library) return case_line(finding.c);
  for (const CodeAddress& release : finding.usual_release) {
    if (symbolizer.frame(release).identity == owner.identity)
      return fmt::to_string(symbolizer.file(release.module).first_call_in_row(release.offset));
  }
  return owner.location();
}

// A race shows by luck, so its other needs are accidents. Many ranks are seldom the reason where there is another.
Topics reason_of(const Topics& needed) {
  if (needed.contains(Theme::timing)) return {Theme::timing};
  Topics reason = needed;
  if (reason.size() > 1) reason.erase(Theme::many_ranks);
  return reason;
}

// A case that was not shrunk is taken to need all that is special in it.
Topics needed_by(const Finding& finding) {
  const Case& c = finding.c;
  Topics needed = topics_of(finding.needs ? *finding.needs : shared_qualities({c}));
  if (finding.unsteady) needed.insert(Theme::timing);
  // A long message is sent synchronously.
  const bool is_long = c.call.largest_count() * c.call.type.map().size() * c.comm_size() >= 1 << 16;
  if (has(finding.kind(), KindFact::may_stall) && is_long && needed.erase(Theme::size) > 0)
    needed.insert(Condition::parse("send=sync"));
  return needed;
}

// Where no line tells. One of SimGrid's selectors runs its siblings' code, while another collective's is often just the
// last to pass wrong data on. A real library's algorithm has several forms, and its wait and test calls serve all.
std::string code_of(const Finding& finding, const Topics& needed) {
  const TargetName& target = finding.c.target;
  if (target.family->has_binding) {
    const std::string last = finding.fault.places.empty() ? "" : finding.fault.places.front().frames.back().function;
    return last.starts_with(target.operation.name() + "__") ? last : finding.fault.signature.site.outer_function();
  }
  const auto is_of_completion = [](const Topic& topic) { return is_on_trait(topic, "complete"); };
  if (target.family->is_real_library && std::ranges::any_of(needed, is_of_completion)) return "";
  return fmt::format("{}/{}", target.operation->name, target.algorithm);
}

}  // namespace

Clues::Clues(const Finding& of, Symbolizer& symbolizer)
    : finding(&of), needed(needed_by(of)), present(topics_of(of.shared)), code(code_of(of, needed)) {
  const Family& family = *of.c.target.family;
  const Kind kind = of.kind();
  const Topics reason = reason_of(needed);
  // If nothing is known to set it off, only its smallest case can tell what it follows from.
  present.merge(needed.empty() && !of.has_sure_needs ? topics_of(shared_qualities({of.c})) : Topics(needed));
  std::vector<Stack> stacks;
  std::string block;
  Stack suspect;
  for (const Place& place : of.fault.symptom.places) {
    if (place.stack.empty() || !symbolizer.can_read(place.stack)) continue;
    const Stack& stack = stacks.emplace_back(symbolizer.shown(place.stack));
    if (place.role == Role::matched || place.role == Role::given_up) suspect = stack;
    if (place.role == Role::allocated) block = spot_of(stack, true, family, owner_in(stack, symbolizer), symbolizer);
  }
  // Wrong data is mostly written last by a line that is right. The culprit says more.
  const bool is_of_data = has(of.fault.symptom.kind, KindFact::is_of_data);
  const Stack stack = !suspect.empty()               ? suspect
                      : is_of_data || stacks.empty() ? symbolizer.shown(of.fault.explanation.culprit)
                                                     : stacks.front();
  const bool is_lost = has(kind, KindFact::accumulates);
  const bool is_refusal = kind == Kind::error_return;
  stands_alone = has(kind, KindFact::stands_alone) || ((is_refusal || of.c.fail) && !stack.empty());
  if (!of.fault.places.empty()) frame = of.fault.places.front().frames.front();
  std::string spot;
  if (!stack.empty()) {
    // A helper that copies or sends may get a type or a size wrong, but knows nothing of ranks or of MPI_IN_PLACE.
    const bool may_be_helpers = stands_alone || reason.empty() || reason.contains(Theme::type) ||
                                reason.contains(Theme::size) || reason.contains(Theme::no_data);
    const CodeAddress own = is_lost      ? owner_in(stack, symbolizer)
                            : is_refusal ? stack.front()
                                         : decider_in(stack, may_be_helpers, symbolizer);
    spot = spot_of(stack, is_lost, family, own, symbolizer);
    frame = symbolizer.frame(family.is_real_library || (may_be_helpers && !is_lost) ? stack.front() : own);
  }

  in_target = anywhere = {&family, kind, spot.empty() ? code : spot, block};
  if (of.fault.signature.site == site_of_ops()) {
    // A library's ops have one piece of code for all the names of a C type.
    const Field& field = of.c.call.type.scalar().fields.front();
    in_target.spot = anywhere.spot = fmt::format("{} {}", static_cast<int>(field.representation), field.value_bytes);
    stands_alone = true;
  } else if (stands_alone && family.has_binding && frame && frame->file.empty()) {
    // Without lines, an optimiser's copies of one call look like several calls.
    in_target = {&family, kind, frame->identity + frame->callee, "", topics_of_arguments(needed)};
  } else if (is_lost && frame) {
    in_target = {&family, kind, loss_of(of, *frame, symbolizer)};
  } else if (!stands_alone) {
    // Two faults of ordinary cases have no trigger in common, so those that name a mistake stay apart.
    const bool stays_apart = reason.empty() && (kind == Kind::clobber || is_named_by_site(kind, of.c.target));
    in_target = {&family, is_refusal || stays_apart ? std::optional(kind) : std::nullopt, code,
                 stays_apart ? block : "", reason};
    const bool has_spot =
        !spot.empty() && (family.is_loaded() || (family.is_real_library && row_of(kind).site != SiteValue::none));
    anywhere =
        has_spot ? CauseKey{&family, std::nullopt, spot, block, family.is_loaded() ? reason : Topics()} : in_target;
    // A selector adds needs of its own to those of the code that it runs.
    if (family.has_binding && !topics_of_arguments(reason).empty()) anywhere.reason = topics_of_arguments(reason);
  }
}

}  // namespace collcheck
