#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// z above zero, and `slope` times z below. Any finite slope will do: -1 gives the absolute value.
struct leaky_relu {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = true;
  double slope = 0.01F;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return z < 0 ? static_cast<Scalar>(slope) * z : z;
  }
  [[nodiscard]] double derivative(double z) const noexcept { return z > 0 ? 1 : slope; }

  [[nodiscard]] interval range(interval z) const noexcept {
    if (z.lower >= 0) return z;
    const interval left = slope * interval{z.lower, std::min(z.upper, 0.0)};
    return z.upper <= 0 ? left : hull(left, {0, z.upper});
  }

  [[nodiscard]] std::optional<linear_bound> piece(interval z) const noexcept {
    if (z.upper <= 0) return linear_bound{slope, 0};
    if (z.lower >= 0 || slope == 1) return linear_bound{1, 0};
    return std::nullopt;
  }

  [[nodiscard]] relaxation relax(interval z) const noexcept {
    if (const auto exact = piece(z)) return {{*exact, *exact}, {*exact, *exact}};
    const detail::graph_point from{z.lower, range(z.lower)};
    const detail::graph_point to{z.upper, z.upper};
    const bool right = z.upper > -z.lower;
    const std::array<linear_bound, 2> sides{{{right ? 1 : slope, 0}, {right ? slope : 1, 0}}};
    const double across = detail::chord_slope(from, to);
    const linear_bound chord = slope < 1 ? detail::line_above(across, from, to) : detail::line_below(across, from, to);
    return slope < 1 ? relaxation{sides, {chord, chord}} : relaxation{{chord, chord}, sides};
  }

  [[nodiscard]] static double split(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] double execution_error(interval z) const noexcept {
    return z.lower >= 0 ? 0 : detail::accumulated_error<float>(2) * std::abs(slope * z.lower) + 0x1p-126;
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {slope}; }
  [[nodiscard]] bool valid() const noexcept { return std::isfinite(slope); }
  [[nodiscard]] interval slopes(interval z) const noexcept {
    const auto exact = piece(z);
    return exact ? exact->slope : hull(slope, 1);
  }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return slope * z + (1 - S{slope}) * max(z, S{0});
  }
};

}  // namespace rlverif
