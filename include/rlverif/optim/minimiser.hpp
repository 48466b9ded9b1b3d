#pragma once

#include <optional>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>

namespace rlverif {

/// Where a minimiser may look, and where it begins.
struct minimiser_start {
  vec<dynamic> lower, upper;
  vec<dynamic> point;
  double spread = 0.3;  ///< The size of the first steps, as a share of each side of the box.

  /// A point given in shares of the sides, moved into the box.
  [[nodiscard]] vec<dynamic> from_shares(const vec<dynamic>& shares) const {
    return (lower + shares.cwiseMax(0).cwiseProduct(upper - lower)).cwiseMin(upper);
  }
  [[nodiscard]] vec<dynamic> shares() const { return (point - lower).cwiseQuotient((upper - lower).cwiseMax(1e-300)); }
};

/// Lowers a function of a point in a box, without derivatives.
///
/// Law: `minimise(cost, start, random)` calls `cost` only inside the box, and returns when that gives no value or the
/// method has converged. A cost may be infinite, but not NaN. The caller keeps the best point.
/// Models: `cma_es`, `nelder_mead`, `annealing`.
template <class M>
concept minimiser =
    requires(const M& method, std::optional<double> (*cost)(const vec<dynamic>&), const minimiser_start& start,
             random_stream& random) { method.minimise(cost, start, random); };

}  // namespace rlverif
