#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <rlverif/sets/detail/std_functions.hpp>
#include <rlverif/sets/interval.hpp>

// Elementary functions of intervals. Each result holds the function's true value at every point of the argument. If the
// argument has a NaN end, is empty or leaves the function's domain, the result is the whole line.
//
// The same names take doubles, so `rlverif::sin(x)`, or `sin(x)` after `using namespace rlverif`, serves both types.
namespace rlverif {

// NOLINTBEGIN(misc-unused-using-decls)
using std::abs, std::exp, std::floor, std::fmod, std::hypot, std::log, std::pow, std::sqrt, std::tanh;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::sin, std::tan;
// NOLINTEND(misc-unused-using-decls)

[[nodiscard]] constexpr double square(double x) noexcept { return x * x; }

/// NaN if either is. `std::min` itself would capture calls that are meant for the expressions of formulas.
[[nodiscard]] inline double min(double a, double b) noexcept { return a < b || std::isnan(a) ? a : b; }
[[nodiscard]] inline double max(double a, double b) noexcept { return a > b || std::isnan(a) ? a : b; }

/// `margin > 0 ? above : otherwise`, for code that cannot branch, such as a flow. NaN if the margin is.
[[nodiscard]] inline double if_positive(double margin, double above, double otherwise) noexcept {
  if (std::isnan(margin)) return margin;
  return margin > 0 ? above : otherwise;
}

namespace detail {

template <>
inline constexpr bool stands_for_a_set<interval> = true;

[[nodiscard]] constexpr bool ordered(interval x) noexcept { return x.lower <= x.upper; }

inline constexpr interval pi_range{std::numbers::pi, next_up(std::numbers::pi)};

/// Whether this is one whole number, small enough for a power by repeated squaring.
[[nodiscard]] inline bool is_whole(interval x) noexcept {
  return x.lower == x.upper && x.lower == std::floor(x.lower) && std::abs(x.lower) <= 0x1p30;
}

/// The values of a function of the C library at both ends, and all between them.
template <class Function>
[[nodiscard]] interval between_ends(interval x, const Function& function) noexcept {
  const interval first = around_computed(function(x.lower));
  return x.lower == x.upper ? first : hull(first, around_computed(function(x.upper)));
}

/// For a wave that is 1 where x / pi - phase is even, -1 where that is odd, and monotone in between.
template <class Function>
[[nodiscard]] interval wave(interval x, double phase, const Function& function) noexcept {
  if (!ordered(x)) return interval::whole();
  const interval half_turns = x / pi_range - phase;
  const double first = std::ceil(half_turns.lower);
  if (!x.finite() || first + 1 <= half_turns.upper) return {-1, 1};
  const interval ends = intersection(between_ends(x, function), {-1, 1});
  return first > half_turns.upper ? ends : hull(ends, std::fmod(first, 2) == 0 ? 1 : -1);
}

/// A square root is rounded correctly, so the truth is less than a step away.
[[nodiscard]] inline interval root_of(double x) noexcept {
  const double root = std::sqrt(x);
  const bool exact = x == 0 || (fma_is_fused && x >= least_exact_product && std::fma(root, root, -x) == 0);
  return exact ? interval{root} : interval{next_down(root), next_up(root)};
}

/// For a base that is not negative, by repeated squaring.
[[nodiscard]] inline interval power_of(interval base, std::uint64_t exponent) noexcept {
  interval power{1};
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return intersection(power, {0, infinity});
}

}  // namespace detail

[[nodiscard]] constexpr interval abs(interval x) noexcept {
  return detail::ordered(x) ? interval{std::max({0.0, x.lower, -x.upper}), x.magnitude()} : interval::whole();
}

/// Tighter than `x * x`, which lets the two factors differ.
[[nodiscard]] inline interval square(interval x) noexcept {
  if (!detail::ordered(x)) return interval::whole();
  const interval size = abs(x);
  return {std::max(0.0, detail::multiply_down(size.lower, size.lower)), detail::multiply_up(size.upper, size.upper)};
}

/// A whole power, where 0 to the 0 is 1.
[[nodiscard]] interval pow(interval x, std::integral auto exponent) noexcept {
  if (!detail::ordered(x)) return interval::whole();
  const auto bits = static_cast<std::uint64_t>(exponent);
  const std::uint64_t count = exponent > 0 ? bits : 0 - bits;
  const auto odd = [&](double at) { return at < 0 ? -detail::power_of(-at, count) : detail::power_of(at, count); };
  const interval power = count % 2 == 0 ? detail::power_of(abs(x), count) : hull(odd(x.lower), odd(x.upper));
  return exponent > 0 ? power : 1 / power;
}

[[nodiscard]] constexpr interval min(interval a, interval b) noexcept {
  if (!detail::ordered(a) || !detail::ordered(b)) return interval::whole();
  return {std::min(a.lower, b.lower), std::min(a.upper, b.upper)};
}

[[nodiscard]] constexpr interval max(interval a, interval b) noexcept { return -min(-a, -b); }

[[nodiscard]] inline interval sqrt(interval x) noexcept {
  if (!detail::ordered(x) || x.lower < 0) return interval::whole();
  return {detail::root_of(x.lower).lower, detail::root_of(x.upper).upper};
}

[[nodiscard]] inline interval exp(interval x) noexcept {
  if (!detail::ordered(x)) return interval::whole();
  return intersection(detail::between_ends(x, [](double at) { return std::exp(at); }), {0, detail::infinity});
}

/// The natural logarithm. A lower end of 0 gives one of minus infinity.
[[nodiscard]] inline interval log(interval x) noexcept {
  if (!detail::ordered(x) || x.lower < 0 || x.upper == 0) return interval::whole();
  if (x.lower == 0) return {-detail::infinity, detail::around_computed(std::log(x.upper)).upper};
  return detail::between_ends(x, [](double at) { return std::log(at); });
}

[[nodiscard]] inline interval tanh(interval x) noexcept {
  if (!detail::ordered(x)) return interval::whole();
  return intersection(detail::between_ends(x, [](double at) { return std::tanh(at); }), {-1, 1});
}

[[nodiscard]] inline interval sin(interval x) noexcept {
  return detail::wave(x, 0.5, [](double at) { return std::sin(at); });
}

[[nodiscard]] inline interval cos(interval x) noexcept {
  return detail::wave(x, 0, [](double at) { return std::cos(at); });
}

/// A real power. Unless the exponent is one whole number, the base must be positive, or 0 under a positive exponent.
[[nodiscard]] inline interval pow(interval x, interval exponent) noexcept {
  if (detail::is_whole(exponent)) return pow(x, static_cast<int>(exponent.lower));
  if (!detail::ordered(x) || !detail::ordered(exponent) || x.lower < 0 || (x.lower == 0 && exponent.lower <= 0))
    return interval::whole();
  const auto along = [&](double base) {
    return detail::between_ends(exponent, [&](double at) { return std::pow(base, at); });
  };
  return intersection(hull(along(std::abs(x.lower)), along(std::abs(x.upper))), {0, detail::infinity});
}

[[nodiscard]] inline interval tan(interval x) noexcept {
  if (!detail::ordered(x) || !x.finite() || cos(x).contains(0)) return interval::whole();
  return detail::between_ends(x, [](double at) { return std::tan(at); });
}

[[nodiscard]] inline interval atan(interval x) noexcept {
  if (!detail::ordered(x)) return interval::whole();
  return detail::between_ends(x, [](double at) { return std::atan(at); });
}

[[nodiscard]] inline interval asin(interval x) noexcept {
  if (!detail::ordered(x) || x.magnitude() > 1) return interval::whole();
  return detail::between_ends(x, [](double at) { return std::asin(at); });
}

[[nodiscard]] inline interval acos(interval x) noexcept {
  if (!detail::ordered(x) || x.magnitude() > 1) return interval::whole();
  return intersection(detail::between_ends(x, [](double at) { return std::acos(at); }), {0, detail::infinity});
}

/// The angle of the point (x, y). It jumps where y is 0 and x is not positive, and there it is all of [-pi, pi].
[[nodiscard]] inline interval atan2(interval y, interval x) noexcept {
  if (!detail::ordered(y) || !detail::ordered(x)) return interval::whole();
  if (y.contains(0) && x.lower <= 0) return detail::plus_or_minus(detail::pi_range.upper);
  const auto along = [&](double height) {
    return detail::between_ends(x, [&](double at) { return std::atan2(height, at); });
  };
  return hull(along(y.lower), along(y.upper));
}

[[nodiscard]] inline interval hypot(interval a, interval b) noexcept {
  if (!detail::ordered(a) || !detail::ordered(b)) return interval::whole();
  return sqrt(square(a) + square(b));
}

[[nodiscard]] inline interval floor(interval x) noexcept {
  return detail::ordered(x) ? interval{std::floor(x.lower), std::floor(x.upper)} : interval::whole();
}

/// As in C, the remainder has the sign of `x`.
[[nodiscard]] inline interval fmod(interval x, interval divisor) noexcept {
  if (!detail::ordered(x) || !detail::ordered(divisor) || !x.finite() || divisor.contains(0)) return interval::whole();
  if (x.lower == x.upper && divisor.lower == divisor.upper) return std::fmod(x.lower, divisor.lower);
  const interval size = abs(divisor);
  const interval turns = x / size;
  const interval whole_turns{std::trunc(turns.lower), std::trunc(turns.upper)};
  return intersection(intersection(hull(x, 0), detail::plus_or_minus(size.upper)), x - whole_turns * size);
}

/// Where the margin may have either sign, it holds both.
[[nodiscard]] constexpr interval if_positive(interval margin, interval above, interval otherwise) noexcept {
  if (!detail::ordered(margin)) return interval::whole();
  const interval first = margin.upper > 0 ? above : otherwise;
  const interval second = margin.lower > 0 ? above : otherwise;
  return detail::ordered(first) && detail::ordered(second) ? hull(first, second) : interval::whole();
}

}  // namespace rlverif
