// Neighbourhoods, intercommunicators and huge totals, on real ranks.
#include <sstream>

#include "support/verdicts.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;

class Shapes : public Verdicts {
 protected:
  // Exports the case, and runs the commands in the program's opening comment.
  Outcome run_program_of(const std::string& line, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"export", line + " poison=00", "-o", "shape.c"});
    const Outcome exported = collcheck(options);
    EXPECT_EQ(exported.status, 0) << exported.output;
    std::string script = "set -e\n";
    std::istringstream lines(read("shape.c"));
    for (std::string text; std::getline(lines, text);) {
      if (text.starts_with("//   mpicc")) script += text.substr(2) + " -Wall -Werror\n";
      if (text.starts_with("//   ") && text.find("mpiexec") != std::string::npos) script += text.substr(2) + "\n";
    }
    return execute({"sh", "-c", script + "echo it has run"});
  }

  static std::vector<std::string> with_entry(const std::string& entry) {
    return {"--engine", GetParam(), "--source", data_path("tests/data/faulty/shapes.c"), "--entry", entry};
  }

  Outcome search(const std::string& entry, std::vector<std::string> options) {
    const std::vector<std::string> code = with_entry(entry);
    options.insert(options.begin(), {"run", "-j1"});
    options.insert(options.end(), code.begin(), code.end());
    return collcheck(options);
  }

  bool has_baseline() {
    return collcheck({"list", GetParam() + "/barrier/default"}).output.find("no baseline") == std::string::npos;
  }
};

// A launch is dear, and what does not depend on the library is tried on one.
class ShapesOnOneLibrary : public Shapes {};

TEST_P(Shapes, CorrectCodePassesOnEachTopologyAndBetweenGroups) {
  const Outcome neighbours = search("neighbor_alltoall=exchanges", {"--cases", "40", "--set", "nodes=0,0,0,0", "--set",
                                                                    "count=0..9", "--set", "calls=1"});
  EXPECT_EQ(neighbours.status, 0) << neighbours.output;
  const Outcome groups = search("scatter=scatters", {"--cases", "20", "--set", "nodes=0,0,0", "--set", "count=0..9",
                                                     "--set", "calls=1", "--set", "intercomm=yes"});
  EXPECT_EQ(groups.status, 0) << groups.output;
}

TEST_P(ShapesOnOneLibrary, PlantedFaultsAreCaught) {
  expect_verdicts(
      "faulty/shapes.c",
      {{"neighbor_alltoall/keeps_order_on_grids nodes=0,0", "wrong-result", "another place's data"},
       {"neighbor_alltoall/goes_backwards_on_graphs topology=graph(0-0,0-0)", "wrong-result"},
       {"neighbor_alltoall/clears_rim topology=cart(1)", "clobber", "MPI_PROC_NULL"},
       {"scatter/counts_own_group nodes=0,0,0 intercomm=yes first_group=2", "misuse", "of the first group"},
       {"barrier/waits_for_other_group nodes=0,0,0 intercomm=yes late=2"},
       {"barrier/waits_for_nobody nodes=0,0 intercomm=yes", "wrong-result"},
       {"scatter/scatters nodes=0,0 huge=yes type=resized(int,0,1048576)"},
       {"scatter/drops_tail nodes=0,0 huge=yes type=resized(int,0,1048576)", "wrong-result", "element 1023"}});
}

TEST_P(ShapesOnOneLibrary, AnEntryMayTakeLargeCounts) {
  expect_verdicts("faulty/shapes.c",
                  {{"gatherv/gathers_large_counts nodes=0,0 type=char huge=yes reach=offset large_count=yes"}});
  expect_verdicts("faulty/shapes.c", {{"gatherv/gathers_large_counts nodes=0,0 counts=2,3 displs=gaps"}});
}

TEST_P(ShapesOnOneLibrary, ExportedProgramsPassAndFailAlike) {
  const std::vector<std::string> passing = {
      "mpich/neighbor_alltoallw/default nodes=0,0,0 topology=dist_graph(0-1,0-2,1-0) counts=1,2,3 displs=gaps",
      "mpich/reduce_scatter/default nodes=0,0,0 intercomm=yes counts=1,2,3 large_count=yes",
      "mpich/gatherv/default nodes=0,0 count=40 huge=yes reach=offset"};
  for (const std::string& line : passing) EXPECT_THAT(run_program_of(line).output, HasSubstr("it has run")) << line;
  EXPECT_THAT(run_program_of("user/neighbor_alltoall/keeps_order_on_grids",
                             with_entry("neighbor_alltoall=keeps_order_on_grids"))
                  .output,
              HasSubstr("WRONG"));
}

TEST_P(ShapesOnOneLibrary, CodeIsNotBlamedForTheLibrarysFaults) {
  if (!has_baseline()) GTEST_SKIP() << "another version of the library";
  std::vector<std::string> command = with_entry("reduce=reduces_by_the_library");
  command.insert(command.begin(),
                 {"replay", "-j1", "--entry", "neighbor_alltoallw=leaves_it_to_the_library",
                  "user/reduce/reduces_by_the_library nodes=0,0,0 intercomm=yes ignored=null poison=00",
                  "user/neighbor_alltoallw/leaves_it_to_the_library topology=cart(1p,1p) poison=00"});
  const Outcome outcome = collcheck(command);
  EXPECT_THAT(outcome.output, HasSubstr("the library fails in MPI_Reduce"));
  EXPECT_THAT(outcome.output, HasSubstr("the library fails in MPI_Neighbor_alltoallw"));
}

INSTANTIATE_TEST_SUITE_P(On, Shapes, testing::Values("mpich", "openmpi"),
                         [](const auto& engine) { return engine.param; });
INSTANTIATE_TEST_SUITE_P(On, ShapesOnOneLibrary, testing::Values("mpich"),
                         [](const auto& engine) { return engine.param; });

using ShapesOnSimgrid = Sandbox;

TEST_F(ShapesOnSimgrid, AreUnsupportedAndSaySo) {
  const std::map<std::string, std::string> reasons = {
      {"simgrid/neighbor_alltoall/default ranks=2", "neighbourhood"},
      {"simgrid/bcast/default ranks=2 intercomm=yes", "intercommunicators"},
      {"simgrid/bcast/default ranks=2 huge=yes", "2^31"}};
  for (const auto& [line, reason] : reasons) {
    const Outcome outcome = collcheck({"replay", line});
    EXPECT_EQ(outcome.status, 3) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(reason));
  }
  EXPECT_THAT(collcheck({"list"}).output, testing::Not(HasSubstr("/neighbor_")));
}

}  // namespace
}  // namespace collcheck::test
