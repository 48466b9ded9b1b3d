#pragma once

#include <array>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// No activation.
struct identity {
  static constexpr std::string_view name = "identity";
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = true;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return z;
  }
  [[nodiscard]] static double derivative(double /*z*/) noexcept { return 1; }
  [[nodiscard]] static interval range(interval z) noexcept { return z; }
  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return linear_bound{1, 0}; }
  [[nodiscard]] static relaxation relax(interval /*z*/) noexcept { return {{{{1, 0}, {1, 0}}}, {{{1, 0}, {1, 0}}}}; }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval /*z*/) noexcept { return 0; }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval /*z*/) noexcept { return 1; }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return z;
  }
};

}  // namespace rlverif
