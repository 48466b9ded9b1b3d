#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <optional>
#include <rlverif/sets/functions.hpp>
#include <rlverif/sets/interval.hpp>
#include <span>
#include <string_view>

namespace rlverif {

/// slope * z + offset.
struct linear_bound {
  double slope = 0;
  double offset = 0;

  [[nodiscard]] constexpr double operator()(double z) const noexcept { return slope * z + offset; }
  friend constexpr bool operator==(const linear_bound&, const linear_bound&) = default;
};

/// Lines that lie below and above a function on an interval, over the reals. The first of each pair is the better
/// single choice; the two may be the same. Any mixture of a pair is a bound too, which is what optimised slopes vary.
struct relaxation {
  std::array<linear_bound, 2> below;
  std::array<linear_bound, 2> above;
};

/// A function of one number, applied to each neuron of a layer. It is an aggregate of its `parameters()`, in order.
///
/// Laws, over the reals, for `valid()` parameters and a finite interval z:
/// - `range(z)` holds every value on z, and `relax(z)` bounds it there.
/// - `piece(z)` is the function itself if that is one line on z. `split(z)` is where to cut z to tighten the
/// relaxation.
/// - For all a and b in z, |f(a) - f(b) - s (a - b)| <= `jump(z)` for some s in `slopes(z)`.
/// - `execution_error(z)` bounds how far a float32 implementation may be from the function.
/// - `increasing` means strictly so, and `piecewise_linear` continuous too. `derivative` only guides searches.
///
/// Optional: `defined(z)`, false if the function may have no value somewhere on z, where its range is then the whole
/// line; `formula(z)`, a template for scalars that carry derivatives; `takes_packs`, if it runs on SIMD registers.
/// The models are listed in `activation`. For a smooth one, `detail::curved` derives the bounds.
template <class F>
concept activation_function = requires(const F& f, float single, double z, interval span) {
  { f(single) } -> std::same_as<float>;
  { f(z) } -> std::same_as<double>;
  { f.derivative(z) } -> std::same_as<double>;
  { f.range(span) } -> std::same_as<interval>;
  { f.piece(span) } -> std::same_as<std::optional<linear_bound>>;
  { f.relax(span) } -> std::same_as<relaxation>;
  { f.split(span) } -> std::same_as<double>;
  { f.execution_error(span) } -> std::same_as<double>;
  { f.slopes(span) } -> std::same_as<interval>;
  { f.jump(span) } -> std::same_as<double>;
  { f.valid() } -> std::same_as<bool>;
  { f.parameters() } -> std::convertible_to<std::span<const double>>;
  { F::name } -> std::convertible_to<std::string_view>;
  { F::increasing } -> std::convertible_to<bool>;
  { F::piecewise_linear } -> std::convertible_to<bool>;
};

namespace detail {

/// What a float32 tanh, sigmoid or exp is allowed to be off by: 32 roundings. ONNX Runtime's are within 6.
inline constexpr double library_error = 0x1p-19;

/// Whether the function has a value everywhere on z.
template <class F>
[[nodiscard]] bool is_defined(const F& function, interval z) noexcept {
  if constexpr (requires { function.defined(z); }) return function.defined(z);
  return true;
}

/// The level lines at the ends of a range.
[[nodiscard]] constexpr relaxation level_lines(interval range) noexcept {
  return {{{{0, range.lower}, {0, range.lower}}}, {{{0, range.upper}, {0, range.upper}}}};
}

/// A point of a function's graph, known to within an interval.
struct graph_point {
  double z = 0;
  interval value;
};

/// The line of this slope that passes just below all the points.
template <class... Points>
[[nodiscard]] linear_bound line_below(double slope, const Points&... points) noexcept {
  return {slope, std::min({(points.value - interval{slope} * points.z).lower...})};
}

template <class... Points>
[[nodiscard]] linear_bound line_above(double slope, const Points&... points) noexcept {
  return {slope, std::max({(points.value - interval{slope} * points.z).upper...})};
}

[[nodiscard]] inline double chord_slope(const graph_point& from, const graph_point& to) noexcept {
  const double slope = (to.value.middle() - from.value.middle()) / (to.z - from.z);
  return std::isfinite(slope) ? slope : 0;
}

/// The tangent at `at`, whose slope is known to within an interval, lowered so that it lies below the true one on `z`.
[[nodiscard]] inline linear_bound tangent_below(const graph_point& at, interval slope, interval z) noexcept {
  const double chosen = slope.middle();
  return {chosen, (at.value - interval{chosen} * at.z + (slope - chosen) * (z - at.z)).lower};
}

/// Two tangents and the chord of a convex function with `range` and `slope_at`.
template <class F>
[[nodiscard]] relaxation relax_convex(const F& f, interval z) noexcept {
  const auto point = [&](double at) { return graph_point{at, f.range(at)}; };
  const auto tangent = [&](double at) { return tangent_below(point(at), f.slope_at(at), z); };
  const graph_point from = point(z.lower);
  const graph_point to = point(z.upper);
  const linear_bound chord = line_above(chord_slope(from, to), from, to);
  return {{tangent(z.middle()), tangent(z.lower)}, {chord, chord}};
}

/// For an increasing function that is convex below zero, concave above, and symmetric about its value there.
template <class F>
class s_curve {
 public:
  [[nodiscard]] static relaxation relax(interval z) noexcept {
    const auto mirrored = [](linear_bound bound) {
      return linear_bound{bound.slope, (2 * F::centre - interval{bound.offset}).upper};
    };
    const auto [first, second] = below(-z);
    return {below(z), {mirrored(first), mirrored(second)}};
  }

  [[nodiscard]] static interval slopes(interval z) noexcept {
    const interval distance = abs(z);
    return {F::slope_at(distance.upper).lower, F::slope_at(distance.lower).upper};
  }

 private:
  static graph_point point(double at) noexcept { return {at, F::range(at)}; }

  /// A tangent on the convex side is below that side. The concave side is above its chord, so its right end decides.
  static linear_bound tangent(double at, interval z) noexcept {
    linear_bound bound = tangent_below(point(at), F::slope_at(at), z);
    if (z.upper > 0) bound.offset = std::min(bound.offset, line_below(bound.slope, point(z.upper)).offset);
    return bound;
  }

  static std::array<linear_bound, 2> below(interval z) noexcept {
    const graph_point from = point(z.lower);
    const graph_point to = point(z.upper);
    if (z.lower >= 0) {
      const linear_bound chord = line_below(chord_slope(from, to), from, to);
      return {chord, chord};
    }
    if (z.upper <= 0) return {tangent(z.middle(), z), tangent(z.lower, z)};
    const double top = to.value.lower;
    const auto passes_under = [&](double at) { return F{}(at) + F::derivative(at) * (z.upper - at) <= top; };
    if (!passes_under(z.lower)) {
      // The chord is no steeper than the curve at the left end, and so stays below the convex side too.
      const linear_bound chord = line_below(std::min(chord_slope(from, to), F::slope_at(z.lower).lower), from, to);
      return {chord, chord};
    }
    double inside = z.lower;
    double outside = 0;
    for (int halving = 0; halving < 6; ++halving) {
      const double at = (inside + outside) / 2;
      (passes_under(at) ? inside : outside) = at;
    }
    return {tangent(std::min(inside, z.middle()), z), tangent(z.lower, z)};
  }
};

}  // namespace detail
}  // namespace rlverif
