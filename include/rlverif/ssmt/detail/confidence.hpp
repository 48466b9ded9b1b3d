#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/ssmt/result.hpp>
#include <rlverif/stats/binomial.hpp>

namespace rlverif::ssmt::detail {

/// -ln of the share 1 / (m (m + 1)) of the m-th claim, from 1. The shares of all claims sum to 1.
[[nodiscard]] inline double cost_of_claim(std::size_t m) noexcept {
  return std::log(static_cast<double>(m)) + std::log(static_cast<double>(m) + 1);
}

/// An upper bound on a probability, from `events` in a fixed number of `trials`, that is wrong with probability at most
/// exp(-cost). Both forms are theorem 1 of Hoeffding (1963), and both rise with `events`.
[[nodiscard]] inline double upper_confidence(tail_bound bound, std::size_t events, std::size_t trials, double cost) {
  const double mean = static_cast<double>(events) / static_cast<double>(trials);
  const double allowed = cost / static_cast<double>(trials) + 1e-14;  // The excess covers the rounding below.
  if (events == trials) return 1;
  if (bound == tail_bound::hoeffding) return std::min(1.0, mean + std::sqrt(allowed / 2));
  return rlverif::detail::edge_of(mean, 1, [&](double p) {
    return (events == 0 ? 0 : mean * std::log(mean / p)) + (1 - mean) * std::log((1 - mean) / (1 - p)) <= allowed;
  });
}

}  // namespace rlverif::ssmt::detail
