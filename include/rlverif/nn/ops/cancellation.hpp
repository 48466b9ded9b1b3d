#pragma once

#include <array>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// Zero, to within `share` times z squared as executed. Of a constant it is a plain allowance. Otherwise it stands for
/// what a runtime loses when it adds z^2 and takes it off again, as a normalisation does that computes a variance as
/// the mean square less the squared mean.
struct cancellation {
  static constexpr std::string_view name = "cancellation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = true;
  double share = 0;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar /*z*/) const noexcept {
    return 0;
  }
  template <class S>
  [[nodiscard]] static S formula(const S& /*z*/) {
    return S{0};
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {share}; }
  [[nodiscard]] bool valid() const noexcept { return share >= 0 && share < detail::infinity; }

  [[nodiscard]] static double derivative(double /*z*/) noexcept { return 0; }
  [[nodiscard]] static interval range(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return linear_bound{0, 0}; }
  [[nodiscard]] static relaxation relax(interval /*z*/) noexcept { return detail::level_lines(0); }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static interval slopes(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  [[nodiscard]] double execution_error(interval z) const noexcept {
    return z.magnitude() < 1e18 ? share * square(z.magnitude()) : detail::infinity;
  }
};

}  // namespace rlverif
