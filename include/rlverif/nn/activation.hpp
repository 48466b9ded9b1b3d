#pragma once

#include <rlverif/nn/ops/arc_tangent.hpp>
#include <rlverif/nn/ops/cancellation.hpp>
#include <rlverif/nn/ops/celu.hpp>
#include <rlverif/nn/ops/clip.hpp>
#include <rlverif/nn/ops/elu.hpp>
#include <rlverif/nn/ops/erf.hpp>
#include <rlverif/nn/ops/gelu.hpp>
#include <rlverif/nn/ops/half_rounding.hpp>
#include <rlverif/nn/ops/hard_sigmoid.hpp>
#include <rlverif/nn/ops/hard_swish.hpp>
#include <rlverif/nn/ops/identity.hpp>
#include <rlverif/nn/ops/leaky_relu.hpp>
#include <rlverif/nn/ops/logarithm.hpp>
#include <rlverif/nn/ops/mish.hpp>
#include <rlverif/nn/ops/powers.hpp>
#include <rlverif/nn/ops/relu.hpp>
#include <rlverif/nn/ops/roots.hpp>
#include <rlverif/nn/ops/rounding.hpp>
#include <rlverif/nn/ops/selu.hpp>
#include <rlverif/nn/ops/sigmoid.hpp>
#include <rlverif/nn/ops/silu.hpp>
#include <rlverif/nn/ops/softmax.hpp>
#include <rlverif/nn/ops/softsign.hpp>
#include <rlverif/nn/ops/step.hpp>
#include <rlverif/nn/ops/tanh.hpp>
#include <rlverif/nn/ops/waves.hpp>
#include <variant>

namespace rlverif {
namespace detail {
template <activation_function... Functions>
using one_activation_of = std::variant<Functions...>;
}

/// The activation of a layer chosen at run time. Passes dispatch on it once a layer, never once a neuron.
/// To add one, write a model of `activation_function` and list it last.
using activation = detail::one_activation_of<
    identity, relu, leaky_relu, clip, tanh_activation, sigmoid, softplus, exponential_activation, elu,
    square_activation, reciprocal_activation, sine_activation, cosine_activation, silu, gelu, gelu_tanh, mish, selu,
    celu, hard_swish, hard_sigmoid, softsign, erf_activation, logarithm_activation, root_activation, reciprocal_root,
    power_activation, round_activation, floor_activation, step_activation, half_rounding, cancellation, arc_tangent>;

}  // namespace rlverif
