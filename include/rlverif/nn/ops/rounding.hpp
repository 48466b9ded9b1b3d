#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <rlverif/nn/ops/clip.hpp>
#include <rlverif/nn/ops/step.hpp>
#include <string_view>
#include <utility>

namespace rlverif {
namespace detail {

template <bool Nearest>
struct staircase {
  static constexpr std::string_view name = Nearest ? "round_activation" : "floor_activation";
  static constexpr bool increasing = false;
  static constexpr bool piecewise_linear = false;
  double lower = -infinity;
  double upper = infinity;

  template <class Scalar>
  [[nodiscard]] Scalar operator()(Scalar z) const noexcept {
    return held()(Nearest ? std::nearbyint(z) : std::floor(z));
  }

  [[nodiscard]] constexpr std::array<double, 2> parameters() const noexcept { return {lower, upper}; }
  [[nodiscard]] bool valid() const noexcept {
    return held().valid() && lower == std::trunc(lower) && upper == std::trunc(upper);
  }

  /// That of the trend, since the true one tells a search nothing.
  [[nodiscard]] double derivative(double z) const noexcept { return lower <= z && z <= upper ? 1 : 0; }
  [[nodiscard]] interval range(interval z) const noexcept { return {(*this)(z.lower), (*this)(z.upper)}; }

  [[nodiscard]] std::optional<linear_bound> piece(interval z) const noexcept {
    const interval all = range(z);
    return all.lower == all.upper ? std::optional{linear_bound{0, all.lower}} : std::nullopt;
  }

  /// The lines of the trend moved by the rounding, or the level ones where those are better.
  [[nodiscard]] relaxation relax(interval z) const noexcept {
    const interval all = range(z);
    if (all.lower == all.upper) return level_lines(all);
    const relaxation trend = held().relax(z);
    const linear_bound below{trend.below[0].slope, add_down(trend.below[0].offset, moved.lower)};
    const linear_bound above{trend.above[0].slope, add_up(trend.above[0].offset, moved.upper)};
    relaxation lines{{below, {0, all.lower}}, {above, {0, all.upper}}};
    if (!(below(z.middle()) > all.lower)) std::swap(lines.below[0], lines.below[1]);
    if (!(above(z.middle()) < all.upper)) std::swap(lines.above[0], lines.above[1]);
    return lines;
  }

  /// At the jump in the middle of the range.
  [[nodiscard]] double split(interval z) const noexcept {
    const interval all = range(z);
    if (all.lower == all.upper) return z.middle();
    return cut_at_jump(std::floor(all.middle()) - moved.lower, z);
  }

  [[nodiscard]] interval slopes(interval z) const noexcept { return range(z).width() <= 1 ? 0 : held().slopes(z); }
  [[nodiscard]] double jump(interval z) const noexcept { return piece(z) ? 0 : 1; }
  [[nodiscard]] double execution_error(interval z) const noexcept { return held().execution_error(range(z)); }

 private:
  static constexpr interval moved = Nearest ? interval{-0.5, 0.5} : interval{-1, 0};  ///< Holds the result less z.
  [[nodiscard]] constexpr clip held() const noexcept { return {lower, upper}; }
};

}  // namespace detail

/// The nearest whole number, the even one at a tie, held between the whole numbers `lower` and `upper`.
using round_activation = detail::staircase<true>;

/// The same for the greatest whole number that is at most z.
using floor_activation = detail::staircase<false>;

}  // namespace rlverif
