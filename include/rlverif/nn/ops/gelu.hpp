#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/nn/ops/curved.hpp>
#include <rlverif/nn/ops/silu.hpp>
#include <string_view>

// A graph that spells GELU out has its constants in float32, so they are parameters here.
namespace rlverif {
namespace detail {

struct gelu_shape {
  static constexpr std::string_view name = "gelu";
  static constexpr bool increasing = false;
  static constexpr bool takes_packs = true;
  double scale = std::numbers::sqrt2 / 2;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    using std::erf;
    return number_as<Scalar>(0.5) * z * (number_as<Scalar>(1) + erf(number_as<Scalar>(scale) * z));
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {scale}; }
  [[nodiscard]] bool valid() const noexcept { return scale >= 1e-6 && scale <= 1e6; }

  [[nodiscard]] curvature form() const noexcept {
    return {.bends = {-1 / scale, 1 / scale}, .convex = {false, true, false}, .scale = 1};
  }
  [[nodiscard]] curve_point point(double z, std::size_t /*part*/) const noexcept {
    const double t = scale * z;
    const double gate = std::erfc(-t) / 2;
    return {z, z * gate, gate + t * std::exp(-t * t) * std::numbers::inv_sqrtpi};
  }
  [[nodiscard]] double turn() const noexcept { return -0.5315968851493932 / scale; }
  [[nodiscard]] interval limits() const noexcept { return {-0.1202 / scale, infinity}; }
  [[nodiscard]] static double execution_error(interval z) noexcept { return gated_error(z, 1.25); }
};

struct gelu_tanh_shape {
  static constexpr std::string_view name = "gelu_tanh";
  static constexpr bool increasing = false;
  static constexpr bool takes_packs = true;
  static constexpr double usual_linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double usual_cubic = 0.044715 * usual_linear;
  double linear = usual_linear;
  double cubic = usual_cubic;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    using std::exp;
    const Scalar inner = z * (number_as<Scalar>(-2 * linear) + number_as<Scalar>(-2 * cubic) * z * z);
    return z / (number_as<Scalar>(1) + exp(inner));
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return 0.5 * z * (1 + tanh(z * (linear + cubic * square(z))));
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {linear, cubic}; }
  [[nodiscard]] bool valid() const noexcept {
    return std::abs(linear / usual_linear - 1) <= 1e-6 && std::abs(cubic / usual_cubic - 1) <= 4e-6;
  }

  /// Valid parameters move a bend by less than 3e-6, and the third derivative is below 1 there.
  [[nodiscard]] static curvature form() noexcept {
    constexpr double bend = 1.4185040087908283;
    return {.bends = {-bend, bend}, .convex = {false, true, false}, .scale = 1, .doubt = 1e-11};
  }
  [[nodiscard]] curve_point point(double z, std::size_t /*part*/) const noexcept {
    return sigmoid_gated(z, 2 * z * (linear + cubic * z * z), 2 * linear + 6 * cubic * z * z);
  }
  [[nodiscard]] static double turn() noexcept { return -0.7524614220710163; }
  [[nodiscard]] static interval limits() noexcept { return {-0.1701, infinity}; }

  /// The cube may come from a library's power, and must not overflow.
  [[nodiscard]] static double execution_error(interval z) noexcept { return gated_error(z, 1.5, 1e12); }
};

}  // namespace detail

/// z (1 + erf(`scale` z)) / 2 (Hendrycks and Gimpel, 2016).
using gelu = detail::curved<detail::gelu_shape>;

/// z (1 + tanh(`linear` z + `cubic` z^3)) / 2. The two may differ from the usual numbers only in the sixth digit.
using gelu_tanh = detail::curved<detail::gelu_tanh_shape>;

}  // namespace rlverif
