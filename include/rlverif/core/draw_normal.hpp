#pragma once

#include <cmath>
#include <numbers>
#include <rlverif/core/random.hpp>

namespace rlverif {

/// A standard normal variable, by Box and Muller's method.
[[nodiscard]] inline double draw_normal(random_stream& random) noexcept {
  const double radius = std::sqrt(-2 * std::log1p(-random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

}  // namespace rlverif
