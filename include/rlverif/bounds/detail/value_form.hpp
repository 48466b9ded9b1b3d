#pragma once

#include <cstddef>
#include <map>
#include <rlverif/nn/network.hpp>

namespace rlverif::detail {

/// A constant plus multiples of a network's values, each number known to within an interval.
struct value_form {
  std::map<std::size_t, interval> factors;
  interval constant;
};

/// A weight or a bias of a layer, with the error of computing it.
[[nodiscard]] inline interval true_number(const layer& of, double stored) noexcept {
  return of.roundings == 0 ? stored : stored * (1 + plus_or_minus(accumulated_error(2 * of.roundings)));
}

/// Adds `factor` times the weighted sum of a linear layer's neuron to a form.
inline void add_sum(value_form& form, const layer& of, std::size_t row, interval factor) {
  form.constant += factor * true_number(of, of.bias[static_cast<Eigen::Index>(row)]);
  each_term(of, row,
            [&](std::size_t value, double weight) { form.factors[value] += factor * true_number(of, weight); });
}

}  // namespace rlverif::detail
