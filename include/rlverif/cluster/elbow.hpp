#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/cluster/clusterer.hpp>
#include <rlverif/cluster/detail/any_clusterer.hpp>
#include <rlverif/core/random.hpp>
#include <span>
#include <vector>

namespace rlverif {

struct elbow_options {
  std::size_t max_cells = 20;  ///< The range scanned. The elbow grows with it, so results compare only at one value.
  std::size_t max_points = 16'384;  ///< More points than this are sampled down to it.
};

namespace detail {

/// The k whose cost lies furthest below the straight line from the first cost to the last; `costs[0]` is for k = 1.
[[nodiscard]] inline std::size_t elbow_of(std::span<const double> costs) noexcept {
  std::size_t best = 0;
  double deepest = 0;
  for (std::size_t i = 1; i + 1 < costs.size(); ++i) {
    const double along = static_cast<double>(i) / static_cast<double>(costs.size() - 1);
    const double depth = costs.front() + along * (costs.back() - costs.front()) - costs[i];
    if (depth > deepest) {
      best = i;
      deepest = depth;
    }
  }
  return best + 1;
}

}  // namespace detail

/// Clusters the points at every k of the range and returns the elbow of the costs.
template <int Dim, metric<Dim> Metric, clusterer<Dim, Metric> Clusterer, executor Executor>
[[nodiscard]] std::size_t find_elbow(const point_view<Dim>& points, const Metric& measure, const Clusterer& method,
                                     const elbow_options& options, std::uint64_t seed, budget time, Executor& workers) {
  if (options.max_cells == 0 || options.max_points == 0)
    throw input_error{"the elbow needs a range and a sample of at least 1"};
  random_stream random{seed};
  std::vector<std::uint32_t> columns;
  if (points.size() > options.max_points) {
    // One point from each of equal stretches: a fixed stride could keep hitting the same step of every episode.
    for (std::size_t i = 0; i < options.max_points; ++i) {
      const std::size_t first = i * points.size() / options.max_points;
      columns.push_back(points.column(first + random.below((i + 1) * points.size() / options.max_points - first)));
    }
  }
  const point_view<Dim> sample = columns.empty() ? points : points.with_columns(columns);
  const auto prepared = detail::prepare(method, sample, measure, workers);
  std::vector<double> costs(std::min(options.max_cells, sample.size()));
  workers.for_each(costs.size(), [&](std::size_t i) {
    const cluster_request request{.cells = i + 1, .seed = random.split(i)(), .time = time};
    costs[i] = detail::summarise(prepared.fit(request, workers), sample, measure).cost;
  });
  return detail::elbow_of(costs);
}

}  // namespace rlverif
