#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/multiply.hpp>
#include <rlverif/nn/activation.hpp>
#include <type_traits>

// One dense layer, for `mlp` and `network` alike. A batch is stored value by value, its points across `lanes`.
namespace rlverif::detail {

/// Weights by source, `stride` apart, and a bias for each neuron.
template <class Scalar>
struct dense_view {
  const Scalar* weights;
  const Scalar* bias;
  std::size_t neurons;
  std::size_t sources;
  std::size_t stride;
};

/// Whether the function's call operator also takes a whole pack.
template <class F>
inline constexpr bool takes_packs =
    std::is_same_v<F, identity> || std::is_same_v<F, relu> || std::is_same_v<F, tanh_layer>;

/// Applies the function in place to `count` numbers, which fill whole packs.
template <class F, class Scalar>
void activate(const F& function, Scalar* values, std::size_t count) noexcept {
  if constexpr (takes_packs<F>) {
    for (std::size_t i = 0; i < count; i += pack<Scalar>::size) function(load(values + i)).store_unaligned(values + i);
  } else {
    std::transform(values, values + count, values, function);
  }
}

/// to = function(weights * from + bias), where the function takes packs.
template <class Scalar, class F>
[[gnu::always_inline]] inline void dense_batch(const dense_view<Scalar>& dense, const F& function, const Scalar* from,
                                               Scalar* to, std::size_t lanes) noexcept {
  multiply(
      dense.neurons, dense.sources, lanes, [=](std::size_t i, std::size_t) { return pack<Scalar>(dense.bias[i]); },
      [=](std::size_t i, std::size_t k) { return dense.weights[k * dense.stride + i]; },
      [=](std::size_t k, std::size_t lane) { return load(from + k * lanes + lane); },
      [=](std::size_t i, std::size_t lane, pack<Scalar> sum) { function(sum).store_unaligned(to + i * lanes + lane); });
}

}  // namespace rlverif::detail
