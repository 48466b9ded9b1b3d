#pragma once

#include <cstddef>
#include <memory>
#include <rlverif/bounds/detail/execution_gap.hpp>
#include <rlverif/verify/detail/region.hpp>
#include <vector>

namespace rlverif::detail {

/// Like `root_subproblem`, but float32 is covered by a margin on each target: the most that an execution can round it
/// anywhere in the box. The net is then one over the reals, in which linear neurons are substituted, so it is several
/// times quicker. The margin is far wider than rounding each neuron if the network is deep.
[[nodiscard]] inline std::shared_ptr<const subproblem> with_margins(const network& net, const query& asked) {
  if (asked.covered != arithmetic::float32) return root_subproblem(net, asked);
  std::vector<value_form> forms = targets_of(net, asked);
  for (std::size_t i = 0; const double gap : float32_gaps(net, asked.outer, forms))
    forms[i++].constant += plus_or_minus(gap < substitution::largest ? gap : substitution::largest);
  return root_subproblem(reduced_net{net, forms, arithmetic::reals, asked.outer}, asked);
}

}  // namespace rlverif::detail
