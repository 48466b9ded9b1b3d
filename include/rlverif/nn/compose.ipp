#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <numeric>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/nn/compose.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

RLVERIF_ENGINE layer elementwise(const vec<dynamic>& factors, vec<dynamic> offsets, activation function,
                                 std::size_t roundings) {
  sparse_sums each = sparse_sums::diagonal(static_cast<std::size_t>(factors.size()));
  std::ranges::copy(factors, each.weights.begin());
  return {std::move(each), std::move(offsets), function, roundings};
}

RLVERIF_ENGINE layer activation_alone(std::size_t size, activation function) {
  const auto count = static_cast<Eigen::Index>(size);
  return elementwise(vec<dynamic>::Ones(count), vec<dynamic>::Zero(count), function);
}

RLVERIF_ENGINE layer softmax_layer(std::size_t size, softmaxes::result gives) {
  softmaxes all{std::vector<value_id>(size), size, gives};
  std::iota(all.sources.begin(), all.sources.end(), value_id{0});
  return layer_of(std::move(all));
}

RLVERIF_ENGINE void check_size(const char* what, std::size_t given, std::size_t needed) {
  if (given == needed) return;
  detail::throw_input_error(std::string{what} + " has " + std::to_string(given) + " numbers, but the network needs " +
                            std::to_string(needed));
}

RLVERIF_ENGINE network::value_list append(network& first, const network& second, network::value_list renamed) {
  check_size("the first network's output", renamed.size(), second.input_size());
  for (const layer& next : second.layers()) {
    const auto added = first.add(detail::renamed(next, renamed));
    renamed.insert(renamed.end(), added.begin(), added.end());
  }
  network::value_list outputs = second.outputs();
  for (std::size_t& value : outputs) value = renamed[value];
  return outputs;
}

}  // namespace detail

RLVERIF_ENGINE network compose(network first, const network& second) {
  if (std::isfinite(first.source.masks.least_real))
    detail::throw_input_error(
        "the first network masks its outputs with minus infinity, which no other can take; use -1e9");
  first.set_outputs(detail::append(first, second, first.outputs()));
  first.scalar = second.scalar;
  first.ties = second.ties;
  first.ends_in_argmax = second.ends_in_argmax;
  first.choices = second.choices;
  first.source = {.masks = second.source.masks};
  return first;
}

RLVERIF_ENGINE network with_observation_scaling(const network& policy, const vec<dynamic>& mean,
                                                const vec<dynamic>& deviation, std::optional<double> limit) {
  detail::check_size("the mean", static_cast<std::size_t>(mean.size()), policy.input_size());
  detail::check_size("the deviation", static_cast<std::size_t>(deviation.size()), policy.input_size());
  if (!(deviation.array() > 0).all()) detail::throw_input_error("every deviation must be above zero");
  network scaling{policy.input_size()};
  scaling.then(detail::elementwise(vec<dynamic>::Ones(mean.size()), -mean));
  const double end = limit.value_or(detail::infinity);
  scaling.then(detail::elementwise(deviation.cwiseInverse(), vec<dynamic>::Zero(mean.size()), clip{-end, end}, 2));
  for (Eigen::Index i = 0; !limit && i < mean.size(); ++i)
    scaling.surely_unclipped.push_back(mean[i] + deviation[i] * detail::plus_or_minus(detail::least_usual_clip));
  return compose(std::move(scaling), policy);
}

RLVERIF_ENGINE network with_action_clipping(network policy, const box<>& allowed) {
  detail::check_size("the box of actions", allowed.size(), policy.output_size());
  network::value_list outputs = policy.outputs();
  std::map<std::pair<double, double>, std::vector<std::size_t>> alike;  // A layer has one activation.
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::isnan(allowed[i].lower) || std::isnan(allowed[i].upper))
      detail::throw_input_error("a limit of a clip is NaN");
    alike[{allowed[i].lower, allowed[i].upper}].push_back(i);
  }
  alike.erase({-detail::infinity, detail::infinity});
  for (const auto& [limits, members] : alike) {
    network::value_list values = members;
    for (std::size_t& value : values) value = outputs[value];
    values = policy.add(values, detail::activation_alone(values.size(), clip{limits.first, limits.second}));
    for (std::size_t k = 0; k < members.size(); ++k) outputs[members[k]] = values[k];
  }
  policy.set_outputs(std::move(outputs));
  return policy;
}

RLVERIF_ENGINE network with_action_scaling(network policy, const box<>& actions) {
  detail::check_size("the box of actions", actions.size(), policy.output_size());
  const vec<dynamic> ones = vec<dynamic>::Ones(actions.lower.size());
  bool exact = true;
  for (std::size_t i = 0; i < actions.size(); ++i)
    exact = exact && ((interval{actions[i].upper} - actions[i].lower) / 2).width() == 0;
  policy.then(detail::elementwise(ones, ones));
  policy.then(detail::elementwise((actions.upper - actions.lower) / 2, actions.lower, identity{}, exact ? 0 : 2));
  return policy;
}

RLVERIF_ENGINE network with_softmax(network policy) {
  policy.then(detail::softmax_layer(policy.output_size()));
  return policy;
}

}  // namespace rlverif
