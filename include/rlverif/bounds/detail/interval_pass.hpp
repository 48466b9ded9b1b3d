#pragma once

#include <cstddef>
#include <rlverif/bounds/detail/reduced_net.hpp>
#include <rlverif/core/budget.hpp>
#include <rlverif/sets/box.hpp>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// A weight or a bias of a layer, with the error of computing it.
[[nodiscard]] inline interval true_number(const layer& of, double stored) noexcept {
  return of.roundings == 0 ? stored : stored * (1 + plus_or_minus(accumulated_error(2 * of.roundings)));
}

/// The layer that computes a value, and the value's row there; no layer for an input.
[[nodiscard]] inline std::pair<const layer*, Eigen::Index> origin_of(const network& net, std::size_t value) noexcept {
  std::size_t first = net.input_size();
  for (const layer& next : net.layers()) {
    if (value >= first && value < first + next.size()) return {&next, static_cast<Eigen::Index>(value - first)};
    first += next.size();
  }
  return {nullptr, 0};
}

/// Adds `factor` times a neuron's weighted sum to a form.
inline void add_sum(value_form& form, const layer& of, Eigen::Index row, interval factor) {
  form.constant += factor * true_number(of, of.bias[row]);
  for (Eigen::Index k = 0; k < of.weights.cols(); ++k) {
    if (of.weights(row, k) != 0)
      form.factors[of.first_source + static_cast<std::size_t>(k)] += factor * true_number(of, of.weights(row, k));
  }
}

/// What a neuron's factors say of its sum, if it has any.
[[nodiscard]] inline interval product_range(const layer& of, std::size_t row,
                                            const std::vector<interval>& ranges) noexcept {
  return of.factors.empty() ? interval::whole() : ranges[of.factors[row][0]] * ranges[of.factors[row][1]];
}

/// Then the network may be undefined, and no later activation may bound that.
[[nodiscard]] inline bool may_divide_by_zero(const layer& of, interval sum) noexcept {
  return std::holds_alternative<reciprocal_activation>(of.function) && !(sum.lower > 0) && !(sum.upper < 0);
}

/// The range of every value by plain interval arithmetic. It is slow, but widens nothing that is exact, so it can show
/// that a clipped action never passes its limit. With `float32` the ranges also hold for any such execution.
[[nodiscard]] inline std::vector<interval> exact_ranges(const network& net, const box<>& inputs, bool float32,
                                                        const budget& time = {}) {
  std::vector<interval> ranges;
  ranges.reserve(net.value_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ranges.push_back(float32 ? interval{narrow_down<float>(inputs[i].lower), narrow_up<float>(inputs[i].upper)}
                             : inputs[i]);
  }
  for (const layer& next : net.layers()) {
    for (Eigen::Index i = 0; i < next.weights.rows(); ++i) {
      if (time.spent()) return std::vector(net.value_count(), interval::whole());
      interval sum = true_number(next, next.bias[i]);
      double terms = sum.magnitude();
      double flushed = 1;
      for (Eigen::Index k = 0; k < next.weights.cols(); ++k) {
        const interval source = ranges[next.first_source + static_cast<std::size_t>(k)];
        const interval term = true_number(next, next.weights(i, k)) * source;
        sum += term;
        terms += term.magnitude();
        flushed += 1 + source.magnitude() + std::abs(next.weights(i, k));
      }
      if (float32) {
        const double error = accumulated_error<float>(next.sources() + 3 + next.roundings) * terms + 0x1p-124 * flushed;
        if (!(terms + error < std::numeric_limits<float>::max()))
          return std::vector(net.value_count(), interval::whole());
        sum += plus_or_minus(error);
      }
      sum = intersection(sum, next.known);
      if (!float32) sum = intersection(sum, product_range(next, static_cast<std::size_t>(i), ranges));
      if (may_divide_by_zero(next, sum)) return std::vector(net.value_count(), interval::whole());
      ranges.push_back(
          std::visit([&](const auto& f) { return f.range(sum) + plus_or_minus(float32 ? f.execution_error(sum) : 0); },
                     next.function));
    }
  }
  return ranges;
}

/// The range of a form, given those of the values. With `unfold`, neurons without an activation are first replaced by
/// their sums, so that what two outputs share cancels.
[[nodiscard]] inline interval range_of(value_form form, const network& net, const std::vector<interval>& ranges,
                                       bool unfold) {
  interval total;
  while (!form.factors.empty()) {
    const auto [value, factor] = *form.factors.rbegin();
    form.factors.erase(value);
    const auto [from, row] = origin_of(net, value);
    if (unfold && from != nullptr && std::holds_alternative<identity>(from->function)) {
      add_sum(form, *from, row, factor);
    } else {
      total += factor * ranges[value];
    }
  }
  return total + form.constant;
}

}  // namespace rlverif::detail
