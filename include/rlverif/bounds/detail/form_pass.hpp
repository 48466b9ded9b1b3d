#pragma once

#include <rlverif/nn/network.hpp>
#include <rlverif/sets/detail/affine.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Whether `plain_outputs` takes the network: it has only weighted sums, of which nothing more is known.
[[nodiscard]] bool has_plain_outputs(const network& net);

/// A network's outputs as forms. With `executed` they hold every execution in float32 too.
///
/// It is tighter and far quicker than `affine_outputs`. Tanh, sigmoid and ReLU keep their second-order terms, in which
/// the neurons of a layer mostly cancel. Most errors get no symbol, and are weighed by one pass backwards.
[[nodiscard]] std::vector<affine> plain_outputs(const network& net, std::span<const affine> inputs, symbol_space& space,
                                                bool executed);

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/bounds/detail/form_pass.ipp>
#endif
