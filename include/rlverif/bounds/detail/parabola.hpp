#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/core/detail/pack.hpp>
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

/// A parabola and a line for tanh on a range that is too wide for Taylor's theorem. Both are from its Chebyshev series.
/// Their errors are measured at the nodes, and between those are bounded by the second derivative.
[[nodiscard]] inline std::array<parabola, 2> wide_tanh_fits(double m, double r) noexcept {
  constexpr std::size_t count = 16;
  static const std::array<double, count> nodes = [] {
    std::array<double, count> all{};
    for (std::size_t j = 0; j < count; ++j) all[j] = -std::cos(std::numbers::pi * static_cast<double>(j) / (count - 1));
    return all;
  }();
  constexpr double widest_gap = 0.21;
  constexpr double most_curvature = 0.77;
  std::array<double, count> values{};
  for (std::size_t j = 0; j < count; j += pack<double>::size)
    simd::tanh(m + r * load(&nodes[j])).store_unaligned(&values[j]);
  double slope = 0;
  double bow = 0;
  for (std::size_t j = 0; j < count; ++j) {
    const double weighted = values[j] * (j % (count - 1) == 0 ? 1.0 : 2.0) / (count - 1);
    slope += weighted * nodes[j];
    bow += weighted * (4 * nodes[j] * nodes[j] - 2);
  }
  const double rounding = 0x1p-44 + (std::abs(m) + r) * 0x1p-48;
  const double nearest =
      values[0] < 0 && values.back() > 0 ? 0 : std::min(std::abs(values[0]), std::abs(values.back()));
  const double curvature = std::min(most_curvature, 2 * (1 - nearest * nearest) + 4 * rounding) * r * r;
  const auto fit = [&](double second) {
    interval rest{infinity, -infinity};
    for (std::size_t j = 0; j < count; ++j) rest = hull(rest, values[j] - (slope + second * nodes[j]) * nodes[j]);
    const double between = (curvature + 2 * std::abs(second)) * widest_gap * widest_gap / 8;
    return parabola{rest.middle(),
                    slope / r,
                    second / (r * r),
                    rest.width() / 2 + between + rounding,
                    {std::max(values[0] - rounding, -1.0), std::min(values.back() + rounding, 1.0)}};
  };
  return {fit(bow), fit(0)};
}

/// The parabola for a ReLU whose kink lies within m +- r, from its Chebyshev series. What is left is a parabola on each
/// side of the kink, which is extreme at an end or at its vertex.
[[nodiscard]] inline parabola relu_parabola(double m, double r) noexcept {
  const double kink = std::clamp(-m / r, -1.0, 1.0);
  const double sine = std::sqrt(1 - kink * kink);
  const double slope = (std::acos(kink) - kink * sine) / std::numbers::pi;
  const double bow = 4 * sine * sine * sine / (3 * std::numbers::pi) + 0x1p-40;
  interval rest{infinity, -infinity};
  for (const double place : {-1.0, kink, 1.0, -slope / (2 * bow), (1 - slope) / (2 * bow)}) {
    const double s = std::clamp(place, -1.0, 1.0);
    rest = hull(rest, std::max(s - kink, 0.0) - (slope + bow * s) * s);
  }
  return {r * rest.middle(), slope, bow / r, r * (rest.width() / 2 + 0x1p-44), {0, add_up(m, r)}};
}

/// That of (1 + f(z / 2)) / 2, which makes the sigmoid of tanh.
[[nodiscard]] inline parabola as_sigmoid(const parabola& f) noexcept {
  constexpr double rounding = 0x1p-50;
  return {(1 + f.value) / 2,
          f.slope / 4,
          f.bow / 8,
          f.error / 2 + rounding,
          {std::max((1 + f.image.lower) / 2 - rounding, 0.0), std::min((1 + f.image.upper) / 2 + rounding, 1.0)}};
}

}  // namespace rlverif::detail
