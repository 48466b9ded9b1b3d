#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/nn/network.hpp>
#include <rlverif/sets/box.hpp>

// What surrounds a trained network where it is deployed, as layers, so that it is verified too.
namespace rlverif {
namespace detail {

/// A layer that multiplies each value by its own factor, then adds its own offset.
[[nodiscard]] layer elementwise(const vec<dynamic>& factors, vec<dynamic> offsets, activation function = identity{},
                                std::size_t roundings = 0);

[[nodiscard]] layer activation_alone(std::size_t size, activation function);

[[nodiscard]] layer softmax_layer(std::size_t size, softmaxes::result gives = softmaxes::result::probabilities);

/// Trainers commonly clip a normalised observation: rl_games at 5 deviations, and Stable-Baselines3 at 10.
inline constexpr double least_usual_clip = 5;

void check_size(const char* what, std::size_t given, std::size_t needed);

/// Adds the layers of `second`, fed with the values `renamed`, and returns its outputs.
network::value_list append(network& first, const network& second, network::value_list renamed);

}  // namespace detail

/// `second`, fed with the outputs of `first`. It has the precision and the tie rule of `second`.
[[nodiscard]] network compose(network first, const network& second);

/// The policy on raw observations x, where it was trained on (x - mean) / deviation, clipped to plus or minus `limit`.
/// For Stable-Baselines3's VecNormalize the deviation is sqrt(var + epsilon) and the limit is clip_obs. Give an
/// infinite limit if nothing clips. Without one, a property that passes 5 deviations is refused.
[[nodiscard]] network with_observation_scaling(const network& policy, const vec<dynamic>& mean,
                                               const vec<dynamic>& deviation, std::optional<double> limit = {});

/// The policy with each output held within its side of the box.
[[nodiscard]] network with_action_clipping(network policy, const box<>& allowed);

/// The policy with each output y, squashed to [-1, 1], stretched to lower + (y + 1) (upper - lower) / 2.
[[nodiscard]] network with_action_scaling(network policy, const box<>& actions);

/// The policy with its scores turned into probabilities.
[[nodiscard]] network with_softmax(network policy);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/nn/compose.ipp>
#endif
