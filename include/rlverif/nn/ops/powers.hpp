#pragma once

#include <array>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <rlverif/sets/functions.hpp>
#include <string_view>

namespace rlverif {

/// z times z. Its name leaves `square` to the function.
struct square_activation {
  static constexpr std::string_view name = "square_activation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return z * z;
  }
  [[nodiscard]] static double derivative(double z) noexcept { return 2 * z; }
  [[nodiscard]] static interval range(interval z) noexcept { return square(z); }
  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }

  /// The tangent at t is 2 t z - t^2, and the chord (l + u) z - l u, whose slope is rounded.
  [[nodiscard]] static relaxation relax(interval z) noexcept {
    const double pad = square(z.magnitude()) * 0x1p-50 + 0x1p-1000;
    const auto tangent = [&](double at) { return linear_bound{2 * at, -at * at - pad}; };
    const linear_bound chord{z.lower + z.upper, pad - z.lower * z.upper};
    return {{tangent(z.middle()), tangent(z.lower)}, {chord, chord}};
  }

  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return z.magnitude() < 1e19 ? detail::accumulated_error<float>(2) * square(z.magnitude()) + 0x1p-125
                                : detail::infinity;
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return 2 * z; }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return square(z);
  }
};

/// 1 / z. Where z may be zero its range is the whole line, and nothing is proved of the network there.
struct reciprocal_activation {
  static constexpr std::string_view name = "reciprocal_activation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return 1 / z;
  }
  [[nodiscard]] static double derivative(double z) noexcept { return -1 / (z * z); }
  [[nodiscard]] static interval slope_at(double z) noexcept { return -1 / square(interval{z}); }
  [[nodiscard]] static interval range(interval z) noexcept { return 1 / z; }
  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }

  [[nodiscard]] static relaxation relax(interval z) noexcept {
    if (z.upper < 0) {
      const auto [below, above] = relax(-z);
      const auto mirrored = [](linear_bound bound) { return linear_bound{bound.slope, -bound.offset}; };
      return {{mirrored(above[0]), mirrored(above[1])}, {mirrored(below[0]), mirrored(below[1])}};
    }
    if (z.lower > 1e-100) return detail::relax_convex(reciprocal_activation{}, z);
    return detail::level_lines(range(z));
  }

  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept {
    const double most = range(z).magnitude();
    return most < 1e37 ? detail::library_error * most + 0x1p-125 : detail::infinity;
  }

  [[nodiscard]] static bool defined(interval z) noexcept { return z.lower > 0 || z.upper < 0; }
  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return -1 / square(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return 1 / z;
  }
};

}  // namespace rlverif
