#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/ssmt/real.hpp>
#include <string>
#include <utility>

namespace rlverif::ssmt {
namespace detail {

/// A box that no solution from `start` leaves during `times`, which begin at 0. If start + times * derivative(B) lies
/// strictly inside a box B, no solution can reach the edge of B, so all stay in the former.
template <int Dim, class Derivative>
[[nodiscard]] std::optional<vec<Dim, real>> tube_from(const Derivative& derivative, const vec<Dim, real>& start,
                                                      const real& times) {
  vec<Dim, real> trial = start;
  vec<Dim, real> reached = start;
  for (int attempt = 0; attempt < 16; ++attempt) {
    const vec<Dim, real> slope = derivative(std::as_const(trial));
    bool inside = true;
    for (Eigen::Index i = 0; i < start.size(); ++i) {
      const real move = times * slope[i];
      reached[i] = start[i] + move;
      if (!reached[i].range().finite()) return std::nullopt;
      if (reached[i].range().lower > trial[i].range().lower && reached[i].range().upper < trial[i].range().upper)
        continue;
      inside = false;
      const double room = move.range().magnitude() / 8 + reached[i].range().magnitude() * 0x1p-40 + 0x1p-500;
      trial[i] = reached[i] + access::make<real>(interval{-room, room}, true, variable_set{0});
    }
    if (inside) return reached;
  }
  return std::nullopt;
}

}  // namespace detail

/// Encloses the solution of x' = derivative(x) after `duration`, for a flow that has no closed form.
///
/// The method is of first order: even from a point, the width falls only in proportion to `substeps`. The state is
/// undefined if a substep is too long to be enclosed, as when the solution escapes to infinity.
template <int Dim, class Derivative>
[[nodiscard]] vec<Dim, real> state_after(const Derivative& derivative, vec<Dim, real> state, double duration,
                                         std::size_t substeps) {
  if (!(duration >= 0) || substeps == 0) {
    throw input_error{"a flow needs a duration of at least 0 and at least 1 substep, but has " +
                      rlverif::detail::shortest_text(duration) + " and " + std::to_string(substeps)};
  }
  const real length = real{duration} / static_cast<double>(substeps);
  for (std::size_t step = 0; step < substeps; ++step) {
    const auto tube = detail::tube_from(derivative, state, detail::either(0, length));
    if (!tube) {
      state.fill(real{interval::whole()});
      break;
    }
    const vec<Dim, real> slope = derivative(*tube);
    for (Eigen::Index i = 0; i < state.size(); ++i) state[i] += length * slope[i];
  }
  return state;
}

}  // namespace rlverif::ssmt
