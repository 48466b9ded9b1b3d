#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <rlverif/bounds/detail/executed_outputs.hpp>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/bounds/propagator.hpp>
#include <rlverif/nn/compose.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// For a scalar that carries derivatives.
template <class S>
[[nodiscard]] std::vector<S> outputs_by_formula(const network& net, std::vector<S> values) {
  if (has_more_than_products(net)) {
    const expansion simpler{net, unbounded_box(net.input_size()), arithmetic::reals, expansion::products::kept};
    return outputs_by_formula(simpler.net(), std::move(values));
  }
  for (const layer& next : net.layers()) {
    const auto number = [&](double stored) { return S{true_number(next, stored)}; };
    const auto* products = std::get_if<product_sums>(&next.sums);
    for (std::size_t i = 0; i < next.size(); ++i) {
      S sum = number(next.bias[static_cast<Eigen::Index>(i)]);
      each_term(next, i, [&](std::size_t value, double weight) { sum += number(weight) * values[value]; });
      if (products != nullptr) products->each_pair(i, [&](value_id a, value_id b) { sum += values[a] * values[b]; });
      const auto activate = [&](const auto& function) -> S {
        if constexpr (requires { function.formula(sum); }) return function.formula(sum);
        throw lost_bounds{"a network in a flow or a certificate has an activation with no derivative"};
      };
      values.push_back(std::visit(activate, next.function));
    }
  }
  std::vector<S> outputs;
  outputs.reserve(net.output_size());
  for (const std::size_t value : net.outputs()) outputs.push_back(values[value]);
  return outputs;
}

/// By forms, which keep what the neurons have in common. Every output is the whole line if one may be undefined.
[[nodiscard]] inline std::vector<interval> executed_ranges(const network& net, const std::vector<interval>& inputs) {
  std::vector<interval> ranges(net.output_size(), interval::whole());
  try {
    symbol_space space;
    std::vector<affine> forms;
    forms.reserve(inputs.size());
    for (const interval input : inputs) forms.push_back(affine::variable(input, space));
    std::ranges::transform(executed_outputs(net, std::move(forms)), ranges.begin(), &affine::range);
  } catch (const lost_bounds&) {  // NOLINT(bugprone-empty-catch): nothing is known, as the ranges say already
  }
  return ranges;
}

}  // namespace detail

/// A network's outputs, in code that is generic in its scalar: on numbers when that code simulates, and on sets when it
/// is verified. In a controller or a step the sets hold every execution in the network's own precision; in a flow or a
/// certificate it is the real function. Intervals hold both. An `mlp` is converted on every call, so convert it to a
/// `network` once instead.
template <class Inputs>
[[nodiscard]] vec<dynamic, typename Inputs::Scalar> outputs_of(const network& net,
                                                               const Eigen::MatrixBase<Inputs>& inputs) {
  using scalar = typename Inputs::Scalar;
  const vec<dynamic, scalar> x = inputs;
  detail::check_size("the input", static_cast<std::size_t>(x.size()), net.input_size());
  if constexpr (std::floating_point<scalar>) {
    return evaluator<scalar>{net}(x);
  } else {
    std::vector<scalar> values{x.begin(), x.end()};
    if constexpr (std::same_as<scalar, detail::affine>) {
      const bool executed = std::ranges::all_of(
          values, [](const scalar& input) { return input.space() == nullptr || input.space()->executes_networks; });
      values =
          executed ? detail::executed_outputs(net, std::move(values)) : detail::affine_outputs(net, std::move(values));
    } else if constexpr (std::same_as<scalar, interval>) {
      values = detail::executed_ranges(net, values);
    } else {
      values = detail::outputs_by_formula(net, std::move(values));
    }
    return Eigen::Map<const vec<dynamic, scalar>>{values.data(), std::ssize(values)};
  }
}

/// On sets, every action that can have the best score is followed in turn, whichever way ties are settled.
template <int Count>
[[nodiscard]] std::size_t best_action(const vec<Count, detail::affine>& scores, tie_rule /*ties*/ = tie_rule::first) {
  std::vector<Eigen::Index> possible;
  detail::symbol_space* space = nullptr;
  for (Eigen::Index i = 0; i < scores.size(); ++i) {
    const auto beats = [&](const detail::affine& rival) { return (rival - scores[i]).range().lower > 0; };
    if (std::none_of(scores.begin(), scores.end(), beats)) possible.push_back(i);
    if (scores[i].space() != nullptr) space = scores[i].space();
  }
  if (possible.size() == 1) return static_cast<std::size_t>(possible[0]);
  if (space == nullptr || possible.empty()) throw detail::lost_bounds{"the best action cannot be told"};
  const Eigen::Index chosen = possible[space->choose(possible.size())];
  for (const Eigen::Index rival : possible) {
    if (rival != chosen) (scores[rival] - scores[chosen]).assume_not_positive();
  }
  return static_cast<std::size_t>(chosen);
}

}  // namespace rlverif
