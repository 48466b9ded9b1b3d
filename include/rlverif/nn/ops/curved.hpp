#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/nn/ops/curve_lines.hpp>
#include <rlverif/nn/ops/relaxation.hpp>

namespace rlverif::detail {

/// A number as a float, a double or a pack of either.
template <class Scalar>
[[nodiscard]] constexpr Scalar number_as(double number) noexcept {
  if constexpr (std::floating_point<Scalar>) {
    return static_cast<Scalar>(number);
  } else {
    return Scalar(static_cast<typename Scalar::value_type>(number));
  }
}

/// The error of z times a gate between 0 and 1. Libraries approximate a gate to within an absolute error, so this grows
/// with |z| even where the product is tiny. `gates` is that error, with the product's, in units of `library_error`.
[[nodiscard]] inline double gated_error(interval z, double gates, double largest = 1e30) noexcept {
  return z.magnitude() < largest ? gates * library_error * z.magnitude() + 0x1p-100 : infinity;
}

/// Makes an activation of a continuous function that is convex or concave between known points.
///
/// The `Shape` gives `name`, `increasing`, `parameters`, `valid`, `operator()` and `execution_error`, and also:
/// - `form()`, its `curvature`, and `point(z, part)`, its value and slope in doubles;
/// - `limits()`, an interval that holds all its values;
/// - unless it is monotone, `turn()`: to within 1e-5, relatively, the one place where it has its least value.
/// It may give `defined`, `formula`, `takes_packs`, and `straight(z)`, which becomes `piece(z)`.
template <class Shape>
struct curved : Shape {
  static constexpr bool piecewise_linear = false;

  [[nodiscard]] double derivative(double z) const noexcept { return this->point(z, this->form().part_at(z)).slope; }

  [[nodiscard]] interval range(interval z) const noexcept {
    if (!is_defined(*this, z) || !ordered(z)) return interval::whole();
    const interval first = value_at(z.lower);
    const interval ends = z.upper == z.lower ? first : hull(first, value_at(z.upper));
    if constexpr (requires { this->turn(); }) {
      // The function is stationary there, so missing the place by 1e-5 costs less than 1e-9 of the value.
      const double turn = this->turn();
      if (z.lower <= turn + 1e-5 * std::abs(turn) && z.upper >= turn - 1e-5 * std::abs(turn))
        return intersection(this->limits(), hull(ends, value_at(turn) * interval{1, 1 + 1e-9}));
    }
    return intersection(this->limits(), ends);
  }

  [[nodiscard]] std::optional<linear_bound> piece([[maybe_unused]] interval z) const noexcept {
    if constexpr (requires { this->straight(z); }) return this->straight(z);
    return std::nullopt;
  }

  [[nodiscard]] relaxation relax(interval z) const noexcept {
    if (const auto exact = piece(z)) return {{*exact, *exact}, {*exact, *exact}};
    if (!is_defined(*this, z) || !z.finite()) return level_lines(range(z));
    relaxation lines = relax_curve(erased(), z);
    const auto lost = [](linear_bound line) { return !std::isfinite(line.slope) || !std::isfinite(line.offset); };
    for (std::size_t i = 0; i < 2; ++i) {
      if (lost(lines.below[i])) lines.below[i] = {0, range(z).lower};
      if (lost(lines.above[i])) lines.above[i] = {0, range(z).upper};
    }
    return lines;
  }

  [[nodiscard]] double split(interval z) const noexcept {
    // Far from 0 these functions are nearly straight, so a wide range is best cut there.
    const double margin = z.width() / 8;
    return z.lower < -margin && z.upper > margin ? 0 : z.middle();
  }

  [[nodiscard]] interval slopes(interval z) const noexcept {
    if (const auto exact = piece(z)) return exact->slope;
    return is_defined(*this, z) && z.finite() ? slopes_of_curve(erased(), z) : interval::whole();
  }
  [[nodiscard]] static double jump(interval /*z*/) noexcept { return 0; }

 private:
  [[nodiscard]] any_curve erased() const noexcept {
    const auto point = [](const void* shape, double z, std::size_t part) {
      return static_cast<const Shape*>(shape)->point(z, part);
    };
    return {static_cast<const Shape*>(this), point, this->form()};
  }

  [[nodiscard]] interval value_at(double z) const noexcept {
    const curvature form = this->form();
    const double value = this->point(z, form.part_at(z)).value;
    if (std::isnan(value)) return interval::whole();
    if (std::isinf(value)) return value > 0 ? interval{0x1p1023, infinity} : interval{-infinity, -0x1p1023};
    const double error = curve_error * (std::abs(value) + (form.scale > 0 ? form.scale * std::abs(z) : 0)) + 0x1p-1000;
    return {value - error, value + error};
  }
};

}  // namespace rlverif::detail
