#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct logarithm_shape {
  static constexpr std::string_view name = "logarithm_activation";
  static constexpr bool increasing = true;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::log(z);
  }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return log(z);
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static bool defined(interval z) noexcept { return z.lower > 0; }

  [[nodiscard]] static curvature form() noexcept { return {}; }
  [[nodiscard]] static curve_point point(double z, std::size_t /*part*/) noexcept { return {z, std::log(z), 1 / z}; }
  [[nodiscard]] static interval limits() noexcept { return interval::whole(); }

  /// A subnormal number may count as zero.
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return z.lower >= 0x1p-126 ? library_error * (1 + std::max(-std::log(z.lower), std::log(z.upper))) : infinity;
  }
};

}  // namespace detail

/// The natural logarithm, of positive numbers.
using logarithm_activation = detail::curved<detail::logarithm_shape>;

}  // namespace rlverif
