#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/io/onnx/step.hpp>
#include <string_view>
#include <utility>
#include <vector>

// ONNX Runtime rewrites a quantised graph before it runs it, and some rewrites change the results. A proof covers the
// graph both ways, by an allowance that is zero when the network is run. Where none would do, the graph is refused.
namespace rlverif::detail::onnx {

/// Zeros, each of which a proof takes for any number up to `most` in size, whatever the others are.
[[nodiscard]] inline tensor allowances(step& s, const shape& dims, element type, double most) {
  constexpr double rounded_up = 1 + 0x1p-10;
  return op::activated(s, s.stretch(scalar(1, type), dims), cancellation{most * rounded_up});
}

/// x, and for proofs anything within `drift` of it.
[[nodiscard]] inline tensor with_drift(step& s, tensor x, double drift) {
  if (drift == 0 || !s.live) return x;
  if (!(drift < infinity)) {
    throw input_error{
        "it follows a Gemm or a convolution that has float weights and a dequantised input. ONNX Runtime quantises "
        "such weights, and other runtimes do not; quantise that node too, or leave its input in floats"};
  }
  tensor room = allowances(s, x.dims, x.type, drift);
  return op::plus(s, std::move(x), std::move(room));
}

/// QLinearSoftmax multiplies a probability by 1 / scale rounded down to a whole number. So it loses up to this much,
/// with 2^-18 for its table of exponentials.
[[nodiscard]] inline double softmax_drift(const tensor& scale) {
  if (scale.variable) throw input_error{"a softmax must be quantised with a constant scale; leave it in floats"};
  double most = 0;
  for (const double each : scale.numbers)
    most = std::max(most, std::abs(1 - each * std::floor(1 / static_cast<float>(each))));
  return most + 0x1p-18;
}

/// Translates one node, with room for the rewrites that it may be part of.
class late_quantising {
 public:
  [[nodiscard]] static tensor translate(step& s, tensor (*plain)(step&)) {
    if (!s.live || !s.has(0)) return plain(s);
    const late_quantising node{s};
    const quantised_marks marks = node.marks();
    tensor result = node.quantises_its_input() ? node.in_blocks(plain) : plain(s);
    if (node.is({"DequantizeLinear"})) result = with_drift(s, std::move(result), marks.merged);
    result.quantised = marks;
    for (tensor& further : s.further_results) further.quantised = marks;
    return result;
  }

 private:
  explicit late_quantising(step& s) : s_{&s} {}

  [[nodiscard]] bool is(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, s_->source().operation) > 0;
  }
  [[nodiscard]] const quantised_marks& of(std::size_t i) const { return s_->in(i).quantised; }
  [[nodiscard]] bool is_constant(std::size_t i) const { return s_->has(i) && !s_->in(i).variable; }

  [[nodiscard]] static double widest(const std::vector<double>& scales) {
    return scales.empty() ? 0 : std::ranges::max(scales);
  }

  [[nodiscard]] quantised_marks marks() const {
    if (is({"QuantizeLinear", "DequantizeLinear"}) && s_->has(1)) return converted();
    if (is({"Gemm", "Conv", "ConvTranspose", "MatMul"}) && !of(0).scales.empty() && is_constant(1)) return of_product();
    if (is({"Softmax"})) return {.probabilities = !of(0).scales.empty()};
    if (is({"Add"}) && s_->has(1)) {  // After a MatMul, it makes a Gemm.
      const std::size_t sums = of(0).scales_of_sums.empty() ? 1 : 0;
      if (!of(sums).scales_of_sums.empty() && is_constant(1 - sums)) return with_bias(of(sums), 1 - sums);
    }
    if (is({"Add", "Sub", "Mul", "Div"}) && s_->has(1)) {  // One that changes nothing is removed.
      const auto idle = [&](std::size_t i) {
        return is_constant(i) && s_->in(i).filled_with(is({"Add", "Sub"}) ? 0 : 1);
      };
      if (idle(0) || idle(1)) return passed(idle(1) ? 0 : 1);
    }
    return is({"Relu", "Clip", "Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Slice",
               "MaxPool", "Cast", "CastLike", "Dropout", "Expand"})
               ? passed(0)
               : quantised_marks{};
  }

  /// Through a node that may be removed, or that quantisation may be moved across.
  [[nodiscard]] quantised_marks passed(std::size_t i) const {
    quantised_marks marks = of(i);
    marks.direct = marks.direct && is({"Identity"});
    if (is({"Transpose"})) marks.axis = transposed_axis(marks.axis);
    return marks;
  }

  [[nodiscard]] std::int64_t transposed_axis(std::int64_t axis) const {
    const auto rank = static_cast<std::int64_t>(s_->in(0).rank());
    const attribute* order = s_->source().given("perm", attribute::form::integers);
    if (order == nullptr) return -1 - rank - axis;
    return std::ranges::find(order->integers, axis + rank) - order->integers.begin() - rank;
  }

  [[nodiscard]] std::int64_t attribute_or(std::string_view name, std::int64_t otherwise) const {
    const attribute* found = s_->source().given(name, attribute::form::integer);
    return found != nullptr ? found->integer : otherwise;
  }

  /// Two pairs of QuantizeLinear and DequantizeLinear in a row become one, which spans what their ranges share in finer
  /// steps. Each way the result is within half a step, for each pair, of the input held to that range.
  [[nodiscard]] quantised_marks converted() const {
    const quantised_marks& before = of(0);
    quantised_marks marks{.scales = s_->in(1).numbers};
    if (std::ranges::any_of(marks.scales, [](double scale) { return scale < 0; }))
      throw input_error{
          "its scale is negative, which ONNX Runtime's optimiser misreads; quantise with positive scales"};
    if (is_constant(2)) marks.zeros = s_->in(2).numbers;
    if (marks.zeros.empty()) marks.zeros = {0};
    if (is({"QuantizeLinear"})) {
      const bool again = s_->in(0).variable && before.scales.size() == 1 && marks.scales.size() == 1;
      if (again && (before.merged > 0 || before.scales != marks.scales || before.zeros != marks.zeros)) {
        const double first = before.scales[0];
        const double second = marks.scales[0];
        return {.merged = before.merged + (first + second) / 2 + std::min(first, second)};
      }
      return {};
    }
    const auto rank = static_cast<std::int64_t>(s_->in(0).rank());
    const std::int64_t axis = attribute_or("axis", 1);
    marks.axis = axis < 0 ? axis : axis - rank;
    marks.stored = s_->in(0).type;
    marks.direct = true;
    marks.merged = before.merged;
    return marks;
  }

  [[nodiscard]] quantised_marks of_product() const {
    if (of(1).scales.empty())
      return is({"MatMul"}) ? quantised_marks{.scales_of_sums = {infinity}} : quantised_marks{.drift = infinity};
    const auto rank = static_cast<std::int64_t>(s_->in(1).rank());
    const std::int64_t outputs = is({"Conv"}) || attribute_or("transB", 0) != 0 ? -rank : -1;
    if (!is({"ConvTranspose"}) && of(1).axis != outputs && std::ranges::min(of(1).scales) < widest(of(1).scales)) {
      throw input_error{
          "its weights have a scale for each input, which ONNX Runtime takes for one for each output; quantise them by "
          "tensor or by output channel"};
    }
    quantised_marks sums{.scales_of_sums = of(1).scales, .merged = of(0).merged};
    for (double& scale : sums.scales_of_sums) scale *= widest(of(0).scales);
    if (is({"MatMul"})) return sums;
    return is_constant(2) ? with_bias(sums, 2) : quantised_marks{};
  }

  /// A bias of floats is rounded to the scale of the sums. One of 32 bits is added to the sums as it is stored.
  [[nodiscard]] quantised_marks with_bias(const quantised_marks& sums, std::size_t bias) const {
    const std::vector<double>& expected = sums.scales_of_sums;
    const quantised_marks& given = of(bias);
    if (given.scales.empty()) return {.drift = widest(expected) / 2};
    if (given.stored != element::int32 || !(widest(expected) < infinity)) return {};
    constexpr double rounding = 0x3p-24;  // Within what `rescaled` allows for.
    bool fits = sums.merged == 0 && std::ranges::all_of(given.zeros, [](double zero) { return zero == 0; });
    for (std::size_t i = 0; i < std::max(expected.size(), given.scales.size()); ++i) {
      const double scale = expected[i % expected.size()];
      fits = fits && std::abs(given.scales[i % given.scales.size()] - scale) <= rounding * scale;
    }
    if (fits) return {};
    throw input_error{
        "ONNX Runtime ignores the scale and the zero point of its bias; quantise the input once, and give the bias the "
        "product of the input's and the weights' scales and the zero point 0, or leave it in floats"};
  }

  /// Whether it may become a MatMulNBits: a product of weights of 8 bits with an input that is not of 8 bits.
  [[nodiscard]] bool quantises_its_input() const {
    const auto of_bytes = [&](std::size_t i) {
      return of(i).stored == element::int8 || of(i).stored == element::uint8;
    };
    if (is({"Gemm"}) && attribute_or("transB", 0) != 0 && s_->has(1) && of(1).direct) return false;
    return is({"MatMul", "Gemm"}) && s_->in(0).variable && s_->in(0).size() > 0 && is_constant(1) && of_bytes(1) &&
           !(of(0).direct && of_bytes(0));
  }

  /// MatMulNBits rounds each block of its input to 127 steps of the block's greatest size. It also takes the weights'
  /// zero points off after the n products are summed, which costs a rounding for each block, of n terms of up to 256
  /// steps.
  [[nodiscard]] tensor in_blocks(tensor (*plain)(step&)) const {
    step& s = *s_;
    tensor& x = s.in(0);
    s.values(x);
    const op::grouping all{x.dims, std::vector<bool>(x.rank(), true), false};
    constexpr double too_small_to_invert = 0x1p-100;
    tensor size = op::plus(s, op::extreme_over(s, all, op::activated(s, x, leaky_relu{-1}), 1),
                           scalar(too_small_to_invert, element::float32));
    s.values(size);
    const auto widened = [&](tensor y, double share) {
      tensor room = op::times(s, allowances(s, y.dims, y.type, share), size);
      return op::plus(s, std::move(y), std::move(room));
    };
    const std::size_t terms = x.dims.empty() || attribute_or("transA", 0) != 0 ? x.size() : x.dims.back();
    const auto n = static_cast<double>(terms);
    constexpr double least_block = 16;  // Within a block the sums are of integers, and exact.
    const double cancelled = (n / least_block + 8) * 0x1p-23 * n * 256 * widest(of(1).scales);
    x = widened(std::move(x), 1.0 / 254);
    tensor y = widened(plain(s), cancelled);
    if (y.open) y.open->sum.roundings += terms;  // A bias that follows may be summed with the products.
    return y;
  }

  step* s_;
};

}  // namespace rlverif::detail::onnx
