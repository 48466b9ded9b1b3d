#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/sigmoid.hpp>
#include <string_view>

// Softmax is exp(z - L), where L = log(sum of exp(z)) is built pair by pair from log(e^a + e^b) = b + softplus(a - b).
// Both functions are convex, and neither overflows however large the scores are.
namespace rlverif {

/// Turns a whole layer into probabilities. An `mlp` takes it like an activation; for a network see `with_softmax`.
struct softmax {};

/// The same for the logarithms of the probabilities.
struct log_softmax {};

/// log(1 + exp(z)).
struct softplus {
  static constexpr std::string_view name = "softplus";
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = false;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::max(z, Scalar{0}) + std::log1p(std::exp(-std::abs(z)));
  }
  [[nodiscard]] static double derivative(double z) noexcept { return sigmoid{}(z); }
  [[nodiscard]] static interval slope_at(double z) noexcept { return sigmoid::range(z); }

  [[nodiscard]] static interval range(interval z) noexcept {
    return intersection({0, detail::infinity}, {detail::around_computed(softplus{}(z.lower)).lower,
                                                detail::around_computed(softplus{}(z.upper)).upper});
  }

  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }
  [[nodiscard]] static relaxation relax(interval z) noexcept { return detail::relax_convex(softplus{}, z); }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return detail::library_error * (1 + std::max(z.upper, 0.0));
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return sigmoid::range(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return log(1 + exp(z));
  }
};

/// exp(z).
struct exponential_activation {
  static constexpr std::string_view name = "exponential_activation";
  static constexpr bool increasing = true;
  static constexpr bool piecewise_linear = false;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return std::exp(z);
  }
  [[nodiscard]] static double derivative(double z) noexcept { return std::exp(z); }
  [[nodiscard]] static interval slope_at(double z) noexcept { return range(z); }

  [[nodiscard]] static interval range(interval z) noexcept {
    return intersection(
        {z.lower >= 0 ? 1.0 : 0.0, z.upper <= 0 ? 1 : detail::infinity},
        {detail::around_computed(std::exp(z.lower)).lower, detail::around_computed(std::exp(z.upper)).upper});
  }

  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }
  [[nodiscard]] static relaxation relax(interval z) noexcept {
    return detail::relax_convex(exponential_activation{}, z);
  }
  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return z.upper < 88 ? detail::library_error * std::exp(z.upper) + 0x1p-120 : detail::infinity;
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return range(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return exp(z);
  }
};

}  // namespace rlverif
