#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/io/onnx/windows.hpp>
#include <span>
#include <utility>
#include <vector>

// The largest or the mean of each window.
namespace rlverif::detail::onnx::op {

/// The pixels in each window of one channel.
struct pooling_windows {
  std::vector<window_axis> axes;
  shape dims;  ///< Of the result.
  std::vector<positions> pixels;
  std::size_t planes = 0, plane_size = 0, kernel_size = 0;

  explicit pooling_windows(step& s) {
    const shape& image = s.in(0).dims;
    if (image.size() < 3 || size_of(image) == 0 || !s.list("kernel_shape"))
      throw input_error{"it needs a kernel_shape, and an input with a batch, channels and pixels"};
    const shape kernel = window_sizes(s, "kernel_shape", image.size() - 2, 1);
    axes = windows_of(s, std::span{image}.subspan(2), kernel, s.flag("ceil_mode"));
    if (keeps_size(s) && std::ranges::any_of(axes, [](const window_axis& axis) { return axis.dilation > 1; }))
      throw input_error{"runtimes read auto_pad with dilations in different ways; export the model with explicit pads"};
    dims = {image[0], image[1]};
    const std::vector<tap> taps = taps_of(s, axes, dims);
    planes = image[0] * image[1];
    plane_size = strides_of(image)[1];
    kernel_size = size_of(kernel);
    s.make_room(size_of(dims), kernel_size);
    pixels.resize(strides_of(dims)[1]);
    for (const tap& each : taps) pixels[each.to].push_back(each.from);
    if (pixels.empty() || std::ranges::any_of(pixels, [](const positions& window) { return window.empty(); }))
      throw input_error{"one of its windows holds nothing but padding"};
  }
};

inline tensor max_pool(step& s) {
  s.find("storage_order", attribute::form::integer);  // It concerns a further result.
  const pooling_windows all{s};
  extremes best{.length = all.kernel_size};
  best.sources.reserve(size_of(all.dims) * best.length);
  for (std::size_t plane = 0; plane < all.planes; ++plane) {
    for (const positions& window : all.pixels) {
      for (std::size_t k = 0; k < best.length; ++k)
        best.sources.push_back(id_of(plane * all.plane_size + window[std::min(k, window.size() - 1)]));
    }
  }
  return s.finished(std::move(best), s.values(s.in(0)), all.dims, s.in(0).type);
}

inline tensor average_pool(step& s) {
  const pooling_windows all{s};
  const bool with_padding = s.flag("count_include_pad");
  sparse_sums sums;
  if (with_padding && std::ranges::any_of(all.axes, &window_axis::overhangs))
    throw input_error{
        "runtimes count a window that overhangs the padding in different ways; export it without count_include_pad"};
  for (std::size_t at = 0; at < all.planes * all.pixels.size(); ++at) {
    const positions& window = all.pixels[at % all.pixels.size()];
    const auto count = static_cast<double>(with_padding ? all.kernel_size : window.size());
    for (const std::size_t pixel : window) sums.add(at / all.pixels.size() * all.plane_size + pixel, 1 / count);
    sums.end_row();
  }
  open_layer means = step::begin(std::move(sums), s.values(s.in(0)));
  means.sum.roundings = 1 + all.axes.size();  // A runtime may divide once for each axis.
  return result_of(std::move(means), all.dims, s.in(0).type);
}

template <bool Largest>
tensor global_pool(step& s) {
  if (s.in(0).rank() < 2) throw input_error{"its input needs a batch and channels"};
  std::vector<bool> pixels(s.in(0).rank(), true);
  pixels[0] = pixels[1] = false;
  const grouping by{s.in(0).dims, pixels, true};
  return Largest ? extreme_over(s, by, s.take(0), 1) : mean_over(s, by, s.take(0));
}

}  // namespace rlverif::detail::onnx::op
