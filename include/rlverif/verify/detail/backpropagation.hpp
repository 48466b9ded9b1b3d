#pragma once

#include <cstddef>
#include <ranges>
#include <rlverif/core/budget.hpp>
#include <rlverif/nn/network.hpp>
#include <variant>

namespace rlverif::detail {

/// The derivatives of a plain network's outputs at a point, with a column for each input. Rounding to whole numbers
/// counts as the identity. It only guides searches, and gives zeros if the time runs out.
[[nodiscard]] inline Eigen::MatrixXd backpropagated(const network& net, const vec<dynamic>& point, const budget& time) {
  const auto index = [](std::size_t i) { return static_cast<Eigen::Index>(i); };
  const auto each_term = [](const layer& of, std::size_t row, const auto& visit) {
    std::visit(
        [&]<class Op>(const Op& op) {
          if constexpr (linear_operator<Op>) op.each_term(row, visit);
        },
        of.sums);
  };
  vec<dynamic> values = vec<dynamic>::Zero(index(net.value_count()));
  vec<dynamic> slopes = values;
  values.head(point.size()) = point;
  Eigen::Index at = point.size();
  for (const layer& next : net.layers()) {
    const bool rounds = std::holds_alternative<round_activation>(next.function);
    for (std::size_t row = 0; row < next.size(); ++row, ++at) {
      double sum = next.bias[index(row)];
      each_term(next, row, [&](std::size_t k, double weight) { sum += weight * values[index(k)]; });
      values[at] = std::visit([&](const auto& f) -> double { return f(sum); }, next.function);
      slopes[at] = rounds ? 1 : std::visit([&](const auto& f) -> double { return f.derivative(sum); }, next.function);
    }
  }
  Eigen::MatrixXd all = Eigen::MatrixXd::Zero(index(net.output_size()), point.size());
  for (std::size_t output = 0; output < net.output_size() && !time.spent(); ++output) {
    vec<dynamic> pulls = vec<dynamic>::Unit(values.size(), index(net.outputs()[output]));
    at = values.size();
    for (const layer& last : std::views::reverse(net.layers())) {
      for (std::size_t row = last.size(); row-- > 0;) {
        --at;
        if (const double pull = pulls[at] * slopes[at]; pull != 0)
          each_term(last, row, [&](std::size_t k, double weight) { pulls[index(k)] += weight * pull; });
      }
    }
    if (pulls.allFinite()) all.row(index(output)) = pulls.head(point.size());
  }
  return all;
}

}  // namespace rlverif::detail
