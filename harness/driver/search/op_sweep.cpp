#include "driver/search/op_sweep.hpp"

#include "common/keys/edits.hpp"

namespace collcheck {

std::vector<Case> every_op_on_every_type(const TargetName& target, const Settings& settings) {
  // Past the widest vector instruction, with a rest.
  constexpr int count = 131;
  std::vector<Case> cases;
  if (!target.family->is_real_library || target.algorithm != "default" || target.operation.name() != "allreduce")
    return cases;
  for (const Scalar& scalar : all_scalars()) {
    for (const Op op : legal_ops(Datatype(scalar))) {
      Case c = with_nodes(Case(target), {0, 0});
      c.call.type = Datatype(scalar);
      c.call.op = op;
      c.call.count = count;
      if (!is_user_op(op) && settings.admits(c)) cases.push_back(c);
    }
  }
  return cases;
}

}  // namespace collcheck
