#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/verify/detail/normal_form.hpp>
#include <rlverif/verify/result.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Judges suspected counterexamples on the network itself, never on anything derived from it.
class replayer {
 public:
  struct finding {
    std::optional<witness> confirmed;
    std::optional<witness> nearby;     ///< Just outside a box that holds nothing representable.
    bool violates_over_reals = false;  ///< As far as doubles can tell. Then a proof is out of reach.
    bool narrow = false;               ///< Another order of summation might not confirm it.
  };

  /// A witness must hold as the network runs, and over the reals too unless executions are being verified.
  replayer(const network& net, const query& asked)
      : net_{&net},
        asked_{&asked},
        single_{asked.covered == arithmetic::float32 || net.scalar == precision::float32},
        execution_suffices_{asked.covered != arithmetic::reals} {}

  [[nodiscard]] finding operator()(vec<dynamic> point) {
    for (const std::size_t i : net_->whole_inputs) {
      double& value = point[static_cast<Eigen::Index>(i)];
      value = std::round(value);
    }
    finding found;
    const vec<dynamic> x = representable(point).array() + 0.0;  // A -0 would puzzle a reader.
    const evaluator<double> in_doubles{*net_};
    if (single_ && !in_floats_) in_floats_.emplace(*net_);
    const vec<dynamic> exact = in_doubles(x);
    const vec<dynamic> executed = single_ ? vec<dynamic>{(*in_floats_)(x.cast<float>()).cast<double>()} : exact;
    if (!asked_->inner.contains(x)) {
      if (meets(x, executed)) found.nearby = witness{x, executed};
    } else {
      found.violates_over_reals = meets(x, exact);
      if (meets(x, executed) && (found.violates_over_reals || execution_suffices_)) {
        found.confirmed = witness{x, executed};
      } else if (found.violates_over_reals && execution_suffices_ && net_->scalar == precision::float64) {
        found.confirmed = witness{x, exact};
      }
      found.narrow = !meets(x, executed, 1e-4);
    }
    if (!found.confirmed && !found.violates_over_reals) found.violates_over_reals = meets(point, in_doubles(point));
    return found;
  }

 private:
  /// The nearest point that the network's type can hold: in the box, if there is one.
  [[nodiscard]] vec<dynamic> representable(vec<dynamic> x) const {
    constexpr double largest = std::numeric_limits<float>::max();
    for (Eigen::Index i = 0; i < x.size(); ++i) {
      const interval side = asked_->inner[static_cast<std::size_t>(i)];
      const interval held = single_ ? interval{narrow_up<float>(side.lower), narrow_down<float>(side.upper)} : side;
      if (!held.empty()) x[i] = std::clamp(x[i], held.lower, held.upper);
      if (single_) x[i] = static_cast<float>(std::clamp(x[i], -largest, largest));
    }
    return x;
  }

  /// Whether some clause certainly holds, even with each output off by `tolerance` of the largest.
  [[nodiscard]] bool meets(const vec<dynamic>& x, const vec<dynamic>& y, double tolerance = 0) const {
    if (!x.allFinite() || !y.allFinite()) return false;
    const interval doubt = plus_or_minus(tolerance * y.cwiseAbs().maxCoeff());
    const auto holds = [&](std::uint32_t id) {
      const linear_term& term = asked_->comparisons[id].term;
      interval sum;
      for (const auto& [of, factor] : term.multiples()) {
        const auto index = static_cast<Eigen::Index>(of.index);
        sum += factor * (of.is_output ? y[index] + doubt : x[index]);
      }
      const double most = (sum + term.constant()).upper;
      return asked_->comparisons[id].strict ? most < 0 : most <= 0;
    };
    return std::ranges::any_of(asked_->clauses,
                               [&](const conjunction& next) { return std::ranges::all_of(next, holds); });
  }

  const network* net_;
  const query* asked_;
  bool single_;
  bool execution_suffices_;
  std::optional<evaluator<float>> in_floats_;
};

}  // namespace rlverif::detail
