#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/stats/binomial.hpp>

namespace rlverif::detail {

/// The t for which Student's distribution has the probability `confidence` between -t and t. That probability is a
/// finite series in the angle atan(t / sqrt(freedom)) (Abramowitz and Stegun, 26.7.3 and 26.7.4).
[[nodiscard]] inline double student_quantile(double confidence, std::size_t freedom) noexcept {
  const auto within = [&](double angle) {
    const double cos_angle = std::cos(angle);
    double sum = 0;
    double term = freedom % 2 == 0 ? 1 : cos_angle;
    for (std::size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
      sum += term;
      term *= cos_angle * cos_angle * static_cast<double>(power + 1) / static_cast<double>(power + 2);
    }
    return freedom % 2 == 0 ? std::sin(angle) * sum : (angle + std::sin(angle) * sum) * 2 / std::numbers::pi;
  };
  const double angle = edge_of(0, std::numbers::pi / 2, [&](double x) { return within(x) < confidence; });
  return std::sqrt(static_cast<double>(freedom)) * std::tan(angle);
}

}  // namespace rlverif::detail
