#pragma once

#include <cmath>
#include <rlverif/smc/experiment.hpp>
#include <span>

// Rare events with known probabilities.
namespace rlverif::scoring {

/// Starts at 1, and steps up with probability 1/3. It reaches `top` before 0 with probability 1 / (2^top - 1).
struct falling_walk {
  int top = 30;

  [[nodiscard]] static int start(random_stream& /*random*/) noexcept { return 1; }
  static void advance(int& height, random_stream& random) noexcept { height += random.below(3) == 0 ? 1 : -1; }
  [[nodiscard]] smc::run_status status(int height) const noexcept {
    return {.robustness = static_cast<double>(top - height), .failed = height == top, .ended = height == 0};
  }
};

/// By how much x stays under `deviations` standard deviations in the end, where x' = 0.9 x + noise from 0.
struct filtered_noise {
  double deviations = 6;

  [[nodiscard]] double operator()(std::span<const double> noise) const noexcept {
    double x = 0;
    double variance = 0;
    for (const double w : noise) {
      x = 0.9 * x + w;
      variance = 0.81 * variance + 1;
    }
    return deviations * std::sqrt(variance) - x;
  }
};

}  // namespace rlverif::scoring
