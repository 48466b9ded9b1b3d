#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/bounds/crown.hpp>
#include <rlverif/bounds/detail/expansion.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/executor.hpp>
#include <rlverif/regions/detail/point_judge.hpp>
#include <rlverif/regions/probable_bounds.hpp>
#include <rlverif/stats/binomial.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// A copy whose outputs are the sums of its neurons that have an activation.
[[nodiscard]] inline network exposing_sums(const network& net) {
  network copy = net;
  network::value_list sums;
  for (layer next : net.layers()) {
    if (std::holds_alternative<identity>(next.function)) continue;
    next.function = identity{};
    for (const std::size_t value : copy.add(std::move(next))) sums.push_back(value);
  }
  if (!sums.empty()) copy.set_outputs(std::move(sums));
  return copy;
}

}  // namespace detail

RLVERIF_ENGINE probable_range probable_bounds(const network& net, const box<>& inputs,
                                              const probable_options& options) {
  detail::check_box(net, inputs);
  if (options.samples == 0 || !(options.confidence > 0.5) || !(options.confidence < 1))
    throw input_error{"probable bounds need at least one sample, and a confidence between 0.5 and 1"};
  const network plain = detail::expansion{net, inputs, arithmetic::reals}.net();
  const network sums = detail::exposing_sums(plain);
  const evaluator<double> run{sums};
  vec<dynamic> least = vec<dynamic>::Constant(static_cast<Eigen::Index>(sums.output_size()), detail::infinity);
  vec<dynamic> greatest = -least;
  random_stream random{options.seed};
  for (std::size_t drawn = 0; drawn < options.samples; drawn += 256) {
    const Eigen::MatrixXd seen =
        run(detail::draw_points(inputs, std::min<std::size_t>(256, options.samples - drawn), random));
    if (!seen.allFinite()) throw input_error{"the network overflows on this box"};
    least = least.cwiseMin(seen.rowwise().minCoeff());
    greatest = greatest.cwiseMax(seen.rowwise().maxCoeff());
  }
  std::vector<interval> assumed;
  Eigen::Index ranges = 0;
  for (const layer& next : plain.layers()) {
    for (std::size_t i = 0; i < next.size(); ++i) {
      interval& range = assumed.emplace_back(interval::whole());
      if (std::holds_alternative<identity>(next.function)) continue;
      range = {least[ranges], greatest[ranges]};
      range += detail::plus_or_minus(1e-9 * (1 + range.magnitude()));  // The samples were rounded.
      ++ranges;
    }
  }
  const box<> outputs = detail::backward_bounds(plain, inputs, optimised_crown{}.steps, assumed);
  const std::size_t ends = std::min(2 * static_cast<std::size_t>(ranges), options.samples + 1);
  const double missed = ends == 0 ? 0 : clopper_pearson(ends - 1, options.samples, 2 * options.confidence - 1).upper;
  return {outputs.lower, outputs.upper, 1 - missed, options.confidence};
}

}  // namespace rlverif
