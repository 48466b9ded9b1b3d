#pragma once

#include <cmath>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/stats/binomial.hpp>

namespace rlverif {

/// One probability less another, and an interval for it.
struct proportion_difference {
  static constexpr guarantee rests_on = guarantee::statistical;
  double estimate = 0;
  double lower = -1;
  double upper = 1;
  double confidence = 0;

  [[nodiscard]] constexpr bool excludes_zero() const noexcept { return lower > 0 || upper < 0; }
};

/// `after - before`, for independent samples at one confidence, by Newcombe's (1998) rule: the distances to the
/// intervals' ends add in squares. The rule is approximate, but on Clopper-Pearson intervals it errs on the wide side.
[[nodiscard]] inline proportion_difference difference_of(const proportion& before, const proportion& after) noexcept {
  const double estimate = after.estimate - before.estimate;
  return {.estimate = estimate,
          .lower = estimate - std::hypot(after.estimate - after.lower, before.upper - before.estimate),
          .upper = estimate + std::hypot(after.upper - after.estimate, before.estimate - before.lower),
          .confidence = after.confidence};
}

}  // namespace rlverif
