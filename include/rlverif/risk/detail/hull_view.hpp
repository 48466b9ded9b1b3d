#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <rlverif/core/detail/strict_math.hpp>
#include <span>
#include <utility>

namespace rlverif::detail {

/// Whether a point has so many numbers, none of them NaN.
template <class Point>
[[nodiscard]] bool is_state(const Point& x, std::size_t features) noexcept {
  if constexpr (requires { std::size(x); }) {
    if (std::cmp_not_equal(std::size(x), features)) return false;
  }
  bool numbers = true;
  for (std::uint32_t axis = 0; axis < features; ++axis) numbers &= !std::isnan(x[axis]);
  return numbers;
}

/// The numbers of a `data_hull`, wherever they are stored.
struct hull_view {
  static constexpr double margin = 0.05;  ///< Of a feature's range, on either side.
  std::span<const double> lower, upper, scale, anchors;
  double radius = 0;

  template <class Point>
  [[nodiscard]] bool contains(const Point& x) const noexcept {
    for (std::uint32_t axis = 0; axis < lower.size(); ++axis) {
      // The second term allows for a constant that another file rounds differently.
      const double slack = margin * (upper[axis] - lower[axis]) + 1e-5 * std::abs(upper[axis]);
      if (!(x[axis] >= lower[axis] - slack) || !(x[axis] <= upper[axis] + slack)) return false;
    }
    for (std::size_t first = 0; first < anchors.size(); first += lower.size()) {
      if (squared_distance(x, &anchors[first]) <= radius * radius) return true;
    }
    return false;
  }

  template <class Point>
  [[nodiscard]] double squared_distance(const Point& x, const double* anchor) const noexcept {
    double sum = 0;
    for (std::uint32_t axis = 0; axis < scale.size(); ++axis) {
      const double difference = (x[axis] - anchor[axis]) * scale[axis];
      sum += difference * difference;
    }
    return sum;
  }
};

}  // namespace rlverif::detail
