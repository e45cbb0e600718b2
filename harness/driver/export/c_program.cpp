
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "driver/export/c_call.hpp"
#include "driver/export/c_library.hpp"
#include "driver/export/launch.hpp"
#include "driver/export/reproducer.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {
namespace {

constexpr int most_lines = 49;

// Of the runs that measure a leak on real ranks. Pools fill in the first stretch, and it grows in the other two.
constexpr int runs_in_a_stretch = 100;
constexpr int smallest_block = 16;

// Those of `names` that the code uses.
std::vector<std::string_view> used_names(std::string_view names, const std::set<std::string>& in_code) {
  std::vector<std::string_view> used = split(names, ' ');
  std::erase_if(used, [&](std::string_view name) { return !in_code.contains(std::string(name)); });
  return used;
}

// C has no empty array.
std::string int_array(const std::vector<int>& numbers) {
  return numbers.empty() ? "(int[]){0}" : fmt::format("(int[]){{{}}}", fmt::join(numbers, ", "));
}

class ProgramWriter {
 public:
  ProgramWriter(const Reproducer& reproducer, const Case& c, Brevity brevity, CDefinitions& definitions)
      : context_(reproducer, c, brevity, definitions), reproducer_(reproducer), case_(c), code_(reproducer.code) {
    for (const c_library::Part& part : c_library::definitions)
      context_.definitions.add(std::string(part.name), part.text);
  }

  std::string text() {
    const std::string main = main_function();
    const std::string definitions = context_.definitions.used_by(main);
    const std::set<std::string> names = names_in_code(definitions + main);
    std::string includes;
    for (const c_library::Part& header : c_library::headers) {
      if (!used_names(header.text, names).empty()) includes += fmt::format("#include <{}>\n", header.name);
    }
    const std::string above = declarations() + definitions;
    return laid_out(includes + (context_.brevity.is_terse || above.empty() || above.front() == '\n' ? "" : "\n") +
                    above + "\n" + main);
  }

  [[nodiscard]] bool has_cut_data() const { return context_.has_cut_data; }

 private:
  [[nodiscard]] std::string gap() const { return context_.brevity.is_terse ? "" : "\n"; }
  [[nodiscard]] const char* world_rank() const { return case_.comm == CommKind::listed ? "world_rank" : "rank"; }

  // By their linker names, which also reach a C++ function.
  [[nodiscard]] std::string declarations() const {
    const Operation operation = case_.target.operation;
    if (operation.form == Form::persistent && case_.target.family->name == "openmpi") {
      return fmt::format(
          "#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5\n#include <mpi-ext.h>\n#define MPI{0} MPIX{0}\n#endif\n",
          operation.mpi_name().substr(3));
    }
    if (!case_.target.family->is_loaded()) return "";
    std::vector<std::string> types;
    for (const CParameter& parameter : c_parameters(operation, case_.call.large_count, code_.checked.wide))
      types.push_back(parameter.type);
    std::string text =
        fmt::format("int checked_{}({}) __asm__(\"{}\");\n", operation.name(), fmt::join(types, ", "), code_.symbol);
    if (!code_.setup.empty()) text += fmt::format("int {}(void);\n", code_.setup);
    if (!code_.comm_setup.empty())
      text += fmt::format("int {}(MPI_Comm), {}(MPI_Comm);\n", code_.comm_setup, code_.comm_cleanup);
    if (!code_.cleanup.empty()) text += fmt::format("void checked_cleanup(void) __asm__(\"{}\");\n", code_.cleanup);
    return text;
  }

  std::string steps() {
    const int requests = context_.plan.requests;
    std::string declared = requests > 1 ? fmt::format("MPI_Request requests[{}];\n", requests) : "";
    std::string text;
    std::string finishes;
    for (const RankStep& step : context_.plan.steps) {
      if (step.call == nullptr) {
        text += traffic_step(step.does, text.empty());
        continue;
      }
      const CCall call = c_call(context_, step);
      text += std::exchange(declared, "");
      finishes += call.finish;
      if (step.does != RankStep::Does::round) {
        text += call.start;
      } else {
        text += braced(repeated("round", case_.rounds), call.start + within_history(std::exchange(finishes, "")));
      }
    }
    return text;
  }

  [[nodiscard]] std::string within_history(const std::string& completion) const {
    if (case_.history == History::freed && code_.comm_setup.empty())
      return (case_.rounds > 1 ? fmt::format("if (round == {}) ", case_.rounds - 1) : "") + "MPI_Comm_free(&later);\n" +
             completion;
    if (case_.history != History::elsewhere) return completion;
    return fmt::format(
        "if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, {0}, MPI_STATUS_IGNORE);\n{1}"
        "if (rank < {2}) MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, {0});\n",
        context_.unshaped_comm(), completion, case_.comm_size() - 1);
  }

  [[nodiscard]] std::string traffic_step(RankStep::Does does, bool is_first) const {
    const int peers = context_.plan.traffic_peers;
    const std::string loop = fmt::format("for (int i = 0; i < {}; i++)", peers);
    if (does == RankStep::Does::await_traffic) {
      return fmt::format("for (int i = 0; i < {}; i++) MPI_Wait(&own[i], MPI_STATUS_IGNORE);\n", 2 * peers) +
             under(loop,
                   complain_if("got[i] != mark", "strays", "STRAY: rank %d gets a message of the collective", "rank"));
    }
    const std::string variables =
        fmt::format("int mark = 0x{:X}, got[{}];  // the application's own messages\nMPI_Request own[{}];\n",
                    traffic_mark, peers, 2 * peers);
    const char* post = does == RankStep::Does::post_sends
                           ? "MPI_Isend(&mark, 1, MPI_INT, (rank + i) % {1}, 0, {0}, &own[i]);\n"
                           : "MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, {0}, &own[{2} + i]);\n";
    return (is_first ? variables : "") +
           under(loop, fmt::format(fmt::runtime(post), context_.comm(), case_.comm_size(), peers));
  }

  [[nodiscard]] std::string stray_check() const {
    return fmt::format(
               "int is_left;\nsleep(1);\nMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, {}, &is_left, MPI_STATUS_IGNORE);\n",
               context_.comm()) +
           complain_if("is_left", "strays", "STRAY: a message to rank %d is left unreceived", "rank");
  }

  // More than one result is right, but all ranks must be off by the same amounts.
  [[nodiscard]] std::string with_agreement(const std::string& calls) const {
    // Between barriers, no rank has a receive of its own pending.
    const std::string barrier = case_.traffic == Traffic::none ? "" : "MPI_Barrier(" + context_.comm() + ");\n";
    return "double drift = 0, others;  // from the expected values\n" + calls + barrier +
           fmt::format(
               "MPI_Sendrecv(&drift, 1, MPI_DOUBLE, (rank + 1) % {0}, 1, "
               "&others, 1, MPI_DOUBLE, (rank + {1}) % {0}, 1, {2}, MPI_STATUS_IGNORE);\n",
               case_.comm_size(), case_.comm_size() - 1, context_.comm()) +
           complain_if("others != drift", "wrong", "WRONG: rank %d gets other bits than the rank before it", "rank") +
           barrier;
  }

  std::string on_one_communicator() {
    std::string text = steps();
    if (names_in_code(text).contains("drift")) text = with_agreement(text);
    if (reproducer_.shows(Kind::stray_message) && case_.traffic == Traffic::none) text += stray_check();
    if (code_.comm_setup.empty()) return text;
    return context_.checked(code_.comm_setup + "(" + context_.comm() + ")") + text +
           context_.checked(code_.comm_cleanup + "(" + context_.comm() + ")");
  }

  // The arguments of a distributed graph for one direction: how many neighbours, which, and their weights.
  std::string adjacent(const std::string& name, std::vector<int> Shaping::*direction) {
    CExpressions& expressions = context_.expressions;
    std::vector<std::vector<int>> lists;
    int width = 1;
    for (const int rank : expressions.ranks_where())
      width = std::max(width, static_cast<int>(lists.emplace_back(shaping_of(case_, rank).*direction).size()));
    const std::string degree = expressions.number("number_of_" + name, expressions.ranks_where(),
                                                  [&](std::size_t rank) { return std::ssize(lists[rank]); });
    const std::string ranks = expressions.row("int", name, width, [&](std::size_t rank, std::size_t at) {
      return std::to_string(at < lists[rank].size() ? lists[rank][at] : 0);
    });
    return fmt::format("{}, {}, {}", degree, ranks,
                       expressions.row("int", "weights", width, [](int, int) { return "1"; }));
  }

  std::string after_preludes(const std::string& body) {
    const std::vector<Case> preludes = preludes_of(case_);
    const std::string half = preludes.size() == 1 ? "0" : fmt::format("rank >= {}", preludes.front().comm_size());
    std::string text = fmt::format(
        "MPI_Comm part, earlier, later;\nMPI_Comm_split({}, {}, {}rank, &part);\nMPI_Comm_dup(part, &earlier);\n",
        context_.unshaped_comm(), half, case_.history == History::reversed ? "-" : "");
    for (const Case& prelude : preludes) {
      text +=
          braced(&prelude != &preludes.front() ? "else"
                 : preludes.size() == 1        ? "if (1)"
                                               : "if (!(" + half + "))",
                 "MPI_Comm comm = earlier;\nint rank;\nMPI_Comm_rank(comm, &rank);\n" +
                     ProgramWriter(reproducer_, prelude, context_.brevity, context_.definitions).on_one_communicator());
    }
    text += fmt::format("MPI_Barrier({});\n", context_.unshaped_comm());
    text += case_.history == History::parent
                ? "MPI_Comm_dup(earlier, &later);\nMPI_Comm_free(&earlier);\n"
                : fmt::format("MPI_Comm_free(&earlier);\nMPI_Comm_dup({}, &later);\n", context_.unshaped_comm());
    return text + body + "MPI_Comm_free(&later);\nMPI_Comm_free(&part);\n";
  }

  std::string on_shaped_communicator(const std::string& body) {
    if (case_.has_prelude()) return after_preludes(body);
    const auto [into, first, second] = shaping_of(case_, 0);
    if (into == Shaping::Into::nothing) return body;
    const std::string old = context_.unshaped_comm();
    if (into == Shaping::Into::duplicate)
      return fmt::format(
          "MPI_Comm later;\nMPI_Comm_dup({}, &later);\n{}if (later != MPI_COMM_NULL) MPI_Comm_free(&later);\n", old,
          body);
    std::string making;
    if (into == Shaping::Into::two_groups) {
      making = fmt::format(
          "MPI_Comm group;\nMPI_Comm_split({0}, rank >= {1}, rank, &group);\n"
          "MPI_Intercomm_create(group, 0, {0}, rank >= {1} ? 0 : {1}, {2}, &{3});\nMPI_Comm_free(&group);\n",
          old, case_.first_group, intercomm_tag, context_.comm());
    } else if (into == Shaping::Into::distributed_graph) {
      const std::string sources = adjacent("sources", &Shaping::first);
      making = fmt::format("MPI_Dist_graph_create_adjacent({}, {}, {}, MPI_INFO_NULL, 0, &{});\n", old, sources,
                           adjacent("destinations", &Shaping::second), context_.comm());
    } else {
      making = fmt::format("MPI_{}_create({}, {}, {}, {}, 0, &{});\n", into == Shaping::Into::grid ? "Cart" : "Graph",
                           old, first.size(), int_array(first), int_array(second), context_.comm());
    }
    return fmt::format("MPI_Comm {0};\n{1}{2}MPI_Comm_free(&{0});\n", context_.comm(), making, body);
  }

  std::string on_all_communicators() {
    std::string body = on_shaped_communicator(on_one_communicator());
    if (case_.comm == CommKind::world && case_.comms == 1) return body;
    std::string making = "MPI_Comm comm;\nMPI_Comm_dup(MPI_COMM_WORLD, &comm);\n";
    body += "MPI_Comm_free(&comm);\n";
    if (case_.comm == CommKind::world) {
      const std::string unless_last = fmt::format("if (pass < {}) ", case_.comms - 1);
      making = "MPI_Comm comm = MPI_COMM_WORLD;\n" + unless_last + "MPI_Comm_dup(MPI_COMM_WORLD, &comm);\n";
      body.insert(body.rfind("MPI_Comm_free"), unless_last);
    } else if (case_.comm == CommKind::listed) {
      making = fmt::format(R"(MPI_Comm comm;
MPI_Group world, members;
MPI_Comm_group(MPI_COMM_WORLD, &world);
MPI_Group_incl(world, {}, {}, &members);
MPI_Comm_create(MPI_COMM_WORLD, members, &comm);
MPI_Group_free(&members);
MPI_Group_free(&world);
)",
                           case_.comm_size(), int_array(case_.members));
      body = braced("if (comm != MPI_COMM_NULL)", "int rank;\nMPI_Comm_rank(comm, &rank);\n" + body);
    }
    if (!reproducer_.is_real() || !reproducer_.shows(Kind::leak))
      return braced(repeated("pass", case_.comms), making + body);
    const int stretch = runs_in_a_stretch * case_.comms;
    return "long held[3];  // after each third of the passes; pools fill in the first\n" +
           braced(
               repeated("pass", 3 * stretch),
               making + body + fmt::format("held[pass / {}] = mallinfo2().uordblks + mallinfo2().hblkhd;\n", stretch)) +
           complain_if(
               fmt::format("held[1] - held[0] >= {0} && held[2] - held[1] >= {0}", smallest_block * runs_in_a_stretch),
               "leaks", "LEAK: world rank %d loses %ld bytes a run",
               fmt::format("{}, (held[2] - held[1]) / {}", world_rank(), runs_in_a_stretch));
  }

  std::string main_function() {
    std::string work = on_all_communicators();
    if (!code_.setup.empty()) work.insert(0, context_.checked(code_.setup + "()"));
    work.insert(0, braced(fmt::format("if ({} == 0)", world_rank()), context_.types.self_checks()));
    const std::vector<std::string_view> counters =
        used_names("bad_types wrong clobbered strays waits leaks", names_in_code(work));
    const bool may_deadlock =
        reproducer_.shows(KindFact::may_stall) || context_.hides_error() || context_.looks_for(Kind::deadlock);
    const bool is_guarded = may_deadlock && !reproducer_.is_real() && !scans_output(reproducer_);
    const bool checks_size = !context_.brevity.is_terse;

    std::string body = fmt::format("int {}{}", world_rank(), checks_size ? ", size" : "");
    for (const std::string_view counter : counters) body += fmt::format(", {} = 0", counter);
    body += fmt::format(";\nMPI_Init(&argc, &argv);\nMPI_Comm_rank(MPI_COMM_WORLD, &{});\n", world_rank());
    if (checks_size) {
      body += fmt::format("MPI_Comm_size(MPI_COMM_WORLD, &size);\nif (size != {}) abort();  // not the case's size\n",
                          case_.world_size());
    }
    if (is_guarded) body += "unfinished++;\natexit(fail_if_unfinished);\n";
    body += gap() + work + gap();
    if (!reproducer_.is_real())
      body += "sleep(1);  // SimGrid forgets a rank that has ended, while others may ask for its node\n";
    if (!code_.cleanup.empty()) body += "checked_cleanup();\n";
    body += fmt::format("MPI_Finalize();\n{}return {};\n", is_guarded ? "unfinished--;\n" : "",
                        counters.empty() ? "0" : fmt::format("{} > 0", fmt::join(counters, " + ")));
    return braced("int main(int argc, char** argv)", body);
  }

  CContext context_;
  const Reproducer& reproducer_;
  const Case& case_;
  const ExportedCode& code_;
};

int lines_in(const std::string& text) { return static_cast<int>(std::count(text.begin(), text.end(), '\n')); }

std::string file_with(Reproducer& reproducer, Brevity brevity) {
  constexpr int most_details = 7;
  CDefinitions definitions;
  ProgramWriter writer(reproducer, reproducer.c, brevity, definitions);
  const std::string code = writer.text();
  reproducer.has_cut_data = writer.has_cut_data();
  int details = most_details;
  while (brevity.is_terse && details >= 0 && lines_in(opening_comment(reproducer, details) + code) > most_lines)
    --details;
  return opening_comment(reproducer, details) + code;
}

}  // namespace

std::string c_program(Reproducer& reproducer) {
  constexpr auto ever_shorter = std::to_array<Brevity>(
      {{false}, {true}, {true, 13}, {true, 8}, {true, 5}, {true, 3}, {true, 2}, {true, 2, true}});
  std::string file;
  for (const Brevity brevity : ever_shorter) {
    file = file_with(reproducer, brevity);
    if (lines_in(file) <= most_lines || !reproducer.is_plain) break;
  }
  return file;
}

}  // namespace collcheck
