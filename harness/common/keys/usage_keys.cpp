// How the application makes its calls, and what else it does.
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool has_request(const TargetName& target) { return target.operation.form != Form::blocking; }

void draw_ignored(Draw& draw, Case& c) {
  if (draw.percent(draw.plan.plain ? 20 : 40)) c.call.ignored = draw.strays(50) ? Ignored::junk : Ignored::null;
}

void draw_send(Draw& draw, Case& c) {
  if (c.target.family->takes_sync_sends && draw.strays(25)) c.send = SendMode::sync;
}

void draw_calls(Draw& draw, Case& c) {
  const int percent = c.target.operation.form == Form::persistent ? 80 : draw.plan.plain ? 8 : 20;
  c.calls = draw.bounded_or(draw.percent(percent) ? draw.between(2, 3) : 1);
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
  return transformed(c.after, [](const Call& call) {
    Case holder;
    holder.call = call;
    return print_group(call.operation.name(), holder);
  });
}

// A call of any collective. It is small and plain, so that it brings no faults of its own.
Call bystander_call(Random& random, const Case& c) {
  Call call{{&classic_collectives[random.below(classic_collectives.size())]}};
  if (call.operation->has_root()) call.root = random.below(static_cast<std::size_t>(c.comm_size()));
  if (call.operation->moves_data()) call.count = random.between(1, 4);
  return call;
}

void draw_after(Draw& draw, Case& c) {
  if (draw.is_set("calls") || c.has_inner_choice() || !draw.percent(12)) return;
  c.after.resize(draw.between(1, 2));
  for (Call& before : c.after) {
    DrawPlan plan = draw.plan;
    plan.seed = draw.next();
    plan.plain = !draw.strays(50);
    Case same = c;
    draw_call(plan, same);
    const Call other = bystander_call(draw, c);
    const bool is_other = other.operation.collective != c.call.operation.collective && draw.percent(30);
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

void draw_complete(Draw& draw, Case& c) {
  if (draw.strays(60)) c.complete = static_cast<Completion>(draw.below(static_cast<int>(Completion::testsome) + 1));
}

void draw_free_early(Draw& draw, Case& c) {
  c.free_early = (c.call.type.is_derived() || is_user_op(c.call.op)) && draw.strays(30);
}

// MPI promises that its own collectives keep out of it. Of other code it is asked only with --set.
void draw_traffic(Draw& draw, Case& c) {
  const Family& family = *c.target.family;
  // A real library's other collectives may take the application's messages, which is their own targets' fault.
  const auto is_bystander = [&](const Call& call) { return call.operation != c.call.operation; };
  if (!family.has_checked_siblings && std::ranges::any_of(c.after, is_bystander)) return;
  if (!family.is_loaded() && !c.intercomm && draw.strays(10))
    c.traffic = draw.pick({Traffic::receives, Traffic::messages});
}

Cases other_traffic(const Case& c) {
  const Traffic other = c.traffic == Traffic::receives ? Traffic::messages : Traffic::receives;
  return c.traffic == Traffic::none ? Cases() : with_each(c, &Case::traffic, {other});
}

}  // namespace

void add_usage_keys(Rows& rows) {
  rows.choice("in_place", "yes or no", &Call::in_place)
      .only_for([](const TargetName& target) { return target.operation->in_place != InPlace::never; })
      .drawn(DrawStage::arguments, [](Draw& draw, Case& c) { c.call.in_place = draw.percent(35) && !c.intercomm; })
      .shrunk(ShrinkStage::flags, &Call::in_place, {false})
      .tried_as({"yes"})
      .grafted_as_it_is()
      .flag(10, "in_place", "in_place=yes", "in_place=no");

  rows.choice("ignored", "what the arguments that MPI ignores on a rank hold: valid, null or junk", &Call::ignored,
              {"valid", "null", "junk"})
      .only_for(has_data)
      .drawn(DrawStage::arguments, draw_ignored)
      .shrunk(ShrinkStage::flags, &Call::ignored, {Ignored::valid, Ignored::null})
      .tried_as({"null", "junk"})
      .grafted_as_it_is()
      .flag(20, "null_arguments", "null or junk in ignored arguments", "ignored=valid")
      .flag(30, "junk_arguments", "ignored=junk", "no junk in ignored arguments",
            member_is(&Call::ignored, Ignored::junk));

  rows.choice("send", "eager: small sends are buffered; sync: none is", &Case::send, {"eager", "sync"})
      .drawn(draw_send)
      .tried_as({"sync"})
      .grafted_as_it_is()
      .word(200, "eager");

  rows.number("calls", "how often the call is made", &Case::calls, 1, limits::calls)
      .drawn(DrawStage::plan, draw_calls)
      .shrunk(ShrinkStage::circumstances, &Case::calls, {2})
      .tried_as({"2"})
      .grafted_as_it_is()
      .flag(280, "several_calls", "several calls on the communicator", "a single call",
            [](const Case& c) { return c.calls > 1 || c.rounds > 1 || !c.after.empty(); });

  rows.number("comms", "on how many communicators in turn all calls are made", &Case::comms, 1, limits::calls)
      .drawn([](Draw& draw, Case& c) { c.comms = draw.bounded_or(draw.strays(5) ? 2 : 1); })
      .shrunk(ShrinkStage::circumstances, &Case::comms, {2})
      .flag(300, "several_comms", "several communicators in turn", "a single communicator",
            [](const Case& c) { return c.comms > 1 || c.has_prelude(); });

  rows.key("after", "a call made first on the same communicator: bcast(root=1;count=4)",
           {.parse = parse_after, .print = print_after, .repeats = true})
      .drawn(DrawStage::history, draw_after)
      .shrunk(ShrinkStage::wholesale, only_an_earlier_call)
      .tried_near(same_call_before)
      .flag(290, "mixed_calls", "a different call before it", "no different call before it",
            [](const Case& c) { return !c.after.empty(); });

  const Words ways = {"wait", "waitall", "waitany", "waitsome", "test", "testall", "testany", "testsome"};
  rows.choice("complete", "how requests are completed: wait, waitall, test, testany, ...", &Case::complete, ways)
      .only_for(has_request)
      .drawn(draw_complete)
      .tried_as({ways.begin() + 1, ways.end()})
      .grafted_as_it_is()
      .word(330, "wait");

  rows.choice("free_early", "yes: the type and op are freed while the call is pending", &Case::free_early)
      .only_for([](const TargetName& target) { return has_request(target) && has_data(target); })
      .drawn(draw_free_early)
      .flag(320, "free_early", "free_early=yes", "free_early=no");

  rows.choice("traffic", "what the application has pending on the communicator: none, receives or messages",
              &Case::traffic, {"none", "receives", "messages"})
      .drawn(draw_traffic)
      .tried_near(other_traffic)
      .word(210, "none");

  // The rest are never drawn: only the edges ask for them. Each step lies just past a likely size of a pool or a
  // counter.
  rows.number("rounds", "how often the calls are made over, each time after the last are complete", &Case::rounds, 1,
              limits::rounds)
      .shrunk(ShrinkStage::wholesale, &Case::rounds, {2, 9, 65, 300, 1100, 4200})
      .flag(285, "many_calls", "many calls in a row", "few calls");

  rows.choice("extreme_values", "yes: floating-point inputs have infinities and signed zeros", &Call::extreme_values)
      .only_for(has_data)
      .flag(145, "extreme_values", "infinities or signed zeros", "finite values other than 0");

  rows.choice("history", "none, reversed, halves, parent, grid, freed, crossed, elsewhere or tested", &Case::history,
              {"none", "reversed", "halves", "parent", "grid", "freed", "crossed", "elsewhere", "tested"})
      .shrunk(ShrinkStage::wholesale, preludes_of)
      .word(305, "none");

  rows.choice("buffers", "aligned, unaligned (aligned only for their elements) or bottom (MPI_BOTTOM)", &Case::buffers,
              {"aligned", "unaligned", "bottom"})
      .word(35, "aligned");

  rows.choice("tags", "usual, or least: MPI_TAG_UB is 32767", &Case::tags, {"usual", "least"})
      .only_for([](const TargetName& target) { return target.family->is_loaded(); })
      .word(205, "usual");
}

}  // namespace collcheck
