#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/bounds/detail/executed_outputs.hpp>
#include <rlverif/core/budget.hpp>
#include <rlverif/nn/compose.hpp>
#include <rlverif/nn/recurrent.hpp>
#include <rlverif/reach/detail/zonotope.hpp>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// The hidden state after one more observation from the box.
[[nodiscard]] inline std::vector<affine> next_hidden(const recurrent_network& policy, const box<>& observations,
                                                     const std::vector<affine>& hidden, symbol_space& space) {
  std::vector<affine> inputs(observations.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = affine::variable(observations[i], space);
  inputs.insert(inputs.end(), hidden.begin(), hidden.end());
  std::vector<affine> next = rlverif::detail::executed_outputs(policy.step, std::move(inputs));
  next.erase(next.begin(), next.end() - std::ssize(hidden));
  return next;
}

/// A box around the hidden states after 0 to `steps` observations, by zonotopes. Nothing if they overflow.
[[nodiscard]] inline std::optional<box<>> hidden_within(const recurrent_network& policy, const box<>& observations,
                                                        std::size_t steps, const budget& time) try {
  box<> all = ball(policy.initial, 0);
  symbol_space space;
  std::vector<affine> hidden{policy.initial.begin(), policy.initial.end()};
  for (std::size_t step = 0; step < steps; ++step) {
    if (time.spent()) return std::nullopt;
    hidden = next_hidden(policy, observations, hidden, space);
    reduce(hidden, space, 0, std::max<std::size_t>(64, 4 * hidden.size()));
    for (std::size_t i = 0; i < hidden.size(); ++i) all.set(i, hull(all[i], hidden[i].range()));
  }
  return all;
} catch (const lost_bounds&) {
  return std::nullopt;
}

/// A box that holds the first hidden state and is mapped into itself, so it holds those of all histories.
[[nodiscard]] inline std::optional<box<>> hidden_forever(const recurrent_network& policy, const box<>& observations,
                                                         const budget& time) try {
  const box<> first = ball(policy.initial, 0);
  const auto image = [&](const box<>& from) {
    symbol_space space;
    std::vector<affine> hidden(from.size());
    for (std::size_t i = 0; i < from.size(); ++i) hidden[i] = affine::variable(from[i], space);
    box<> to = first;
    for (std::size_t i = 0; const affine& next : next_hidden(policy, observations, hidden, space)) {
      to.set(i, hull(first[i], next.range()));
      ++i;
    }
    return to;
  };
  box<> trial = first;
  for (int attempt = 0; attempt < 400 && !time.spent(); ++attempt) {
    const box<> reached = image(trial);
    if (trial.contains(reached.lower) && trial.contains(reached.upper)) {
      // What holds all reachable states still does after a further step.
      for (int round = 0; round < 40 && !time.spent(); ++round) {
        const box<> again = image(trial);
        for (std::size_t i = 0; i < trial.size(); ++i) trial.set(i, intersection(trial[i], again[i]));
      }
      return trial;
    }
    for (std::size_t i = 0; i < trial.size(); ++i) {
      const interval both = hull(trial[i], reached[i]);
      if (!same_ends(both, trial[i]))
        trial.set(i, both + plus_or_minus(both.width() * (attempt < 40 ? 0.01 : 0.1) + 1e-9));
    }
  }
  return std::nullopt;
} catch (const lost_bounds&) {
  return std::nullopt;
}

/// The policy's outputs as a function of the last observation, then `before` earlier ones in the order of time, and
/// then the hidden state that they start from, unless that is `fixed`.
[[nodiscard]] inline network unrolled(const recurrent_network& policy, std::size_t before, const vec<dynamic>* fixed) {
  const std::size_t size = policy.input_size();
  network net{(before + 1) * size + (fixed != nullptr ? 0 : policy.hidden_size())};
  const network::value_list inputs = net.outputs();
  network::value_list state{inputs.data() + (before + 1) * size, inputs.data() + inputs.size()};
  if (fixed != nullptr) state = net.add({inputs.data(), 1}, {Eigen::MatrixXd::Zero(fixed->size(), 1), *fixed});
  for (std::size_t step = 0; step <= before; ++step) {
    // A copy beside the state keeps the step's layers from spanning the whole network.
    const std::span seen = std::span{inputs}.subspan((step + 1) % (before + 1) * size, size);
    const network::value_list copy = net.add(seen, rlverif::detail::activation_alone(size, identity{}));
    state = rlverif::detail::append(net, policy.step, rlverif::detail::cell_layers::both(copy, state));
    const auto split = state.begin() + static_cast<std::ptrdiff_t>(policy.output_size());
    net.set_outputs({state.begin(), split});
    state.erase(state.begin(), split);
  }
  net.scalar = policy.step.scalar;
  net.ties = policy.step.ties;
  net.choices = policy.step.choices;
  net.source.masks = policy.step.source.masks;
  for (std::size_t step = 0; step <= before; ++step) {
    for (const std::size_t i : policy.step.whole_inputs) {
      if (i < size) net.whole_inputs.push_back(step * size + i);
    }
  }
  return net;
}

}  // namespace rlverif::reach::detail
