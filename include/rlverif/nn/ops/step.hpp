#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>
#include <utility>

namespace rlverif {
namespace detail {

/// Where to cut z, which holds a jump at `at`. Both halves of a cut keep the point, so one of them is still undecided.
/// Cutting that again just beside the jump leaves only a sliver that has both values.
[[nodiscard]] inline double cut_at_jump(double at, interval z) noexcept {
  const double beside = std::abs(at) * 0x1p-40 + 0x1p-100;
  if (at <= z.lower) return std::clamp(at + beside, z.lower, z.upper);
  return at < z.upper ? at : std::clamp(at - beside, z.lower, z.upper);
}

}  // namespace detail

/// The result of a comparison: 0 below `threshold`, 1 above it, and `at_threshold`, which is 0 or 1, there.
struct step_activation {
  static constexpr std::string_view name = "step_activation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;
  double threshold = 0;
  double at_threshold = 0;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return z > threshold || (z == threshold && at_threshold == 1) ? 1 : 0;
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {threshold, at_threshold}; }
  [[nodiscard]] bool valid() const noexcept {
    return std::isfinite(threshold) && (at_threshold == 0 || at_threshold == 1);
  }

  [[nodiscard]] static double derivative(double /*z*/) noexcept { return 0; }
  [[nodiscard]] interval range(interval z) const noexcept {
    return detail::ordered(z) ? interval{(*this)(z.lower), (*this)(z.upper)} : interval{0, 1};
  }

  [[nodiscard]] std::optional<linear_bound> piece(interval z) const noexcept {
    const interval all = range(z);
    return all.lower == all.upper ? std::optional{linear_bound{0, all.lower}} : std::nullopt;
  }

  /// The convex hull of the graph: two level lines, and two from the jump to the ends.
  [[nodiscard]] relaxation relax(interval z) const noexcept {
    relaxation lines = detail::level_lines(range(z));
    if (piece(z) || !z.finite()) return lines;
    using point = detail::graph_point;
    // A steep line would magnify the rounding of z.
    const double least = 1e-3 * z.width() + 1e-4 * z.magnitude() + 1e-20;
    const double left = threshold - z.lower;
    const double right = z.upper - threshold;
    if (right > least) lines.below[1] = detail::line_below(1 / right, point{threshold, 0}, point{z.upper, 1});
    if (left > least) lines.above[1] = detail::line_above(1 / left, point{z.lower, 0}, point{threshold, 1});
    auto& better = right > left ? lines.below : lines.above;
    std::swap(better[0], better[1]);
    return lines;
  }

  [[nodiscard]] double split(interval z) const noexcept { return detail::cut_at_jump(threshold, z); }
  [[nodiscard]] static interval slopes(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] double jump(interval z) const noexcept { return range(z).width(); }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return 0; }
};

}  // namespace rlverif
