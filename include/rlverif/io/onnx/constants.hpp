#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/io/onnx/step.hpp>
#include <rlverif/sets/interval.hpp>

// Arithmetic on constants. It is done in double, and counts roundings: a result with n of them is within n units of
// double's roundoff of the true value, relatively, and an execution's result is within n units of its own type's.
namespace rlverif::detail::onnx {

struct counted {
  double value = 0;
  double roundings = 0;
};

using folding = counted (*)(counted, counted);

namespace fold {

/// As for the activations, what a library's exp, log or pow may be off by.
inline constexpr double library_roundings = 32;

/// Covers the terms of second order, which are small while counts are within `limits::constant_roundings`.
inline constexpr double margin = 1.01;

inline counted after(double value, interval enclosure, double inherited) noexcept {
  return {value, inherited == 0 && enclosure.lower == enclosure.upper ? 0 : margin * inherited + 1};
}

inline counted add(counted a, counted b) noexcept {
  const double sum = a.value + b.value;
  if (std::isinf(a.value) != std::isinf(b.value)) return {sum, std::isinf(a.value) ? a.roundings : b.roundings};
  const double error = std::abs(a.value) * a.roundings + std::abs(b.value) * b.roundings;
  return after(sum, interval{a.value} + b.value, error == 0 ? 0 : std::max(error / std::abs(sum), 1.0));
}
inline counted subtract(counted a, counted b) noexcept { return add(a, {-b.value, b.roundings}); }

inline counted multiply(counted a, counted b) noexcept {
  if (a.value * b.value == 0 && a.value != 0 && b.value != 0) return {0, infinity};
  return after(a.value * b.value, interval{a.value} * b.value, a.roundings + b.roundings);
}

inline counted divide(counted a, counted b) noexcept {
  if (b.value == 0) return {infinity, infinity};
  if (a.value / b.value == 0 && a.value != 0) return {0, infinity};
  return after(a.value / b.value, interval{a.value} / b.value, a.roundings + b.roundings);
}

inline counted quotient(counted a, counted b) noexcept {
  if (b.value == 0) return {infinity, infinity};
  return {(a.value - std::fmod(a.value, b.value)) / b.value, 0};
}

inline counted power(counted a, counted b) noexcept {
  if (b.roundings == 0 && b.value == 1) return a;
  if (b.roundings == 0 && b.value == 2 && a.roundings == 0 && a.value == std::trunc(a.value) &&
      std::abs(a.value) < 4096)
    return {a.value * a.value, 0};
  const double value = std::pow(a.value, b.value);
  if (value == 0 && a.value != 0) return {0, infinity};
  const double by_exponent = b.roundings == 0 ? 0 : std::abs(b.value * std::log(a.value)) * b.roundings;
  return {value, margin * (std::abs(b.value) * a.roundings + by_exponent) + library_roundings};
}

inline counted whole_power(counted a, counted b) noexcept {
  const double value = std::pow(a.value, b.value);
  const bool exact = b.roundings == 0 && b.value >= 0 && b.value == std::trunc(b.value) && std::abs(value) < 0x1p24;
  return {std::round(value), exact ? 0 : infinity};
}

inline counted larger(counted a, counted b) noexcept {
  return {std::max(a.value, b.value), std::max(a.roundings, b.roundings)};
}
inline counted smaller(counted a, counted b) noexcept {
  return {std::min(a.value, b.value), std::max(a.roundings, b.roundings)};
}
inline counted decided(bool holds, counted a, counted b) noexcept {
  return {holds ? 1.0 : 0.0, a.roundings + b.roundings == 0 ? 0 : infinity};
}
inline counted equal(counted a, counted b) noexcept { return decided(a.value == b.value, a, b); }
inline counted above(counted a, counted b) noexcept { return decided(a.value > b.value, a, b); }
inline counted at_least(counted a, counted b) noexcept { return decided(a.value >= b.value, a, b); }

/// With the sign of the dividend.
inline counted remainder(counted a, counted b) noexcept {
  const double rest = std::fmod(a.value, b.value);
  return a.roundings + b.roundings == 0 && !std::isnan(rest) ? counted{rest, 0} : counted{0, infinity};
}

/// With the sign of the divisor.
inline counted modulo(counted a, counted b) noexcept {
  const counted rest = remainder(a, b);
  return rest.value != 0 && (rest.value < 0) != (b.value < 0) ? add(rest, b) : rest;
}

/// The steps of size b in a, by a division in float32. What is far beyond any range of integers is cut short.
inline counted quantise(counted a, counted b) noexcept {
  const double steps = std::clamp(a.value / b.value, -1e9, 1e9);
  return std::isnan(steps) ? counted{0, infinity} : counted{std::nearbyint(static_cast<float>(steps)), 0};
}

// Functions of one number ignore the second.
inline counted negate(counted a, counted /*b*/) noexcept { return {-a.value, a.roundings}; }
inline counted absolute(counted a, counted /*b*/) noexcept { return {std::abs(a.value), a.roundings}; }
inline counted reciprocal(counted a, counted /*b*/) noexcept { return divide({1, 0}, a); }
inline counted floor(counted a, counted /*b*/) noexcept {
  return {std::floor(a.value), a.roundings == 0 ? 0 : infinity};
}
inline counted ceil(counted a, counted /*b*/) noexcept { return {std::ceil(a.value), a.roundings == 0 ? 0 : infinity}; }

inline counted round(counted a, counted /*b*/) noexcept {
  return {std::nearbyint(a.value), a.roundings == 0 ? 0 : infinity};
}

inline counted root(counted a, counted /*b*/) noexcept {
  const double value = std::sqrt(a.value);
  return after(value, hull(interval{value} * value, a.value), a.roundings);
}

inline counted exp(counted a, counted /*b*/) noexcept {
  if (a.value == 0) return {1, 0};
  const double value = std::exp(a.value);
  return {value, value == 0 ? infinity : margin * std::abs(a.value) * a.roundings + library_roundings};
}

inline counted log(counted a, counted /*b*/) noexcept {
  const double value = std::log(a.value);
  return {value, (a.roundings == 0 ? 0 : margin * a.roundings / std::abs(value)) + library_roundings};
}

/// None of ReLU, tanh, sigmoid and softplus amplifies a relative error by more than 1 + |x|.
template <class Function>
counted activate(counted a, counted /*b*/) noexcept {
  const double value = Function{}(a.value);
  if (Function::piecewise_linear || (value == 0 && a.value == 0)) return {value, a.roundings};
  // A library's error in these is absolute, so it is large beside a small value.
  return {value, margin * (1 + std::abs(a.value)) * a.roundings + library_roundings * (1 + 1 / std::abs(value))};
}

}  // namespace fold

/// Whole numbers are kept in doubles, so those past 2^53 are only good as "the end" of a slice.
inline void check_whole(counted number, element type) {
  const double x = number.value;
  const bool in_range = type == element::int32 ? x >= -0x1p31 && x < 0x1p31
                                               : std::abs(x) < 0x1p53 && range_of(type).contains(x) &&
                                                     (type != element::uint32 || x < 0x1p32);
  if (number.roundings != 0 || !in_range || x != std::trunc(x)) {
    throw input_error{"it computes a whole number that is out of range, or that depends on rounding"};
  }
}

/// The roundings of a result once it is stored in its type. Outside the type's normal range no count bounds them.
/// Inside one operator float16 is computed as float32.
[[nodiscard]] inline double stored_roundings(counted result, element type) {
  if (!is_real(type)) check_whole(result, type);
  const bool single = type == element::float32 || type == element::float16;
  const double size = std::abs(result.value);
  double stored = single ? narrow_up<float>(size) : size;
  if (type == element::float16) stored = nearest_half(size);
  if (result.roundings == 0 && stored == size) return 0;
  const double least = single ? 0x1p-125 : 0x1p-900;
  const double most = single ? 0x1p127 : 0x1p1023;
  const bool normal = size == 0 || (size >= least && size <= most);
  return normal && result.roundings <= limits::constant_roundings ? std::max(result.roundings, 1.0) : infinity;
}

/// Applies `function` to two constants, broadcast. The result has the type of the first.
[[nodiscard]] inline tensor folded(step& s, folding function, const tensor& a, const tensor& b) {
  tensor result{.dims = broadcast(a.dims, b.dims), .type = a.type, .name = a.name.empty() ? b.name : a.name};
  s.graph->spend(4 * result.size());
  const positions left = stretched(a.dims, result.dims);
  const positions right = stretched(b.dims, result.dims);
  result.numbers.reserve(left.size());
  for (std::size_t i = 0; i < left.size(); ++i) {
    const counted x{a.numbers[left[i]], a.roundings};
    const counted y{b.numbers[right[i]], b.roundings};
    if (!is_real(a.type)) check_whole(x, a.type);
    if (!is_real(b.type)) check_whole(y, b.type);
    counted z = function(x, y);
    if (std::isinf(x.roundings + y.roundings)) z.roundings = infinity;
    result.roundings = std::max(result.roundings, stored_roundings(z, result.type));
    result.numbers.push_back(z.value);
  }
  return result;
}

[[nodiscard]] inline tensor folded(step& s, folding function, const tensor& a) {
  return folded(s, function, a, scalar(0, a.type));
}

/// A cast of an exact constant has one right answer, which is exact in turn.
[[nodiscard]] inline tensor cast_constant(tensor x, element to) {
  if (x.type == to || (to == element::int64 && !is_real(x.type))) {
    x.type = to;
    return x;
  }
  const bool exact = x.roundings == 0;
  double roundings = 0;
  for (double& number : x.numbers) {
    if (!is_real(x.type)) check_whole({number, 0}, x.type);
    if (to == element::boolean) number = number != 0 ? 1 : 0;
    if (!is_real(to)) number = std::trunc(number);
    if (to == element::float32 && exact && std::abs(number) <= std::numeric_limits<float>::max())
      number = static_cast<float>(number);
    if (to == element::float16) number = nearest_half(number);
    roundings = std::max(roundings, stored_roundings({number, exact ? 0 : x.roundings + 1}, to));
  }
  x.type = to;
  x.roundings = roundings;
  return x;
}

}  // namespace rlverif::detail::onnx
