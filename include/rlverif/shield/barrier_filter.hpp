#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/sets/functions.hpp>
#include <rlverif/shield/detail/possible_states.hpp>
#include <rlverif/shield/detail/projection.hpp>
#include <type_traits>

namespace rlverif {

template <int ActionDim>
struct filtered_action {
  static constexpr guarantee rests_on = guarantee::proved;  ///< Of `safe`, and for the plant that was given.
  vec<ActionDim> action;                                    ///< Always within the limits.
  bool overridden = false;
  bool safe = false;  ///< The next state has no barrier above 0. Otherwise this action came nearest to showing it.
};

/// Changes a continuous action as little as it can, so that the next state stays where a barrier is at most 0: a
/// discrete-time control barrier function (Agrawal and Sreenath, 2017).
///
/// `plant.step(x, u)` and `barrier(x)` are generic in the scalar, as for `reach::loop`. The barrier gives a number, or
/// a `vec` of several. The action comes from linearising, and is then checked in interval arithmetic for all of the
/// noise. Whether some safe action always exists is a property of the barrier, which `reach::barrier` can prove. It
/// neither allocates nor throws, unless those two functions do.
template <class Plant, class Barrier, int ActionDim>
struct barrier_filter {
  static constexpr int state_dim = Plant::state_dim;

  Plant plant;
  Barrier barrier;
  box<ActionDim> limits;
  double rate = 1;  ///< The share of the way to 0 that a barrier should go in one step at most, from 0 to 1.
  box<state_dim> sensor_noise = box<state_dim>(state_dim);
  box<state_dim> process_noise = box<state_dim>(state_dim);

  [[nodiscard]] filtered_action<ActionDim> operator()(const vec<state_dim>& seen, const vec<ActionDim>& wanted) const {
    const auto states = detail::as_intervals(detail::possible_states(seen, sensor_noise));
    using values = decltype(highest(states));
    const values goal = (1 - std::clamp(rate, 0.0, 1.0)) * highest(states).cwiseMin(0);
    const auto next = [&](const vec<ActionDim>& u) -> values {
      const vec<ActionDim, interval> control = u.template cast<interval>();
      const vec<state_dim, interval> moved = plant.step(states, control);
      return highest(moved + detail::as_intervals(process_noise));
    };
    // Being safe comes before keeping to the rate.
    const auto shortfall = [&](const values& v) {
      return std::pair{std::max(v.maxCoeff(), 0.0), (v - goal).maxCoeff()};
    };

    const vec<ActionDim> start = wanted.array().isFinite().select(wanted, 0);
    vec<ActionDim> best = detail::nearest_in(limits, start);
    values at_best = next(best);
    vec<ActionDim> u = best;
    values at_u = at_best;
    // Each round aims further inside, past the rounding and what is left of the curvature.
    for (double margin = 1e-9; margin < 1e-3 && shortfall(at_best).second > 0 && at_u.allFinite(); margin *= 4) {
      Eigen::Matrix<double, ActionDim, values::RowsAtCompileTime> slopes;
      for (int i = 0; i < ActionDim; ++i) {
        vec<ActionDim> nudged = u;
        nudged[i] += 1e-6 * (1 + std::abs(u[i]));
        slopes.row(i) = (next(nudged) - at_u).transpose() / (nudged[i] - u[i]);
      }
      const values inside = margin * (slopes.cwiseAbs().transpose() * (1 + u.array().abs()).matrix());
      const vec<ActionDim> moved =
          detail::project(limits, start, slopes, values{goal - at_u + slopes.transpose() * u - inside});
      if (!slopes.allFinite() || !moved.allFinite() || moved == u) break;
      at_u = next(u = moved);
      if (shortfall(at_u) >= shortfall(at_best)) continue;
      best = u;
      at_best = at_u;
    }
    const bool usable = seen.allFinite() && limits.contains(best) && !process_noise.empty();
    return {best, best != wanted, usable && at_best.maxCoeff() <= 0};
  }

 private:
  /// At least each barrier's value on these states.
  [[nodiscard]] auto highest(const vec<state_dim, interval>& states) const {
    const auto upper = [](interval range) { return range.lower <= range.upper ? range.upper : detail::infinity; };
    const auto found = barrier(states);
    if constexpr (std::is_convertible_v<decltype(found), interval>) {
      return vec<1>{upper(found)};
    } else {
      return vec<decltype(found)::RowsAtCompileTime>{found.unaryExpr(upper)};
    }
  }
};

template <class Plant, class Barrier, int ActionDim, class... Options>
barrier_filter(Plant, Barrier, box<ActionDim>, Options...) -> barrier_filter<Plant, Barrier, ActionDim>;

}  // namespace rlverif
