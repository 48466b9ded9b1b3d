#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/stats/normal.hpp>
#include <vector>

namespace rlverif {

struct smoothing_options {
  double deviation = 0.1;  ///< Of the Gaussian noise on every input.
  std::size_t samples = 10'000;
  double confidence = 0.95;
  std::uint64_t seed = 0;
};

/// About the smoothed policy, which takes the action that the network chooses most often under the noise. It says
/// nothing of the network's own choices.
struct smoothing_certificate {
  static constexpr guarantee rests_on = guarantee::statistical;
  std::optional<std::size_t> action{};  ///< None if no action clearly has a majority.
  double radius = 0;                    ///< The action stays within this Euclidean distance of the state.
  double share_lower = 0;               ///< A lower bound on how often the network chooses it.
  double confidence = 0;
};

/// Randomised smoothing (Cohen, Rosenfeld and Kolter, 2019). One sample picks the action, and a fresh one bounds its
/// share.
[[nodiscard]] inline smoothing_certificate certify_smoothed(const network& net, const vec<dynamic>& state,
                                                            const smoothing_options& options = {}) {
  if (!(options.deviation > 0) || !std::isfinite(options.deviation) || !state.allFinite() ||
      !(options.confidence > 0.5) || !(options.confidence < 1))
    throw input_error{"smoothing needs a finite state, a deviation above 0, and a confidence between 0.5 and 1"};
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
  return {chosen, options.deviation * normal_quantile(share), share, options.confidence};
}

}  // namespace rlverif
