#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <optional>
#include <rlverif/nn/ops/identity.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

inline constexpr double largest_half = 65504;
inline constexpr double least_normal_half = 0x1p-14;

/// The distance between float16 numbers of this size.
[[nodiscard]] inline double half_spacing(double size) noexcept {
  return std::ldexp(1.0, std::ilogb(std::clamp(size, least_normal_half, largest_half)) - 10);
}

/// The nearest float16 number, the even one at a tie.
[[nodiscard]] inline double nearest_half(double x) noexcept {
  if (!std::isfinite(x)) return x;
  const double spacing = half_spacing(std::abs(x));
  const double rounded = std::nearbyint(x / spacing) * spacing;
  return std::abs(rounded) > largest_half ? std::copysign(infinity, x) : rounded;
}

}  // namespace detail

/// A place where an execution may round to float16. Over the reals it is the identity.
struct half_rounding {
  static constexpr std::string_view name = "half_rounding";
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = true;
  double applied = 1;  ///< 1 if our own float32 execution rounds here, and 0 if it does not. Proofs cover both.

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::same_as<Scalar, float> && applied == 1 ? static_cast<Scalar>(detail::nearest_half(z)) : z;
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return z;
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {applied}; }
  [[nodiscard]] bool valid() const noexcept { return applied == 0 || applied == 1; }

  [[nodiscard]] static double derivative(double /*z*/) noexcept { return 1; }
  [[nodiscard]] static interval range(interval z) noexcept { return z; }
  [[nodiscard]] static std::optional<linear_bound> piece(interval z) noexcept { return identity::piece(z); }
  [[nodiscard]] static relaxation relax(interval z) noexcept { return identity::relax(z); }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static interval slopes(interval /*z*/) noexcept { return 1; }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }

  /// Half a spacing, or all of a subnormal number that is flushed.
  [[nodiscard]] static double execution_error(interval z) noexcept {
    const interval size = abs(z);
    if (!(size.upper <= detail::largest_half)) return detail::infinity;
    const double flushed = size.lower < detail::least_normal_half ? std::min(size.upper, detail::least_normal_half) : 0;
    const bool exact = z.lower == z.upper && detail::nearest_half(z.lower) == z.lower;
    return std::max(flushed, exact ? 0 : detail::half_spacing(size.upper) / 2);
  }
};

}  // namespace rlverif
