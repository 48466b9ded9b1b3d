#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// max(z, 0).
struct relu {
  static constexpr std::string_view name = "relu";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = true;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    using std::max;
    return max(z, Scalar(0));
  }
  [[nodiscard]] static double derivative(double z) noexcept { return z > 0 ? 1 : 0; }
  [[nodiscard]] static interval range(interval z) noexcept { return {std::max(z.lower, 0.0), std::max(z.upper, 0.0)}; }

  [[nodiscard]] static std::optional<linear_bound> piece(interval z) noexcept {
    if (z.upper <= 0) return linear_bound{0, 0};
    if (z.lower >= 0) return linear_bound{1, 0};
    return std::nullopt;
  }

  /// The triangle. Below, the side that leaves the smaller area comes first (Zhang et al., 2018).
  [[nodiscard]] static relaxation relax(interval z) noexcept {
    if (const auto exact = piece(z)) return {{*exact, *exact}, {*exact, *exact}};
    // The chord through the left end, steepened by more than the four roundings that made it.
    const double slope = z.upper / (z.upper - z.lower) * (1 + 0x1p-50) + 0x1p-1000;
    const linear_bound chord{slope, -slope * z.lower * (1 + 0x1p-51) + 0x1p-1000};
    const double nearer = z.upper > -z.lower ? 1 : 0;
    return {{{{nearer, 0}, {1 - nearer, 0}}}, {chord, chord}};
  }

  [[nodiscard]] static double split(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return 0; }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept {
    return {z.lower >= 0 && z.upper > 0 ? 1.0 : 0.0, z.upper <= 0 ? 0.0 : 1.0};
  }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return max(z, S{0});
  }
};

}  // namespace rlverif
