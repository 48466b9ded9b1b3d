#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct arc_tangent_shape {
  static constexpr std::string_view name = "arc_tangent";
  static constexpr bool increasing = true;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::atan(z);
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }

  [[nodiscard]] static curvature form() noexcept { return {.bends = {0, infinity}, .convex = {true, false}}; }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    return {z, std::atan(z), square(1 / std::hypot(1.0, z))};
  }
  [[nodiscard]] static interval limits() noexcept { return {-1.5708, 1.5708}; }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return library_error; }
};

}  // namespace detail

/// The inverse of the tangent.
using arc_tangent = detail::curved<detail::arc_tangent_shape>;

}  // namespace rlverif
