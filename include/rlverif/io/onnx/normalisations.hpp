#pragma once

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/comparisons.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/nn/detail/normalisation.hpp>
#include <span>
#include <utility>
#include <vector>

// Normalisation by the statistics of the input itself.
namespace rlverif::detail::onnx::op {

/// Normalises each run of `length` elements.
[[nodiscard]] inline tensor normalised(step& s, tensor x, std::size_t length, double epsilon, normalising way) {
  if (x.size() == 0 || !(epsilon >= 0)) throw input_error{"its input is empty, or its epsilon is negative"};
  if (!s.live) return placeholder(x.dims, x.type);
  s.make_room(3 * x.size(), 2);
  const value_list& given = s.values(x);
  x.values = add_normalisation(s.graph->net, given, length, epsilon, way);
  return x;
}

/// Times the node's input 1, plus its input 2 if it has one.
[[nodiscard]] inline tensor with_gain(step& s, tensor x) {
  const shape dims = x.dims;
  x = times(s, std::move(x), s.take(1));
  if (s.has(2)) x = plus(s, std::move(x), s.take(2));
  if (x.dims != dims) throw input_error{"its scale or its bias does not fit its input"};
  return x;
}

/// The statistics may be computed in a narrower type than the input's.
inline void read_stash_type(step& s) {
  const element stash = element_of(s.integer("stash_type", 1));
  if (stash != element::float32 && stash != element::float64)
    throw input_error{"its stash_type must be float32 or float64"};
  if (s.live && stash == element::float32) s.graph->net.scalar = precision::float32;
}

template <normalising Way>
tensor layer_normalization(step& s) {
  read_stash_type(s);
  const std::span<const std::size_t> dims = s.in(0).dims;
  const std::size_t length = size_of(dims.subspan(axis_in(s.integer("axis", -1), dims.size())));
  return with_gain(s, normalised(s, s.take(0), length, s.real("epsilon", 1e-5F), Way));
}

/// One that was written out; see `recognise_standardising`.
inline tensor standardised(step& s) {
  const grouping by = reduction_of(s);
  if (!s.in(2).exact_constant() || s.in(0).rank() == 0)
    throw input_error{"its input needs an axis, and a stored epsilon"};
  tensor x = s.pick(s.in(0), by.members, s.in(0).dims);
  x = normalised(s, std::move(x), by.length, s.in(2).numbers[0], normalising::by_deviation);
  const value_list grouped = x.values;
  for (std::size_t i = 0; i < grouped.size(); ++i) x.values[by.members[i]] = grouped[i];
  return x;
}

/// Without `Groups`, each channel is a group. Before opset 21 a group has one scale, and from then on each channel.
template <bool Groups>
tensor channel_normalization(step& s) {
  tensor x = s.take(0);
  if (x.rank() < 2 || x.size() == 0) throw input_error{"its input needs a batch and channels"};
  if (Groups) read_stash_type(s);
  const shape dims = x.dims;
  const std::size_t groups = Groups ? dimension(s.integer("num_groups", 0)) : dims[1];
  const std::size_t scales = Groups && s.graph->opset < 21 ? groups : dims[1];
  if (groups == 0 || dims[1] % groups != 0 || s.in(1).size() != scales || s.in(2).size() != scales)
    throw input_error{fmt::format("its groups, scales or biases do not fit the input {}", to_text(dims))};
  const std::size_t each = x.size() / dims[0];
  s.in(1).dims = s.in(2).dims = {scales, 1};
  x.dims = {dims[0], scales, each / scales};
  x = with_gain(s, normalised(s, std::move(x), each / groups, s.real("epsilon", 1e-5F), normalising::by_deviation));
  x.dims = dims;
  return x;
}

inline tensor unit_length(step& s) {
  tensor x = s.take(0);
  const grouping by{x.dims, axes_in(std::array{s.integer("axis", -1)}, x.rank()), true};
  const std::int64_t order = s.integer("p", 2);
  if (order != 1 && order != 2) throw input_error{"its p must be 1 or 2"};
  s.values(x);
  tensor sizes = summed_over(s, by, activated(s, x, order == 1 ? activation{leaky_relu{-1}} : square_activation{}));
  // Runtimes give 0 for a vector of zeros, so it is divided by 1.
  s.values(sizes);
  tensor nonzero = exceeds(s, sizes, scalar(0, x.type), false);
  sizes = chosen_by(s, std::move(nonzero), std::move(sizes), scalar(1, x.type));
  return times(s, std::move(x),
               activated(s, std::move(sizes), order == 1 ? activation{reciprocal_activation{}} : reciprocal_root{}));
}

}  // namespace rlverif::detail::onnx::op
