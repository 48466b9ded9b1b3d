#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <rlverif/io/onnx/selections.hpp>
#include <string_view>
#include <utility>
#include <vector>

// Padding, tiling, and moving pixels between space and depth.
namespace rlverif::detail::onnx::op {

/// Where place `at` of an axis of `length` comes from, counting from its first element; `length` for the constant.
[[nodiscard]] inline std::size_t padded_from(std::int64_t at, std::int64_t length, std::string_view mode) {
  if (at < 0 || at >= length) {
    if (mode == "constant") return static_cast<std::size_t>(length);
    if (length == 0) throw input_error{"it repeats the elements of an empty axis"};
    const std::int64_t period = mode == "wrap" ? length : std::max<std::int64_t>(2 * length - 2, 1);
    at = mode == "edge" ? std::clamp<std::int64_t>(at, 0, length - 1) : (at % period + period) % period;
  }
  return static_cast<std::size_t>(at < length ? at : 2 * length - 2 - at);
}

inline tensor pad(step& s) {
  tensor x = s.take(0);
  const std::string_view mode = s.text("mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap")
    throw input_error{fmt::format("its mode {} is unknown", quote(mode))};
  step::integers axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (s.has(3)) axes = s.whole_numbers(3);
  static_cast<void>(axes_in(axes, x.rank()));
  const step::integers pads = s.list("pads", 1).value_or(step::integers{});
  tensor filler = s.has(2) && s.in(2).size() > 0 ? s.take(2) : scalar(s.real("value", 0), x.type);
  if (pads.size() != 2 * axes.size() || filler.size() != 1)
    throw input_error{"it needs two pads for each axis, and one value"};
  const std::size_t outside = x.size();
  shape dims = x.dims;
  positions chosen = strided({outside}, {1});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(axes[i], x.rank());
    const auto length = static_cast<std::int64_t>(dims[axis]);
    const std::int64_t before = pads[i];
    const std::int64_t after = pads[axes.size() + i];
    for (const std::int64_t added : {before, after}) static_cast<void>(dimension(std::abs(added)));
    if (mode != "constant" && std::min(before, after) < 0 && std::max(before, after) > 0)
      throw input_error{"it cuts and repeats the same axis, which runtimes do in different orders"};
    const std::size_t inner = strides_of(dims)[axis];
    const std::size_t old = std::exchange(dims[axis], dimension(length + before + after));
    positions longer(size_of(dims));
    s.graph->spend(longer.size());
    for (std::size_t at = 0; at < longer.size(); ++at) {
      const std::size_t from = padded_from(static_cast<std::int64_t>(at / inner % dims[axis]) - before, length, mode);
      longer[at] = from == old ? outside : chosen[(at / inner / dims[axis] * old + from) * inner + at % inner];
    }
    chosen = std::move(longer);
  }
  if (std::ranges::count(chosen, outside) == 0) return s.pick(x, chosen, dims);
  tensor pool = pooled(s, {&x, &filler});
  return s.pick(pool, chosen, dims);
}

inline tensor tile(step& s) {
  tensor& x = s.in(0);
  const shape repeats = shape_of(s.whole_numbers(1));
  if (repeats.size() != x.rank()) throw input_error{"it needs a number of repeats for each axis"};
  shape dims = x.dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] *= repeats[axis];
  positions chosen(size_of(dims));
  s.graph->spend(chosen.size() * dims.size());
  const shape from = strides_of(x.dims);
  const shape to = strides_of(dims);
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    for (std::size_t axis = 0; axis < dims.size(); ++axis) chosen[at] += at / to[axis] % x.dims[axis] * from[axis];
  }
  return s.pick(x, chosen, dims);
}

template <bool ToSpace>
tensor move_blocks(step& s) {
  tensor x = s.take(0);
  const std::size_t block = dimension(s.integer("blocksize", 0));
  const std::string_view mode = s.text("mode", "DCR");
  if (x.rank() != 4 || block == 0 || (mode != "DCR" && mode != "CRD") ||
      (ToSpace ? x.dims[1] % (block * block) : x.dims[2] % block + x.dims[3] % block) != 0) {
    throw input_error{fmt::format("its blocks or its mode do not fit the input {}", to_text(x.dims))};
  }
  const auto [batch, depth, height, width] = std::array{x.dims[0], x.dims[1], x.dims[2], x.dims[3]};
  const bool blocks_first = mode == "DCR";
  if (ToSpace) {
    const std::size_t thinner = depth / block / block;
    x.dims = blocks_first ? shape{batch, block, block, thinner, height, width}
                          : shape{batch, thinner, block, block, height, width};
    x = permuted(s, std::move(x), blocks_first ? step::integers{0, 3, 4, 1, 5, 2} : step::integers{0, 1, 4, 2, 5, 3});
    x.dims = {batch, thinner, height * block, width * block};
  } else {
    x.dims = {batch, depth, height / block, block, width / block, block};
    x = permuted(s, std::move(x), blocks_first ? step::integers{0, 3, 5, 1, 2, 4} : step::integers{0, 1, 3, 5, 2, 4});
    x.dims = {batch, depth * block * block, height / block, width / block};
  }
  return x;
}

}  // namespace rlverif::detail::onnx::op
