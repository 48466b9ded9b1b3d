#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <rlverif/core/detail/multiply.hpp>
#include <rlverif/nn/activation.hpp>
#include <type_traits>

// One layer on points or on boxes, for `mlp` and `network` alike. None of these allocates or throws.
// A batch is stored value by value with its members across `lanes`. One point alone, which has `lanes` = 1, lies across
// the lanes itself, and then the weights, the bias and the result must be padded to whole packs.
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

/// Calls `finish(offset, sum)` with each pack of `on_bias(bias) + on_weight(weights) * from`.
template <class Scalar, class OnBias, class OnWeight, class Finish>
[[gnu::always_inline]] inline void dense_product(const dense_view<Scalar> dense, const Scalar* from, std::size_t lanes,
                                                 OnBias on_bias, OnWeight on_weight, Finish finish) noexcept {
  using scalars = pack<Scalar>;
  if (lanes > 1) {
    return multiply(
        dense.neurons, dense.sources, lanes,
        [=](std::size_t i, std::size_t) { return scalars(on_bias(dense.bias[i])); },
        [=](std::size_t i, std::size_t k) { return on_weight(scalars(dense.weights[k * dense.stride + i])); },
        [=](std::size_t k, std::size_t lane) { return load(from + k * lanes + lane); },
        [=](std::size_t i, std::size_t lane, scalars sum) { finish(i * lanes + lane, sum); });
  }
  multiply_row(
      dense.sources, dense.stride, [=](std::size_t, std::size_t i) { return on_bias(load(dense.bias + i)); },
      [=](std::size_t, std::size_t k) { return from[k]; },
      [=](std::size_t k, std::size_t i) { return on_weight(load(dense.weights + k * dense.stride + i)); },
      [=](std::size_t, std::size_t i, scalars sum) { finish(i, sum); });
}

/// `then` is `identity` or `relu`.
template <class Scalar, class Then = identity>
[[gnu::always_inline]] inline void dense_points(const dense_view<Scalar>& dense, const Scalar* from, Scalar* to,
                                                std::size_t lanes, Then then = {}) noexcept {
  const auto same = [](auto x) { return x; };
  dense_product(dense, from, lanes, same, same,
                [=](std::size_t at, pack<Scalar> sum) { then(sum).store_unaligned(to + at); });
}

/// Lower and upper ends, in the layout of a batch.
template <class Scalar>
struct box_lanes {
  Scalar* lower;
  Scalar* upper;

  friend box_lanes operator+(box_lanes boxes, std::size_t offset) noexcept {
    return {boxes.lower + offset, boxes.upper + offset};
  }
};

/// Moves ends that were rounded to nearest outwards again.
template <class Scalar>
void undo_narrowing(box_lanes<Scalar> boxes, std::size_t count) noexcept {
  if constexpr (!std::is_same_v<Scalar, double>) {
    using limits = std::numeric_limits<Scalar>;
    const auto step = [](pack<Scalar> end) { return simd::abs(end) * (2 * limits::epsilon()) + limits::min(); };
    for (std::size_t i = 0; i < count; i += pack<Scalar>::size) {
      // A NaN must stay one, and what min and max do with it differs between processors and versions of xsimd.
      const pack<Scalar> most(limits::max());
      const pack<Scalar> lower = simd::select(load(boxes.lower + i) > most, most, load(boxes.lower + i));
      const pack<Scalar> upper = simd::select(load(boxes.upper + i) < -most, -most, load(boxes.upper + i));
      (lower - step(lower)).store_unaligned(boxes.lower + i);
      (upper + step(upper)).store_unaligned(boxes.upper + i);
    }
  }
}

/// More than all that a layer loses to underflow.
template <class Scalar>
inline constexpr Scalar underflow_floor = std::numeric_limits<Scalar>::min() / std::numeric_limits<Scalar>::epsilon();

/// Encloses the sums over the reals, and as any execution in `Scalar` may round them. Overwrites `from`.
template <class Scalar, class Then = identity>
[[gnu::always_inline]] inline void dense_boxes(const dense_view<Scalar>& dense, box_lanes<Scalar> from,
                                               box_lanes<Scalar> to, std::size_t lanes, std::size_t roundings = 0,
                                               Then then = {}) noexcept {
  using scalars = pack<Scalar>;
  using limits = std::numeric_limits<Scalar>;
  // Three sums round: the centre's, the radius's and an execution's. Each is off by a share of the absolute terms,
  // which is added to the radii beforehand.
  const auto error = static_cast<Scalar>(accumulated_error<Scalar>(3 * (dense.sources + roundings) + 16));
  constexpr Scalar floor = underflow_floor<Scalar>;
  for (std::size_t i = 0; i < dense.sources * lanes; i += scalars::size) {
    const scalars lower = load(from.lower + i) * Scalar{0.5};
    const scalars upper = load(from.upper + i) * Scalar{0.5};
    (upper + lower).store_unaligned(from.lower + i);
    simd::fma(simd::max(-lower, upper), scalars(2 * error), upper - lower + floor).store_unaligned(from.upper + i);
  }
  dense_points(dense, from.lower, to.lower, lanes);
  using std::abs;
  dense_product(
      dense, from.upper, lanes, [=](auto bias) { return abs(bias) * error + floor; },
      [](auto weight) { return abs(weight); },
      [=](std::size_t at, scalars radius) {
        const scalars centre = load(to.lower + at);
        const auto usable = radius < scalars(error * limits::max() / 4);  // Otherwise some partial sum may overflow.
        then(simd::select(usable, centre - radius, scalars(-limits::infinity()))).store_unaligned(to.lower + at);
        then(simd::select(usable, centre + radius, scalars(limits::infinity()))).store_unaligned(to.upper + at);
      });
}

/// Applies the function in place to `count` numbers, which have room up to a whole pack.
template <activation_function F, class Scalar>
[[gnu::always_inline]] inline void activate(const F& function, Scalar* values, std::size_t count) noexcept {
  if constexpr (std::is_same_v<F, relu> || std::is_same_v<F, tanh_activation> ||
                (pack<Scalar>::size > 1 && requires { F::takes_packs; })) {
    for (std::size_t i = 0; i < count; i += pack<Scalar>::size) function(load(values + i)).store_unaligned(values + i);
  } else if constexpr (!std::is_same_v<F, identity>) {
    std::transform(values, values + count, values, function);
  }
}

template <activation_function F, class Scalar>
[[gnu::always_inline]] inline void activate(const F& function, box_lanes<Scalar> boxes, std::size_t count) noexcept {
  if constexpr (std::is_same_v<F, relu> || std::is_same_v<F, identity>) {
    activate(function, boxes.lower, count);
    activate(function, boxes.upper, count);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      const interval sum{boxes.lower[i], boxes.upper[i]};
      const interval range =
          function.range(sum) + plus_or_minus(std::is_same_v<Scalar, float> ? function.execution_error(sum) : 0);
      boxes.lower[i] = narrow_down<Scalar>(range.lower);
      boxes.upper[i] = narrow_up<Scalar>(range.upper);
    }
  }
}

/// The softmax of `Size` numbers that are `lanes` apart.
template <std::size_t Size, class Scalar>
void soften(Scalar* values, std::size_t lanes) noexcept {
  Scalar most = values[0];
  Scalar total = 0;
  for (std::size_t i = 1; i < Size; ++i) most = std::max(most, values[i * lanes]);
  for (std::size_t i = 0; i < Size; ++i) total += values[i * lanes] = std::exp(values[i * lanes] - most);
  for (std::size_t i = 0; i < Size; ++i) values[i * lanes] /= total;
}

template <std::size_t Size, class Scalar>
void soften(box_lanes<Scalar> boxes, std::size_t lanes) noexcept {
  std::array<interval, Size> scores;
  for (std::size_t i = 0; i < Size; ++i) scores[i] = {boxes.lower[i * lanes], boxes.upper[i * lanes]};
  for (std::size_t i = 0; i < Size; ++i) {
    interval total = 1;
    for (std::size_t j = 0; j < Size; ++j) total += j == i ? 0 : exponential_activation::range(scores[j] - scores[i]);
    const interval share = 1 / total + plus_or_minus(accumulated_error<Scalar>(2 * Size + 64));
    boxes.lower[i * lanes] = narrow_down<Scalar>(std::max(share.lower, 0.0));
    boxes.upper[i * lanes] = narrow_up<Scalar>(share.upper);
  }
}

/// The log-softmax, likewise.
template <std::size_t Size, class Scalar>
void normalise(Scalar* values, std::size_t lanes) noexcept {
  Scalar most = values[0];
  Scalar total = 0;
  for (std::size_t i = 1; i < Size; ++i) most = std::max(most, values[i * lanes]);
  for (std::size_t i = 0; i < Size; ++i) total += std::exp(values[i * lanes] -= most);
  for (std::size_t i = 0; i < Size; ++i) values[i * lanes] -= std::log(total);
}

template <std::size_t Size, class Scalar>
void normalise(box_lanes<Scalar> boxes, std::size_t lanes) noexcept {
  std::array<interval, Size> scores;
  for (std::size_t i = 0; i < Size; ++i) scores[i] = {boxes.lower[i * lanes], boxes.upper[i * lanes]};
  for (std::size_t i = 0; i < Size; ++i) {
    interval surprise = 0;  // The log of the sum of exp(score - this one), which grows with each term.
    for (std::size_t j = 0; j < Size; ++j) {
      if (j == i) continue;
      const interval lead = scores[j] - scores[i];
      const auto joined = [](double a, double b) {
        return std::max(a, b) + softplus::range(interval{std::min(a, b)} - std::max(a, b));
      };
      surprise = {joined(surprise.lower, lead.lower).lower, joined(surprise.upper, lead.upper).upper};
    }
    const double error = accumulated_error<Scalar>(2 * Size + 64);
    const bool bounded = surprise.lower <= surprise.upper && surprise.upper < infinity;
    boxes.lower[i * lanes] = narrow_down<Scalar>(bounded ? -surprise.upper - error * (1 + surprise.upper) : -infinity);
    boxes.upper[i * lanes] =
        narrow_up<Scalar>(bounded ? std::min(error * (1 + surprise.lower) - surprise.lower, 0.0) : 0);
  }
}

/// Each of the first `count` numbers becomes the larger of itself and the one `count` after it.
template <class Scalar>
void keep_larger(Scalar* values, std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i) values[i] = std::max(values[i], values[count + i]);
}

template <class Scalar>
void keep_larger(box_lanes<Scalar> boxes, std::size_t count) noexcept {
  keep_larger(boxes.lower, count);
  keep_larger(boxes.upper, count);
}

}  // namespace rlverif::detail
