#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/bounds/propagator.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/evaluate.hpp>

namespace rlverif {

/// The least and the greatest of each output at some points. The true range is wider, so this is not a `box`.
template <int Dim = dynamic>
struct observed_range {
  static constexpr guarantee rests_on = guarantee::sampled;
  vec<Dim> least;
  vec<Dim> greatest;
  std::size_t samples = 0;
};

/// Runs the network at uniform random points. It is deliberately not a `bound_propagator`.
struct sampled_bounds {
  std::size_t samples = 20;
  std::uint64_t seed = 0;

  template <network_like Net>
  [[nodiscard]] observed_range<Net::output_dim> operator()(const Net& net, const input_box<Net>& inputs) const {
    const network& graph = net;
    detail::check_box(graph, inputs);
    if (samples == 0) throw input_error{"sampled bounds need at least one sample"};
    random_stream random{seed};
    Eigen::MatrixXd points{inputs.size(), samples};
    for (auto point : points.colwise()) {
      for (Eigen::Index k = 0; k < point.size(); ++k)
        point[k] = std::min(random.uniform(inputs.lower[k], inputs.upper[k]), inputs.upper[k]);
    }
    const Eigen::MatrixXd outputs = evaluator<double>{graph}(points);
    return {outputs.rowwise().minCoeff(), outputs.rowwise().maxCoeff(), samples};
  }
};

}  // namespace rlverif
