#pragma once

#include <cmath>
#include <limits>
#include <rlverif/sets/box.hpp>

namespace rlverif::detail {

template <int Dim>
[[nodiscard]] vec<Dim> nearest_in(const box<Dim>& limits, const vec<Dim>& point) noexcept {
  return point.cwiseMax(limits.lower).cwiseMin(limits.upper);
}

/// The least t >= 0 at which the point of the box nearest to `from - t normal` has `normal . x <= bound`, or else gets
/// as near to that as it can. The excess falls along a line between the values of t at which a side is met.
template <int Dim>
[[nodiscard]] double push_needed(const box<Dim>& limits, const vec<Dim>& from, const vec<Dim>& normal,
                                 double bound) noexcept {
  const auto excess = [&](double t) { return normal.dot(nearest_in<Dim>(limits, from - t * normal)) - bound; };
  if (!(excess(0) > 0)) return 0;
  double before = 0;
  double after = infinity;
  for (int i = 0; i < 2 * Dim; ++i) {
    const double t = (from[i / 2] - (i % 2 == 0 ? limits.lower : limits.upper)[i / 2]) / normal[i / 2];
    if (t > before && t < after) (excess(t) > 0 ? before : after) = t;
  }
  if (after == infinity) after = 2 * before + 1;
  const double fall = excess(before) - excess(after);
  return fall > 0 ? before + (after - before) * excess(before) / fall : before;
}

/// About the point of the box with `normals^T x <= bounds` that is nearest to `wanted`, by coordinate ascent on the
/// dual (Hildreth, 1957). One inequality takes one step. If there is no such point, some point of the box.
template <int Dim, int Rows>
[[nodiscard]] vec<Dim> project(const box<Dim>& limits, vec<Dim> wanted, const Eigen::Matrix<double, Dim, Rows>& normals,
                               const vec<Rows>& bounds) noexcept {
  vec<Rows> pushes = vec<Rows>::Zero();
  for (int sweep = 0; sweep < (Rows == 1 ? 1 : 64); ++sweep) {
    const vec<Rows> before = pushes;
    for (int row = 0; row < Rows; ++row) {
      wanted += pushes[row] * normals.col(row);
      pushes[row] = push_needed<Dim>(limits, wanted, normals.col(row), bounds[row]);
      wanted -= pushes[row] * normals.col(row);
    }
    if (pushes.isApprox(before, 1e-12)) break;
  }
  return nearest_in(limits, wanted);
}

}  // namespace rlverif::detail
