#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/nn/network.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t tensor_rank = 8;                      ///< Axes of an ONNX tensor.
inline constexpr std::size_t tensor_size = std::size_t{1} << 24U;  ///< Numbers in one.
}  // namespace rlverif::limits

// What flows along the edges of a graph while it is read, and the arithmetic of shapes.
namespace rlverif::detail::onnx {

/// Numbered as in onnx.proto.
enum class element : std::uint8_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13
};

[[nodiscard]] constexpr bool is_element(std::int64_t code) noexcept { return code >= 1 && code <= 13 && code != 8; }

[[nodiscard]] constexpr bool is_real(element type) noexcept {
  return type == element::float32 || type == element::float64 || type == element::float16;
}

/// The numbers of a type. Whole ones of 32 bits and more are taken to have no upper limit.
[[nodiscard]] constexpr interval range_of(element type) noexcept {
  switch (type) {
    case element::boolean: return {0, 1};
    case element::uint8: return {0, 255};
    case element::int8: return {-128, 127};
    case element::uint16: return {0, 65535};
    case element::int16: return {-32768, 32767};
    case element::uint32:
    case element::uint64: return {0, infinity};
    default: return interval::whole();
  }
}

/// Whether ordinary arithmetic can leave the type.
[[nodiscard]] constexpr bool may_wrap(element type) noexcept { return range_of(type).lower > -infinity; }

[[nodiscard]] inline std::string type_name(std::int64_t code) {
  constexpr std::array names{"undefined", "float32", "uint8",     "int8",       "uint16",  "int16",
                             "int32",     "int64",   "string",    "bool",       "float16", "float64",
                             "uint32",    "uint64",  "complex64", "complex128", "bfloat16"};
  return code >= 0 && code < std::ssize(names) ? names[static_cast<std::size_t>(code)] : fmt::format("type {}", code);
}

[[nodiscard]] inline std::string type_name(element type) { return type_name(static_cast<std::int64_t>(type)); }

[[nodiscard]] inline element element_of(std::int64_t code) {
  if (is_element(code)) return static_cast<element>(code);
  throw input_error{fmt::format("{} is not supported; export the model in float32, float16 or int8", type_name(code))};
}

using shape = std::vector<std::size_t>;
using positions = std::vector<std::size_t>;  ///< Of elements in a tensor, counted row by row.
using value_list = network::value_list;

[[nodiscard]] inline std::string to_text(const shape& dims) {
  std::string text;
  for (const std::size_t dim : dims) text += (text.empty() ? "" : ", ") + std::to_string(dim);
  return '[' + text + ']';
}

/// Throws past the limits. They hold for the other dimensions of an empty tensor too, so no stride overflows.
[[nodiscard]] inline std::size_t size_of(std::span<const std::size_t> dims) {
  if (dims.size() > limits::tensor_rank)
    throw input_error{fmt::format("a tensor is past the limit of {} dimensions", limits::tensor_rank)};
  std::size_t size = 1;
  for (const std::size_t dim : dims) {
    if (dim > limits::tensor_size / size)
      throw input_error{fmt::format("a tensor is past the limit of {} elements", limits::tensor_size)};
    size *= std::max<std::size_t>(dim, 1);
  }
  return std::ranges::count(dims, 0U) > 0 ? 0 : size;
}

[[nodiscard]] inline std::size_t dimension(std::int64_t declared) {
  if (declared < 0) throw input_error{fmt::format("a size is negative: {}", declared)};
  return size_of(std::array{static_cast<std::size_t>(declared)});
}

[[nodiscard]] inline shape shape_of(std::span<const std::int64_t> declared) {
  shape dims;
  for (const std::int64_t dim : declared) dims.push_back(dimension(dim));
  static_cast<void>(size_of(dims));
  return dims;
}

/// A negative axis counts from the end.
[[nodiscard]] inline std::size_t axis_in(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) throw input_error{fmt::format("there is no axis {} among {}", axis, rank)};
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

/// For each axis, whether the list names it.
[[nodiscard]] inline std::vector<bool> axes_in(std::span<const std::int64_t> axes, std::size_t rank) {
  std::vector<bool> named(rank);
  for (const std::int64_t axis : axes) {
    if (named[axis_in(axis, rank)]) throw input_error{fmt::format("axis {} is named twice", axis)};
    named[axis_in(axis, rank)] = true;
  }
  return named;
}

[[nodiscard]] inline shape strides_of(const shape& dims) {
  shape strides(dims.size(), 1);
  for (std::size_t i = dims.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * dims[i - 1];
  return strides;
}

/// `first` + index . `strides` for every index of `dims`. A stride that steps backwards wraps around.
[[nodiscard]] inline positions strided(const shape& dims, const shape& strides, std::size_t first = 0) {
  positions all(size_of(dims), first);
  if (all.empty()) return all;
  for (std::size_t axis = dims.size(), block = 1; axis-- > 0; block *= dims[axis]) {
    for (std::size_t i = block; i < block * dims[axis]; ++i) all[i] = all[i - block] + strides[axis];
  }
  return all;
}

/// The shape to which NumPy's rule stretches both.
[[nodiscard]] inline shape broadcast(const shape& a, const shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  shape both = a;
  for (std::size_t i = a.size() - b.size(); const std::size_t dim : b) {
    if (both[i] == 1) both[i] = dim;
    if (dim != 1 && dim != both[i])
      throw input_error{fmt::format("the shapes {} and {} do not fit together", to_text(a), to_text(b))};
    ++i;
  }
  return both;
}

/// Where each element of a tensor that is stretched to `to` comes from.
[[nodiscard]] inline positions stretched(const shape& from, const shape& to) {
  if (broadcast(from, to) != to)
    throw input_error{fmt::format("the shape {} does not stretch to {}", to_text(from), to_text(to))};
  shape strides = strides_of(from);
  for (std::size_t i = 0; i < from.size(); ++i) strides[i] *= from[i] == 1 ? 0U : 1U;
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strided(to, strides);
}

/// A weighted sum that is not in the network yet, so that a bias and an activation can still join it.
struct open_layer {
  value_list sources;  ///< Which its operator counts from 0.
  layer sum;

  [[nodiscard]] double& bias(std::size_t row) noexcept { return sum.bias(static_cast<Eigen::Index>(row)); }
};

/// What a runtime may do to a tensor in a quantised graph; see late_quantising.hpp.
struct quantised_marks {
  std::vector<double> scales{}, zeros{};  ///< That it was dequantised with.
  std::int64_t axis = 0;                  ///< Of the scales, from the end.
  element stored = element::float32;      ///< The type that it was dequantised from.
  bool direct = false;                    ///< Nothing has been done to it since.
  bool probabilities = false;             ///< It is the softmax of a dequantised tensor.
  std::vector<double> scales_of_sums{};   ///< If it is a matrix product of such tensors.
  double drift = 0;   ///< How far it may move if it is quantised next. Infinite if nothing bounds that.
  double merged = 0;  ///< How far it may move because it was quantised twice in a row.
};

/// A constant, with `numbers`; or a variable, which depends on the inputs, with either `values` or an `open` layer.
struct tensor {
  shape dims{};
  element type = element::float32;
  bool variable = false;

  std::vector<double> numbers{};

  /// Bounds the relative error of every number, as `layer::roundings` does. Infinite if nothing does.
  double roundings = 0;

  /// Of the stored tensor that the numbers come from, for messages.
  std::string_view name{};

  value_list values{};
  std::optional<open_layer> open{};
  quantised_marks quantised{};

  [[nodiscard]] std::size_t size() const { return size_of(dims); }
  [[nodiscard]] std::size_t rank() const noexcept { return dims.size(); }
  [[nodiscard]] bool exact_constant() const noexcept { return !variable && roundings == 0; }
  [[nodiscard]] bool filled_with(double number) const noexcept {
    return exact_constant() && std::ranges::all_of(numbers, [=](double each) { return each == number; });
  }
};

[[nodiscard]] inline tensor scalar(double number, element type) { return {.type = type, .numbers = {number}}; }

/// A variable of which only the shape is known.
[[nodiscard]] inline tensor placeholder(const shape& dims, element type) {
  return {.dims = dims, .type = type, .variable = true, .values = value_list(size_of(dims))};
}

}  // namespace rlverif::detail::onnx
