#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <rlverif/io/onnx/windows.hpp>
#include <span>
#include <utility>
#include <vector>

// Convolutions, whose kernels are stored once.
namespace rlverif::detail::onnx::op {

/// `kernels` are maps x channels of a group x pixels.
[[nodiscard]] inline tensor convolved(step& s, tensor x, const tensor& kernels, const std::vector<window_axis>& axes,
                                      bool transposed) {
  const std::size_t maps = kernels.dims[0];
  const std::size_t depth = kernels.dims[1];
  const std::size_t groups = x.dims[1] / depth;
  shape dims{x.dims[0], maps};
  const std::vector<tap> taps = taps_of(s, axes, dims, transposed);
  if (kernels.variable) return s.unsupported(dims, x.type, "a convolution with variable weights");
  const std::size_t to_size = strides_of(dims)[1];
  const std::size_t from_size = strides_of(x.dims)[1];
  const std::size_t kernel_size = strides_of(kernels.dims)[1];
  const std::size_t patches = groups * dims[0] * to_size;
  s.make_room(patches, depth * kernel_size);
  using by_rows = Eigen::Matrix<double, dynamic, dynamic, Eigen::RowMajor>;
  shared_sums sums{Eigen::Map<const by_rows>(kernels.numbers.data(), static_cast<Eigen::Index>(maps),
                                             static_cast<Eigen::Index>(depth * kernel_size)),
                   std::vector(patches * depth * kernel_size, no_value), groups, to_size};
  for (std::size_t plane = 0; plane < dims[0] * x.dims[1]; ++plane) {
    const std::size_t channel = plane % x.dims[1];
    const std::size_t first_patch = (channel / depth * dims[0] + plane / x.dims[1]) * to_size;
    for (const tap& each : taps) {
      sums.sources[((first_patch + each.to) * depth + channel % depth) * kernel_size + each.weight] =
          id_of(plane * from_size + each.from);
    }
  }
  open_layer sum = step::begin(std::move(sums), s.values(x));
  s.admit(sum, kernels);
  return result_of(std::move(sum), dims, x.type);
}

[[nodiscard]] inline tensor with_channel_bias(step& s, tensor y, tensor bias) {
  if (bias.variable) return s.unsupported(y.dims, y.type, "a convolution with variable weights");
  if (bias.size() != y.dims[1]) throw input_error{fmt::format("it needs a bias for each of {} channels", y.dims[1])};
  bias.dims.assign(y.rank() - 1, 1);
  bias.dims[0] = y.dims[1];
  return shifted(s, std::move(y), bias);
}

inline std::size_t groups_of(step& s, const tensor& x, const tensor& kernels, bool transposed) {
  const std::size_t groups = dimension(s.integer("group", 1));
  if (x.rank() < 3 || kernels.rank() != x.rank() || x.size() == 0 || kernels.size() == 0 || groups == 0 ||
      x.dims[1] != (transposed ? kernels.dims[0] : kernels.dims[1] * groups) || kernels.dims[0] % groups != 0) {
    throw input_error{fmt::format("the kernels {} do not fit the input {}", to_text(kernels.dims), to_text(x.dims))};
  }
  return groups;
}

[[nodiscard]] inline tensor convolution(step& s, tensor x, const tensor& kernels) {
  groups_of(s, x, kernels, false);
  const auto axes = windows_of(s, std::span{x.dims}.subspan(2), std::span{kernels.dims}.subspan(2));
  return convolved(s, std::move(x), kernels, axes, false);
}

inline tensor conv(step& s) {
  tensor y = convolution(s, s.take(0), s.in(1));
  return s.has(2) ? with_channel_bias(s, std::move(y), s.take(2)) : y;
}

inline tensor conv_transpose(step& s) {
  tensor kernels = s.take(1);
  const std::size_t groups = groups_of(s, s.in(0), kernels, true);
  auto axes = window_attributes(s, std::span{s.in(0).dims}.subspan(2), std::span{kernels.dims}.subspan(2));
  const shape extra = window_sizes(s, "output_padding", axes.size(), 0);
  const shape wanted = s.list("output_shape") ? window_sizes(s, "output_shape", axes.size(), 1) : shape{};
  for (std::size_t i = 0; window_axis & axis : axes) {
    const std::size_t full = axis.stride * (axis.image - 1) + axis.extent() + extra[i];
    axis.length = full - std::min(full, axis.before + axis.after);
    if (!wanted.empty() || keeps_size(s)) {
      axis.length = wanted.empty() ? axis.image * axis.stride : wanted[i];
      if (wanted.empty() && axis.length > full)
        throw input_error{
            "runtimes read auto_pad with so long a stride in different ways; export it with explicit pads"};
      axis.before = (full - std::min(full, axis.length) + (s.text("auto_pad", "") == "SAME_UPPER" ? 0 : 1)) / 2;
    }
    if (axis.length == 0) throw input_error{"its result is empty"};
    ++i;
  }
  // Each group's kernels are stored by channel and then by map.
  shape dims = kernels.dims;
  kernels.dims = {groups, dims[0] / groups, dims[1], strides_of(dims)[1]};
  kernels = permuted(s, std::move(kernels), {0, 2, 1, 3});
  dims[1] = std::exchange(dims[0], dims[1] * groups) / groups;
  kernels.dims = dims;
  tensor y = convolved(s, s.take(0), kernels, axes, true);
  return s.has(2) ? with_channel_bias(s, std::move(y), s.take(2)) : y;
}

}  // namespace rlverif::detail::onnx::op
