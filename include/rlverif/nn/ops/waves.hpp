#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <rlverif/sets/functions.hpp>
#include <string_view>

namespace rlverif {
namespace detail {

template <bool Cosine>
struct wave_activation {
  static constexpr std::string_view name = Cosine ? "cosine_activation" : "sine_activation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return Cosine ? std::cos(z) : std::sin(z);
  }
  [[nodiscard]] static double derivative(double z) noexcept { return Cosine ? -std::sin(z) : std::cos(z); }
  [[nodiscard]] static interval range(interval z) noexcept { return Cosine ? rlverif::cos(z) : rlverif::sin(z); }
  [[nodiscard]] static std::optional<linear_bound> piece(interval /*z*/) noexcept { return std::nullopt; }

  /// Lines along the chord. The wave is furthest from it at an end, or where it has the same slope. Such a place is
  /// found to within 1e-9, which costs at most 1e-18 since the distance is stationary there.
  [[nodiscard]] static relaxation relax(interval z) noexcept {
    constexpr double turn = 2 * std::numbers::pi;
    double slope = 0;
    interval gap = range(z);
    if (z.width() < turn && z.magnitude() < 1e5) {
      const auto point = [](double at) { return graph_point{at, around_computed(wave_activation{}(at))}; };
      const graph_point from = point(z.lower);
      const graph_point to = point(z.upper);
      slope = std::clamp(chord_slope(from, to), -1.0, 1.0);
      const auto distance = [&](const graph_point& at) { return at.value - interval{slope} * at.z; };
      gap = hull(distance(from), distance(to));
      const double parallel = std::acos(slope);
      for (const double side : {-parallel, parallel}) {
        const double phase = side - (Cosine ? turn / 4 : 0);
        const double at = phase + turn * std::ceil((z.lower - phase) / turn);
        if (at < z.upper) gap = hull(gap, distance(point(std::max(at, z.lower))));
        if (at + turn < z.upper) gap = hull(gap, distance(point(at + turn)));
      }
      gap += plus_or_minus(1e-17);
    }
    return {{{{slope, gap.lower}, {slope, gap.lower}}}, {{{slope, gap.upper}, {slope, gap.upper}}}};
  }

  [[nodiscard]] static double split(interval z) noexcept { return z.middle(); }
  [[nodiscard]] static double execution_error(interval z) noexcept {
    return std::min(2.0, library_error * (1 + z.magnitude()));
  }

  [[nodiscard]] static constexpr std::array<double, 0> parameters() noexcept { return {}; }
  [[nodiscard]] static bool valid() noexcept { return true; }
  [[nodiscard]] static interval slopes(interval z) noexcept { return Cosine ? -rlverif::sin(z) : rlverif::cos(z); }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] static S formula(const S& z) {
    return Cosine ? cos(z) : sin(z);
  }
};

}  // namespace detail

/// sin(z).
using sine_activation = detail::wave_activation<false>;
/// cos(z).
using cosine_activation = detail::wave_activation<true>;

}  // namespace rlverif
