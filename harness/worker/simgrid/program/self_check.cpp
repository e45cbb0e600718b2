#include "worker/simgrid/program/self_check.hpp"

#include <initializer_list>

#include "common/basics/errors.hpp"
#include "common/keys/case_line.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/program/world.hpp"
#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {

void check_hooks() {
  const Scoped muted(black_box().muted, true);
  fired = {};
  run_world(parse_case("simgrid/scan/default ranks=2 type=vector(2,1,2,int) op=user"), {});
  const std::initializer_list<std::pair<long, const char*>> counts = {
      {fired.algorithms, "an algorithm's start"},
      {fired.allocations, "an allocation"},
      {fired.frees, "a free"},
      {fired.matches, "a message"},
      {fired.completions, "a completion"},
      {fired.copies, "a copy"},
      {fired.byte_copies, "a memcpy"},
      {fired.reductions, "a reduction"},
      {fired.packings, "the packing of a type"},
      {fired.derived_types, "the mark of a derived type"},
      {fired.yields, "a switch of ranks"}};
  for (const auto& [count, what] : counts) {
    if (count == 0)
      throw HarnessError("the self-check did not see {} in {}, so nothing can be vouched for", what,
                         simgrid_library().path());
  }
}

void rehearse() {
  const Scoped muted(black_box().muted, true);
  for (const char* line :
       {"simgrid/allreduce/default nodes=0,0,1 comm=dup in_place=yes send=sync ignored=junk comms=2",
        "simgrid/gatherv/default ranks=3 comm=1,0 type=double displs=shuffled counts=0,2 ignored=null",
        "simgrid/allreduce/rdb ranks=5 count=9 type=contiguous(2,int) op=user_noncommutative calls=2 timing=3 late=1",
        "simgrid/allreduce/rdb ranks=3 type=resized(vector(2,1,2,short),0,8) op=user entry=direct traffic=messages",
        "simgrid/bcast/binomial_tree ranks=3 count=5 type=indexed(1@0,int) traffic=receives after=barrier()",
        "simgrid/bcast/binomial_tree ranks=2 type=struct(1*hindexed(1@8,float)@0,2*hvector(2,1,-4,char)@24)"}) {
    run_world(parse_case(line), {});
  }
}

}  // namespace collcheck::sim
