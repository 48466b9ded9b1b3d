#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/executor.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/regions/smoothing.hpp>
#include <rlverif/stats/normal.hpp>
#include <vector>

namespace rlverif {

RLVERIF_ENGINE smoothing_certificate certify_smoothed(const network& net, const vec<dynamic>& state,
                                                      const smoothing_options& options) {
  if (!(options.deviation > 0) || !std::isfinite(options.deviation) || !state.allFinite() ||
      !(options.confidence > 0.5) || !(options.confidence < 1))
    throw input_error{"smoothing needs a finite state, a deviation above 0, and a confidence between 0.5 and 1"};
  if (net.choices.size() > 1 || !net.whole_inputs.empty())
    throw input_error{"smoothing needs a policy with one choice and no integer inputs; `robustness` takes the others"};
  random_stream random{options.seed};
  const auto votes = [&](std::size_t samples) {
    std::vector<std::size_t> counts(net.output_size());
    for (std::size_t drawn = 0; drawn < samples; drawn += 1024) {
      Eigen::MatrixXd points =
          state.replicate(1, static_cast<Eigen::Index>(std::min<std::size_t>(1024, samples - drawn)));
      for (double& number : points.reshaped()) number += options.deviation * draw_normal(random);
      const Eigen::MatrixXd scores = evaluate(net, points);
      for (const auto& column : scores.colwise()) counts[best_action(column, net.ties)] += column.hasNaN() ? 0 : 1;
    }
    return counts;
  };
  const std::vector<std::size_t> first = votes(100);
  const auto chosen = static_cast<std::size_t>(std::ranges::max_element(first) - first.begin());
  const double share =
      clopper_pearson(votes(options.samples)[chosen], options.samples, 2 * options.confidence - 1).lower;
  if (share <= 0.5) return {.share_lower = share, .confidence = options.confidence};
  return {chosen, options.deviation * detail::normal_quantile(share), share, options.confidence};
}

}  // namespace rlverif
