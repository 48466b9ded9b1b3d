#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <string_view>
#include <utility>
#include <vector>

// Resize and Upsample, one axis at a time. Runtimes find each pixel's place in float32 or in float64, so both are
// worked out, and what depends on the difference is allowed for or refused.
namespace rlverif::detail::onnx::op {

struct resized_axis {
  std::size_t from, to;
  double scale;  ///< As given, or 0 if the size was.
  std::string_view transform;

  /// Where an output pixel lies among the input's.
  template <class Scalar>
  [[nodiscard]] double place(std::size_t pixel) const {
    const auto number = [](auto x) { return static_cast<Scalar>(x); };
    const Scalar ratio = scale > 0 ? number(scale) : number(to) / number(from);
    const Scalar centre = (number(pixel) + number(0.5)) / ratio;
    if (transform == "asymmetric") return number(pixel) / ratio;
    if (transform == "tf_half_pixel_for_nn") return centre;
    if (transform == "half_pixel") return centre - number(0.5);
    if (transform == "pytorch_half_pixel") return to > 1 ? centre - number(0.5) : 0;
    if (transform != "align_corners")
      throw input_error{
          fmt::format("its coordinate_transformation_mode {} is not supported; use half_pixel", quote(transform))};
    if (scale > 0 && std::abs(scale * static_cast<double>(from) - static_cast<double>(to)) > 1e-4)
      throw input_error{"it aligns corners at a scale that gives no whole size, which runtimes read in different ways"};
    return to > 1 ? number(pixel * (from - 1)) / number(to - 1) : 0;
  }

  [[nodiscard]] double held(double at) const { return std::clamp(at, 0.0, static_cast<double>(from - 1)); }
};

[[nodiscard]] inline double nearest_pixel(double at, std::string_view rule) {
  if (rule == "floor") return std::floor(at);
  if (rule == "ceil") return std::ceil(at);
  if (rule == "round_prefer_ceil") return std::floor(at + 0.5);
  if (rule == "round_prefer_floor") return std::ceil(at - 0.5);
  throw input_error{fmt::format("its nearest_mode {} is unknown", quote(rule))};
}

/// `nearest` is the rule for that, or empty to interpolate.
[[nodiscard]] inline tensor resized_along(step& s, tensor x, std::size_t axis, const resized_axis& along,
                                          std::string_view nearest) {
  positions below(along.to);
  std::vector<double> shares(along.to);
  double roundings = 4;
  for (std::size_t pixel = 0; pixel < along.to; ++pixel) {
    const double rough = along.place<float>(pixel);
    double at = along.place<double>(pixel);
    if (std::abs(at - std::round(2 * at) / 2) < 1e-9) at = std::round(2 * at) / 2;
    const auto whole = [&](double place) {
      return along.held(nearest.empty() ? std::floor(place) : nearest_pixel(place, nearest));
    };
    below[pixel] = static_cast<std::size_t>(whole(at));
    shares[pixel] = nearest.empty() ? along.held(at) - whole(at) : 0;
    if (whole(rough) != whole(at) || (nearest.empty() && shares[pixel] == 0 && along.held(rough) != along.held(at)))
      throw input_error{"which pixels it reads depends on a runtime's rounding; resize by a whole factor"};
    // A place is off by four roundings of its own size, which is a larger share of a weight.
    if (shares[pixel] > 0 && rough != at)
      roundings = std::max(roundings, 4 + 4 * (at + 1) / std::min(shares[pixel], 1 - shares[pixel]));
  }
  const std::size_t inner = strides_of(x.dims)[axis];
  shape dims = x.dims;
  dims[axis] = along.to;
  s.make_room(size_of(dims), 2);
  positions first(size_of(dims));
  sparse_sums sums;
  for (std::size_t at = 0; at < first.size(); ++at) {
    const std::size_t pixel = at / inner % along.to;
    first[at] = (at / inner / along.to * along.from + below[pixel]) * inner + at % inner;
    if (shares[pixel] > 0) sums.add(first[at] + inner, shares[pixel]);
    sums.add(first[at], 1 - shares[pixel]).end_row();
  }
  if (std::ranges::max(shares) == 0) return s.pick(x, first, dims);
  if (!is_real(x.type)) return s.unsupported(dims, x.type, "interpolation of whole numbers");
  open_layer mixed = step::begin(std::move(sums), s.values(x));
  mixed.sum.roundings = static_cast<std::size_t>(std::ceil(std::min(roundings, 1e9)));
  return result_of(std::move(mixed), dims, x.type);
}

/// The scales, from an attribute or an input; empty if sizes are given instead.
[[nodiscard]] inline std::vector<double> scales_of(step& s, bool old) {
  if (const attribute* listed = s.find("scales", attribute::form::reals))
    return {listed->reals.begin(), listed->reals.end()};
  const std::size_t input = old ? 1 : 2;
  if (!s.has(input)) return {};
  if (!s.in(input).exact_constant()) throw input_error{"its scales must be stored constants; give its sizes instead"};
  return s.in(input).numbers;
}

/// Whether an axis is resized at all. `length` is its new size before that is rounded down.
[[nodiscard]] inline bool changes(const resized_axis& along, double length, std::string_view nearest) {
  static_cast<void>(along.place<float>(0));
  if (along.to != along.from) return true;
  if (length != static_cast<double>(along.from))
    throw input_error{"a scale keeps the size but is not 1, which runtimes read in different ways"};
  if (along.transform == "tf_half_pixel_for_nn" && !nearest.ends_with("floor"))
    throw input_error{"it moves an axis by half a pixel, which runtimes read in different ways"};
  return false;
}

inline tensor resize(step& s) {
  tensor x = s.take(0);
  const bool old = s.graph->opset < 11 || s.source().operation == "Upsample";
  const std::string_view mode = s.text("mode", "nearest");
  const std::string_view transform = s.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel");
  std::string_view nearest = s.text("nearest_mode", old ? "floor" : "round_prefer_floor");
  s.find("cubic_coeff_a", attribute::form::real);  // These three matter only in modes that are refused.
  s.find("extrapolation_value", attribute::form::real);
  s.find("exclude_outside", attribute::form::integer);
  if ((mode != "nearest" && mode != "linear") || nearest.empty() || s.flag("antialias") ||
      s.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
    throw input_error{"only the modes nearest and linear are supported, without antialias or a kept aspect ratio"};
  }
  if (mode != "nearest") nearest = {};
  step::integers axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes = s.list("axes").value_or(axes);
  const std::vector<double> scales = scales_of(s, old);
  const shape sizes = s.has(3) ? shape_of(s.whole_numbers(3)) : shape{};
  if (x.size() == 0 || axes_in(axes, x.rank()).empty() || scales.size() + sizes.size() != axes.size() ||
      scales.empty() == sizes.empty())
    throw input_error{"it needs an input that is not empty, and either a scale or a size for each axis"};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(axes[i], x.rank());
    const double scale = scales.empty() ? 0 : scales[i];
    const double length = scales.empty() ? static_cast<double>(sizes[i]) : scale * static_cast<double>(x.dims[axis]);
    if (!(length >= 1) || length > limits::tensor_size || std::floor(length) != std::floor(static_cast<float>(length)))
      throw input_error{"a size of its result is out of range, or depends on rounding; give its sizes"};
    if (old && mode == "nearest" && scale < 1)
      throw input_error{"before opset 11, runtimes shrink images in different ways"};
    const resized_axis along{x.dims[axis], static_cast<std::size_t>(length), scale, transform};
    s.graph->spend(8 * along.to);
    if (changes(along, length, nearest)) x = resized_along(s, std::move(x), axis, along, nearest);
  }
  return x;
}

}  // namespace rlverif::detail::onnx::op
