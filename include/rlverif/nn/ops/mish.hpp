#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

/// With e = exp(z) and n = e (e + 2), the gate is n / (n + 2).
struct mish_shape {
  static constexpr std::string_view name = "mish";
  static constexpr bool increasing = false;
  static constexpr bool takes_packs = true;
  static constexpr double saturated = 30;  ///< From here on the gate is within 1e-25 of 1.

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    using std::exp, std::min;
    const auto two = number_as<Scalar>(2);
    const Scalar e = exp(min(z, number_as<Scalar>(saturated)));
    const Scalar n = e * (e + two);
    return z * (n / (n + two));
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return z * tanh(log(1 + exp(z)));
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }

  [[nodiscard]] static curvature form() noexcept {
    return {.bends = {-2.2563763963607931, 1.4905711794854284}, .convex = {false, true, false}, .scale = 1};
  }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    if (z > saturated) return {z, z, 1};
    const double e = std::exp(z);
    const double n = e * (e + 2);
    const double gate = n / (n + 2);
    return {z, z * gate, gate + z * (4 * e * (e + 1) / square(n + 2))};
  }
  [[nodiscard]] static double turn() noexcept { return -1.1924312145154952; }
  [[nodiscard]] static interval limits() noexcept { return {-0.3089, infinity}; }

  /// The softplus is off by (1 + z) library errors, of which the tanh passes on at most 1.2, and adds one of its own.
  [[nodiscard]] static double execution_error(interval z) noexcept { return gated_error(z, 2.5); }
};

}  // namespace detail

/// z tanh(softplus(z)) (Misra, 2019).
using mish = detail::curved<detail::mish_shape>;

}  // namespace rlverif
