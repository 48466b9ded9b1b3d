#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct softsign_shape {
  static constexpr std::string_view name = "softsign";
  static constexpr bool increasing = true;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return z / (1 + std::abs(z));
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return z / (1 + max(z, -z));
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }

  [[nodiscard]] static curvature form() noexcept { return {.bends = {0, infinity}, .convex = {true, false}}; }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept {
    return {z, z / (1 + std::abs(z)), square(1 / (1 + std::abs(z)))};
  }
  [[nodiscard]] static interval limits() noexcept { return {-1, 1}; }

  /// A product with the reciprocal gives 0 once that is flushed.
  [[nodiscard]] static double execution_error(interval z) noexcept { return z.magnitude() < 1e30 ? library_error : 2; }
};

}  // namespace detail

/// z / (1 + |z|).
using softsign = detail::curved<detail::softsign_shape>;

}  // namespace rlverif
