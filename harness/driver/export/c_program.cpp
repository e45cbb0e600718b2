// A whole exported program: its communicators, the steps of the plan on them, and what stands above main().

#include "common/basics/text.hpp"
#include "common/keys/edits.hpp"
#include "driver/export/c_context.hpp"
#include "driver/project/signature.hpp"

namespace collcheck {
namespace {

// The parts that are the same for every case that uses them.
std::vector<CDefinitions::Definition> common_definitions() {
  return {
      {"complex", "#include <complex.h>\n"},
      {"mallinfo2", "#include <malloc.h>\n"},
      {"INFINITY", "#include <math.h>\n"},
      {"main", "#include <mpi.h>\n"},
      {"sg_actor_sleep_for", "#include <simgrid/actor.h>\n"},
      {"int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t INT64_MIN", "#include <stdint.h>\n"},
      {"fprintf", "#include <stdio.h>\n"},
      {"abort atexit calloc free malloc NULL wchar_t", "#include <stdlib.h>\n"},
      {"memcpy memset", "#include <string.h>\n"},
      {"_exit sleep usleep", "#include <unistd.h>\n"},
      {"main", "\n"},
      {"Complex32", "typedef float complex __attribute__((mode(TC))) Complex32;\n"},
      {"require", R"(static void require(int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "ERROR: a call returns %d\n", code);
  abort();
}
)"},
      {"unfinished", R"(static int unfinished;  // SimGrid itself exits with 0 after a deadlock
static void fail_if_unfinished(void) {
  if (unfinished == 0) return;
  fprintf(stderr, "UNFINISHED: a rank never reached the end\n");
  _exit(1);
}
)"},
      {"no_statuses", "static MPI_Status* no_statuses = MPI_STATUSES_IGNORE;  // GCC warns of MPICH's constant\n"},
      {"filled", "static void* filled(size_t size, int byte) { return memset(malloc(size), byte, size); }\n"},
      {"copy_of",
       "static void* copy_of(const void* array, size_t size) { return memcpy(malloc(size), array, size); }\n"},
      {"sample", R"(// Only `samples` elements of a long block hold data. An element has `unit` values.
static long sample(long i, long unit, long samples, long elements) {
  return elements ? i / unit * (elements - 1) / (samples - 1) * unit + i % unit : i;
}
)"},
      {"at_address", R"(static MPI_Datatype at_address(void* buffer, MPI_Datatype type) {
  MPI_Aint address, lb, extent;
  MPI_Get_address(buffer, &address);
  MPI_Type_get_extent(type, &lb, &extent);
  MPI_Type_create_hindexed(1, (int[]){1}, &address, type, &type);
  MPI_Type_create_resized(type, address + lb, extent, &type);
  MPI_Type_commit(&type);
  return type;
}
)"},
      {"Shape", R"(
// Where one element of a datatype has its bytes.
typedef struct { long at, bytes; } Run;
typedef struct { long size, extent; const Run* runs; } Shape;
)"},
      {"offset_of_byte", R"(static long offset_of_byte(const Shape* shape, long i) {
  const Run* run = shape->runs;
  long rest = i % shape->size;
  for (; rest >= run->bytes; run++) rest -= run->bytes;
  return i / shape->size * shape->extent + run->at + rest;
}
)"},
      {"check_type", R"(
// Returns 1 if this MPI gets the type's bounds or a plain message wrong. No collective is to blame then.
static int check_type(MPI_Datatype type, const Shape* shape, const Shape* padded, long lb, long reach) {
  unsigned char *sent = filled(2 * reach, 0xC1), *received = filled(2 * reach, 0xD1);
  MPI_Aint found_lb, found_extent;
  MPI_Request request;
  MPI_Type_get_extent(type, &found_lb, &found_extent);
  int is_bad = found_lb != lb || found_extent != shape->extent;
  for (long i = 0; i < 3 * shape->size; i++) sent[reach + offset_of_byte(shape, i)] = i % 127;
  MPI_Isend(sent + reach, 3, type, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Recv(received + reach, 3, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (long i = 0; i < 3 * shape->size; i++) is_bad |= received[reach + offset_of_byte(shape, i)] != i % 127;
  for (long i = 0; i < 3 * padded->size; i++) received[reach + offset_of_byte(padded, i)] = 0xD1;
  for (long i = 0; i < 2 * reach; i++) is_bad |= received[i] != 0xD1;
  free(sent);
  free(received);
  MPI_Type_free(&type);
  return is_bad;
}
)"},
  };
}

// The checked code goes by its linker names, which also reach a C++ function.
std::string declarations_for(const Case& c, const ExportedCode& code) {
  const Operation operation = c.target.operation;
  if (operation.form == Form::persistent && c.target.family->name == "openmpi") {
    return fmt::format(
        "#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5\n#include <mpi-ext.h>\n#define MPI{0} MPIX{0}\n#endif\n",
        operation.mpi_name().substr(3));
  }
  if (!c.target.family->is_loaded()) return "";
  const auto types = transformed(c_parameters(operation, c.call.large_count, code.checked.wide), &CParameter::type);
  std::string text =
      fmt::format("int checked_{}({}) __asm__(\"{}\");\n", operation.name(), with_commas(types), code.symbol);
  if (!code.setup.empty()) text += fmt::format("int {}(void);\n", code.setup);
  if (code.has_steps) text += "int exported_comm_setup(MPI_Comm), exported_comm_cleanup(MPI_Comm);\n";
  if (!code.cleanup.empty()) text += fmt::format("void checked_cleanup(void) __asm__(\"{}\");\n", code.cleanup);
  return text;
}

// C has no empty array.
std::string int_array(const std::vector<int>& numbers) {
  return "(int[]){" + (numbers.empty() ? "0" : with_commas(numbers)) + "}";
}

class ProgramWriter {
 public:
  explicit ProgramWriter(CContext context) : context_(std::move(context)) {}

  std::string main_function() {
    const std::string calls = on_all_communicators(on_shaped_communicator(on_one_communicator()));
    const std::string work = braced(fmt::format("if ({} == 0)", world_rank_), context_.type_checks()) +
                             (code_.setup.empty() ? "" : context_.checked(code_.setup + "()")) + calls;
    std::vector<std::string> counters = {"bad_type", "wrong", "clobber", "stray", "not_local", "leak"};
    std::erase_if(counters, [names = names_in_code(work)](const std::string& name) { return !names.contains(name); });
    const bool may_deadlock =
        reproducer_.shows(KindFact::may_stall) || context_.hides_error() || context_.looks_for(Kind::deadlock);
    const bool is_guarded = may_deadlock && !reproducer_.is_real() && !scans_output(reproducer_);
    const bool checks_size = !context_.brevity.is_terse;

    std::string body = fmt::format("int {}{}", world_rank_, checks_size ? ", size" : "");
    for (const std::string& counter : counters) body += fmt::format(", {} = 0", counter);
    body += fmt::format(";\nMPI_Init(&argc, &argv);\nMPI_Comm_rank(MPI_COMM_WORLD, &{});\n", world_rank_);
    if (checks_size) {
      body += fmt::format("MPI_Comm_size(MPI_COMM_WORLD, &size);\nif (size != {}) abort();  // not the case's size\n",
                          case_.world_size());
    }
    if (is_guarded) body += "unfinished++;\natexit(fail_if_unfinished);\n";
    body += "\n" + work + "\n";
    if (!reproducer_.is_real())
      body += "sleep(1);  // SimGrid forgets a rank that has ended, while others may ask for its node\n";
    if (!code_.cleanup.empty()) body += "checked_cleanup();\n";
    body += fmt::format("MPI_Finalize();\n{}return {};\n", is_guarded ? "unfinished--;\n" : "",
                        counters.empty() ? "0" : sum_of(counters) + " > 0");
    return braced("int main(int argc, char** argv)", body);
  }

 private:
  std::string steps() {
    const int requests = context_.plan.requests;
    std::string text = requests > 1 ? fmt::format("MPI_Request requests[{}];\n", requests) : "";
    if (case_.traffic != Traffic::none) {
      text += fmt::format("int mark = 0x{:X}, got[{}];  // the application's own messages\nMPI_Request own[{}];\n",
                          traffic_mark, context_.plan.traffic_peers, 2 * context_.plan.traffic_peers);
    }
    std::string finishes;
    for (const RankStep& step : context_.plan.steps) {
      const CCall call = step.call == nullptr ? CCall{traffic_step(step.does)} : c_call(context_, step);
      finishes += call.finish;
      text += step.does == RankStep::Does::round
                  ? braced(repeated("round", case_.rounds), call.start + within_history(finishes))
                  : call.start;
    }
    return text;
  }

  [[nodiscard]] std::string within_history(const std::string& completion) const {
    if (case_.history == History::freed && !code_.has_steps)
      return under(case_.rounds > 1 ? fmt::format("if (round == {})", case_.rounds - 1) : "",
                   "MPI_Comm_free(&call_comm);\n") +
             completion;
    if (case_.history != History::elsewhere) return completion;
    return fmt::format(
        "if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, {0}, MPI_STATUS_IGNORE);\n{1}"
        "if (rank < {2}) MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, {0});\n",
        parent_, completion, case_.comm_size() - 1);
  }

  [[nodiscard]] std::string traffic_step(RankStep::Does does) const {
    const int peers = context_.plan.traffic_peers;
    const std::string loop = fmt::format("for (int i = 0; i < {}; i++)", peers);
    if (does == RankStep::Does::await_traffic) {
      return under(repeated("i", 2 * peers), "MPI_Wait(&own[i], MPI_STATUS_IGNORE);\n") +
             under(loop, complain_if("got[i] != mark", "STRAY: rank %d gets a message of the collective"));
    }
    const char* post = does == RankStep::Does::post_sends
                           ? "MPI_Isend(&mark, 1, MPI_INT, (rank + i) % {1}, 0, {0}, &own[i]);\n"
                           : "MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, {0}, &own[{2} + i]);\n";
    return under(loop, fmt::format(fmt::runtime(post), comm_, case_.comm_size(), peers));
  }

  std::string on_one_communicator() {
    std::string text = steps();
    // Where more than one result is right, all ranks must be off by the same amounts.
    if (names_in_code(text).contains("drift")) {
      // Between barriers, no rank has a receive of its own pending.
      const std::string barrier = case_.traffic == Traffic::none ? "" : "MPI_Barrier(" + comm_ + ");\n";
      text = "double drift = 0, others;  // from the expected values\n" + text + barrier +
             fmt::format(
                 "MPI_Sendrecv(&drift, 1, MPI_DOUBLE, (rank + 1) % {0}, 1, "
                 "&others, 1, MPI_DOUBLE, (rank + {1}) % {0}, 1, {2}, MPI_STATUS_IGNORE);\n",
                 case_.comm_size(), case_.comm_size() - 1, comm_) +
             complain_if("others != drift", "WRONG: rank %d gets other bits than the rank before it") + barrier;
    }
    if (reproducer_.shows(Kind::stray_message) && case_.traffic == Traffic::none) {
      text += "int is_left;\nsleep(1);\nMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, " + comm_ +
              ", &is_left, MPI_STATUS_IGNORE);\n" +
              complain_if("is_left", "STRAY: a message to rank %d is left unreceived");
    }
    if (!code_.has_steps) return text;
    return context_.checked("exported_comm_setup(" + comm_ + ")") + text +
           context_.checked("exported_comm_cleanup(" + comm_ + ")");
  }

  // The arguments of a distributed graph for one direction: how many neighbours, which, and their weights.
  std::string adjacent(const std::string& name, std::vector<int> Shaping::*direction) {
    auto lists = context_.per_rank([&](int rank) { return shaping_of(case_, rank).*direction; });
    const std::vector<std::int64_t> degrees = transformed(lists, std::ranges::ssize);
    const std::int64_t width = std::max<std::int64_t>(1, std::ranges::max(degrees));
    for (std::vector<int>& own : lists) own.resize(width);
    return fmt::format("{}, {}, {}", context_.definitions.number("number_of_" + name, degrees),
                       choice_by_rank(transformed(lists, int_array), 0), int_array(std::vector<int>(width, 1)));
  }

  std::string after_preludes(const std::string& body) {
    const std::vector<Case> preludes = preludes_of(case_);
    const std::string half = preludes.size() == 1 ? "0" : fmt::format("rank >= {}", preludes.front().comm_size());
    std::string text = fmt::format(
        "MPI_Comm part, earlier, call_comm;\nMPI_Comm_split({}, {}, {}rank, &part);\nMPI_Comm_dup(part, &earlier);\n",
        parent_, half, case_.history == History::reversed ? "-" : "");
    for (const Case& prelude : preludes) {
      ProgramWriter writer({reproducer_, prelude, context_.brevity, context_.definitions});
      text +=
          braced(&prelude == &preludes.front() ? "if (!(" + half + "))" : "else",
                 "MPI_Comm comm = earlier;\nint rank;\nMPI_Comm_rank(comm, &rank);\n" + writer.on_one_communicator());
    }
    text += fmt::format("MPI_Barrier({});\n", parent_);
    text += case_.history == History::parent
                ? "MPI_Comm_dup(earlier, &call_comm);\nMPI_Comm_free(&earlier);\n"
                : fmt::format("MPI_Comm_free(&earlier);\nMPI_Comm_dup({}, &call_comm);\n", parent_);
    return text + body + "MPI_Comm_free(&call_comm);\nMPI_Comm_free(&part);\n";
  }

  std::string on_shaped_communicator(const std::string& body) {
    if (case_.has_prelude()) return after_preludes(body);
    const auto [into, first, second] = shaping_of(case_, 0);
    if (into == Shaping::Into::nothing) return body;
    std::string making = fmt::format("MPI_Comm_dup({}, &call_comm);\n", parent_);
    if (into == Shaping::Into::two_groups) {
      making = fmt::format(
          "MPI_Comm group;\nMPI_Comm_split({0}, rank >= {1}, rank, &group);\n"
          "MPI_Intercomm_create(group, 0, {0}, rank >= {1} ? 0 : {1}, {2}, &call_comm);\nMPI_Comm_free(&group);\n",
          parent_, case_.first_group, intercomm_tag);
    } else if (into == Shaping::Into::distributed_graph) {
      making = fmt::format("MPI_Dist_graph_create_adjacent({}, {}, {}, MPI_INFO_NULL, 0, &call_comm);\n", parent_,
                           adjacent("sources", &Shaping::first), adjacent("destinations", &Shaping::second));
    } else if (into != Shaping::Into::duplicate) {
      making =
          fmt::format("MPI_{}_create({}, {}, {}, {}, 0, &call_comm);\n", into == Shaping::Into::grid ? "Cart" : "Graph",
                      parent_, first.size(), int_array(first), int_array(second));
    }
    return "MPI_Comm call_comm;\n" + making + body + "if (call_comm != MPI_COMM_NULL) MPI_Comm_free(&call_comm);\n";
  }

  // One pass: it makes a communicator of the case's kind, and frees it after the body.
  [[nodiscard]] std::string on_new_communicator(const std::string& body) const {
    if (case_.comm == CommKind::world && case_.comms == 1) return body;
    if (case_.comm != CommKind::listed) {
      const std::string unless_world =
          case_.comm == CommKind::world ? fmt::format("if (pass < {})", case_.comms - 1) : "";
      return "MPI_Comm comm = MPI_COMM_WORLD;\n" + under(unless_world, "MPI_Comm_dup(MPI_COMM_WORLD, &comm);\n") +
             body + under(unless_world, "MPI_Comm_free(&comm);\n");
    }
    return fmt::format(R"(MPI_Comm comm;
MPI_Group world, members;
MPI_Comm_group(MPI_COMM_WORLD, &world);
MPI_Group_incl(world, {}, {}, &members);
MPI_Comm_create(MPI_COMM_WORLD, members, &comm);
MPI_Group_free(&members);
MPI_Group_free(&world);
)",
                       case_.comm_size(), int_array(case_.members)) +
           braced("if (comm != MPI_COMM_NULL)",
                  "int rank;\nMPI_Comm_rank(comm, &rank);\n" + body + "MPI_Comm_free(&comm);\n");
  }

  // On real ranks a leak shows as growth. Pools fill in the first stretch of runs, and it grows in the other two.
  [[nodiscard]] std::string on_all_communicators(const std::string& body) const {
    constexpr int runs_in_a_stretch = 100;
    constexpr int smallest_block = 16;
    const std::string pass = on_new_communicator(body);
    if (!reproducer_.is_real() || !reproducer_.shows(Kind::leak)) return braced(repeated("pass", case_.comms), pass);
    const int stretch = runs_in_a_stretch * case_.comms;
    return "long held[3];  // after each third of the passes; pools fill in the first\n" +
           braced(repeated("pass", 3 * stretch),
                  pass + fmt::format("held[pass / {}] = mallinfo2().uordblks + mallinfo2().hblkhd;\n", stretch)) +
           complain_if(
               fmt::format("held[1] - held[0] >= {0} && held[2] - held[1] >= {0}", smallest_block * runs_in_a_stretch),
               "LEAK: world rank %d loses %ld bytes a run",
               fmt::format("{}, (held[2] - held[1]) / {}", world_rank_, runs_in_a_stretch));
  }

  CContext context_;
  Reproducer& reproducer_ = context_.reproducer;
  const Case& case_ = context_.c;
  const ExportedCode& code_ = reproducer_.code;
  std::string comm_ = context_.comm();
  std::string parent_ = context_.unshaped_comm();
  const char* world_rank_ = case_.comm == CommKind::listed ? "world_rank" : "rank";
};

}  // namespace

std::string c_program(Reproducer& reproducer) {
  constexpr int most_details = 7;
  constexpr auto ever_shorter = std::to_array<Brevity>(
      {{false}, {true}, {true, 13}, {true, 8}, {true, 5}, {true, 3}, {true, 2}, {true, 2, true}});
  constexpr int most_lines = 49;
  std::vector<CDefinitions::Definition> given = common_definitions();
  given.push_back({"main", declarations_for(reproducer.c, reproducer.code)});
  std::string file;
  for (const Brevity brevity : ever_shorter) {
    reproducer.has_cut_data = false;
    CDefinitions definitions(given);
    const std::string main = ProgramWriter({reproducer, reproducer.c, brevity, definitions}).main_function();
    const std::string code = laid_out(definitions.used_by(main) + "\n" + main, brevity.is_terse);
    // The findings' details go before any data does.
    for (int details = most_details; details >= (brevity.is_terse ? -1 : most_details); --details) {
      file = opening_comment(reproducer, details) + code;
      if (std::ranges::count(file, '\n') <= most_lines || !reproducer.is_plain) return file;
    }
  }
  return file;
}

}  // namespace collcheck
