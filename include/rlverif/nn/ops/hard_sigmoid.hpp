#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/clip.hpp>
#include <string_view>

namespace rlverif {

/// `alpha` z + `beta`, held between 0 and 1. The defaults are ONNX's; PyTorch has an alpha of 1/6.
struct hard_sigmoid {
  static constexpr std::string_view name = "hard_sigmoid";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;  ///< Its kinks are not doubles, so no cut leaves two exact lines.
  double alpha = 0.2F;
  double beta = 0.5;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return unit(static_cast<Scalar>(alpha) * z + static_cast<Scalar>(beta));
  }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    return unit.formula(alpha * z + beta);
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {alpha, beta}; }
  [[nodiscard]] bool valid() const noexcept { return std::abs(alpha) <= 1e6 && std::abs(beta) <= 1e6; }

  [[nodiscard]] double derivative(double z) const noexcept { return alpha * unit.derivative(alpha * z + beta); }
  [[nodiscard]] interval range(interval z) const noexcept { return unit.range(inner(z)); }
  [[nodiscard]] interval slopes(interval z) const noexcept { return alpha * unit.slopes(inner(z)); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }

  [[nodiscard]] std::optional<linear_bound> piece(interval z) const noexcept {
    const auto exact = unit.piece(inner(z));
    return exact && exact->slope == 1 ? linear_bound{alpha, beta} : exact;
  }

  [[nodiscard]] relaxation relax(interval z) const noexcept {
    if (const auto exact = piece(z)) return {{*exact, *exact}, {*exact, *exact}};
    relaxation lines = unit.relax(inner(z));
    const auto offsets = [&](linear_bound& line) {
      const interval given = line.slope;
      line.slope *= alpha;
      return given * beta + line.offset + (given * alpha - line.slope) * z;
    };
    for (linear_bound& line : lines.below) line.offset = offsets(line).lower;
    for (linear_bound& line : lines.above) line.offset = offsets(line).upper;
    return lines;
  }

  [[nodiscard]] double split(interval z) const noexcept {
    const double kink = (unit.split(inner(z)) - beta) / alpha;
    return z.lower < kink && kink < z.upper ? kink : z.middle();
  }

  /// Six roundings, of terms that matter only while their sum is near the unit range.
  [[nodiscard]] double execution_error(interval /*z*/) const noexcept {
    return detail::accumulated_error<float>(6) * (2 + 2 * std::abs(beta));
  }

 private:
  static constexpr clip unit{0, 1};
  [[nodiscard]] interval inner(interval z) const noexcept { return alpha * z + beta; }
};

}  // namespace rlverif
