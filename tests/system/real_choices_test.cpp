// What only real libraries have: components, parameters, wide cases and Fortran's types.
#include "support/real_ranks.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;

using RealChoices = RealRanks;

TEST_F(RealChoices, AComponentRunsOrIsUnsupported) {
  if (!has_known_version("openmpi")) GTEST_SKIP() << "needs Open MPI 4.1.4";
  const Outcome outcome = expect_outcomes({{"openmpi/gather/han nodes=0,0,1,1", "pass"},
                                           {"openmpi/gather/han nodes=0,1,0,1", "wrong-result"},
                                           {"openmpi/gather/han nodes=0,0", "unsupported"},
                                           {"openmpi/gather/han nodes=0,0,1", "unsupported"},
                                           {"openmpi/bcast/sm ranks=2", "unsupported"}});
  EXPECT_THAT(outcome.output, HasSubstr("han hands the call to another component"));
}

TEST_F(RealChoices, AParameterReachesOpenMpi) {
  if (!has_known_version("openmpi")) GTEST_SKIP() << "needs Open MPI 4.1.4";
  // Each rank cuts the message by its own type.
  const std::string mixed = "openmpi/bcast/pipeline nodes=0,0 count=4 type=contiguous(3,int) alt_type=int";
  const std::string cut = mixed + " param.coll_tuned_bcast_algorithm_segmentsize=";
  expect_outcomes({{cut + "20", "error-return"}, {cut + "24", "pass"}});
  EXPECT_THAT(exported_commands(cut + "24"), HasSubstr(" OMPI_MCA_coll_tuned_bcast_algorithm_segmentsize=24 "));
  EXPECT_EQ(collcheck({"replay", mixed + " param.coll_tuned_bcast_algorithm_chain_fanout=2"}).status, 2);
  EXPECT_EQ(collcheck({"replay", cut + "-4"}).status, 2);
}

TEST_F(RealChoices, AParameterReachesMpich) {
  if (!has_known_version("mpich")) GTEST_SKIP() << "needs MPICH 4.0.2";
  const std::string mixed = "mpich/ibcast/tsp_tree nodes=0,0 count=4 type=contiguous(3,int) alt_type=int";
  const std::string cut =
      mixed + " param.MPIR_CVAR_IBCAST_TREE_TYPE=knomial_2 param.MPIR_CVAR_IBCAST_TREE_PIPELINE_CHUNK_SIZE=";
  expect_outcomes({{cut + "20", "error-return"}, {cut + "24", "pass"}});
}

TEST_F(RealChoices, MpichsAlgorithmForOneNodeRunsFromTheFirstCall) {
  if (!has_known_version("mpich")) GTEST_SKIP() << "needs MPICH 4.0.2";
  const std::string line = "mpich/reduce/release_gather nodes=0,0 count=3";
  expect_outcomes({{line, "pass"}, {"mpich/reduce/release_gather ranks=2", "unsupported"}});
  EXPECT_THAT(exported_commands(line),
              HasSubstr("MPIR_CVAR_REDUCE_POSIX_INTRA_ALGORITHM=release_gather MPIR_CVAR_POSIX_NUM_COLLS_THRESHOLD=0"));
}

TEST_F(RealChoices, HistoriesShowTheLibrariesOwnFaults) {
  if (!has_known_version("mpich") || !has_known_version("openmpi")) GTEST_SKIP() << "needs Debian 12's libraries";
  expect_outcomes({{"mpich/bcast_init/default history=tested", "wrong-result"},
                   {"openmpi/ialltoallw/default nodes=0,0 history=grid", "overflow"}});
  EXPECT_THAT(run_exported("mpich/bcast_init/default history=tested").output, HasSubstr("WRONG"));
}

TEST_F(RealChoices, AnUnknownComponentAndItsVariablesAreNamedAndForced) {
  if (!has_known_version("openmpi")) GTEST_SKIP() << "needs Open MPI 4.1.4";
  write("novel.c", R"(#include "ompi_config.h"
#include "ompi/mca/coll/coll.h"
extern const mca_coll_base_component_2_0_0_t mca_coll_novel_component;
static int enrol(void) {
  static int values[] = {0, 2, 0};
  const char* names[] = {"priority", "barrier_radix", "barrier_mood"};
  for (int i = 0; i < 3; ++i)
    mca_base_component_var_register(&mca_coll_novel_component.collm_version, names[i], "", MCA_BASE_VAR_TYPE_INT, NULL,
                                    0, 0, OPAL_INFO_LVL_9, MCA_BASE_VAR_SCOPE_READONLY, &values[i]);
  return 0;
}
static int start(bool progress, bool threads) { return 0; }
static mca_coll_base_module_t* decline(struct ompi_communicator_t* comm, int* priority) { return NULL; }
const mca_coll_base_component_2_0_0_t mca_coll_novel_component = {
    {MCA_COLL_BASE_VERSION_2_0_0, .mca_component_name = "novel", .mca_register_component_params = enrol},
    .collm_init_query = start, .collm_comm_query = decline};
)");
  const Outcome outcome = execute(
      {"sh", "-c",
       "mkdir -p .openmpi/components && mpicc.openmpi -shared -fPIC novel.c -o .openmpi/components/mca_coll_novel.so "
       "&& "
       "HOME=$PWD \"$0\" run openmpi/barrier/novel --cases 2 --set nodes=0,0 --set param.coll_novel_barrier_radix=3",
       COLLCHECK_PROGRAM});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  for (const char* name : {"the component novel", "coll_novel_barrier_radix", "coll_novel_barrier_mood"})
    EXPECT_THAT(outcome.output, HasSubstr(std::string(name) + ", which is unknown"));
}

TEST_F(RealChoices, FortranTypesAreCheckedOnRealRanksAlone) {
  const std::string source = data_path("tests/data/faulty/fortran_types.c");
  EXPECT_THAT(collcheck({"replay", "simgrid/bcast/default type=vector(2,1,2,real8)"}).output,
              HasSubstr("SimGrid lacks Fortran's types; --engine mpich"));
  if (!has_known_version("mpich")) GTEST_SKIP() << "needs MPICH 4.0.2";
  const auto run = [&](const std::string& function) {
    return collcheck({"run", "--engine", "mpich", "--source", source, "--entry", "allreduce=" + function, "--cases",
                      "40", "--set", "nodes=0,0", "--set", "type=real8|double_complex|logical|2integer|2real", "--set",
                      "user_op=no", "-j1"});
  };
  EXPECT_THAT(run("as_c_twins").output, HasSubstr("40 passed"));
  const std::string wrong = "user/allreduce/as_strangers nodes=0,0 count=40 ";
  expect_outcomes({{wrong + "type=real8", "wrong-result"}, {wrong + "type=2real op=minloc", "wrong-result"}},
                  {"--engine", "mpich", "--source", source, "--entry", "allreduce=as_strangers"});
}

TEST_F(RealChoices, AnExportedProgramShowsAWrongQuadruple) {
  if (!has_known_version("openmpi")) GTEST_SKIP() << "needs Open MPI 4.1.4";
  EXPECT_THAT(run_exported("openmpi/allreduce/default nodes=0,0 type=real16").output, HasSubstr("WRONG"));
  const Outcome copied = run_exported("openmpi/bcast/default nodes=0,0 type=complex32");
  EXPECT_EQ(copied.status, 0) << copied.output;
}

TEST_F(RealChoices, AnOpThatTheLibraryRefusesIsNoAlgorithmsFault) {
  if (!has_known_version("mpich")) GTEST_SKIP() << "needs MPICH 4.0.2";
  const Outcome outcome = expect_outcomes({{"mpich/scan/default nodes=0,0 type=complex32", "error-return"},
                                           {"bundled/allreduce/tuned nodes=0,0 type=complex32", "unsupported"}},
                                          {"--engine", "mpich"});
  EXPECT_THAT(outcome.output, HasSubstr("MPI_Reduce_local refuses sum on complex32"));
}

}  // namespace
}  // namespace collcheck::test
