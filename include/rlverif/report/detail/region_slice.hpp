#pragma once

#include <cmath>
#include <cstddef>
#include <rlverif/bounds/detail/reducer.hpp>
#include <rlverif/regions/region_set.hpp>
#include <vector>

namespace rlverif::detail {

/// A convex polygon's corners, anticlockwise.
struct outline {
  std::vector<double> x{}, y{};

  [[nodiscard]] double area() const noexcept {
    double twice = 0;
    for (std::size_t i = 2; i < x.size(); ++i)
      twice += (x[i - 1] - x[0]) * (y[i] - y[0]) - (x[i] - x[0]) * (y[i - 1] - y[0]);
    return twice / 2;
  }

  /// The part with a x + b y <= c (Sutherland and Hodgman).
  [[nodiscard]] outline cut(double a, double b, double c) const {
    outline kept;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::size_t j = (i + 1) % x.size();
      const double here = a * x[i] + b * y[i] - c;
      const double there = a * x[j] + b * y[j] - c;
      const auto keep = [&](double along) {
        kept.x.push_back(std::lerp(x[i], x[j], along));
        kept.y.push_back(std::lerp(y[i], y[j], along));
      };
      if (here <= 0) keep(0);
      if ((here <= 0) != (there <= 0)) keep(here / (here - there));
    }
    return kept;
  }
};

/// Where a region meets the plane of two inputs through a point. No corners if it does not.
[[nodiscard]] inline outline slice_of(const polytope& region, std::size_t across, std::size_t up,
                                      vec<dynamic> through) {
  for (std::size_t k = 0; k < region.bounds.size(); ++k) {
    const interval side = region.bounds[k];
    const double value = through[static_cast<Eigen::Index>(k)];
    // The point may be a computed mean, which misses a fixed input's value by rounding.
    const bool meets = is_point(side) ? std::abs(value - side.lower) <= 1e-9 * side.magnitude() : side.contains(value);
    if (k != across && k != up && !meets) return {};
  }
  const interval x = region.bounds[across];
  const interval y = region.bounds[up];
  outline shape{{x.lower, x.upper, x.upper, x.lower}, {y.lower, y.lower, y.upper, y.upper}};
  const auto i = static_cast<Eigen::Index>(across);
  const auto j = static_cast<Eigen::Index>(up);
  through[i] = through[j] = 0;
  for (Eigen::Index row = 0; row < region.b.size(); ++row) {
    double room = region.b[row];
    for (Eigen::Index k = 0; k < through.size(); ++k) room -= region.a(row, k) * through[k];
    shape = shape.cut(region.a(row, i), region.a(row, j), room);
  }
  return shape;
}

}  // namespace rlverif::detail
