#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/detail/product_layers.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/sets/box.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// How much each value varies on a few points of the box.
[[nodiscard]] inline vec<dynamic> sampled_spreads(network net, const box<>& inputs) {
  network::value_list all(net.value_count());
  std::iota(all.begin(), all.end(), std::size_t{0});
  net.set_outputs(std::move(all));
  random_stream random{0};
  Eigen::MatrixXd points{inputs.size(), 32};
  for (Eigen::Index i = 0; i < points.size(); ++i)
    points(i) = random.uniform(inputs.lower[i % points.rows()], inputs.upper[i % points.rows()]);
  const Eigen::MatrixXd values = evaluator<double>{net}(points);
  return (values.colwise() - values.rowwise().mean()).rowwise().norm();
}

/// The same function, with each product written as ((s a + b / s)^2 - (s a - b / s)^2) / 4 for the power of two that
/// makes s a and b / s vary alike on the box. Otherwise the wider factor alone would decide the error of its bounds.
[[nodiscard]] inline network balanced(const network& net, const box<>& inputs) {
  const vec<dynamic> spreads = sampled_spreads(net, inputs);
  std::vector<layer> layers = net.layers();
  for (std::size_t k = 1; k < layers.size(); ++k) {
    layer& squares = layers[k - 1];
    if (squares.size() != 2 * layers[k].factors.size()) continue;
    const auto reads = [&](std::size_t value) { return value - squares.first_source < squares.sources(); };
    for (Eigen::Index row = 0; const auto& [a, b] : layers[k].factors) {
      const auto spread = [&](std::size_t value) { return spreads[static_cast<Eigen::Index>(value)] + 1e-30; };
      const auto scale = [&](std::size_t value, double by) {
        squares.weights.block<2, 1>(row, static_cast<Eigen::Index>(value - squares.first_source)) *= by;
      };
      if (const double ratio = std::log2(spread(b) / spread(a)) / 2; std::isfinite(ratio) && reads(a) && reads(b)) {
        const int exponent = static_cast<int>(std::lround(std::clamp(ratio, -8.0, 8.0)));
        scale(a, std::ldexp(1.0, exponent));
        scale(b, std::ldexp(1.0, -exponent));
      }
      row += 2;
    }
  }
  network same{net.input_size()};
  for (layer& next : layers) {
    network::value_list sources(next.sources());
    std::iota(sources.begin(), sources.end(), next.first_source);
    same.add(sources, std::move(next));
  }
  same.set_outputs(net.outputs());
  same.scalar = net.scalar;
  same.ties = net.ties;
  return same;
}

}  // namespace rlverif::detail
