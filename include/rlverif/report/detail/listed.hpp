#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstddef>
#include <rlverif/core/wording.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <string>

namespace rlverif::detail {

/// The user's name for input or output `i`, or one like X_3.
[[nodiscard]] inline std::string name_of(const std::vector<std::string>& names, std::size_t i, char letter) {
  return i < names.size() ? printable(names[i]) : fmt::format("{}_{}", letter, i);
}

/// A bound in so many digits, rounded down if `direction` is -1 and up if it is 1.
[[nodiscard]] inline std::string bound_text(double value, double direction, int digits = 3) {
  if (!std::isfinite(value)) return value > 0 ? "infinity" : "-infinity";
  std::string nearest = significant_text(value, digits);
  double shown = value;
  std::from_chars(nearest.data(), nearest.data() + nearest.size(), shown);
  if (direction * shown >= direction * value) return nearest;
  return significant_text(shown + direction * std::pow(10, std::floor(std::log10(std::abs(value))) + 1 - digits),
                          digits);
}

[[nodiscard]] inline std::string listed(const vec<dynamic>& numbers, const std::vector<std::string>& names,
                                        char letter) {
  std::string text;
  for (std::size_t i = 0; const double number : numbers) {
    text += fmt::format("  {} = {}\n", name_of(names, i, letter), number);
    ++i;
  }
  return text;
}

[[nodiscard]] inline std::string listed(const witness& point, const variable_names& names) {
  return listed(point.input, names.inputs, 'X') + "where the network gives\n" +
         listed(point.output, names.outputs, 'Y');
}

}  // namespace rlverif::detail
