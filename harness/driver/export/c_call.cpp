// One call of a collective as C statements: its arguments, the call, its completion and its checks.
#include <cctype>

#include "driver/export/c_context.hpp"
#include "driver/project/signature.hpp"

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

class CallWriter {
 public:
  CallWriter(CContext& context, const RankStep& step) : context_(context), scope_{context, step} {
    for (int rank = 0; rank < case_.comm_size(); ++rank) scope_.buffers.emplace_back(call_, scope_.shape, rank);
  }

  CCall write() {
    make_handles();
    const std::string call = invocation();
    const CBuffers buffers = collective_.moves_data() ? c_buffers(scope_) : CBuffers{.checks = barrier_check()};
    const std::string set_up = set_up_ + buffers.allocation;
    const std::string entry = buffers.filling + arrival();
    const std::string checks = list_checks_ + buffers.checks;
    const std::string frees = scope_.frees.empty() ? "" : with_commas(scope_.frees) + ";\n";
    const int times = scope_.step.times;
    const std::string each_time = repeated("call", times);
    if (call_.operation.form == Form::blocking)
      return {braced(each_time, set_up + entry + call + checks + handle_frees_ + frees)};
    const std::string early_frees = case_.free_early ? handle_frees_ : "";
    const std::string release = (case_.free_early ? "" : handle_frees_) + frees;
    if (scope_.is_nonblocking) {
      const std::string start = set_up + entry + with_request(local(call)) + early_frees;
      const bool is_crossed = times > 1 && case_.history == History::crossed;
      const std::string crossing =
          is_crossed ? fmt::format("int call = rank % 2 ? {} - turn : turn;\n", times - 1) : "";
      return {scope_.declarations + braced(each_time, start),
              braced(repeated(is_crossed ? "turn" : "call", times), crossing + completion() + checks + release)};
    }
    const std::string restart = entry + local(context_.checked("MPI_Start(&request)")) +
                                braced(times > 1 ? fmt::format("if (call == {})", times - 1) : "", early_frees) +
                                completion() + checks;
    const std::string test =
        "int is_over;\nMPI_Status status = {.MPI_TAG = 7};\nMPI_Test(&request, &is_over, &status);\n" +
        complain_if("(!is_over || status.MPI_TAG != MPI_ANY_TAG)",
                    "WRONG: rank %d has a request that is not complete and empty before its first start");
    return {set_up + with_request(call) + (case_.history == History::tested ? test : "") + braced(each_time, restart) +
            "MPI_Request_free(&request);\n" + release};
  }

 private:
  // The expression for one of the call's own types.
  std::string handle(const Datatype& type) {
    return type.is_derived() ? scope_.name(&type == &call_.type ? "type" : "alt_type") : context_.new_handle(type);
  }

  void make_handles() {
    for (const Datatype* type : {&call_.type, call_.alt_type ? &*call_.alt_type : nullptr}) {
      if (type == nullptr || !type->is_derived() || !collective_.moves_data()) continue;
      set_up_ += scope_.define("MPI_Datatype", type == &call_.type ? "type" : "alt_type", context_.new_handle(*type));
      handle_frees_ += fmt::format("MPI_Type_free(&{});\n", handle(*type));
    }
    if (!collective_.reduces() || !is_user_op(call_.op)) return;
    set_up_ += scope_.define("MPI_Op", "op", "MPI_OP_NULL") +
               fmt::format("MPI_Op_create({}, {:d}, &{});\n", context_.op_function(call_), call_.op == Op::user, op());
    handle_frees_ += fmt::format("MPI_Op_free(&{});\n", op());
  }

  [[nodiscard]] std::string op() const {
    std::string constant = "MPI_" + name_of(call_.op);
    for (char& letter : constant) letter = static_cast<char>(std::toupper(letter));
    return is_user_op(call_.op) ? scope_.name("op") : constant;
  }

  // An array of counts, displacements or types. A constant one is shortest, and a write to it crashes. But only on the
  // heap does a memory checker guard its end. A rank with fewer blocks leaves the rest of it unused.
  std::string array(const CParameter& declared, const std::vector<SideArguments>& planned,
                    std::int64_t Block::*number) {
    const std::string type = declared.type.substr(std::strlen("const "), declared.type.size() - std::strlen("const *"));
    std::vector<std::vector<Block>> blocks = transformed(planned, &SideArguments::listed);
    const std::size_t length = std::max<std::size_t>(1, std::ranges::max(transformed(blocks, std::ranges::size)));
    for (std::vector<Block>& own : blocks) own.resize(length, {0, &call_.type});
    const bool is_constant = number != nullptr || (!call_.type.is_derived() && !call_.alt_type);
    const bool is_on_heap = !is_constant || context_.reproducer.shows(Kind::overflow) ||
                            (context_.reproducer.shows(Kind::clobber) && !context_.brevity.is_terse);
    const auto text_of = [&](const Block& block) {
      return number == nullptr ? handle(*block.type) : std::to_string(block.*number);
    };
    const std::vector<std::string> items = transformed(blocks, [&](const std::vector<Block>& own) {
      return (is_constant ? "{" : "(MPI_Datatype[]){") + with_commas(transformed(own, text_of)) + "}";
    });
    const std::string content =
        is_constant ? definitions_.table(type, "all_" + declared.name, fmt::format("[{}]", length), items)
                    : "(" + choice_by_rank(items, call_.root) + ")";
    // Arrays with the same content are one.
    const auto [known, is_new] = arrays_.try_emplace(content, is_on_heap ? scope_.name(declared.name) : content);
    if (!is_new || !is_on_heap) return known->second;
    set_up_ +=
        scope_.define(type + "*", declared.name, fmt::format("copy_of({}, {} * sizeof({}))", content, length, type));
    scope_.frees.push_back("free(" + known->second + ")");
    if (context_.looks_for(Kind::clobber) && (is_constant || !case_.free_early)) {
      list_checks_ += under(fmt::format("for (int peer = 0; peer < {}; peer++)", length),
                            complain_if(fmt::format("{}[peer] != {}[peer]", known->second, content),
                                        "CLOBBER: rank %d, element %d of " + declared.name, "rank, peer"));
    }
    return known->second;
  }

  // What the ranks pass for a buffer, a count, a type or an array. `side_on` tells which side that describes.
  std::string side_argument(Parameter parameter, const CParameter& declared, const std::vector<Side>& side_on) {
    using enum Parameter;
    const auto is_any = [&](std::initializer_list<Parameter> some) { return contains(some, parameter); };
    const auto chosen = [&](auto text_on) { return choice_by_rank(context_.per_rank(text_on), call_.root); };
    const auto own = [&](int rank) -> const RankBuffer& { return scope_.buffers[rank].buffer(side_on[rank]); };
    const std::vector<SideArguments> planned = context_.per_rank(
        [&](int rank) { return side_arguments(case_, call_, rank, side_on[rank], own(rank).layout); });
    const auto at_bottom = [&](int rank) {
      return is_at_bottom(case_, call_, own(rank).use != BufferUse::absent, planned[rank]);
    };
    const auto variable = [&](int rank) { return scope_.name(scope_.buffer_name(side_on[rank])); };
    if (is_any({sendcount, recvcount, count}))
      return definitions_.number("own_" + declared.name, transformed(planned, &SideArguments::count));
    if (is_any({sendbuf, recvbuf, buffer})) {
      return chosen([&](int rank) -> std::string {
        if (passes_in_place(call_, rank, side_on[rank])) return "MPI_IN_PLACE";
        return at_bottom(rank) ? "MPI_BOTTOM" : own(rank).use == BufferUse::absent ? "NULL" : variable(rank);
      });
    }
    if (is_any({sendtype, recvtype, datatype})) {
      return chosen([&](int rank) -> std::string {
        const std::string type = handle(*planned[rank].type);
        if (planned[rank].junk == SideArguments::Junk::null_type) return "MPI_DATATYPE_NULL";
        if (planned[rank].junk == SideArguments::Junk::wrong_type)
          return type == "MPI_DOUBLE" ? "MPI_CHAR" : "MPI_DOUBLE";
        return at_bottom(rank) ? fmt::format("at_address({}, {})", variable(rank), type) : type;
      });
    }
    const auto number = is_any({sendcounts, recvcounts}) ? &Block::count : &Block::displacement;
    const std::string list = array(declared, planned, is_any({sendtypes, recvtypes}) ? nullptr : number);
    return chosen([&](int rank) { return planned[rank].has_arrays ? list : "NULL"; });
  }

  std::string argument(Parameter parameter, const CParameter& declared) {
    const auto root_on = [&](int rank) -> std::string {
      const int root = root_argument(call_, scope_.shape, rank);
      return root == root_is_self ? "MPI_ROOT" : root == root_is_beside ? "MPI_PROC_NULL" : std::to_string(root);
    };
    const auto side_on = [&](int rank) {
      if (parameter >= Parameter::buffer) return leading_side(call_, scope_.shape, rank);
      return parameter < Parameter::recvbuf ? Side::send : Side::receive;
    };
    if (parameter == Parameter::comm) return context_.comm();
    if (parameter == Parameter::op) return op();
    if (parameter == Parameter::root) return choice_by_rank(context_.per_rank(root_on), call_.root);
    return side_argument(parameter, declared, context_.per_rank(side_on));
  }

  std::string invocation() {
    const bool is_loaded = case_.target.family->is_loaded() && call_.operation == case_.target.operation;
    const CodeLocation code = is_loaded ? context_.reproducer.code.checked : CodeLocation();
    const std::vector<CParameter> declared = c_parameters(call_.operation, call_.large_count, code.wide);
    std::vector<std::string> arguments;
    for (const Parameter parameter : collective_.parameters)
      arguments.push_back(argument(parameter, declared[arguments.size()]));
    if (call_.operation.form == Form::persistent) arguments.emplace_back("MPI_INFO_NULL");
    if (call_.operation.form != Form::blocking) arguments.push_back("&" + request());
    const std::string function =
        is_loaded ? "checked_" + call_.operation.name() : call_.operation.mpi_name() + (call_.large_count ? "_c" : "");
    const std::string text = fmt::format("{}({})", function, with_commas(arguments));
    return code.returns_void ? text + ";\n" : context_.checked(text);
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
    CDefinitions::Numbers delays(case_.comm_size());
    for (int rank = 0; rank < case_.comm_size(); ++rank) {
      for (int index = 0; index < calls; ++index) delays[rank].push_back(jitter(case_, rank, index));
    }
    const std::string delay = definitions_.number("jitter", delays, fmt::format("({}) % {}", call_index(), calls));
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
    const char* other_group = scope_.shape.is_in_second_group(plan_.late_rank) ? "<" : ">=";
    return complain_if(
        (scope_.shape.is_inter() ? fmt::format("rank {} {} && ", other_group, scope_.shape.first_group) : "") +
            is_early,
        "WRONG: rank %d leaves a barrier before the last rank has entered");
  }

  [[nodiscard]] int requests() const { return scope_.is_nonblocking ? plan_.requests : 1; }
  [[nodiscard]] std::string request() const {
    if (requests() == 1) return scope_.is_nonblocking ? "request" + scope_.suffix : "request";
    return fmt::format("requests[{}]", sum_of({scope_.counter(0), std::to_string(scope_.step.requests_before)}));
  }

  // The statements that start the call, with what its request needs before and after them.
  [[nodiscard]] std::string with_request(const std::string& start) const {
    const std::string declared = (requests() == 1 ? "MPI_Request " : "") + request();
    if (!scope_.is_nonblocking || !context_.looks_for(Kind::wrong_result) || !case_.target.family->is_loaded())
      return (requests() == 1 ? declared + ";\n" : "") + start;
    return declared + " = (MPI_Request)-1;\n" + start +
           complain_if(request() + " == (MPI_Request)-1", "WRONG: rank %d does not set *request");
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
    const Finding* finding = find_by(context_.reproducer.findings, Kind::not_local, &Finding::kind);
    if (finding == nullptr) return statement;
    const int early = std::max(0, finding->fault.symptom.rank);
    return fmt::format("if (rank != {}) sleep(1);\n", early) + scope_.define("double", "started", "MPI_Wtime()") +
           statement +
           complain_if(fmt::format("rank == {} && MPI_Wtime() - {} > 0.5", early, scope_.name("started")),
                       "NOT LOCAL: rank %d waits for another before its call returns");
  }

  CContext& context_;
  CScope scope_;
  const Case& case_ = context_.c;
  const RankPlan& plan_ = context_.plan;
  CDefinitions& definitions_ = context_.definitions;
  const Call& call_ = scope_.call;
  const Collective& collective_ = scope_.collective;
  std::string set_up_;  // of the handles and the arrays
  std::string handle_frees_;
  std::string list_checks_;
  std::map<std::string, std::string> arrays_;  // what is passed, by the expression for its content
};

}  // namespace

CCall c_call(CContext& context, const RankStep& step) { return CallWriter(context, step).write(); }

}  // namespace collcheck
