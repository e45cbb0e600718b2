// How the application makes its calls, and what else it does.
#include <algorithm>

#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool has_request(const TargetName& target) { return target.operation.form != Form::blocking; }

Calls not_in_place(const Call& call) {
  Calls calls;
  if (call.in_place) calls.emplace_back(call).in_place = false;
  return calls;
}

Key in_place_key() {
  return {.name = "in_place",
          .help = "yes or no",
          .applies = [](const TargetName& target) { return target.operation->in_place != InPlace::never; },
          .syntax = choice_syntax("in_place", &Call::in_place),
          .draw = {DrawStage::arguments,
                   [](Draw& draw, Case& c) { c.call.in_place = draw.random.percent(35) && !c.intercomm; }},
          .shrink = for_each_call(ShrinkStage::flags, not_in_place),
          .alternatives = {"yes"},
          .graft = copying(&Call::in_place),
          .traits = {flag_trait(10, "in_place", "in_place=yes", "in_place=no",
                                [](const Case& c) { return c.call.in_place; })}};
}

void draw_ignored(Draw& draw, Case& c) {
  if (draw.random.percent(draw.plan.plain ? 20 : 40)) c.call.ignored = draw.strays(50) ? Ignored::junk : Ignored::null;
}

Calls plainer_ignored(const Call& call) {
  Calls calls;
  if (call.ignored != Ignored::valid) calls.emplace_back(call).ignored = Ignored::valid;
  if (call.ignored == Ignored::junk) calls.emplace_back(call).ignored = Ignored::null;
  return calls;
}

Key ignored_key() {
  return {.name = "ignored",
          .help = "what the arguments that MPI ignores on a rank hold: valid, null or junk",
          .applies = has_data,
          .syntax = choice_syntax("ignored", &Call::ignored, {"valid", "null", "junk"}),
          .draw = {DrawStage::arguments, draw_ignored},
          .shrink = for_each_call(ShrinkStage::flags, plainer_ignored),
          .alternatives = {"null", "junk"},
          .graft = copying(&Call::ignored),
          .traits = {flag_trait(20, "null_arguments", "null or junk in ignored arguments", "ignored=valid",
                                [](const Case& c) { return c.call.ignored != Ignored::valid; }),
                     flag_trait(30, "junk_arguments", "ignored=junk", "no junk in ignored arguments",
                                [](const Case& c) { return c.call.ignored == Ignored::junk; })}};
}

Key send_key() {
  const Syntax syntax = choice_syntax("send", &Case::send, {"eager", "sync"});
  return {.name = "send",
          .help = "eager: small sends are buffered; sync: none is",
          .applies = always,
          .syntax = syntax,
          .draw = {.run =
                       [](Draw& draw, Case& c) {
                         if (c.target.family->takes_sync_sends && draw.strays(25)) c.send = SendMode::sync;
                       }},
          .alternatives = {"sync"},
          .graft = copying(&Case::send),
          .traits = {word_trait(200, "send", syntax, "eager")}};
}

ShrinkStep down_to_two(int Case::*number) {
  return {.simpler = [=](const Case& c) {
    Cases cases;
    if (c.*number > 2) cases.emplace_back(c).*number = 2;
    return cases;
  }};
}

void draw_calls(Draw& draw, Case& c) {
  const int percent = c.target.operation.form == Form::persistent ? 80 : draw.plan.plain ? 8 : 20;
  c.calls = draw.bounded_or(draw.random.percent(percent) ? draw.random.between(2, 3) : 1);
}

Key calls_key() {
  return {.name = "calls",
          .help = "how often the call is made",
          .applies = always,
          .syntax = number_syntax("calls", &Case::calls, 1, limits::calls),
          .draw = {DrawStage::plan, draw_calls},
          .shrink = down_to_two(&Case::calls),
          .alternatives = {"2"},
          .graft = copying(&Case::calls),
          .traits = {flag_trait(280, "several_calls", "several calls on the communicator", "a single call",
                                [](const Case& c) { return c.calls > 1 || c.rounds > 1 || !c.after.empty(); })}};
}

Key comms_key() {
  return {.name = "comms",
          .help = "on how many communicators in turn all calls are made",
          .applies = always,
          .syntax = number_syntax("comms", &Case::comms, 1, limits::calls),
          .draw = {.run = [](Draw& draw, Case& c) { c.comms = draw.bounded_or(draw.strays(5) ? 2 : 1); }},
          .shrink = down_to_two(&Case::comms),
          .traits = {flag_trait(300, "several_comms", "several communicators in turn", "a single communicator",
                                [](const Case& c) { return c.comms > 1 || c.has_prelude(); })}};
}

void parse_after(Case& c, std::string_view text) {
  const auto [name, words] = parse_group(text);
  for (const std::string& word : words) {
    const Key* key = parse_word(word).first;
    if (!key->syntax.of_call) throw InputError("{} belongs to the whole case, not inside after=", key->name);
  }
  Case holder({c.target.family, Operation::named(name), c.target.algorithm});
  parse_keys(holder, words);
  c.after.push_back(holder.call);
}

Words print_after(const Case& c) {
  Words groups;
  for (const Call& call : c.after) {
    Case holder;
    holder.call = call;
    groups.push_back(print_group(call.operation.name(), holder));
  }
  return groups;
}

// A call of any collective. It is small and plain, so that it brings no faults of its own.
Call bystander_call(Random& random, const Case& c) {
  Call call;
  call.operation = {&classic_collectives[static_cast<std::size_t>(random.below(classic_collectives.size()))]};
  if (call.operation->has_root()) call.root = random.below(static_cast<std::size_t>(c.comm_size()));
  if (call.operation->moves_data()) call.count = random.between(1, 4);
  return call;
}

void draw_after(Draw& draw, Case& c) {
  Random& random = draw.random;
  if (draw.plan.settings.has("calls") || c.has_inner_choice() || !random.percent(12)) return;
  c.after.resize(static_cast<std::size_t>(random.between(1, 2)));
  for (Call& before : c.after) {
    DrawPlan plan = draw.plan;
    plan.seed = random.next();
    plan.plain = !draw.strays(50);
    Case same = c;
    draw_call(plan, same);
    const Call other = bystander_call(random, c);
    const bool is_other = other.operation.collective != c.call.operation.collective && random.percent(30);
    // after= takes no persistent call, and a blocking one with such arguments is another target's.
    before = is_other || same.call.operation.form == Form::persistent ? other : same.call;
  }
}

Cases only_an_earlier_call(const Case& c) {
  Cases cases;
  for (const Call& call : c.after) {
    if (call.operation != c.call.operation) continue;
    cases.emplace_back(c).after.clear();
    cases.back().call = call;
  }
  return cases;
}

// Repeated calls and earlier ones can stand in for one another.
Cases same_call_before(Case c) {
  if (c.calls == 1 && c.after.empty()) return {};
  c.calls = 1;
  c.after = {c.call};
  return {c};
}

Key after_key() {
  return {.name = "after",
          .help = "a call made first on the same communicator: bcast(root=1;count=4)",
          .applies = always,
          .syntax = {.parse = parse_after, .print = print_after, .repeats = true},
          .draw = {DrawStage::history, draw_after},
          .shrink = {ShrinkStage::wholesale, only_an_earlier_call},
          .neighbours = same_call_before,
          .traits = {flag_trait(290, "mixed_calls", "a different call before it", "no different call before it",
                                [](const Case& c) { return !c.after.empty(); })}};
}

Key complete_key() {
  const Words ways = {"wait", "waitall", "waitany", "waitsome", "test", "testall", "testany", "testsome"};
  const Syntax syntax = choice_syntax("complete", &Case::complete, ways);
  return {.name = "complete",
          .help = "how requests are completed: wait, waitall, test, testany, ...",
          .applies = has_request,
          .syntax = syntax,
          .draw = {.run =
                       [count = ways.size()](Draw& draw, Case& c) {
                         if (draw.strays(60)) c.complete = static_cast<Completion>(draw.random.below(count));
                       }},
          .alternatives = {ways.begin() + 1, ways.end()},
          .graft = copying(&Case::complete),
          .traits = {word_trait(330, "complete", syntax, "wait")}};
}

Key free_early_key() {
  return {.name = "free_early",
          .help = "yes: the type and op are freed while the call is pending",
          .applies = [](const TargetName& target) { return has_request(target) && has_data(target); },
          .syntax = choice_syntax("free_early", &Case::free_early),
          .draw = {.run =
                       [](Draw& draw, Case& c) {
                         c.free_early = (c.call.type.is_derived() || is_user_op(c.call.op)) && draw.strays(30);
                       }},
          .traits = {flag_trait(320, "free_early", "free_early=yes", "free_early=no",
                                [](const Case& c) { return c.free_early; })}};
}

// MPI promises that its own collectives keep out of it. Of other code it is asked only with --set.
void draw_traffic(Draw& draw, Case& c) {
  const Family& family = *c.target.family;
  // A real library's other collectives may take the application's messages, which is their own targets' fault.
  const auto is_bystander = [&](const Call& call) { return call.operation != c.call.operation; };
  if (!family.has_checked_siblings && std::ranges::any_of(c.after, is_bystander)) return;
  if (!family.is_loaded() && !c.intercomm && draw.strays(10))
    c.traffic = draw.random.pick({Traffic::receives, Traffic::messages});
}

Cases other_traffic(Case c) {
  if (c.traffic == Traffic::none) return {};
  c.traffic = c.traffic == Traffic::receives ? Traffic::messages : Traffic::receives;
  return {c};
}

Key traffic_key() {
  const Syntax syntax = choice_syntax("traffic", &Case::traffic, {"none", "receives", "messages"});
  return {.name = "traffic",
          .help = "what the application has pending on the communicator: none, receives or messages",
          .applies = always,
          .syntax = syntax,
          .draw = {.run = draw_traffic},
          .neighbours = other_traffic,
          .traits = {word_trait(210, "traffic", syntax, "none")}};
}

}  // namespace

std::vector<Key> usage_keys() {
  return {in_place_key(), ignored_key(),  send_key(),       calls_key(),  comms_key(),
          after_key(),    complete_key(), free_early_key(), traffic_key()};
}

}  // namespace collcheck
