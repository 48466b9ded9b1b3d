#pragma once

#include <rlverif/nn/activations/clip.hpp>
#include <rlverif/nn/activations/elu.hpp>
#include <rlverif/nn/activations/identity.hpp>
#include <rlverif/nn/activations/leaky_relu.hpp>
#include <rlverif/nn/activations/powers.hpp>
#include <rlverif/nn/activations/relu.hpp>
#include <rlverif/nn/activations/sigmoid.hpp>
#include <rlverif/nn/activations/softmax.hpp>
#include <rlverif/nn/activations/tanh.hpp>
#include <rlverif/nn/activations/waves.hpp>
#include <variant>

namespace rlverif {
namespace detail {
template <activation_function... Functions>
using one_activation_of = std::variant<Functions...>;
}

/// The activation of a layer chosen at run time. Passes dispatch on it once a layer, never once a neuron.
/// To add one, write a model of `activation_function` and list it last.
using activation = detail::one_activation_of<identity, relu, leaky_relu, clip, tanh_activation, sigmoid, softplus,
                                             exponential_activation, elu, square_activation, reciprocal_activation,
                                             sine_activation, cosine_activation>;

}  // namespace rlverif
