#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/optim/minimiser.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// The simplex method of Nelder and Mead (1965), with Gao and Han's (2012) coefficients for many dimensions.
/// It spends an evaluation on each coordinate before its first move.
struct nelder_mead {
  double tolerance = 1e-6;  ///< It has converged once the simplex spans less than this share of the box.

  template <class Cost>
  void minimise(const Cost& cost, const minimiser_start& start, random_stream& random) const {
    bool stopped = false;
    const auto at = [&](const vec<dynamic>& shares) {
      const std::optional<double> value = stopped ? std::nullopt : cost(start.from_shares(shares));
      stopped = !value;
      return corner{shares.cwiseMax(0).cwiseMin(1), value.value_or(0)};
    };
    std::vector<corner> simplex{at(start.shares())};
    for (Eigen::Index axis = 0; axis < start.point.size() && !stopped; ++axis) {
      vec<dynamic> shares = simplex[0].shares;
      const double step = random.below(2) == 0 ? start.spread : -start.spread;
      shares[axis] += shares[axis] + step < 0 || shares[axis] + step > 1 ? -step : step;
      simplex.push_back(at(shares));
    }
    while (!stopped && move(simplex, at)) {
    }
  }

 private:
  struct corner {
    vec<dynamic> shares;
    double cost = 0;
  };

  /// False if it has converged.
  template <class At>
  bool move(std::vector<corner>& simplex, const At& at) const {
    // By insertion, since mostly one corner is new, and it must rank behind its equals.
    for (auto next = simplex.begin(); next != simplex.end(); ++next)
      std::rotate(std::ranges::upper_bound(simplex.begin(), next, next->cost, {}, &corner::cost), next, next + 1);
    const corner& best = simplex.front();
    corner& worst = simplex.back();
    const auto count = static_cast<double>(simplex.size() - 1);
    const double n = std::max(count, 2.0);
    vec<dynamic> centre = -worst.shares / count;
    double span = 0;
    for (const corner& other : simplex) {
      centre += other.shares / count;
      span = std::max(span, (other.shares - best.shares).cwiseAbs().maxCoeff());
    }
    if (span < tolerance) return false;
    const auto along = [&](double length) { return at(centre + length * (centre - worst.shares)); };
    corner reflected = along(1);
    if (reflected.cost < best.cost) {
      corner expanded = along(1 + 2 / n);
      worst = std::move(expanded.cost < reflected.cost ? expanded : reflected);
    } else if (reflected.cost < simplex[simplex.size() - 2].cost) {
      worst = std::move(reflected);
    } else if (corner contracted = along((reflected.cost < worst.cost ? 1 : -1) * (0.75 - 0.5 / n));
               contracted.cost <= reflected.cost && contracted.cost < worst.cost) {
      worst = std::move(contracted);
    } else if (worst.cost == best.cost && contracted.cost == best.cost) {
      return false;  // Shrinking on a plateau would cost much and teach nothing.
    } else {
      for (std::size_t k = 1; k < simplex.size(); ++k)
        simplex[k] = at(best.shares + (1 - 1 / n) * (simplex[k].shares - best.shares));
    }
    return true;
  }
};

}  // namespace rlverif
