#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/cells.hpp>
#include <rlverif/io/onnx/products.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <rlverif/io/onnx/shapes.hpp>
#include <string_view>

namespace rlverif::detail::onnx {

/// The versions of the standard operators whose definitions the table follows.
inline constexpr std::int64_t oldest_opset = 6;
inline constexpr std::int64_t newest_opset = 29;

struct node_rule {
  std::string_view name;
  tensor (*translate)(step&);
  std::size_t least_inputs;
  std::size_t most_inputs = least_inputs;
};

/// To support an activation, list it as `op::apply<its type>`.
inline constexpr auto operations = std::to_array<node_rule>({
    {"Abs", op::abs, 1},
    {"Add", op::add, 2},
    {"ArgMax", op::inner_argmax, 1},
    {"BatchNormalization", op::batch_normalization, 5},
    {"Cast", op::cast, 1},
    {"CastLike", op::cast_like, 2},
    {"Ceil", op::on_constants<fold::ceil>, 1},
    {"Clip", op::clipped, 1, 3},
    {"Concat", op::concat, 1, limits::onnx_entries},
    {"Constant", op::constant, 0},
    {"ConstantOfShape", op::constant_of_shape, 1},
    {"Conv", op::conv, 2, 3},
    {"Cos", op::wave<cosine_activation>, 1},
    {"Div", op::div, 2},
    {"Dropout", op::dropout, 1, 3},
    {"Elu", op::exponential_unit, 1},
    {"Equal", op::equal, 2},
    {"Exp", op::exp, 1},
    {"Expand", op::expand, 2},
    {"Flatten", op::flatten, 1},
    {"Floor", op::on_constants<fold::floor>, 1},
    {"GRU", op::cell<3>, 3, 6},
    {"Gather", op::gather, 2},
    {"Gemm", op::gemm, 2, 3},
    {"Identity", op::same, 1},
    {"LSTM", op::cell<4>, 3, 8},
    {"LeakyRelu", op::leaky, 1},
    {"Log", op::on_constants<fold::log>, 1},
    {"LogSoftmax", op::softmax_of<true>, 1},
    {"MatMul", op::matmul, 2},
    {"Max", op::extreme_of_all<1>, 1, limits::onnx_entries},
    {"Min", op::extreme_of_all<-1>, 1, limits::onnx_entries},
    {"Mul", op::mul, 2},
    {"Neg", op::neg, 1},
    {"PRelu", op::prelu, 2},
    {"Pow", op::power, 2},
    {"RNN", op::cell<1>, 3, 6},
    {"Range", op::range, 3},
    {"Reciprocal", op::inverse, 1},
    {"ReduceLogSumExp", op::reduce_log_sum_exp, 1, 2},
    {"ReduceMax", op::reduce_extreme<1>, 1, 2},
    {"ReduceMean", op::reduce_mean, 1, 2},
    {"ReduceMin", op::reduce_extreme<-1>, 1, 2},
    {"ReduceProd", op::reduce_prod, 1, 2},
    {"ReduceSum", op::reduce_sum, 1, 2},
    {"Relu", op::apply<relu>, 1},
    {"Reshape", op::reshape, 2},
    {"Shape", op::shape_list, 1},
    {"Sigmoid", op::apply<sigmoid>, 1},
    {"Sin", op::wave<sine_activation>, 1},
    {"Size", op::size, 1},
    {"Slice", op::slice, 1, 5},
    {"Softmax", op::softmax_of<false>, 1},
    {"Softplus", op::apply<softplus>, 1},
    {"Split", op::split, 1, 2},
    {"Sqrt", op::on_constants<fold::root>, 1},
    {"Squeeze", op::squeeze, 1, 2},
    {"Sub", op::sub, 2},
    {"Sum", op::sum, 1, limits::onnx_entries},
    {"Tanh", op::apply<tanh_activation>, 1},
    {"Transpose", op::transpose, 1},
    {"Unsqueeze", op::unsqueeze, 1, 2},
    {"Where", op::where, 3},
});

/// Throws if the node is not one that can be translated.
[[nodiscard]] inline const node_rule& operation_of(const node& current) {
  if (!is_standard(current.domain)) {
    throw input_error{fmt::format(
        "operators of the domain {} are not supported; export with standard operators only, or choose another output",
        quote(current.domain))};
  }
  const std::string_view name = current.operation;
  const auto* const found =
      std::ranges::find(operations.data(), operations.data() + operations.size(), name, &node_rule::name);
  if (found == operations.data() + operations.size()) {
    const bool random = name.starts_with("Random") || name == "Multinomial" || name == "Bernoulli";
    throw input_error{random ? "this operator draws random numbers; export the deterministic policy, without sampling"
                             : "this operator is not supported; export the part of the network without it, or choose "
                               "another output"};
  }
  if (current.inputs.size() < found->least_inputs || current.inputs.size() > found->most_inputs)
    throw input_error{fmt::format("this operator cannot have {} inputs", current.inputs.size())};
  return *found;
}

/// Whether the node looks only at the shape or the type of its input `i`.
[[nodiscard]] inline bool ignores_values(const node& current, std::size_t i) noexcept {
  return current.operation == "Shape" || current.operation == "Size" || (current.operation == "CastLike" && i == 1);
}

}  // namespace rlverif::detail::onnx
