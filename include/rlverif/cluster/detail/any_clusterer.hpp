#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/cluster/clusterer.hpp>
#include <rlverif/cluster/detail/cells.hpp>
#include <string>
#include <utility>
#include <vector>

// One way to call every clusterer, with or without the optional parts of the concept.
namespace rlverif::detail {

template <int Dim, class Metric, class Clusterer>
struct unprepared_clusterer {
  Clusterer method;
  point_view<Dim> points;
  Metric measure;

  template <class Executor>
  [[nodiscard]] auto fit(const cluster_request& request, Executor& workers) const {
    return method.fit(points, measure, request, workers);
  }
};

template <int Dim, class Metric, class Clusterer, class Executor>
[[nodiscard]] auto prepare(const Clusterer& method, const point_view<Dim>& points, const Metric& measure,
                           Executor& workers) {
  if constexpr (requires { method.prepare(points, measure, workers); }) {
    return method.prepare(points, measure, workers);
  } else {
    return unprepared_clusterer<Dim, Metric, Clusterer>{method, points, measure};
  }
}

/// The occupied cells of a partition, measured in double precision on the points themselves.
template <int Dim>
struct cell_summary {
  std::vector<std::uint32_t> assignment;
  point_matrix<Dim> centres;
  double cost = 0;

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(centres.cols()); }
};

template <int Dim, class Partition>
[[nodiscard]] std::vector<std::uint32_t> assignment_of(Partition cells, const point_view<Dim>& points) {
  std::vector<std::uint32_t> assignment;
  if constexpr (requires { cells.assignment(); }) {
    const auto& known = cells.assignment();
    assignment.assign(known.begin(), known.end());
  } else {
    assignment.resize(points.size());
    for (std::size_t i = 0; i < points.size(); ++i)
      assignment[i] = static_cast<std::uint32_t>(cells.cell_of(points[i]));
  }
  const auto in_range = [&](std::uint32_t cell) { return cell < cells.size(); };
  if (assignment.size() != points.size() || !std::ranges::all_of(assignment, in_range)) {
    throw input_error{"the clusterer did not give every point one of its " + std::to_string(cells.size()) + " cells"};
  }
  return assignment;
}

template <int Dim, class Partition, class Metric>
[[nodiscard]] cell_summary<Dim> summarise(Partition cells, const point_view<Dim>& points, const Metric& measure) {
  const std::size_t size = cells.size();
  cell_summary<Dim> summary{.assignment = assignment_of(std::move(cells), points), .centres = {}};
  const std::size_t occupied = drop_empty_cells(summary.assignment, size).size();
  const cell_members members{points, summary.assignment, occupied};
  summary.centres.resize(points.dimension(), static_cast<Eigen::Index>(occupied));
  for (std::size_t cell = 0; cell < occupied; ++cell) {
    const point_view<Dim> inside = members[cell];
    summary.centres.col(static_cast<Eigen::Index>(cell)) = measure.centre(inside);
    for (std::size_t i = 0; i < inside.size(); ++i)
      summary.cost += measure.distance(inside[i], column_view(summary.centres, cell));
  }
  return summary;
}

}  // namespace rlverif::detail
