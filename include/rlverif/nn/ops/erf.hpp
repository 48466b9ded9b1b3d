#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct erf_shape {
  static constexpr std::string_view name = "erf_activation";
  static constexpr bool increasing = true;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::erf(z);
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }

  [[nodiscard]] static curvature form() noexcept {
    return {.bends = {0, infinity}, .convex = {true, false}, .scale = 1};
  }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    return {z, std::erf(z), 2 * std::numbers::inv_sqrtpi * std::exp(-z * z)};
  }
  [[nodiscard]] static interval limits() noexcept { return {-1, 1}; }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return library_error; }
};

}  // namespace detail

/// The error function.
using erf_activation = detail::curved<detail::erf_shape>;

}  // namespace rlverif
