#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <rlverif/io/onnx/step.hpp>
#include <string_view>

// Where a Gemm or a convolution lies between a DequantizeLinear and a QuantizeLinear, ONNX Runtime quantises what the
// graph left as floats, so as to run it in integers. A bias moves by up to half of the two scales' product then.
namespace rlverif::detail::onnx {

/// The marks of a node's result, from those of its inputs. Call it before the node takes them.
[[nodiscard]] inline quantised_marks quantised_marks_of(step& s) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, s.source().operation) > 0;
  };
  if (!s.live || !s.has(0)) return {};
  const quantised_marks first = s.in(0).quantised;
  const auto with_bias = [&](double sums, std::size_t bias) -> quantised_marks {
    const bool left_as_float = s.has(bias) && !s.in(bias).variable && s.in(bias).quantised.spacing == 0;
    return {.drift = left_as_float ? sums / 2 : 0};
  };
  if (is({"DequantizeLinear"}) && s.has(1)) {
    double widest = 0;
    for (const double scale : s.in(1).numbers) widest = std::max(widest, std::abs(scale));
    return {.spacing = widest};
  }
  if (is({"Gemm", "Conv", "ConvTranspose", "MatMul"}) && first.spacing > 0 && s.has(1) && !s.in(1).variable) {
    const double weights = s.in(1).quantised.spacing;
    const double sums = weights > 0 ? first.spacing * weights : infinity;
    if (is({"MatMul"})) return {.spacing_of_sums = sums};
    return weights > 0 ? with_bias(sums, 2) : quantised_marks{.drift = infinity};
  }
  if (is({"Add"}) && s.has(1)) {  // After a MatMul, it makes a Gemm.
    const std::size_t sums = first.spacing_of_sums > 0 ? 0 : 1;
    return with_bias(s.in(sums).quantised.spacing_of_sums, 1 - sums);
  }
  const bool passes =
      is({"Relu", "Clip", "Identity", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Slice", "MaxPool"});
  return passes ? first : quantised_marks{};
}

}  // namespace rlverif::detail::onnx
