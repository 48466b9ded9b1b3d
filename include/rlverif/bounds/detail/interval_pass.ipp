#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <span>
#include <variant>
#include <vector>

namespace rlverif::detail {

RLVERIF_ENGINE interval sum_range(const layer& of, std::size_t row, std::span<const interval> ranges,
                                  arithmetic covered) {
  const interval bias = true_number(of, of.bias[static_cast<Eigen::Index>(row)]);
  if (const auto* divided = std::get_if<quotients>(&of.sums); divided != nullptr && same_ends(bias, 0)) {
    if (const auto exact = divided->range(row, ranges, covered); exact && of.roundings == 2) return *exact;
  }
  interval sum = bias;
  interval product = 0;
  double terms = sum.magnitude();
  double flushed = 1;
  std::size_t products = 0;
  each_term(of, row, [&](std::size_t value, double weight) {
    const interval source = ranges[value];
    const interval term = true_number(of, weight) * source;
    sum += term;
    terms += term.magnitude();
    flushed += 1 + source.magnitude() + std::abs(weight);
    if (++products == 1) product = rounded_in(covered, weight) * rounded_in(covered, source);
  });
  if (of.runs == execution::exact || covered == arithmetic::reals) return sum;
  const double error = rounding_in(covered, products + 3 + of.roundings, terms, flushed);
  if (products > 1 || of.roundings > 0 || !(error < infinity)) return sum + plus_or_minus(error);
  // Rounding keeps the order of numbers, so one product and one addition lose nothing at ends that are exact.
  return rounded_in(covered, rounded_in(covered, product) + rounded_in(covered, bias));
}

RLVERIF_ENGINE bool append_ranges(const layer& next, std::vector<interval>& ranges, arithmetic covered) {
  std::vector<interval> found = std::visit(
      [&]<class Op>(const Op& op) {
        if constexpr (nonlinear_operator<Op>) return op.ranges(ranges, covered);
        return std::vector<interval>{};
      },
      next.sums);
  found.reserve(next.size());
  while (found.size() < next.size()) found.push_back(sum_range(next, found.size(), ranges, covered));
  const arithmetic rounding = next.runs == execution::exact ? arithmetic::reals : covered;
  const auto activate = [&](const auto& function) {
    for (interval& sum : found) {
      if (covered != arithmetic::reals && !sum.finite()) return false;
      sum = intersection(sum, next.known);
      if (!is_defined(function, sum)) return false;
      sum = function.range(sum) + plus_or_minus(activation_error(function, sum, rounding));
    }
    return true;
  };
  if (!std::visit(activate, next.function)) return false;
  ranges.insert(ranges.end(), found.begin(), found.end());
  return true;
}

RLVERIF_ENGINE std::vector<interval> leading_ranges(const network& net, const box<>& inputs, arithmetic covered,
                                                    const budget& time) {
  std::vector<interval> ranges = sides_of(inputs);
  if (covered == arithmetic::float32) std::ranges::transform(ranges, ranges.begin(), rounded_to<float>);
  ranges.reserve(net.value_count());
  for (const layer& next : net.layers()) {
    if (time.spent() || !append_ranges(next, ranges, covered)) break;
  }
  return ranges;
}

RLVERIF_ENGINE std::vector<interval> exact_ranges(const network& net, const box<>& inputs, arithmetic covered,
                                                  const budget& time) {
  std::vector<interval> ranges = leading_ranges(net, inputs, covered, time);
  if (ranges.size() < net.value_count()) ranges.assign(net.value_count(), interval::whole());
  return ranges;
}

RLVERIF_ENGINE interval range_of(value_form form, const network& net, const std::vector<interval>& ranges,
                                 bool unfold) {
  interval total;
  while (!form.factors.empty()) {
    const auto [value, factor] = *form.factors.rbegin();
    form.factors.erase(value);
    const auto [from, row] = origin_of(net, value);
    if (unfold && from != nullptr && is_linear(*from) && std::holds_alternative<identity>(from->function)) {
      add_sum(form, *from, row, factor);
    } else {
      total += factor * ranges[value];
    }
  }
  return total + form.constant;
}

}  // namespace rlverif::detail
