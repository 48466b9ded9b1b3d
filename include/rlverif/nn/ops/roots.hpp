#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct root_shape {
  static constexpr std::string_view name = "root_activation";
  static constexpr bool increasing = true;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::sqrt(z);
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return sqrt(z);
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static bool defined(interval z) noexcept { return z.lower >= 0; }

  [[nodiscard]] static curvature form() noexcept { return {}; }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    const double root = std::sqrt(std::abs(z));
    return {z, root, 0.5 / root};
  }
  [[nodiscard]] static interval limits() noexcept { return {0, infinity}; }

  /// Vector units refine an estimate, and may flush a subnormal number, whose root is below 2^-63.
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return defined(z) ? library_error * std::sqrt(z.upper) + 0x1p-63 : infinity;
  }
};

struct reciprocal_root_shape {
  static constexpr std::string_view name = "reciprocal_root";
  static constexpr bool increasing = false;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return 1 / std::sqrt(z);
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return 1 / sqrt(z);
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static bool defined(interval z) noexcept { return z.lower > 0; }

  [[nodiscard]] static curvature form() noexcept { return {.convex = {true}, .doubt = 0x1p-1000}; }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    const double value = 1 / std::sqrt(z);
    return {z, value, -0.5 * value / z};
  }
  [[nodiscard]] static interval limits() noexcept { return {0, infinity}; }

  /// It covers a library's root and then its reciprocal.
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return z.lower >= 0x1p-126 ? 2 * library_error / std::sqrt(z.lower) : infinity;
  }
};

struct power_shape {
  static constexpr std::string_view name = "power_activation";
  static constexpr bool increasing = false;
  double exponent = 3;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return static_cast<Scalar>(std::pow(double{z}, exponent));
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    if (!whole()) return exp(exponent * log(z));
    S product = z;
    for (int i = 1; i < std::abs(exponent); ++i) product = product * z;
    return exponent > 0 ? product : 1 / product;
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {exponent}; }
  [[nodiscard]] bool valid() const noexcept { return std::abs(exponent) >= 1e-6 && std::abs(exponent) <= 64; }
  [[nodiscard]] bool defined(interval z) const noexcept {
    return exponent > 0 ? whole() || z.lower >= 0 : z.lower > 0 || (whole() && z.upper < 0);
  }

  [[nodiscard]] curvature form() const noexcept {
    return {.bends = {0, infinity}, .convex = {even(), exponent < 0 || exponent > 1}, .doubt = 0x1p-1000};
  }
  [[nodiscard]] curve_point point(double z, std::size_t /*part*/) const noexcept {
    // exponent - 1 may round, and the power would magnify that.
    const double value = std::pow(z, exponent);
    const bool tiny = std::abs(value) < 0x1p-1000;
    return {z, value, exponent * (tiny ? std::pow(z, exponent - 1) : value / z)};
  }
  [[nodiscard]] static double turn() noexcept { return 0; }
  [[nodiscard]] interval limits() const noexcept { return {whole() && !even() ? -infinity : 0, infinity}; }

  /// It may be computed as exp(exponent log z), whose relative error grows with the exponent of the result.
  [[nodiscard]] double execution_error(interval z) const noexcept {
    const interval size = abs(z);
    if (!defined(z) || (exponent < 0 && size.lower < 0x1p-126)) return infinity;
    const double most = std::pow(exponent > 0 ? size.upper : size.lower, exponent) + 0x1p-126;
    const double flushed = exponent > 0 ? std::pow(0x1p-126, exponent) : 0;
    const double relative = library_error * (2 + std::abs(exponent) + std::abs(std::log(most)));
    return most < 1e37 ? relative * most + flushed + 0x1p-125 : infinity;
  }

 private:
  [[nodiscard]] bool whole() const noexcept { return exponent == std::trunc(exponent); }
  [[nodiscard]] bool even() const noexcept { return std::fmod(exponent, 2) == 0; }
};

}  // namespace detail

/// The square root, of numbers that are not negative.
using root_activation = detail::curved<detail::root_shape>;

/// 1 / sqrt(z), of positive numbers.
using reciprocal_root = detail::curved<detail::reciprocal_root_shape>;

/// z to a constant `exponent`, which is not 0 and at most 64 in size. Only a whole exponent takes a negative z.
using power_activation = detail::curved<detail::power_shape>;

}  // namespace rlverif
