#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// 1 / (1 + exp(-z)).
struct sigmoid {
  static constexpr std::string_view name = "sigmoid";
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = false;
  static constexpr double centre = 0.5;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    const Scalar decay = std::exp(-std::abs(z));
    return (z < 0 ? decay : 1) / (1 + decay);
  }

  [[nodiscard]] static double derivative(double z) noexcept {
    const double decay = std::exp(-std::abs(z));
    return decay / ((1 + decay) * (1 + decay));
  }
  [[nodiscard]] static interval slope_at(double z) noexcept { return detail::around_computed(derivative(z)); }

  [[nodiscard]] static interval range(interval z) noexcept {
    const interval left = detail::around_computed(sigmoid{}(z.lower));
    const interval right = z.upper == z.lower ? left : detail::around_computed(sigmoid{}(z.upper));
    return intersection({z.lower >= 0 ? 0.5 : 0.0, z.upper <= 0 ? 0.5 : 1.0}, {left.lower, right.upper});
  }

  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }
  [[nodiscard]] static relaxation relax(interval z) noexcept { return detail::s_curve<sigmoid>::relax(z); }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return detail::library_error; }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return detail::s_curve<sigmoid>::slopes(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return 0.5 + 0.5 * tanh(0.5 * z);
  }
};

}  // namespace rlverif
