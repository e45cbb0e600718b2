#include "driver/causes/causes.hpp"

#include <fmt/format.h>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "common/keys/keys.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/shrink/shrinker.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

// Findings with equal keys have one cause.
struct CauseKey {
  const Family* family = nullptr;
  std::optional<Kind> kind;  // none for the many effects of a wrong count, peer or offset
  std::string spot;          // a source line, or else code addresses or a function
  std::string block;         // the spot that the block concerned comes from
  Topics trigger;

  auto operator<=>(const CauseKey&) const = default;
};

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

// What one finding shows of the mistake behind it.
struct Clues {
  Clues(const Finding& of, Symbolizer& symbolizer);

  const Finding* finding;
  Topics trigger;              // what its failing cases need
  Topics present;              // what they all have, needed or not
  std::optional<Frame> frame;  // where it goes wrong, or else where it shows
  CauseKey subject;            // what it is about within its target
  CauseKey key;                // of its cause, if it is the most telling finding there
};

Clues::Clues(const Finding& of, Symbolizer& symbolizer)
    : finding(&of), trigger(trigger_of(of)), present(topics_of(of.shared)) {
  const Family& family = *of.c.target.family;
  const Kind kind = of.kind();
  present.merge(Topics(trigger));
  // A later call may meet what a fault has left behind. Then, or if no need is known, the smallest case tells which.
  if (trigger.contains(Theme::timing) || (trigger.empty() && !of.has_sure_needs)) {
    present.merge(topics_of(of.needs.value_or(Conditions())));
    present.merge(topics_of(shared_qualities({of.c})));
    for (const Case& earlier : views_of_earlier_calls(of.c)) present.merge(topics_of(shared_qualities({earlier})));
  }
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

// Plain, and as near to the mistake as can be: in the target whose own code it is, of a kind that names a place.
bool is_more_telling(const Finding& a, const Finding& b) {
  const auto rank = [](const Finding& f) {
    // A site has a function's namespaces too.
    const bool is_own = f.c.target.family->is_loaded() ||
                        f.fault.signature.site.outer_function().find(entry_function(f.c.target)) != std::string::npos;
    const bool is_explained = !f.fault.explanation.culprit.empty() || is_named_by_site(f.kind(), f.c.target);
    const std::size_t topics = topics_of(f.needs.value_or(Conditions())).size();
    const bool names_a_race = has(f.kind(), KindFact::is_of_data) && f.fault.symptom.places.size() > 1;
    return std::tuple(!names_a_race, f.unsteady.has_value(), !is_plain(f.c), !is_own, topics > 1, !is_explained,
                      row_of(f.kind()).rank, has(f.kind(), KindFact::accumulates));
  };
  return rank(a) != rank(b) ? rank(a) < rank(b) : is_smaller(a.c, b.c);
}

// A block or a handle is one subject, in each of the ways in which one mistake can mishandle it.
void share_subjects(std::vector<Clues>& all) {
  std::map<std::pair<Kind, Stack>, const Clues*> owners;
  for (const Clues& clues : all) {
    const KindRow& own = row_of(clues.finding->kind());
    for (const KindRow& row : kind_rows) {
      const bool is_own = &row == &own && clues.subject.kind && !has(own.kind, KindFact::stands_alone);
      if (!is_own && !own.comes_with.contains(row.kind)) continue;
      for (const Place& place : clues.finding->fault.symptom.places)
        owners.try_emplace({row.kind, place.stack}, &clues);
    }
  }
  for (Clues& clues : all) {
    for (const Place& place : clues.finding->fault.symptom.places) {
      const auto owner = owners.find({clues.finding->kind(), place.stack});
      if (owner != owners.end() && owner->second != &clues &&
          std::ranges::includes(clues.present, owner->second->trigger))
        clues.subject = owner->second->subject;
    }
  }
}

// The findings of one target, by their first fault. That is their subject, and the simplest trigger of that subject
// which all their cases have.
std::map<std::pair<CauseKey, Topics>, std::vector<Clues>> first_faults(std::vector<Clues> all) {
  std::ranges::stable_sort(all, {}, [](const Clues& each) {
    const bool is_unsure = !each.finding->has_sure_needs;
    return std::tuple(each.trigger.contains(Theme::timing), is_unsure, is_unsure && each.trigger.empty(),
                      each.trigger.contains(Theme::many_ranks), each.trigger.size(), -each.finding->seen);
  });
  share_subjects(all);
  std::map<CauseKey, std::vector<Topics>> triggers;
  std::map<std::pair<CauseKey, Topics>, std::vector<Clues>> faults;
  for (const Clues& clues : all) {
    // A fault of ordinary cases would take in every other, unless its kind says what it is.
    const bool may_be_ordinary = clues.subject.kind || clues.trigger.empty() || clues.trigger.contains(Theme::timing);
    std::vector<Topics>& known = triggers[clues.subject];
    const auto first = std::ranges::find_if(known, [&](const Topics& trigger) {
      return trigger.empty() ? may_be_ordinary : std::ranges::includes(clues.present, trigger);
    });
    faults[{clues.subject, first == known.end() ? known.emplace_back(clues.trigger) : *first}].push_back(clues);
  }
  return faults;
}

// Each finding gets the line of the most telling one with its first fault, so that several targets may share a key.
std::map<const Finding*, CauseKey> keys_of(const std::vector<Finding>& findings, Symbolizer& symbolizer, bool regroup) {
  std::map<std::string, std::vector<Clues>> by_target;
  for (const Finding& finding : findings) {
    if (regroup || finding.is_new()) by_target[finding.c.target.text()].emplace_back(finding, symbolizer);
  }
  std::map<const Finding*, CauseKey> keys;
  for (const auto& [target, all] : by_target) {
    for (const auto& [fault, own] : first_faults(all)) {
      CauseKey key = std::ranges::min(
                         own, is_more_telling, [](const Clues& each) -> auto& { return *each.finding; })
                         .key;
      if (!key.trigger.empty()) key.trigger = own.front().key.trigger;
      for (const Clues& clues : own) keys[clues.finding] = key;
    }
  }
  return keys;
}

// Alternatives, or none if the evidence is too thin. What one way needs, another may merely have.
std::vector<Conditions> needs_of(const std::vector<const Finding*>& findings) {
  const std::vector<const Finding*> sure_ones = filtered(findings, std::mem_fn(&Finding::has_sure_needs));
  Conditions sure;
  for (const Finding* finding : sure_ones) append(sure, finding->needs.value_or(Conditions()));
  std::vector<Conditions> ways;
  for (const Finding* finding : findings) {
    if (!finding->needs) continue;
    const auto is_missing = [&](const Condition& each) {
      return contains(sure, each) && !contains(*finding->needs, each);
    };
    append(ways.emplace_back(*finding->needs), filtered(finding->shared, is_missing));
    append(ways, transformed(finding->other_triggers, &Trigger::needs));
  }
  ways = simplest_alternatives(ways);
  return sure_ones.size() >= (ways.size() > 1 ? findings.size() : 1) ? ways : std::vector<Conditions>();
}

}  // namespace

bool is_plain(const Case& c) {
  const auto is_plain_call = [](const Call& call) {
    return !call.type.is_derived() && !(call.alt_type && call.alt_type->is_derived()) && !is_user_op(call.op);
  };
  return c.comm == CommKind::world && !c.intercomm && !c.fail && is_plain_call(c.call) &&
         std::ranges::all_of(c.after, is_plain_call);
}

std::vector<Cause> find_causes(const std::vector<Finding>& findings, Symbolizer& symbolizer, bool regroup) {
  const std::map<const Finding*, CauseKey> keys = keys_of(findings, symbolizer, regroup);
  std::vector<Cause> causes;
  std::map<CauseKey, std::size_t> by_key;
  std::map<std::size_t, std::size_t> by_entry;
  for (std::size_t index = 0; const Finding& finding : findings) {
    // An entry is never divided, so its first finding decides for the rest.
    std::size_t position = causes.size();
    if (finding.suppression && by_entry.contains(*finding.suppression)) {
      position = by_entry[*finding.suppression];
    } else if (keys.contains(&finding)) {
      position = by_key.try_emplace(keys.at(&finding), position).first->second;
    }
    if (finding.suppression) by_entry[*finding.suppression] = position;
    Cause& cause = position == causes.size() ? causes.emplace_back() : causes[position];
    cause.findings.push_back(index++);
    cause.is_new |= finding.is_new();
    cause.is_plain |= std::ranges::any_of(finding.triggers(), is_plain, &Trigger::c);
  }
  std::multiset<std::string> names;
  for (Cause& cause : causes) {
    std::ranges::stable_sort(
        cause.findings, is_more_telling, [&](std::size_t index) -> auto& { return findings[index]; });
    cause.needs = needs_of(transformed(cause.findings, [&](std::size_t index) { return &findings[index]; }));
    const Finding& lead = findings[cause.findings.front()];
    if (const std::optional<Frame> frame = Clues(lead, symbolizer).frame) {
      cause.location = frame->location();
      cause.source = {frame->file, frame->line};
    }
    const std::string name =
        fmt::format("{} {} {}", lead.c.target.family->name, name_of(lead.kind()), lead.fault.signature.site.text());
    cause.id = fmt::format("{:08x}", static_cast<std::uint32_t>(Random({stable_hash(name), names.count(name)}).next()));
    names.insert(name);
  }
  std::ranges::stable_sort(causes, [](const Cause& a, const Cause& b) {
    return std::pair(a.is_new, a.is_plain) > std::pair(b.is_new, b.is_plain);
  });
  return causes;
}

}  // namespace collcheck
