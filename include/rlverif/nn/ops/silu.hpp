#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/curved.hpp>
#include <rlverif/nn/ops/sigmoid.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

/// z times the sigmoid of `inner`, whose derivative is `inner_slope`.
[[nodiscard]] inline curve_point sigmoid_gated(double z, double inner, double inner_slope) noexcept {
  const double decay = std::exp(-std::abs(inner));
  const double larger = 1 / (1 + decay);
  const double gate = inner < 0 ? decay * larger : larger;
  return {z, z * gate, decay == 0 ? gate : gate + z * inner_slope * decay * larger * larger};
}

struct silu_shape {
  static constexpr std::string_view name = "silu";
  static constexpr bool increasing = false;
  static constexpr bool takes_packs = true;
  double beta = 1;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    using std::exp;
    return z / (number_as<Scalar>(1) + exp(number_as<Scalar>(-beta) * z));
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return z * sigmoid::formula(beta * z);
  }

  [[nodiscard]] constexpr std::array<double, 1> parameters() const noexcept { return {beta}; }
  [[nodiscard]] bool valid() const noexcept { return beta >= 1e-6 && beta <= 1e6; }

  /// It bends where t tanh(t / 2) = 2, for t = beta z.
  [[nodiscard]] curvature form() const noexcept {
    const double bend = 2.3993572805154675 / beta;
    return {.bends = {-bend, bend}, .convex = {false, true, false}, .scale = 1};
  }
  [[nodiscard]] curve_point point(double z, std::size_t /*part*/) const noexcept {
    return sigmoid_gated(z, beta * z, beta);
  }
  [[nodiscard]] double turn() const noexcept { return -1.278464542761074 / beta; }
  [[nodiscard]] interval limits() const noexcept { return {-0.2785 / beta, infinity}; }
  [[nodiscard]] static double execution_error(interval z) noexcept { return gated_error(z, 1.25); }
};

}  // namespace detail

/// z times the sigmoid of `beta` z, also called swish (Elfwing et al., 2018). `silu{1.702}` is QuickGELU.
using silu = detail::curved<detail::silu_shape>;

}  // namespace rlverif
