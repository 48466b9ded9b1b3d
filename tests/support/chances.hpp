#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/random.hpp>

namespace rlverif::test {

inline auto coin_of(double p) {
  return [p](random_stream& random) { return random.uniform() < p; };
}

/// Whether `wrong(seed)` is true on a share of the seeds that a claim of `error` explains, to three deviations.
template <class Wrong>
bool errs_at_most(double error, std::uint64_t seeds, const Wrong& wrong) {
  double count = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) count += wrong(seed) ? 1 : 0;
  const double expected = error * static_cast<double>(seeds);
  return count <= expected + 3 * std::sqrt(expected * (1 - error));
}

}  // namespace rlverif::test
