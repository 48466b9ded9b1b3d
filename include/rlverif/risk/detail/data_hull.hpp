#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/cluster/detail/booster.hpp>
#include <rlverif/core/point_view.hpp>
#include <rlverif/risk/detail/hull_view.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Where the recorded states lie: inside the range of each feature, and near one of a few of them.
struct data_hull {
  std::vector<double> lower, upper;
  std::vector<double> scale;    ///< The reciprocal of each standard deviation, or 0 for a constant.
  std::vector<double> anchors;  ///< Recorded states, one after the other.
  double radius = 0;            ///< In standard deviations.

  /// The anchors are chosen farthest first (Gonzalez, 1985), which covers a sample with nearly the least radius.
  [[nodiscard]] static data_hull of(const point_view<dynamic>& points, random_stream random) {
    const auto features = static_cast<std::size_t>(points.dimension());
    data_hull hull;
    for (Eigen::Index axis = 0; axis < points.dimension(); ++axis) hull.add_range(points, axis);
    const std::vector<std::uint32_t> sample = spread_sample(points.size(), boosting_points(8 * features) / 3, random);
    std::vector<double> distances(sample.size(), std::numeric_limits<double>::infinity());
    for (auto farthest = distances.begin(); hull.anchors.size() < 256 * features && *farthest > 0;) {
      const double* anchor = points[sample[static_cast<std::size_t>(farthest - distances.begin())]].data();
      hull.anchors.insert(hull.anchors.end(), anchor, anchor + features);
      for (std::size_t i = 0; i < sample.size(); ++i)
        distances[i] = std::min(distances[i], hull.view().squared_distance(points[sample[i]], anchor));
      farthest = std::ranges::max_element(distances);
      hull.radius = std::max(1.25 * std::sqrt(*farthest), 0.5);
    }
    return hull;
  }

  [[nodiscard]] hull_view view() const noexcept { return {lower, upper, scale, anchors, radius}; }

 private:
  void add_range(const point_view<dynamic>& points, Eigen::Index axis) {
    double low = points[0][axis];
    double high = low;
    double mean = 0;
    double squares = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double value = points[i][axis];
      low = std::min(low, value);
      high = std::max(high, value);
      const double change = value - mean;
      mean += change / static_cast<double>(i + 1);
      squares += change * (value - mean);
    }
    lower.push_back(low);
    upper.push_back(high);
    scale.push_back(squares > 1e-200 ? std::sqrt(static_cast<double>(points.size()) / squares) : 0);
  }
};

}  // namespace rlverif::detail
