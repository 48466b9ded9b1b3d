#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <rlverif/nn/mlp.hpp>
#include <span>

namespace rlverif {

/// The `policy` that takes an `mlp`'s best output. Simulations of many episodes run it across SIMD lanes.
template <class Net>
struct greedy_policy {
  Net net;

  [[nodiscard]] int operator()(const vec<Net::input_dim>& state) const noexcept {
    return static_cast<int>(net.act(state));
  }

  /// On sets, for proofs. It converts the network on every call; see `outputs_of`.
  template <class S>
    requires(!std::floating_point<S>)
  [[nodiscard]] int operator()(const vec<Net::input_dim, S>& states) const {
    return static_cast<int>(best_action(outputs_of(net, states), net.ties));
  }

  void act_on_many(std::span<const vec<Net::input_dim>> states, std::span<int> actions) const noexcept
    requires std::invocable<const Net&, std::span<const typename Net::input_type>, std::span<typename Net::output_type>>
  {
    constexpr std::size_t most = 64;
    std::array<typename Net::input_type, most> inputs;
    std::array<typename Net::output_type, most> scores;
    for (std::size_t first = 0; first < states.size(); first += most) {
      const std::size_t count = std::min(most, states.size() - first);
      for (std::size_t i = 0; i < count; ++i)
        inputs[i] = states[first + i].template cast<typename Net::input_type::Scalar>();
      net(std::span{inputs}.first(count), std::span{scores}.first(count));
      for (std::size_t i = 0; i < count; ++i) actions[first + i] = static_cast<int>(best_action(scores[i], net.ties));
    }
  }
};

template <class Net>
greedy_policy(Net) -> greedy_policy<Net>;

}  // namespace rlverif
