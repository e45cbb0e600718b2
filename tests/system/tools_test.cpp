// --tool asan and --tool valgrind. Valgrind takes seconds to start, so each test gives it many cases at once.
#include "common/basics/text.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

// Each function is a correct broadcast with one mistake added.
constexpr const char* broadcasts_with_mistakes = R"(
#include <collcheck/tmp_buffer.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static char* kept;
static int table[4];

#define BCAST(name, ...) \
  extern "C" int name(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) { \
    __VA_ARGS__; \
    return MPI_Bcast(data, count, type, root, comm); \
  }

BCAST(sound, free(malloc(8)))
BCAST(loses_block, malloc(8))
BCAST(frees_twice, void* block = malloc(8); free(block); free(block))
BCAST(frees_shifted, free((char*)malloc(32) + 16))
BCAST(mixes_new, delete new char[8])
BCAST(writes_past_end, char* block = (char*)malloc(8); block[8] = 1; free(block))
BCAST(reads_freed, char* block = (char*)malloc(8); free(block); count += block[0] & 0)
BCAST(receives_too_much, int two[2] = {}; void* one = malloc(4);
      MPI_Sendrecv(two, 2, MPI_INT, 0, 0, one, 2, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE); free(one))
BCAST(follows_null, *kept = 1)
BCAST(keeps_block, kept = (char*)malloc(8))
BCAST(mixes_api, free(smpi_get_tmp_sendbuffer(8)))
BCAST(loses_string, if (count == 3) strndup("text", 2))
BCAST(overruns_stack, int local[4] = {}; local[count + 3] = 1)
BCAST(overruns_static, table[count + 3] = 1)
BCAST(branches_on_unset, int unset; if (unset == 7) table[0] = 1)
)";

class Tools : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  Outcome under_tool(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--tool", GetParam(), "-j", "1"});
    return collcheck(arguments);
  }

  std::vector<std::string> on_broadcasts(std::vector<std::string> arguments, const std::vector<std::string>& names) {
    arguments.insert(arguments.end(), {"--source", write("bcast.cpp", broadcasts_with_mistakes)});
    for (const std::string& name : names) arguments.insert(arguments.end(), {"--entry", "bcast=" + name});
    return arguments;
  }
};

// By algorithm: that field of its findings.
Fields field_by_algorithm(const Outcome& outcome, const std::string& field) {
  Fields values;
  for (const Fields& finding : outcome.findings) {
    const std::string& target = finding.at("target");
    std::string& value = values[target.substr(target.rfind('/') + 1)];
    value += (value.empty() ? "" : " ") + finding.at(field);
  }
  return values;
}

// Evenly spaced lines of a file of SimGrid's faults. The tools do not run on real ranks.
std::vector<std::string> sample_of_regression_cases() {
  constexpr std::size_t size = 6;
  std::vector<std::string> lines;
  for_each_line(read_text_file(data_path("cases/confirmed.txt")), "confirmed.txt",
                [&](std::string_view line, int /*number*/) { lines.emplace_back(line); });
  std::vector<std::string> sample(size);
  for (std::size_t index = 0; index < size; ++index) sample[index] = lines.at(index * lines.size() / size);
  return sample;
}

// By target: how many of its cases passed.
Fields passes_in(const Outcome& outcome) {
  Fields passes;
  for (const Fields& target : outcome.targets) passes[target.at("name")] = target.at("passed");
  return passes;
}

TEST_P(Tools, AgreeWithANativeRunOnTheRegressionCases) {
  std::vector<std::string> arguments = sample_of_regression_cases();
  arguments.insert(arguments.begin(), {"replay", "simgrid/allreduce/rdb ranks=3"});
  const Outcome native = collcheck(arguments);
  const Outcome watched = under_tool(arguments);
  ASSERT_EQ(native.status, 1) << native.output;
  EXPECT_EQ(passes_in(watched), passes_in(native)) << watched.output;
}

TEST_P(Tools, SeeKnownFaultsOfSimgrid) {
  const Outcome outcome = under_tool({"replay", "simgrid/reduce/mvapich2_two_level nodes=0,1 in_place=yes",
                                      "simgrid/reduce/mvapich2_two_level nodes=0,1", "simgrid/allreduce/rab1 ranks=1",
                                      "simgrid/allreduce/rdb ranks=7 type=long_double rounding=yes",
                                      "simgrid/allreduce/rdb ranks=8 type=c_long_double_complex",
                                      "simgrid/allreduce/rdb ranks=2 type=contiguous(0,int) op=user"});
  ASSERT_EQ(outcome.status, 1) << outcome.output;
  EXPECT_EQ(outcome.targets.at(0).at("passed"), "1");
  EXPECT_NE(passes_in(outcome).at("simgrid/allreduce/rdb"), "0");
  Fields kinds = field_by_algorithm(outcome, "kind");
  EXPECT_EQ(kinds.count("rdb"), 0U) << "neither a tool's own rounding nor the simulator's own leak is a finding";
  EXPECT_EQ(kinds["mvapich2_two_level"], "leak");
  EXPECT_EQ(field_by_algorithm(outcome, "detector")["mvapich2_two_level"], GetParam());
  if (GetParam() == "valgrind") {
    EXPECT_EQ(kinds["rab1"], "uninitialized");
    EXPECT_EQ(field_by_algorithm(outcome, "detector")["rab1"], "valgrind");
  }
}

TEST_P(Tools, CallAFarMissAnOverflowWhateverItLandsIn) {
  std::vector<std::string> arguments = {"replay"};
  for (int miss = 128; miss <= 1024; miss += 256)
    arguments.push_back("simgrid/allreduce/rdb ranks=2 op=user after=allreduce(count=6) type=hindexed(6@-" +
                        std::to_string(miss) + ",int)");
  EXPECT_EQ(under_tool(arguments).kinds(), std::set<std::string>{"overflow"});
}

TEST_P(Tools, NameEachMistakeAsANativeRunDoes) {
  const std::string& tool = GetParam();
  Fields detectors = {{"loses_block", tool},       {"frees_twice", tool},      {"frees_shifted", tool},
                      {"mixes_new", tool},         {"writes_past_end", tool},  {"reads_freed", tool},
                      {"receives_too_much", tool}, {"follows_null", "native"}, {"keeps_block", "native"},
                      {"mixes_api", "native"},     {"overruns_stack", tool},   {"overruns_static", tool}};
  const auto replay_of_all = [&] {
    std::vector<std::string> names = {"sound"};
    for (const auto& [name, detector] : detectors) names.push_back(name);
    std::vector<std::string> arguments = {"replay"};
    for (const std::string& name : names) arguments.push_back("user/bcast/" + name);
    return on_broadcasts(arguments, names);
  };
  const Outcome native = collcheck(replay_of_all());
  Fields kinds = field_by_algorithm(native, "kind");
  Fields sites = field_by_algorithm(native, "site");
  ASSERT_EQ(kinds.size(), detectors.size()) << native.output;

  if (tool == "valgrind") {
    detectors["branches_on_unset"] = tool;
    kinds["branches_on_unset"] = "uninitialized";
    for (Fields* fields : {&detectors, &kinds, &sites}) {
      for (const char* unseen : {"overruns_stack", "overruns_static"}) fields->erase(unseen);
    }
  }
  const Outcome watched = under_tool(replay_of_all());
  EXPECT_EQ(field_by_algorithm(watched, "detector"), detectors) << watched.output;
  EXPECT_EQ(field_by_algorithm(watched, "kind"), kinds);
  EXPECT_THAT(field_by_algorithm(watched, "site"), testing::IsSupersetOf(sites));
}

TEST_P(Tools, TieALeakThatNoRecordShowsToItsCase) {
  const Outcome outcome = under_tool(on_broadcasts(
      {"run", "--cases", "8", "--set", "count=2..3", "--set", "ranks=1", "--set", "type=int", "--set", "calls=1"},
      {"loses_string"}));
  ASSERT_EQ(outcome.findings.size(), 1U) << outcome.output;
  EXPECT_EQ(outcome.findings[0].at("kind"), "leak");
  EXPECT_EQ(outcome.findings[0].at("detector"), GetParam());
  EXPECT_THAT(outcome.findings[0].at("case"), testing::HasSubstr("count=3"));
  EXPECT_NE(outcome.targets.at(0).at("passed"), "0");
}

TEST_P(Tools, FindTheBundledAlgorithmsClean) {
  const Outcome outcome = under_tool({"run", GetParam() == "asan" ? "bundled/*" : "bundled/*reduce/*", "--cases", "2",
                                      "--set", "ranks=1..6", "--set", "count=0..64"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.targets, testing::Not(testing::IsEmpty()));
}

using MissingTool = Sandbox;

TEST_F(MissingTool, IsNamedWithItsPackage) {
  const Outcome outcome =
      execute({"env", "PATH=/nowhere", COLLCHECK_PROGRAM, "replay", "simgrid/bcast/default", "--tool", "valgrind"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.output, testing::HasSubstr("install the package valgrind"));
}

INSTANTIATE_TEST_SUITE_P(Each, Tools, testing::Values("asan", "valgrind"), [](const auto& tool) { return tool.param; });

}  // namespace
}  // namespace collcheck::test
