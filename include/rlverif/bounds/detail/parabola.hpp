#pragma once

#include <algorithm>
#include <cmath>
#include <rlverif/sets/functions.hpp>

namespace rlverif::detail {

/// Near a middle m, f(m + t) is within `error` of value + slope t + bow t^2, and lies in `image`.
struct parabola {
  double value = 0, slope = 0, bow = 0, error = 0;
  interval image;
};

/// The parabola for tanh on m +- r, from its computed values at m - r, m and m + r.
///
/// The one through those points is off by f'''(z) / 6 * t (t^2 - r^2) for some z. That cubic is at most 0.385 r^3, and
/// within r^3 / 4 of -r^2 t / 4.
[[nodiscard]] inline parabola tanh_parabola(double m, double r, double left, double middle, double right) noexcept {
  // Of the three values and their places, which the parabola magnifies by at most 1.25, and of the sums here.
  const double rounding = 0x1p-45 + (std::abs(m) + r) * 0x1p-50;
  const auto third = [](double squared) { return (1 - squared) * (squared - 1.0 / 3); };  // Over 6, by tanh^2.
  const double least = left < 0 && right > 0 ? 0 : std::min(left * left, right * right);
  const double most = std::max(left * left, right * right);
  const double low = std::min(third(least), third(most));
  const double high = third(std::clamp(2.0 / 3, least, most));
  const double cubic = (low + high) / 2;
  return {.value = middle,
          .slope = (right - left) / (2 * r) - cubic * r * r / 4,
          .bow = (right + left - 2 * middle) / (2 * r * r),
          .error = (std::abs(cubic) / 4 + 0.385 * (high - low) / 2 + 4 * rounding) * r * r * r + rounding,
          .image = {std::max(left - rounding, -1.0), std::min(right + rounding, 1.0)}};
}

}  // namespace rlverif::detail
