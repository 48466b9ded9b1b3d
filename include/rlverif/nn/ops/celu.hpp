#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/nn/ops/curved.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

struct celu_shape {
  static constexpr std::string_view name = "celu";
  static constexpr bool increasing = true;
  double alpha = 1;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return z < 0 ? static_cast<Scalar>(alpha) * std::expm1(z / static_cast<Scalar>(alpha)) : z;
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return max(z, S{0}) + alpha * (exp(min(z, S{0}) / S{alpha}) - 1);
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {alpha}; }
  [[nodiscard]] bool valid() const noexcept { return alpha >= 1e-6 && alpha <= 1e6; }

  [[nodiscard]] static curvature form() noexcept { return {.convex = {true}, .scale = 1}; }
  [[nodiscard]] curve_point point(double z, std::size_t /*part*/) const noexcept {
    return {z, (*this)(z), std::exp(std::min(z, 0.0) / alpha)};
  }
  [[nodiscard]] interval limits() const noexcept { return {-alpha, infinity}; }
  [[nodiscard]] static std::optional<linear_bound> straight(interval z) noexcept {
    return z.lower >= 0 ? std::optional{linear_bound{1, 0}} : std::nullopt;
  }

  /// ONNX defines it as alpha elu(z / alpha), which rounds above zero too.
  [[nodiscard]] double execution_error(interval z) const noexcept {
    if (!(z.magnitude() < 1e30)) return infinity;
    return std::max(1.25 * library_error * alpha, accumulated_error<float>(4) * z.upper);
  }
};

}  // namespace detail

/// z above zero, and `alpha` (exp(z / `alpha`) - 1) below (Barron, 2017).
using celu = detail::curved<detail::celu_shape>;

}  // namespace rlverif
