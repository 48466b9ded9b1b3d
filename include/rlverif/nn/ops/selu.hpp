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

struct selu_shape {
  static constexpr std::string_view name = "selu";
  static constexpr bool increasing = false;
  double alpha = 1.67326319217681884765625;
  double gamma = 1.05070102214813232421875;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return static_cast<Scalar>(gamma) * (z < 0 ? static_cast<Scalar>(alpha) * std::expm1(z) : z);
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return gamma * (max(z, S{0}) + alpha * (exp(min(z, S{0})) - 1));
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {alpha, gamma}; }
  [[nodiscard]] bool valid() const noexcept { return std::abs(alpha) <= 1e6 && gamma > 0 && gamma <= 1e6; }

  [[nodiscard]] curvature form() const noexcept { return {.bends = {0, infinity}, .convex = {alpha > 0, false}}; }
  [[nodiscard]] curve_point point(double z, std::size_t part) const noexcept {
    if (part > 0) return {z, gamma * z, gamma};
    return {z, gamma * alpha * std::expm1(z), gamma * alpha * std::exp(z)};
  }
  [[nodiscard]] static double turn() noexcept { return 0; }  ///< Only if alpha is negative.
  [[nodiscard]] interval limits() const noexcept {
    return {std::min(-gamma * alpha * (1 + curve_error), 0.0), infinity};
  }
  [[nodiscard]] std::optional<linear_bound> straight(interval z) const noexcept {
    return z.lower >= 0 ? std::optional{linear_bound{gamma, 0}} : std::nullopt;
  }

  [[nodiscard]] double execution_error(interval z) const noexcept {
    if (!(gamma * z.upper < 1e38)) return infinity;
    const double left = z.lower < 0 ? 1.25 * library_error * std::abs(alpha) : 0;
    return gamma * std::max(left, accumulated_error<float>(2) * z.upper) + 0x1p-100;
  }
};

}  // namespace detail

/// `gamma` z above zero, and `gamma` `alpha` (exp(z) - 1) below (Klambauer et al., 2017). The defaults are ONNX's.
using selu = detail::curved<detail::selu_shape>;

}  // namespace rlverif
