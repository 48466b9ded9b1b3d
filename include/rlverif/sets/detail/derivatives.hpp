#pragma once

#include <rlverif/sets/functions.hpp>

// The smooth functions with their first three derivatives, on an interval.
namespace rlverif::detail {

struct derivatives {
  interval value, slope, curvature, third;
};

[[nodiscard]] inline derivatives derivatives_of_square(interval z) noexcept { return {square(z), 2 * z, 2, 0}; }

[[nodiscard]] inline derivatives derivatives_of_reciprocal(interval z) noexcept {
  const interval y = 1 / z;
  return {y, -square(y), 2 * y * square(y), -6 * square(square(y))};
}

[[nodiscard]] inline derivatives derivatives_of_power(interval z, interval n) noexcept {
  return {pow(z, n), n * pow(z, n - 1), n * (n - 1) * pow(z, n - 2), n * (n - 1) * (n - 2) * pow(z, n - 3)};
}

[[nodiscard]] inline derivatives derivatives_of_sqrt(interval z) noexcept {
  const interval y = sqrt(z);
  const interval slope = 0.5 / y;
  return {y, slope, -0.5 * slope / z, 0.75 * slope / square(z)};
}

[[nodiscard]] inline derivatives derivatives_of_exp(interval z) noexcept {
  const interval y = exp(z);
  return {y, y, y, y};
}

[[nodiscard]] inline derivatives derivatives_of_log(interval z) noexcept {
  const derivatives slope = derivatives_of_reciprocal(z);
  return {log(z), slope.value, slope.slope, slope.curvature};
}

[[nodiscard]] inline derivatives derivatives_of_sin(interval z) noexcept {
  const interval sine = sin(z);
  const interval cosine = cos(z);
  return {sine, cosine, -sine, -cosine};
}

[[nodiscard]] inline derivatives derivatives_of_cos(interval z) noexcept {
  const derivatives sine = derivatives_of_sin(z);
  return {sine.slope, sine.curvature, sine.third, sine.value};
}

[[nodiscard]] inline derivatives derivatives_of_tan(interval z) noexcept {
  const interval y = tan(z);
  const interval slope = 1 + square(y);
  return {y, slope, 2 * y * slope, slope * (2 + 6 * square(y))};
}

[[nodiscard]] inline derivatives derivatives_of_tanh(interval z) noexcept {
  const interval y = tanh(z);
  const interval slope = 1 - square(y);
  return {y, slope, -2 * y * slope, slope * (6 * square(y) - 2)};
}

[[nodiscard]] inline derivatives derivatives_of_atan(interval z) noexcept {
  const interval slope = 1 / (1 + square(z));
  return {atan(z), slope, -2 * z * square(slope), (6 - 8 * slope) * square(slope)};
}

[[nodiscard]] inline derivatives derivatives_of_asin(interval z) noexcept {
  const interval slope = 1 / sqrt(1 - square(z));
  return {asin(z), slope, z * pow(slope, 3), (1 + 2 * square(z)) * pow(slope, 5)};
}

}  // namespace rlverif::detail
