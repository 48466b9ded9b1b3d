#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct hard_swish_shape {
  static constexpr std::string_view name = "hard_swish";
  static constexpr bool increasing = false;
  double slope = 1.0 / 6;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return z * std::clamp(static_cast<Scalar>(slope) * z + Scalar{0.5}, Scalar{0}, Scalar{1});
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return z * min(max(slope * z + 0.5, S{0}), S{1});
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {slope}; }
  [[nodiscard]] bool valid() const noexcept { return slope >= 1e-6 && slope <= 1e6; }

  /// Two lines with a parabola between them. A kink is misplaced by one rounding, which `scale` covers.
  [[nodiscard]] curvature form() const noexcept {
    return {.bends = {-0.5 / slope, 0.5 / slope}, .convex = {false, true, false}, .scale = 1};
  }
  [[nodiscard]] curve_point point(double z, std::size_t part) const noexcept {
    if (part == 1) return {z, z * (slope * z + 0.5), 2 * slope * z + 0.5};
    return part == 0 ? curve_point{z, 0, 0} : curve_point{z, z, 1};
  }
  [[nodiscard]] double turn() const noexcept { return -0.25 / slope; }
  [[nodiscard]] interval limits() const noexcept { return {-0.0626 / slope, infinity}; }
  [[nodiscard]] std::optional<linear_bound> straight(interval z) const noexcept {
    const double kink = 0.5 / slope * (1 + 0x1p-50);
    if (z.upper <= -kink) return linear_bound{0, 0};
    return z.lower >= kink ? std::optional{linear_bound{1, 0}} : std::nullopt;
  }

  /// Eight roundings. Well below the first kink the gate is exactly 0 however it is computed.
  [[nodiscard]] double execution_error(interval z) const noexcept {
    return z.upper < -0.6 / slope ? 0 : gated_error({std::max(z.lower, -0.6 / slope), z.upper}, 0.25);
  }
};

}  // namespace detail

/// z times (`slope` z + 1/2, held between 0 and 1) (Howard et al., 2019).
using hard_swish = detail::curved<detail::hard_swish_shape>;

}  // namespace rlverif
