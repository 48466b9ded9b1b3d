#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <rlverif/nn/activations/relaxation.hpp>

namespace rlverif {

/// z above zero, and `scale` times (exp(z) - 1) below. The scale must be above 0 and at most 1, which makes it convex.
struct elu {
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = false;
  double scale = 1;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return z < 0 ? static_cast<Scalar>(scale) * std::expm1(z) : z;
  }
  [[nodiscard]] double derivative(double z) const noexcept { return z < 0 ? scale * std::exp(z) : 1; }
  [[nodiscard]] interval slope_at(double z) const noexcept {
    return z < 0 ? detail::around_computed(derivative(z)) : 1;
  }

  [[nodiscard]] interval range(interval z) const noexcept {
    const auto at = [&](double end) { return end < 0 ? detail::around_computed((*this)(end)) : end; };
    return {std::max(at(z.lower).lower, -scale), at(z.upper).upper};
  }

  [[nodiscard]] static std::optional<linear_bound> piece(interval z) noexcept {
    return z.lower >= 0 ? std::optional{linear_bound{1, 0}} : std::nullopt;
  }
  [[nodiscard]] relaxation relax(interval z) const noexcept { return detail::relax_convex(*this, z); }
  [[nodiscard]] static double split(interval z) noexcept { return z.upper > 0 && z.lower < 0 ? 0 : z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept { return z.lower >= 0 ? 0 : detail::library_error; }
};

}  // namespace rlverif
