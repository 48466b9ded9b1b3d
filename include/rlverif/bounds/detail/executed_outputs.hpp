#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/bounds/detail/affine_pass.hpp>
#include <rlverif/bounds/detail/execution_gap.hpp>
#include <rlverif/bounds/detail/form_pass.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// `affine_outputs`, widened to hold what an execution in float32 gives too.
[[nodiscard]] inline std::vector<affine> outputs_with_gap(const network& net, std::vector<affine> inputs) {
  const box<> ranges = ranges_of(inputs);
  if (has_more_than_products(net))
    return outputs_with_gap(expansion{net, ranges, arithmetic::float32, expansion::products::kept}.net(),
                            std::move(inputs));
  std::vector<interval> sums;
  std::vector<affine> outputs = affine_outputs(net, std::move(inputs), &sums);
  for (std::size_t i = 0; const double gap : execution_gap(net, ranges, sums)) {
    if (!std::isfinite(gap)) throw lost_bounds{"a network may overflow in float32"};
    outputs[i] += affine{plus_or_minus(gap)};
    outputs[i++].name_error();
  }
  return outputs;
}

/// A network's outputs as forms, which hold what an execution in its own precision gives too.
[[nodiscard]] inline std::vector<affine> executed_outputs(const network& net, std::vector<affine> inputs) {
  for (std::size_t i = 0; i < net.surely_unclipped.size(); ++i) {
    if (!same_ends(hull(inputs[i].range(), net.surely_unclipped[i]), net.surely_unclipped[i]))
      throw lost_bounds{"an input may pass 5 deviations; give with_observation_scaling a limit, which may be infinite"};
  }
  const bool rounds = net.scalar != precision::float64;
  const auto placed = std::ranges::find_if(inputs, &affine::space);
  std::vector<affine> outputs;
  if (placed != inputs.end() && has_plain_outputs(net)) {
    outputs = plain_outputs(net, inputs, *placed->space(), rounds);
  } else {
    outputs = rounds ? outputs_with_gap(net, std::move(inputs)) : affine_outputs(net, std::move(inputs));
  }
  // A clip or a ReLU at the end keeps its limits however the sum before it rounds.
  for (std::size_t i = 0; rounds && i < outputs.size(); ++i) {
    const layer* last = origin_of(net, net.outputs()[i]).first;
    if (last == nullptr) continue;
    if (std::holds_alternative<relu>(last->function)) outputs[i].confine({0, infinity});
    if (const clip* held = std::get_if<clip>(&last->function))
      outputs[i].confine({narrow_down<float>(held->lower), narrow_up<float>(held->upper)});
  }
  return outputs;
}

}  // namespace rlverif::detail
