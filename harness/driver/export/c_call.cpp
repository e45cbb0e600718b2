#include "driver/export/c_call.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/basics/ranges.hpp"
#include "driver/export/c_buffers.hpp"

namespace collcheck {
namespace {

// In the call, {0} is the number of requests, {1} their array, {2} the one that is wanted and {3} their statuses.
struct CompletionCall {
  const char* call;
  const char* variables = "";
  const char* goes_on_alone = "";  // a condition, for one request
  const char* goes_on = "";        // for one of several, which is not yet null
};

// In the order of Completion.
constexpr auto completion_calls = std::to_array<CompletionCall>({
    {"MPI_Wait(&{2}, MPI_STATUS_IGNORE)"},
    {"MPI_Waitall({0}, {1}, {3})"},
    {"MPI_Waitany({0}, {1}, &which, MPI_STATUS_IGNORE)", "which = -1", "which == -1", "which != MPI_UNDEFINED"},
    {"MPI_Waitsome({0}, {1}, &done, which, {3})", "done = 0, which[{0}]", "!done", "done != MPI_UNDEFINED"},
    {"MPI_Test(&{2}, &done, MPI_STATUS_IGNORE)", "done = 0", "!done", "!done"},
    {"MPI_Testall({0}, {1}, &done, {3})", "done = 0", "!done", "!done"},
    {"MPI_Testany({0}, {1}, &which, &done, MPI_STATUS_IGNORE)", "done = 0, which", "!done",
     "!(done && which == MPI_UNDEFINED)"},
    {"MPI_Testsome({0}, {1}, &done, which, {3})", "done = 0, which[{0}]", "!done", "done != MPI_UNDEFINED"},
});

// In microseconds, a power of two in seconds: any other would bring in rounding errors, which stall the network model.
constexpr int lateness = 15'625;

// Past this, a loop is shorter than a table.
constexpr int longest_constant_list = 24;

class CallWriter {
 public:
  CallWriter(CContext& context, const RankStep& step) : context_(context), scope_(context, step) {}

  CCall write() {
    std::string set_up;
    CBuffers buffers{.checks = barrier_check()};
    if (collective_.moves_data()) {
      const CData data(scope_);
      set_up = handles();
      set_up += lists();
      buffers = c_buffers(scope_, data);
      set_up += buffers.allocation;
    }
    const std::string entry = buffers.filling + arrival();
    const std::string checks = list_checks_ + buffers.checks;
    const int times = scope_.step.times;
    const std::string each_time = repeated("call", times);
    const std::string early_frees = case_.free_early ? handle_frees_ : "";
    const std::string release = (case_.free_early ? "" : handle_frees_) + frees();
    if (call_.operation.form == Form::blocking)
      return {braced(each_time, set_up + entry + invocation() + checks + handle_frees_ + frees())};
    if (scope_.is_nonblocking) {
      const std::string start = set_up + entry + new_request() + local(invocation()) + request_check() + early_frees;
      return {scope_.declarations + braced(each_time, start),
              braced(times > 1 && case_.history == History::crossed
                         ? fmt::format("for (int turn = 0; turn < {}; turn++)", times)
                         : each_time,
                     crossing() + completion() + checks + release)};
    }
    const std::string restart = entry + local(context_.checked("MPI_Start(&request)")) +
                                braced(times > 1 ? fmt::format("if (call == {})", times - 1) : "", early_frees) +
                                completion() + checks;
    const std::string test =
        case_.history == History::tested
            ? "int is_over;\nMPI_Status status = {.MPI_TAG = 7};\nMPI_Test(&request, &is_over, &status);\n" +
                  complain_if("(!is_over || status.MPI_TAG != MPI_ANY_TAG)", "wrong",
                              "WRONG: rank %d has a request that is not complete and empty before its first start",
                              "rank")
            : "";
    return {set_up + new_request() + invocation() + test + braced(each_time, restart) +
            "MPI_Request_free(&request);\n" + release};
  }

 private:
  [[nodiscard]] std::string crossing() const {
    if (scope_.step.times == 1 || case_.history != History::crossed) return "";
    return fmt::format("int call = rank % 2 ? {} - turn : turn;\n", scope_.step.times - 1);
  }

  [[nodiscard]] bool has_user_op() const { return collective_.reduces() && is_user_op(call_.op); }

  std::string handles() {
    std::string text;
    for (const Datatype* type : {&call_.type, call_.alt_type ? &*call_.alt_type : nullptr}) {
      if (type == nullptr || !type->is_derived()) continue;
      text += scope_.define("MPI_Datatype", type == &call_.type ? "type" : "alt_type", context_.types.handle(*type));
      handle_frees_ += fmt::format("MPI_Type_free(&{});\n", scope_.handle(*type));
    }
    if (!has_user_op()) return text;
    // The op is an argument of the call, so the program has to have it.
    const std::string function = "user_op" + scope_.suffix;
    const char* result = call_.op == Op::user ? "a + b" : "(a >> 4) * (b >> 4) << 4 | (((a >> 4) * b + a) & 15)";
    context_.definitions.add(function, fmt::format(R"(
static void {0}(void* in, void* in_out, int* count, MPI_Datatype* type) {{
  unsigned char *left = in, *right = in_out;
  (void)type;
  for (long i = 0; i < *count * {1}.size; i++) {{
    long at = offset_of_byte(&{1}, i);
    unsigned a = left[at], b = right[at];
    right[at] = {2};
  }}
}}
)",
                                                   function, context_.types.shape(call_.type), result));
    handle_frees_ += fmt::format("MPI_Op_free(&{});\n", scope_.name("op"));
    return text + scope_.define("MPI_Op", "op", "MPI_OP_NULL") +
           fmt::format("MPI_Op_create({}, {}, &{});\n", function, call_.op == Op::user ? 1 : 0, scope_.name("op"));
  }

  [[nodiscard]] std::string frees() const {
    std::vector<std::string> calls;
    for (const std::string& block : scope_.allocated) calls.push_back("free(" + block + ")");
    return calls.empty() ? "" : fmt::format("{};\n", fmt::join(calls, context_.brevity.is_terse ? ", " : ";\n"));
  }

  // A constant table is shortest, and a write to it crashes. But only on the heap does a memory checker guard its end.
  [[nodiscard]] bool has_constant_lists() const {
    return case_.comm_size() <= longest_constant_list && !context_.reproducer.shows(Kind::overflow) &&
           (context_.brevity.is_terse || !context_.reproducer.shows(Kind::clobber));
  }

  // The arrays of counts, displacements and types. A rank with fewer blocks leaves the rest of them unused.
  std::string lists() {
    for (const int rank : all_ranks_) {
      for (const Side side : {Side::send, Side::receive})
        list_length_ = std::max(list_length_, static_cast<int>(scope_.buffer(rank, side).layout.blocks.size()));
    }
    std::string text = collective_.takes(Parameter::sendcounts) ? lists_of(Side::send) : "";
    if (collective_.takes(Parameter::recvcounts)) text += lists_of(Side::receive);
    const std::string loop = fmt::format("for (int peer = 0; peer < {}; peer++)", list_length_);
    list_checks_ = braced(loop, list_checks_);
    return text + braced(loop, list_filling_);
  }

  std::string lists_of(Side side) {
    const std::string prefix = prefix_of(side);
    // The ranks on which MPI ignores a list may as well pass the root's.
    const bool is_roots = collective_.direction(side).who == Who::root && context_.brevity.is_terse;
    std::vector<std::vector<Block>> blocks;
    for (const int rank : all_ranks_) {
      blocks.push_back(scope_.arguments(is_roots ? call_.root : rank, side).listed);
      blocks.back().resize(static_cast<std::size_t>(list_length_), {0, &call_.type});
    }
    const auto numbers = [&](const char* type, const std::string& name, std::int64_t Block::*member) -> std::string {
      const auto value_at = [&](std::size_t rank, std::size_t peer) { return blocks[rank][peer].*member; };
      if (!has_constant_lists())
        return heap_list(type, name, expressions_.number("all_" + name, all_ranks_, list_length_, value_at), true);
      scope_.lists[name] = expressions_.row(type, name, list_length_,
                                            [&](int rank, int peer) { return std::to_string(value_at(rank, peer)); });
      return "";
    };
    const auto type_of = [&](Parameter of_send, Parameter of_receive) {
      const Parameter list = side == Side::send ? of_send : of_receive;
      return call_.large_count || (is_loaded() && contains(context_.reproducer.code.checked.wide, list)) ? "MPI_Count"
                                                                                                         : "int";
    };
    std::string text = numbers(type_of(Parameter::sendcounts, Parameter::recvcounts), prefix + "counts", &Block::count);
    const bool are_wide = call_.large_count || collective_.has_wide_displacements();
    if (collective_.has_displacements())
      text += numbers(are_wide ? "MPI_Aint" : type_of(Parameter::sdispls, Parameter::rdispls), prefix + "displs",
                      &Block::displacement);
    if (!collective_.has_type_lists()) return text;
    if (has_constant_lists() && !call_.type.is_derived() && !call_.alt_type) {
      scope_.lists[prefix + "types"] =
          expressions_.row("MPI_Datatype", "types", list_length_, [&](int, int) { return scope_.handle(call_.type); });
      return text;
    }
    const auto uses_alt = [&](std::size_t rank, std::size_t peer) { return blocks[rank][peer].type != &call_.type; };
    const std::string type =
        scope_.either(expressions_.number(prefix + "_uses_alt_type", all_ranks_, list_length_, uses_alt),
                      [&](const Datatype& one) { return scope_.handle(one); });
    return text + heap_list("MPI_Datatype", prefix + "types", type, !case_.free_early);
  }

  // `element` is an expression in `peer`. Lists with the same content are one.
  std::string heap_list(const std::string& type, const std::string& name, const std::string& element, bool can_check) {
    const auto [known, is_new] = heap_lists_.try_emplace(type + element, scope_.name(name));
    const std::string& list = scope_.lists[name] = known->second;
    if (!is_new) return "";
    list_filling_ += fmt::format("{}[peer] = {};\n", list, element);
    if (can_check && context_.looks_for(Kind::clobber)) {
      list_checks_ += complain_if(fmt::format("{}[peer] != ({})", list, element), "clobbered",
                                  "CLOBBER: rank %d, element %d of " + name, "rank, peer");
    }
    scope_.allocated.push_back(list);
    return scope_.define(type + "*", name, fmt::format("malloc({} * sizeof({}))", list_length_, type));
  }

  // Counts all the calls of the case.
  [[nodiscard]] std::string call_index() const {
    return sum_of({scope_.counter(plan_.calls), std::to_string(scope_.step.calls_before)});
  }

  [[nodiscard]] bool checks_barrier() const {
    return !collective_.moves_data() && plan_.late_rank >= 0 && context_.checks_results();
  }

  std::string arrival() {
    const bool is_real = context_.reproducer.is_real();
    const bool is_clocked = is_real && checks_barrier();
    std::string text = is_clocked ? scope_.define("double", "entered", "MPI_Wtime()") : "";
    if (plan_.late_rank >= 0)
      text += fmt::format("if (rank == {}) {};\n", plan_.late_rank,
                          is_clocked ? "sleep(1)" : fmt::format("usleep({})", lateness));
    if (case_.timing == 0) return text;
    constexpr int most_listed_calls = 16;
    const int calls =
        static_cast<int>(std::min<std::int64_t>(most_listed_calls, std::int64_t{plan_.calls} * case_.comms));
    const auto jitter_at = [&](int rank, int index) { return jitter(case_, rank, index); };
    const std::string delay =
        expressions_.number("jitter", all_ranks_, calls, jitter_at, fmt::format("({}) % {}", call_index(), calls));
    // Under SimGrid the unit is the time of one message.
    return text + (is_real ? "usleep(" + delay : "sg_actor_sleep_for(" + product_of(delay, "0x1p-20")) + ");\n";
  }

  // The simulated clock starts at 0.
  [[nodiscard]] std::string barrier_check() const {
    if (!checks_barrier()) return "";
    const std::string is_early =
        context_.reproducer.is_real()
            ? fmt::format("MPI_Wtime() - {} < 0.3", scope_.name("entered"))
            : "MPI_Wtime() < " + product_of(sum_of({call_index(), "0.9"}), fmt::format("{}e-6", lateness));
    // Between two groups, a rank waits only for the other one.
    const std::string must_wait =
        !scope_.shape.is_inter()
            ? ""
            : fmt::format("rank {} {} && ",
                          scope_.shape.is_in_second_group(plan_.late_rank) ? "<" : ">=", scope_.shape.first_group);
    return complain_if(must_wait + is_early, "wrong",
                       "WRONG: rank %d leaves a barrier before the last rank has entered", "rank");
  }

  [[nodiscard]] int requests() const { return scope_.is_nonblocking ? plan_.requests : 1; }
  [[nodiscard]] std::string request() const {
    if (requests() == 1) return scope_.is_nonblocking ? "request" + scope_.suffix : "request";
    return fmt::format("requests[{}]", sum_of({scope_.counter(0), std::to_string(scope_.step.requests_before)}));
  }
  [[nodiscard]] bool checks_request() const {
    return scope_.is_nonblocking && context_.looks_for(Kind::wrong_result) && case_.target.family->is_loaded();
  }

  [[nodiscard]] std::string new_request() const {
    const std::string value = checks_request() ? " = (MPI_Request)-1" : "";
    if (requests() == 1) return fmt::format("MPI_Request {}{};\n", request(), value);
    return value.empty() ? "" : request() + value + ";\n";
  }

  [[nodiscard]] std::string request_check() const {
    if (!checks_request()) return "";
    return complain_if(request() + " == (MPI_Request)-1", "wrong", "WRONG: rank %d does not set *request", "rank");
  }

  [[nodiscard]] std::string completion() const {
    const CompletionCall& row = completion_calls.at(static_cast<std::size_t>(case_.complete));
    const bool is_alone = requests() == 1;
    const auto text_of = [&](const char* format) {
      return fmt::format(fmt::runtime(format), requests(), is_alone ? "&" + request() : "requests", request(),
                         context_.reproducer.is_real() ? "no_statuses" : "MPI_STATUSES_IGNORE");
    };
    const std::string goes_on =
        is_alone ? row.goes_on_alone : fmt::format("{} != MPI_REQUEST_NULL && {}", request(), row.goes_on);
    return under(*row.variables == '\0' ? "" : fmt::format("for (int {}; {};)", text_of(row.variables), goes_on),
                 context_.checked(text_of(row.call)));
  }

  // One rank makes the call a second before the others, and must not wait for them.
  std::string local(const std::string& statement) {
    const std::vector<Finding>& findings = context_.reproducer.findings;
    const auto finding =
        std::find_if(findings.begin(), findings.end(), [](const Finding& f) { return f.kind() == Kind::not_local; });
    if (finding == findings.end()) return statement;
    const int early = std::max(0, finding->fault.symptom.rank);
    return fmt::format("if (rank != {}) sleep(1);\n", early) + scope_.define("double", "started", "MPI_Wtime()") +
           statement +
           complain_if(fmt::format("rank == {} && MPI_Wtime() - {} > 0.5", early, scope_.name("started")), "waits",
                       "NOT LOCAL: rank %d waits for another before its call returns", "rank");
  }

  // The rank's first six arguments in the order of Parameter, or the next six.
  [[nodiscard]] std::array<std::string, 6> side_texts(int rank, Side side, const std::string& own_count) const {
    const SideArguments planned = scope_.arguments(rank, side);
    const auto list = [&](const char* what) -> std::string {
      const auto found = scope_.lists.find(prefix_of(side) + what);
      return planned.has_arrays && found != scope_.lists.end() ? found->second : "NULL";
    };
    std::string buffer =
        scope_.memory(rank, side).use == BufferUse::absent ? "NULL" : scope_.name(scope_.buffer_name(side));
    if (passes_in_place(call_, rank, side)) buffer = "MPI_IN_PLACE";
    std::string type = scope_.handle(*planned.type);
    if (planned.junk == SideArguments::Junk::null_type) type = "MPI_DATATYPE_NULL";
    if (planned.junk == SideArguments::Junk::wrong_type) type = type == "MPI_DOUBLE" ? "MPI_CHAR" : "MPI_DOUBLE";
    if (is_at_bottom(case_, call_, scope_.buffer(rank, side).use != BufferUse::absent, planned)) {
      context_.definitions.add("at_address", R"(static MPI_Datatype at_address(void* buffer, MPI_Datatype type) {
MPI_Aint address, lb, extent;
MPI_Get_address(buffer, &address);
MPI_Type_get_extent(type, &lb, &extent);
MPI_Type_create_hindexed(1, (int[]){1}, &address, type, &type);
MPI_Type_create_resized(type, address + lb, extent, &type);
MPI_Type_commit(&type);
return type;
}
)");
      type = fmt::format("at_address({}, {})", std::exchange(buffer, "MPI_BOTTOM"), type);
    }
    const bool is_own = !own_count.empty() && planned.junk == SideArguments::Junk::none;
    return {buffer,       is_own ? own_count : std::to_string(planned.count), list("counts"), list("displs"), type,
            list("types")};
  }

  // In the order of Parameter.
  [[nodiscard]] std::vector<std::string> argument_texts(int rank, const std::string& own_count) const {
    std::vector<std::string> all;
    for (const Side side : {Side::send, Side::receive}) {
      for (const std::string& text : side_texts(rank, side, own_count)) all.push_back(text);
    }
    const auto both = side_texts(rank, leading_side(call_, scope_.shape, rank), own_count);
    std::string op = "MPI_" + name_of(call_.op);
    for (char& letter : op) letter = static_cast<char>(std::toupper(letter));
    const int root = root_argument(call_, scope_.shape, rank);
    all.insert(all.end(), {both[0], both[1], both[4], has_user_op() ? scope_.name("op") : op,
                           root == root_is_self     ? "MPI_ROOT"
                           : root == root_is_beside ? "MPI_PROC_NULL"
                                                    : std::to_string(root),
                           context_.comm()});
    return all;
  }

  std::string invocation() {
    // A ragged collective's one block differs from rank to rank.
    const Side single = collective_.send.holds == Holds::one ? Side::send : Side::receive;
    const auto count_on = [&](int rank) { return scope_.buffer(rank, single).layout.first(call_).count; };
    const std::string own_count =
        collective_.is_ragged() ? expressions_.number("own_counts", all_ranks_, count_on) : "";
    std::vector<std::vector<std::string>> texts;
    for (const int rank : all_ranks_) texts.push_back(argument_texts(rank, own_count));
    std::vector<std::string> arguments;
    for (const Parameter parameter : collective_.parameters) {
      const auto text_on = [&](std::size_t rank) { return texts[rank].at(static_cast<std::size_t>(parameter)); };
      arguments.push_back(expressions_.choice(call_.root, text_on));
    }
    if (call_.operation.form == Form::persistent) arguments.emplace_back("MPI_INFO_NULL");
    if (call_.operation.form != Form::blocking) arguments.push_back("&" + request());
    const std::string function = is_loaded() ? "checked_" + call_.operation.name()
                                             : call_.operation.mpi_name() + (call_.large_count ? "_c" : "");
    const std::string text = fmt::format("{}({})", function, fmt::join(arguments, ", "));
    return is_loaded() && context_.reproducer.code.checked.returns_void ? text + ";\n" : context_.checked(text);
  }

  [[nodiscard]] bool is_loaded() const {
    return case_.target.family->is_loaded() && call_.operation == case_.target.operation;
  }

  CContext& context_;
  CScope scope_;
  const Case& case_ = context_.c;
  const RankPlan& plan_ = context_.plan;
  CExpressions& expressions_ = context_.expressions;
  const CExpressions::Ranks all_ranks_ = expressions_.ranks_where();
  const Call& call_ = scope_.call;
  const Collective& collective_ = scope_.collective;
  std::string handle_frees_;
  int list_length_ = 1;
  std::map<std::string, std::string> heap_lists_;  // variables, by the type of and the expression for their elements
  std::string list_filling_;
  std::string list_checks_;
};

}  // namespace

CCall c_call(CContext& context, const RankStep& step) { return CallWriter(context, step).write(); }

}  // namespace collcheck
