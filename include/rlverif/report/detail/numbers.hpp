#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/markov/checker.hpp>
#include <string>
#include <string_view>

// Numbers in sentences.
namespace rlverif::detail {

/// A probability as a percentage of three digits, with more where it would otherwise read as 100%.
/// `direction` is -1 or 1 to round an interval's end outwards.
[[nodiscard]] inline std::string percent(double probability, int direction = 0) {
  if (probability <= 0 || probability >= 1) return probability <= 0 ? "0%" : "100%";
  const double value = 100 * probability;
  const double digits = std::max(2 - std::floor(std::log10(value)), -std::floor(std::log10(100 - value)));
  if (digits > 12) return fmt::format("{:.17g}%", value);
  const double scaled = value * std::pow(10, digits);
  double rounded = std::round(scaled);
  if (direction != 0) rounded = direction < 0 ? std::floor(scaled) : std::ceil(scaled);
  return fmt::format("{:.{}f}%", rounded / std::pow(10, digits), static_cast<int>(digits));
}

[[nodiscard]] inline std::string percent_range(double lower, double upper) {
  return percent(lower, -1) + " to " + percent(upper, 1);
}

/// One number if the bracket is too narrow to show, and otherwise both ends.
[[nodiscard]] inline std::string percent(const bracket& value) {
  return value.width() <= 1e-6 * value.upper ? percent(value.middle()) : percent_range(value.lower, value.upper);
}

/// Like "1 step" and "3 steps".
[[nodiscard]] inline std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The significant digits at which two different numbers read differently, from 3 up.
[[nodiscard]] inline int digits_to_tell(double a, double b) {
  const double ratio = std::max(std::abs(a), std::abs(b)) / std::abs(a - b);
  return ratio > 1e15 ? 17 : std::max(3, 2 + static_cast<int>(std::log10(ratio)));
}

}  // namespace rlverif::detail
