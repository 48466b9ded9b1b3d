#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <rlverif/nn/ops/selu.hpp>
#include <string_view>

namespace rlverif {

/// z above zero, and `scale` times (exp(z) - 1) below. The scale must be above 0; `selu` takes any.
struct elu {
  static constexpr std::string_view name = "elu";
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
  [[nodiscard]] relaxation relax(interval z) const noexcept {
    return scale <= 1 ? detail::relax_convex(*this, z) : selu{scale, 1}.relax(z);
  }
  [[nodiscard]] static double split(interval z) noexcept { return z.upper > 0 && z.lower < 0 ? 0 : z.middle(); }
  [[nodiscard]] double execution_error(interval z) const noexcept {
    return z.lower >= 0 ? 0 : detail::library_error * std::max(scale, 1.0);
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {scale}; }
  [[nodiscard]] bool valid() const noexcept { return scale > 0 && std::isfinite(scale); }
  [[nodiscard]] interval slopes(interval z) const noexcept { return z.lower >= 0 ? 1 : selu{scale, 1}.slopes(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return max(z, S{0}) + scale * (exp(min(z, S{0})) - 1);
  }
};

}  // namespace rlverif
