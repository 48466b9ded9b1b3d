#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/step.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// Which pixels a sliding window reads, for convolutions and pooling.
namespace rlverif::detail::onnx::op {

/// Within one channel: the output at `to` takes the input at `from` times the kernel at `weight`.
struct tap {
  std::size_t to, from, weight;
};

/// An attribute of `count` sizes, each `least` if it is absent.
[[nodiscard]] inline shape window_sizes(step& s, std::string_view name, std::size_t count, std::int64_t least) {
  const step::integers given = s.list(name).value_or(step::integers(count, least));
  if (given.size() != count || std::ranges::min(given) < least)
    throw input_error{fmt::format("its attribute {} needs {} numbers of at least {}", quote(name), count, least)};
  shape checked;
  for (const std::int64_t size : given) checked.push_back(dimension(size));
  return checked;
}

/// The length of an axis after the padding that SAME_UPPER or SAME_LOWER asks for.
[[nodiscard]] inline std::size_t padded_for_same(std::size_t length, std::size_t stride, std::size_t extent,
                                                 std::string_view mode) {
  const std::size_t reach = (length - 1) / stride * stride + extent;
  // Where the padding would be negative, some runtimes cut half of it off the front, and others cut nothing.
  if (reach + (mode == "SAME_LOWER" ? 2 : 1) >= length) return std::max(length, reach);
  throw input_error{
      fmt::format("auto_pad {} with a stride so much longer than the kernel is read in different ways by runtimes; "
                  "export the model with explicit pads",
                  mode)};
}

/// One axis of a sliding window: pixel `to` reads `to` * stride + k * dilation - before, for each k of the kernel.
struct window_axis {
  std::size_t image = 0, kernel = 0, stride = 1, dilation = 1, before = 0, after = 0;
  std::size_t length = 0;  ///< Of the result.

  [[nodiscard]] std::size_t extent() const noexcept { return (kernel - 1) * dilation + 1; }
  [[nodiscard]] bool overhangs() const noexcept { return (length - 1) * stride + extent() > before + image + after; }
};

[[nodiscard]] inline bool keeps_size(step& s) { return s.text("auto_pad", "").starts_with("SAME"); }

/// The axes as the node's attributes give them, before any automatic padding and without their lengths.
[[nodiscard]] inline std::vector<window_axis> window_attributes(step& s, std::span<const std::size_t> image,
                                                                std::span<const std::size_t> kernel) {
  const std::size_t rank = image.size();
  const shape strides = window_sizes(s, "strides", rank, 1);
  const shape dilations = window_sizes(s, "dilations", rank, 1);
  const shape pads = window_sizes(s, "pads", 2 * rank, 0);
  if (const auto stated = s.list("kernel_shape"); stated && !std::ranges::equal(shape_of(*stated), kernel))
    throw input_error{"its kernel_shape is not that of its weights"};
  const std::string_view mode = s.text("auto_pad", "NOTSET");
  const bool known = mode == "SAME_UPPER" || mode == "SAME_LOWER" || mode == "VALID";
  if (mode != "NOTSET" && (!known || std::ranges::max(pads) > 0))
    throw input_error{fmt::format("auto_pad {} is unknown, or contradicts its pads", quote(mode))};
  std::vector<window_axis> axes(rank);
  for (std::size_t i = 0; i < rank; ++i)
    axes[i] = {image[i], kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]};
  return axes;
}

/// With `round_up` a last window may overhang, unless it would start in the padding.
[[nodiscard]] inline std::vector<window_axis> windows_of(step& s, std::span<const std::size_t> image,
                                                         std::span<const std::size_t> kernel, bool round_up = false) {
  std::vector<window_axis> axes = window_attributes(s, image, kernel);
  const std::string_view mode = s.text("auto_pad", "NOTSET");
  for (window_axis& axis : axes) {
    if (keeps_size(s)) {
      const std::size_t added = padded_for_same(axis.image, axis.stride, axis.extent(), mode) - axis.image;
      axis.before = (added + (mode == "SAME_LOWER" ? 1 : 0)) / 2;
      axis.after = added - axis.before;
    }
    const std::size_t padded = axis.before + axis.image + axis.after;
    if (padded + (round_up ? axis.stride - 1 : 0) < axis.extent())
      throw input_error{"its kernel is larger than its input"};
    axis.length = (padded + (round_up ? axis.stride - 1 : 0) - axis.extent()) / axis.stride + 1;
    if (round_up && (axis.length - 1) * axis.stride >= axis.before + axis.image) --axis.length;
    if (mode != "NOTSET" && axis.overhangs())
      throw input_error{"runtimes read ceil_mode with auto_pad in different ways; export the model with explicit pads"};
  }
  return axes;
}

/// The taps of the windows, and the result's spatial sizes, which are appended to `dims`. If `transposed`, it is each
/// pixel of the image that has a window on the result.
[[nodiscard]] inline std::vector<tap> taps_of(step& s, const std::vector<window_axis>& axes, shape& dims,
                                              bool transposed = false) {
  std::vector<tap> taps{{0, 0, 0}};
  for (const window_axis& axis : axes) {
    dims.push_back(axis.length);
    static_cast<void>(size_of(dims));
    const std::size_t windows = transposed ? axis.image : axis.length;
    s.graph->spend(windows * axis.kernel);
    s.graph->spend(3 * taps.size() * windows * axis.kernel);
    std::vector<tap> longer;
    for (const tap& so_far : taps) {
      for (std::size_t i = 0; i < windows * axis.kernel; ++i) {
        const std::size_t window = i / axis.kernel;
        const std::size_t k = i % axis.kernel;
        const std::size_t at = window * axis.stride + k * axis.dilation;
        if (at < axis.before || at - axis.before >= (transposed ? axis.length : axis.image)) continue;
        const auto [to, from] = transposed ? std::pair{at - axis.before, window} : std::pair{window, at - axis.before};
        longer.push_back(
            {so_far.to * axis.length + to, so_far.from * axis.image + from, so_far.weight * axis.kernel + k});
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

}  // namespace rlverif::detail::onnx::op
