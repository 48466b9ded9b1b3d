#pragma once

#include <cmath>
#include <cstddef>
#include <rlverif/bounds/detail/affine_pass.hpp>
#include <rlverif/bounds/detail/execution_gap.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// `affine_outputs`, widened to hold what an execution gives too.
[[nodiscard]] inline std::vector<affine> executed_outputs(const network& net, std::vector<affine> inputs) {
  for (std::size_t i = 0; i < net.surely_unclipped.size(); ++i) {
    if (!same_ends(hull(inputs[i].range(), net.surely_unclipped[i]), net.surely_unclipped[i]))
      throw lost_bounds{"an input may pass 5 deviations; give with_observation_scaling a limit, which may be infinite"};
  }
  if (net.scalar == precision::float64) return affine_outputs(net, std::move(inputs));
  const box<> ranges = ranges_of(inputs);
  if (has_more_than_products(net))
    return executed_outputs(expansion{net, ranges, arithmetic::float32, expansion::products::kept}.net(),
                            std::move(inputs));
  std::vector<interval> sums;
  std::vector<affine> outputs = affine_outputs(net, std::move(inputs), &sums);
  for (std::size_t i = 0; const double gap : execution_gap(net, ranges, sums)) {
    if (!std::isfinite(gap)) throw lost_bounds{"a network may overflow in float32"};
    affine& output = outputs[i];
    output += affine{plus_or_minus(gap)};
    // A clip or a ReLU at the end keeps its limits however the sum before it rounds.
    if (const layer* last = origin_of(net, net.outputs()[i++]).first) {
      if (std::holds_alternative<relu>(last->function)) output.confine({0, infinity});
      if (const clip* held = std::get_if<clip>(&last->function))
        output.confine({narrow_down<float>(held->lower), narrow_up<float>(held->upper)});
    }
    output.name_error();
  }
  return outputs;
}

}  // namespace rlverif::detail
