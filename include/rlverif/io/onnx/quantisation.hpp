#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/io/onnx/casts.hpp>
#include <rlverif/io/onnx/convolutions.hpp>
#include <rlverif/io/onnx/late_quantising.hpp>
#include <rlverif/io/onnx/pooling.hpp>
#include <rlverif/io/onnx/products.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <utility>
#include <variant>
#include <vector>

// Integer networks. Each fused operator is read as ONNX defines it: dequantise, compute, quantise. A kernel that sums
// in integers and scales once rounds less than that is allowed to.
namespace rlverif::detail::onnx::op {

/// A scale or a zero point, in a shape that broadcasts along `axis` of a tensor of `rank`.
[[nodiscard]] inline tensor along_axis(tensor parameter, std::int64_t axis, std::size_t rank) {
  if (parameter.size() == 1) parameter.dims.clear();
  if (parameter.rank() == 1) parameter.dims.resize(rank - axis_in(axis, rank), 1);
  return parameter;
}

/// q less its zero point. If q is still the sum of some values and that zero point, those values.
[[nodiscard]] inline tensor centred(step& s, tensor q, tensor zero) {
  if (broadcast(q.dims, zero.dims) != q.dims) throw input_error{"its zero point does not fit its input"};
  q.type = zero.type = element::int64;
  const auto* copies = q.open ? std::get_if<sparse_sums>(&q.open->sum.sums) : nullptr;
  if (copies != nullptr && zero.exact_constant() && zero.size() == 1 &&
      (q.open->sum.bias.array() == zero.numbers[0]).all()) {
    const sparse_sums plain = sparse_sums::diagonal(q.size());
    if (copies->sources == plain.sources && copies->weights == plain.weights && copies->starts == plain.starts) {
      q.open->sources.resize(q.size());
      return {.dims = q.dims, .type = q.type, .variable = true, .values = std::move(q.open->sources)};
    }
  }
  return minus(s, std::move(q), std::move(zero));
}

/// The node's input `i` less its input `zero`, which may be left out.
[[nodiscard]] inline tensor centred_input(step& s, std::size_t i, std::size_t zero, std::int64_t axis) {
  if (is_real(s.in(i).type)) throw input_error{fmt::format("its input {} must hold whole numbers", i + 1)};
  const std::size_t rank = s.in(i).rank();
  return centred(s, s.take(i), s.has(zero) ? along_axis(s.take(zero), axis, rank) : scalar(0, element::int64));
}

[[nodiscard]] inline tensor rescaled(step& s, tensor whole, tensor scale) {
  const shape dims = whole.dims;
  whole.type = scale.type;
  tensor x = times(s, std::move(whole), std::move(scale));
  if (x.dims != dims) throw input_error{"its scale does not fit its input"};
  // A fused kernel multiplies the scales together first.
  constexpr std::size_t regrouped = 4;
  if (x.open) x.open->sum.roundings += regrouped;
  if (!x.variable && x.type != element::float16) x.roundings += regrouped;
  return x;
}

/// The node's input `i`, which its scale and its zero point follow.
[[nodiscard]] inline tensor dequantised(step& s, std::size_t i, std::int64_t axis = 0) {
  tensor scale = along_axis(s.take(i + 1), axis, s.in(i).rank());
  return rescaled(s, centred_input(s, i, i + 2, axis), std::move(scale));
}

/// x + 256 - 256, where the two constants go first. Runtimes fold zero points into a sum before they round it, which
/// costs roundings of that size however small x is.
[[nodiscard]] inline tensor with_room_for_zero_points(step& s, tensor x, element type) {
  tensor ones = s.stretch(scalar(1, x.type), {2});
  value_list sources = s.values(ones);
  const value_list& own = s.values(x);
  sources.insert(sources.end(), own.begin(), own.end());
  s.make_room(x.size(), 3);
  const double width = range_of(type).width() + 1;
  sparse_sums sums;
  while (sums.size() < x.size()) sums.add(0, width).add(1, -width).add(2 + sums.size(), 1).end_row();
  open_layer same = step::begin(std::move(sums), std::move(sources));
  same.sum.roundings = 8;
  return result_of(std::move(same), x.dims, x.type);
}

/// saturate(round(x / scale) + zero point).
[[nodiscard]] inline tensor quantised(step& s, tensor x, tensor scale, tensor zero) {
  const element type = zero.type;
  const interval held = range_of(type);
  const shape dims = x.dims;
  if (!may_wrap(type) || held.width() > 0x1p16 || !is_real(scale.type))
    throw input_error{"it must give integers of 8 or 16 bits"};
  if (broadcast(dims, broadcast(scale.dims, zero.dims)) != dims) throw input_error{"its scale does not fit its input"};
  if (x.exact_constant() && scale.exact_constant() && !zero.variable) {  // Weights that were trained for it.
    x.type = zero.type = element::float64;
    x = folded(s, fold::add, folded(s, fold::quantise, x, scale), zero);
    if (x.roundings != 0) throw input_error{"it quantises a constant that is not finite"};
    for (double& number : x.numbers) number = std::clamp(number, held.lower, held.upper);
    x.type = type;
    return x;
  }
  if (!s.live) return placeholder(dims, type);
  const double drift = x.quantised.probabilities && held.width() < 256 ? softmax_drift(scale) : x.quantised.drift;
  x = with_drift(s, std::move(x), drift);
  x.type = scale.type;
  s.values(x);
  x = over(s, std::move(x), std::move(scale));
  if (x.type == element::float16) x = activated(s, std::move(x), half_rounding{0});
  x = with_room_for_zero_points(s, std::move(x), type);
  if (zero.size() == 1 && !zero.variable) {
    const double offset = zero.numbers[0];
    x = plus(s, activated(s, std::move(x), round_activation{held.lower - offset, held.upper - offset}),
             std::move(zero));
  } else {
    x = activated(s, plus(s, activated(s, std::move(x), round_activation{}), std::move(zero)),
                  round_activation{held.lower, held.upper});
  }
  x.type = type;
  return x;
}

/// By the node's inputs `scale` and the one after it. Without a zero point the type is `otherwise`.
[[nodiscard]] inline tensor quantised_result(step& s, tensor x, std::size_t scale, element otherwise,
                                             std::int64_t axis = 0) {
  const std::size_t rank = x.rank();
  tensor zero = s.has(scale + 1) ? along_axis(s.take(scale + 1), axis, rank) : scalar(0, otherwise);
  return quantised(s, std::move(x), along_axis(s.take(scale), axis, rank), std::move(zero));
}

inline void refuse_blocks(step& s) {
  if (s.integer("block_size", 0) != 0 || s.in(1).rank() > 1)
    throw input_error{"quantisation in blocks is not supported; quantise by tensor or by channel"};
}

inline tensor quantize_linear(step& s) {
  refuse_blocks(s);
  s.find("saturate", attribute::form::integer);  // It concerns 8-bit floats alone.
  const std::int64_t type = s.integer("output_dtype", 0);
  return quantised_result(s, s.take(0), 1, type == 0 ? element::uint8 : element_of(type), s.integer("axis", 1));
}

inline tensor dequantize_linear(step& s) {
  refuse_blocks(s);
  return dequantised(s, 0, s.integer("axis", 1));
}

/// The range of the tensor, with 0, is spread over 255 steps. A tensor of zeros has the scale 1, as in ONNX Runtime.
inline tensor dynamic_quantize(step& s) {
  tensor x = s.take(0);
  const element real = x.type;
  s.values(x);
  const grouping all{x.dims, std::vector<bool>(x.rank(), true), false};
  tensor depth = activated(s, negated(s, extreme_over(s, all, x, -1)), relu{});
  tensor width = plus(s, activated(s, extreme_over(s, all, x, 1), relu{}), depth);
  s.values(width);
  tensor spread = exceeds(s, width, scalar(0, real), false);
  tensor scale = chosen_by(s, std::move(spread), over(s, std::move(width), scalar(255, real)), scalar(1, real));
  tensor zero = activated(s, over(s, std::move(depth), scale), round_activation{0, 255});
  zero.type = element::uint8;
  s.further_results = {scale, zero};
  s.further_results.resize(std::min<std::size_t>(s.source().outputs.size() - 1, 2));
  return quantised(s, std::move(x), std::move(scale), std::move(zero));
}

inline tensor matmul_integer(step& s) {
  tensor a = centred_input(s, 0, 2, -2);
  tensor b = centred_input(s, 1, 3, -1);
  a.type = b.type = element::int32;
  return product(s, std::move(a), std::move(b));
}

inline tensor conv_integer(step& s) {
  tensor x = centred_input(s, 0, 2, 1);
  x.type = element::int32;
  return convolution(s, std::move(x), centred_input(s, 1, 3, 0));
}

inline tensor quantised_matmul(step& s) {
  const element type = s.in(0).type;
  tensor a = dequantised(s, 0, -2);
  return quantised_result(s, product(s, std::move(a), dequantised(s, 3, -1)), 6, type);
}

/// A bias of integers has the scale of the products that it is added to.
[[nodiscard]] inline tensor scaled_bias(step& s, std::size_t i) {
  for (const std::size_t scale : {1U, 4U}) {
    if (s.in(scale).variable) throw input_error{"with a bias, its scales must be constants"};
  }
  tensor both = times(s, s.in(1), s.in(4));
  tensor bias = s.stretch(s.in(i), broadcast(s.in(i).dims, both.dims));
  return rescaled(s, std::move(bias), std::move(both));
}

inline tensor quantised_conv(step& s) {
  const element type = s.in(0).type;
  std::optional<tensor> bias = s.has(8) ? std::optional{scaled_bias(s, 8)} : std::nullopt;
  tensor x = dequantised(s, 0, 1);
  x = convolution(s, std::move(x), dequantised(s, 3, 0));
  return quantised_result(s, bias ? with_channel_bias(s, std::move(x), std::move(*bias)) : std::move(x), 6, type);
}

/// ONNX Runtime's own operators follow.
inline tensor quantised_gemm(step& s) {
  if (s.real("alpha", 1) != 1 || s.flag("transA") || s.in(0).rank() != 2 || s.in(3).rank() != 2)
    throw input_error{"it needs two matrices, without alpha or transA; quantise in the format QDQ"};
  const element type = s.in(0).type;
  const bool flip = s.flag("transB");
  tensor bias = s.has(6) ? scaled_bias(s, 6) : scalar(0, element::float32);
  tensor a = dequantised(s, 0);
  tensor b = dequantised(s, 3, flip ? 0 : 1);
  if (flip) b = permuted(s, std::move(b), {1, 0});
  tensor y = plus(s, product(s, std::move(a), std::move(b)), std::move(bias));
  return s.has(7) ? quantised_result(s, std::move(y), 7, type) : y;
}

template <tensor (*Combine)(step&, tensor, tensor)>
tensor quantised_pair(step& s) {
  const element type = s.in(0).type;
  tensor a = dequantised(s, 0);
  return quantised_result(s, Combine(s, std::move(a), dequantised(s, 3)), 6, type);
}

template <bool Leaky>
tensor quantised_activation(step& s) {
  const element type = s.in(0).type;
  const activation function = Leaky ? activation{leaky_relu{s.real("alpha", 0.01F)}} : sigmoid{};
  return quantised_result(s, activated(s, dequantised(s, 0), function), 3, type);
}

inline tensor quantised_softmax(step& s) {
  const element type = s.in(0).type;
  tensor x = dequantised(s, 0);
  const bool old = s.integer("opset", s.graph->opset) < 13;
  const std::size_t axis = axis_in(s.integer("axis", old ? 1 : -1), x.rank());
  std::vector<bool> chosen(x.rank());
  for (std::size_t i = axis; i < (old ? x.rank() : axis + 1); ++i) chosen[i] = true;
  const grouping by{x.dims, chosen, true};
  x = softmax_over(s, by, std::move(x), softmaxes::result::probabilities);
  x.quantised = {.probabilities = true};
  return quantised_result(s, std::move(x), 3, type);
}

template <tensor (*Pool)(step&)>
tensor quantised_pool(step& s) {
  if (s.flag("channels_last")) throw input_error{"channels_last is not supported; quantise in the format QDQ"};
  const element type = s.in(0).type;
  s.in(0) = dequantised(s, 0);
  return quantised_result(s, Pool(s), 3, type);
}

/// The result's scale and zero point come first, and then each part with its own.
inline tensor quantised_concat(step& s) {
  if (s.input_count() % 3 != 2) throw input_error{"each of its parts needs a scale and a zero point"};
  const element type = s.in(2).type;
  std::vector<std::optional<tensor>> parts;
  parts.reserve(s.input_count() / 3);
  for (std::size_t i = 2; i < s.input_count(); i += 3) parts.emplace_back(dequantised(s, i));
  s.find("axis", attribute::form::integer);
  step joining{*s.graph, s.source(), s.live, std::move(parts)};
  return quantised_result(s, concat(joining), 0, type);
}

}  // namespace rlverif::detail::onnx::op
