#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/pipeline/sweep.hpp>
#include <span>
#include <string_view>
#include <vector>

// The published recipe's ways to choose a multiplier k from the failure probability P and the counterexample's length
// L. They are here to reproduce it: P changes with k only through the uniform start, so the choice is mostly noise.
namespace rlverif {

/// Which row of the sweep is reported.
enum class multiplier_rule : std::uint8_t {
  largest,    ///< The largest multiplier.
  weighted,   ///< The least w1 P + w2 / L.
  penalised,  ///< The least P + lambda L / k.
  fitted,     ///< The same, on curves fitted to P and L.
};

[[nodiscard]] constexpr std::string_view to_string(multiplier_rule rule) noexcept {
  switch (rule) {
    case multiplier_rule::weighted: return "weighted";
    case multiplier_rule::penalised: return "penalised";
    case multiplier_rule::fitted: return "fitted";
    case multiplier_rule::largest: break;
  }
  return "largest";
}

struct objective_weights {
  double probability = 0.7;  ///< w1
  double length = 0.3;       ///< w2
  double lambda = 0.5;

  /// Without a counterexample, the length is 0 and adds nothing to either objective.
  [[nodiscard]] constexpr double weighted(double p_fail, double path_length) const noexcept {
    return probability * p_fail + (path_length > 0 ? length / path_length : 0);
  }

  [[nodiscard]] constexpr double penalised(double p_fail, double path_length, double multiplier) const noexcept {
    return p_fail + lambda * path_length / multiplier;
  }
};

namespace detail {

/// P = a exp(-b k) + c ln k and L = alpha ln k + beta.
struct sweep_curves {
  double a = 0, b = 0, c = 0, alpha = 0, beta = 0;

  [[nodiscard]] double p_fail(double multiplier) const noexcept {
    return a * std::exp(-b * multiplier) + c * std::log(multiplier);
  }
  [[nodiscard]] double length(double multiplier) const noexcept { return alpha * std::log(multiplier) + beta; }
};

/// Each objective at one row of a sweep.
struct objective_values {
  double weighted = 0;
  double penalised = 0;
  double fitted = 0;
};

struct two_term_fit {
  double first = 0, second = 0;
  double error = std::numeric_limits<double>::infinity();
};

/// Least squares of `value(row)` on `term(k)` and ln k.
template <class Value, class Term>
[[nodiscard]] two_term_fit fit_with_logarithm(std::span<const sweep_row> sweep, const Value& value, const Term& term) {
  double tt = 0;
  double tl = 0;
  double ll = 0;
  double ty = 0;
  double ly = 0;
  for (const sweep_row& row : sweep) {
    const auto k = static_cast<double>(row.multiplier);
    tt += term(k) * term(k);
    tl += term(k) * std::log(k);
    ll += std::log(k) * std::log(k);
    ty += term(k) * value(row);
    ly += std::log(k) * value(row);
  }
  if (!(tt > 1e-200)) return {};
  const double determinant = tt * ll - tl * tl;
  two_term_fit fit = determinant > 1e-12 * tt * ll
                         ? two_term_fit{(ty * ll - ly * tl) / determinant, (ly * tt - ty * tl) / determinant, 0}
                         : two_term_fit{ty / tt, 0, 0};
  for (const sweep_row& row : sweep) {
    const auto k = static_cast<double>(row.multiplier);
    fit.error += std::pow(fit.first * term(k) + fit.second * std::log(k) - value(row), 2);
  }
  return fit;
}

/// Fits both curves by least squares, with the rate b searched from 1e-6 to 10.
[[nodiscard]] inline sweep_curves fit_curves(std::span<const sweep_row> sweep) {
  const auto length = fit_with_logarithm(
      sweep, [](const sweep_row& row) { return static_cast<double>(row.counterexample_length); },
      [](double) { return 1.0; });
  two_term_fit best;
  double best_power = -2.5;
  for (const double spacing : {3.5e-2, 3.5e-4, 3.5e-6, 3.5e-8}) {  // Ever finer grids around the best power of ten.
    const double middle = best_power;
    for (int i = -100; i <= 100; ++i) {
      const double rate = std::pow(10, middle + i * spacing);
      const auto fit = fit_with_logarithm(
          sweep, [](const sweep_row& row) { return row.p_fail.middle(); },
          [&](double k) { return std::exp(-rate * k); });
      if (fit.error >= best.error) continue;
      best = fit;
      best_power = middle + i * spacing;
    }
  }
  return {
      .a = best.first, .b = std::pow(10, best_power), .c = best.second, .alpha = length.second, .beta = length.first};
}

/// The objectives at each row.
[[nodiscard]] inline std::vector<objective_values> evaluate_objectives(std::span<const sweep_row> sweep,
                                                                       const objective_weights& weights = {}) {
  const sweep_curves curves = fit_curves(sweep);
  std::vector<objective_values> values;
  for (const sweep_row& row : sweep) {
    const auto k = static_cast<double>(row.multiplier);
    const auto length = static_cast<double>(row.counterexample_length);
    values.push_back({.weighted = weights.weighted(row.p_fail.middle(), length),
                      .penalised = weights.penalised(row.p_fail.middle(), length, k),
                      .fitted = weights.penalised(curves.p_fail(k), curves.length(k), k)});
  }
  return values;
}

/// The index of the row that a rule picks from a sweep in ascending order, which is not empty. Ties go to the first.
[[nodiscard]] inline std::size_t select_row(std::span<const sweep_row> sweep, multiplier_rule rule,
                                            const objective_weights& weights = {}) {
  if (rule == multiplier_rule::largest) return sweep.size() - 1;
  const auto values = evaluate_objectives(sweep, weights);
  const auto score = [&](std::size_t row) {
    if (rule == multiplier_rule::weighted) return values[row].weighted;
    return rule == multiplier_rule::penalised ? values[row].penalised : values[row].fitted;
  };
  std::size_t best = 0;
  for (std::size_t row = 1; row < sweep.size(); ++row) best = score(row) < score(best) ? row : best;
  return best;
}

}  // namespace detail
}  // namespace rlverif
