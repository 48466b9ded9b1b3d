#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/relaxation.hpp>
#include <string_view>

namespace rlverif {

/// z, held between `lower` and `upper`. Either may be infinite.
struct clip {
  static constexpr std::string_view name = "clip";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = true;
  double lower = -1;
  double upper = 1;

  template <class Scalar>
  [[nodiscard]] constexpr Scalar operator()(Scalar z) const noexcept {
    return static_cast<Scalar>(std::clamp<double>(z, lower, upper));
  }
  [[nodiscard]] double derivative(double z) const noexcept { return lower < z && z < upper ? 1 : 0; }
  [[nodiscard]] interval range(interval z) const noexcept { return {(*this)(z.lower), (*this)(z.upper)}; }

  [[nodiscard]] std::optional<linear_bound> piece(interval z) const noexcept {
    if (z.upper <= lower || lower == upper) return linear_bound{0, lower};
    if (z.lower >= upper) return linear_bound{0, upper};
    if (z.lower >= lower && z.upper <= upper) return linear_bound{1, 0};
    return std::nullopt;
  }

  /// The convex hull of the graph's corners: the two ends, and the kinks between them.
  [[nodiscard]] relaxation relax(interval z) const noexcept {
    if (const auto exact = piece(z)) return {{*exact, *exact}, {*exact, *exact}};
    const auto corner = [&](double at) {
      at = std::clamp(at, z.lower, z.upper);
      return detail::graph_point{at, (*this)(at)};
    };
    const auto from = corner(z.lower);
    const auto foot = corner(lower);
    const auto shoulder = corner(upper);
    const auto to = corner(z.upper);
    const auto below = [&](double slope) { return detail::line_below(slope, from, foot, shoulder, to); };
    const auto above = [&](double slope) { return detail::line_above(slope, from, foot, shoulder, to); };
    const linear_bound rising = below(detail::chord_slope(foot, to));
    const linear_bound floor = foot.z > from.z ? below(0) : rising;
    const linear_bound climbing = above(detail::chord_slope(from, shoulder));
    const linear_bound ceiling = shoulder.z < to.z ? above(0) : climbing;
    return {z.middle() < foot.z ? std::array{floor, rising} : std::array{rising, floor},
            z.middle() > shoulder.z ? std::array{ceiling, climbing} : std::array{climbing, ceiling}};
  }

  [[nodiscard]] double split(interval z) const noexcept { return z.lower < lower ? lower : upper; }

  /// Zero unless a limit that is reached must be rounded to float32.
  [[nodiscard]] double execution_error(interval z) const noexcept {
    const auto gap = [](double limit) -> double {
      return double{detail::narrow_up<float>(limit)} - detail::narrow_down<float>(limit);
    };
    const auto near = [&](double limit) { return std::abs(limit) <= 2 * z.magnitude() + 1 ? gap(limit) : 0; };
    return std::max(z.lower < lower ? gap(lower) : near(lower), z.upper > upper ? gap(upper) : near(upper));
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {lower, upper}; }
  [[nodiscard]] bool valid() const noexcept {
    return lower <= upper && lower < detail::infinity && upper > -detail::infinity;
  }
  [[nodiscard]] interval slopes(interval z) const noexcept {
    const auto exact = piece(z);
    return exact ? exact->slope : interval{0, 1};
  }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }
  template <class S>
  [[nodiscard]] S formula(const S& z) const {
    const S raised = std::isinf(lower) ? z : max(z, S{lower});
    return std::isinf(upper) ? raised : min(raised, S{upper});
  }
};

}  // namespace rlverif
