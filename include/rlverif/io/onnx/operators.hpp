#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/attention.hpp>
#include <rlverif/io/onnx/casts.hpp>
#include <rlverif/io/onnx/cells.hpp>
#include <rlverif/io/onnx/comparisons.hpp>
#include <rlverif/io/onnx/convolutions.hpp>
#include <rlverif/io/onnx/indexing.hpp>
#include <rlverif/io/onnx/normalisations.hpp>
#include <rlverif/io/onnx/pooling.hpp>
#include <rlverif/io/onnx/products.hpp>
#include <rlverif/io/onnx/quantisation.hpp>
#include <rlverif/io/onnx/ranking.hpp>
#include <rlverif/io/onnx/rearranging.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <rlverif/io/onnx/resizing.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <rlverif/io/onnx/shapes.hpp>
#include <span>
#include <string>
#include <string_view>

namespace rlverif::detail::onnx {

/// The versions of the standard operators whose definitions the table follows.
inline constexpr std::int64_t oldest_opset = 6;
inline constexpr std::int64_t newest_opset = 29;

/// What an operator does to numbers. That says where float16 may round and a small integer overflow, and what may
/// follow a mask of minus infinity.
enum class effect : std::uint8_t {
  computes,
  adds,      ///< It computes, and a masked score stays one.
  compares,  ///< It takes masked scores, and gives none.
  selects,   ///< Its result is a number of its type as it stands.
  moves      ///< It selects, and a masked score stays one.
};

struct node_rule {
  std::string_view name;
  tensor (*translate)(step&);
  std::size_t least_inputs;
  std::size_t most_inputs = least_inputs;
  effect does = effect::computes;
};

/// To support an activation, list it as `op::by_layer<its type>`.
inline constexpr auto operations = std::to_array<node_rule>({
    {"Abs", op::abs, 1},
    {"Add", op::of_two<op::plus>, 2, 2, effect::adds},
    {"And", op::at_least_true<2>, 2, 2, effect::selects},
    {"ArgMax", op::arg_extreme<1>, 1, 1, effect::compares},
    {"ArgMin", op::arg_extreme<-1>, 1, 1, effect::selects},
    {"Atan", op::by_layer<arc_tangent>, 1},
    {"Attention", op::attention, 3, 7},
    {"AveragePool", op::average_pool, 1},
    {"BatchNormalization", op::batch_normalization, 5},
    {"Cast", op::cast, 1, 1, effect::moves},
    {"CastLike", op::cast_like, 2, 2, effect::moves},
    {"Ceil", op::ceil, 1},
    {"Celu", op::continuous_unit, 1},
    {"Clip", op::clipped, 1, 3, effect::selects},
    {"Concat", op::concat, 1, limits::onnx_entries, effect::moves},
    {"Constant", op::constant, 0},
    {"ConstantOfShape", op::constant_of_shape, 1},
    {"Conv", op::conv, 2, 3},
    {"ConvInteger", op::conv_integer, 2, 4},
    {"ConvTranspose", op::conv_transpose, 2, 3},
    {"Cos", op::by_layer<cosine_activation>, 1},
    {"CumSum", op::cumulative_sum, 2},
    {"DepthToSpace", op::move_blocks<true>, 1, 1, effect::moves},
    {"DequantizeLinear", op::dequantize_linear, 2, 3},
    {"Div", op::of_two<op::over>, 2},
    {"Dropout", op::dropout, 1, 3, effect::moves},
    {"DynamicQuantizeLinear", op::dynamic_quantize, 1, 1, effect::selects},
    {"Einsum", op::einsum, 1, 2},
    {"Elu", op::exponential_unit, 1},
    {"Equal", op::equal, 2, 2, effect::selects},
    {"Erf", op::by_layer<erf_activation>, 1},
    {"Exp", op::folded_or<exponential_activation, fold::exp>, 1},
    {"Expand", op::expand, 2, 2, effect::moves},
    {"Flatten", op::flatten, 1, 1, effect::moves},
    {"Floor", op::floor, 1},
    {"GRU", op::cell<3>, 3, 6},
    {"Gather", op::gather, 2, 2, effect::moves},
    {"GatherElements", op::gather_elements, 2, 2, effect::moves},
    {"GatherND", op::gather_slices, 2, 2, effect::moves},
    {"Gelu", op::gaussian_unit, 1},
    {"Gemm", op::gemm, 2, 3},
    {"GlobalAveragePool", op::global_pool<false>, 1},
    {"GlobalMaxPool", op::global_pool<true>, 1, 1, effect::selects},
    {"Greater", op::greater<false, false>, 2, 2, effect::selects},
    {"GreaterOrEqual", op::greater<false, true>, 2, 2, effect::selects},
    {"GroupNormalization", op::channel_normalization<true>, 3},
    {"HardSigmoid", op::hard_gate, 1},
    {"HardSwish", op::by_layer<hard_swish>, 1},
    {"Identity", op::same, 1, 1, effect::moves},
    {"If", op::branch, 3, 3, effect::moves},
    {"InstanceNormalization", op::channel_normalization<false>, 3},
    {"IsInf", op::is_infinite, 1, 1, effect::selects},
    {"IsNaN", op::is_nan, 1, 1, effect::selects},
    {"LSTM", op::cell<4>, 3, 8},
    {"LayerNormalization", op::layer_normalization<normalising::by_deviation>, 2, 3},
    {"LeakyRelu", op::leaky, 1},
    {"Less", op::greater<true, false>, 2, 2, effect::selects},
    {"LessOrEqual", op::greater<true, true>, 2, 2, effect::selects},
    {"Log", op::folded_or<logarithm_activation, fold::log>, 1},
    {"LogSoftmax", op::softmax_of<true>, 1, 1, effect::adds},
    {"LpNormalization", op::unit_length, 1},
    {"MatMul", op::matmul, 2},
    {"MatMulInteger", op::matmul_integer, 2, 4},
    {"Max", op::extreme_of_all<1>, 1, limits::onnx_entries, effect::selects},
    {"MaxPool", op::max_pool, 1, 1, effect::selects},
    {"Mean", op::mean, 1, limits::onnx_entries},
    {"Min", op::extreme_of_all<-1>, 1, limits::onnx_entries, effect::selects},
    {"Mish", op::by_layer<mish>, 1},
    {"Mod", op::remainder, 2},
    {"Mul", op::of_two<op::times>, 2},
    {"Neg", op::neg, 1},
    {"Not", op::logical_not, 1, 1, effect::selects},
    {"OneHot", op::one_hot, 3, 3, effect::selects},
    {"Or", op::at_least_true<1>, 2, 2, effect::selects},
    {"PRelu", op::prelu, 2},
    {"Pad", op::pad, 1, 4, effect::moves},
    {"Pow", op::power, 2},
    {"QLinearConv", op::quantised_conv, 8, 9, effect::selects},
    {"QLinearMatMul", op::quantised_matmul, 8, 8, effect::selects},
    {"QuantizeLinear", op::quantize_linear, 2, 3, effect::selects},
    {"RMSNormalization", op::layer_normalization<normalising::by_mean_square>, 2},
    {"RNN", op::cell<1>, 3, 6},
    {"Range", op::range, 3},
    {"Reciprocal", op::folded_or<reciprocal_activation, fold::reciprocal>, 1},
    {"ReduceL1", op::reduce_sum<leaky_relu>, 1, 2},
    {"ReduceL2", op::reduce_sum<square_activation, root_activation>, 1, 2},
    {"ReduceLogSum", op::reduce_sum<identity, logarithm_activation>, 1, 2},
    {"ReduceLogSumExp", op::reduce_log_sum_exp, 1, 2, effect::compares},
    {"ReduceMax", op::reduce_extreme<1>, 1, 2, effect::selects},
    {"ReduceMean", op::reduce_mean, 1, 2},
    {"ReduceMin", op::reduce_extreme<-1>, 1, 2, effect::selects},
    {"ReduceProd", op::reduce_prod, 1, 2},
    {"ReduceSum", op::reduce_sum<>, 1, 2},
    {"ReduceSumSquare", op::reduce_sum<square_activation>, 1, 2},
    {"Relu", op::apply<relu>, 1, 1, effect::selects},
    {"Reshape", op::reshape, 2, 2, effect::moves},
    {"Resize", op::resize, 2, 4},
    {"Round", op::round, 1},
    {"ScatterElements", op::scatter_elements, 3, 3, effect::moves},
    {"ScatterND", op::scatter_slices, 3, 3, effect::moves},
    {"Selu", op::scaled_unit, 1},
    {"Shape", op::shape_list, 1},
    {"Sigmoid", op::apply<sigmoid>, 1},
    {"Sign", op::sign, 1, 1, effect::selects},
    {"SimplifiedLayerNormalization", op::layer_normalization<normalising::by_mean_square>, 2},
    {"Sin", op::by_layer<sine_activation>, 1},
    {"Size", op::size, 1},
    {"Slice", op::slice, 1, 5, effect::moves},
    {"Softmax", op::softmax_of<false>, 1, 1, effect::compares},
    {"Softplus", op::apply<softplus>, 1},
    {"Softsign", op::by_layer<softsign>, 1},
    {"SpaceToDepth", op::move_blocks<false>, 1, 1, effect::moves},
    {"Split", op::split, 1, 2, effect::moves},
    {"Sqrt", op::folded_or<root_activation, fold::root>, 1},
    {"Squeeze", op::squeeze, 1, 2, effect::moves},
    {"Sub", op::of_two<op::minus>, 2, 2, effect::adds},
    {"Sum", op::sum, 1, limits::onnx_entries},
    {"Swish", op::swish, 1},
    {"Tanh", op::apply<tanh_activation>, 1},
    {"ThresholdedRelu", op::thresholded_relu, 1, 1, effect::selects},
    {"Tile", op::tile, 2, 2, effect::moves},
    {"TopK", op::top, 1, 2, effect::selects},
    {"Transpose", op::transpose, 1, 1, effect::moves},
    {"Trilu", op::triangle, 1, 2, effect::moves},
    {"Unsqueeze", op::unsqueeze, 1, 2, effect::moves},
    {"Upsample", op::resize, 1, 2},
    {"Where", op::where, 3, 3, effect::moves},
    {"Xor", op::exclusive_or, 2, 2, effect::selects},
});

/// Of the domain com.microsoft, which ONNX Runtime's quantiser and optimiser write.
inline constexpr auto runtime_operations = std::to_array<node_rule>({
    {"BiasGelu", op::after_bias<gelu>, 2},
    {"DequantizeLinear", op::dequantize_linear, 2, 3},
    {"FastGelu", op::after_bias<gelu_tanh>, 1, 2},
    {"Gelu", op::by_layer<gelu>, 1},
    {"QGemm", op::quantised_gemm, 6, 9, effect::selects},
    {"QLinearAdd", op::quantised_pair<op::plus>, 7, 8, effect::selects},
    {"QLinearAveragePool", op::quantised_pool<op::average_pool>, 4, 5, effect::selects},
    {"QLinearConcat", op::quantised_concat, 5, limits::onnx_entries, effect::selects},
    {"QLinearGlobalAveragePool", op::quantised_pool<op::global_pool<false>>, 5, 5, effect::selects},
    {"QLinearLeakyRelu", op::quantised_activation<true>, 4, 5, effect::selects},
    {"QLinearMul", op::quantised_pair<op::times>, 7, 8, effect::selects},
    {"QLinearSigmoid", op::quantised_activation<false>, 4, 5, effect::selects},
    {"QLinearSoftmax", op::quantised_softmax, 4, 5, effect::selects},
    {"QuantizeLinear", op::quantize_linear, 2, 3, effect::selects},
    {"QuickGelu", op::quick_gelu, 1},
});

inline constexpr node_rule recognised_operation{"", op::recognised, 1};
inline constexpr node_rule standardising_operation{"", op::standardised, 3};
inline constexpr node_rule masking_log_operation{"Where", op::masking_log, 2, 2, effect::moves};

[[nodiscard]] inline std::string_view way_round(const node& current) noexcept {
  if (is_random(current))
    return "this operator draws random numbers; export the deterministic policy, without sampling";
  if (current.operation == "Loop" || current.operation == "Scan" || current.operation.starts_with("Sequence"))
    return "loops and sequences are not supported; export the model by tracing, which unrolls them";
  if (current.operation == "NonZero" || current.operation == "Compress" || current.operation == "Unique")
    return "the size of its result depends on the inputs; mask with Where or by arithmetic instead";
  return "this operator is not supported; export the part of the network without it, or choose another output";
}

/// Null if the operator is not supported.
[[nodiscard]] inline const node_rule* rule_of(const node& current) noexcept {
  if (current.stands_for) return &recognised_operation;
  if (current.joins != compound::none)
    return current.joins == compound::standardising ? &standardising_operation : &masking_log_operation;
  if (!is_standard(current.domain) && current.domain != "com.microsoft") return nullptr;
  using rules = std::span<const node_rule>;
  const rules known = is_standard(current.domain) ? rules{operations} : rules{runtime_operations};
  const auto found = std::ranges::find(known, current.operation, &node_rule::name);
  return found == known.end() ? nullptr : &*found;
}

[[nodiscard]] inline bool is_one_of(const node_rule& rule, std::initializer_list<std::string_view> names) noexcept {
  return std::ranges::count(names, rule.name) > 0;
}

/// Layers compute with real numbers, so whole ones may only go where the result is whole, or is meant to be real.
inline void check_whole_operands(step& s, const node_rule& rule) {
  if (!s.live || !s.has(0) || is_real(s.in(0).type)) return;
  const auto is_one = [&](std::string_view name) { return s.real(name, 1) == 1; };
  const bool whole = (rule.does == effect::moves && &rule != &masking_log_operation) || rule.does == effect::selects ||
                     is_one_of(rule, {"Abs",
                                      "Add",
                                      "ArgMax",
                                      "ConstantOfShape",
                                      "ConvInteger",
                                      "CumSum",
                                      "DequantizeLinear",
                                      "Div",
                                      "Einsum",
                                      "MatMul",
                                      "MatMulInteger",
                                      "Mod",
                                      "Mul",
                                      "Neg",
                                      "Pow",
                                      "PRelu",
                                      "Range",
                                      "ReduceL1",
                                      "ReduceProd",
                                      "ReduceSum",
                                      "ReduceSumSquare",
                                      "Resize",
                                      "Shape",
                                      "Size",
                                      "Sub",
                                      "Sum",
                                      "Upsample"}) ||
                     (rule.name == "Gemm" && is_one("alpha") && is_one("beta"));
  if (whole) return;
  throw input_error{fmt::format("it computes a function of real numbers in {}; cast its input to float32 first",
                                type_name(s.in(0).type))};
}

/// Throws if the node is not one that can be translated.
[[nodiscard]] inline const node_rule& operation_of(const node& current) {
  const node_rule* found = rule_of(current);
  if (found == nullptr && current.operation.starts_with("QLinear"))
    throw input_error{"this operator is not supported; quantise in the format QDQ instead of QOperator"};
  if (found == nullptr && !is_standard(current.domain)) {
    throw input_error{
        fmt::format("this operator of the domain {} is not supported; export with standard operators only, or choose "
                    "another output",
                    quote(current.domain))};
  }
  if (found == nullptr) throw input_error{std::string{way_round(current)}};
  if (current.inputs.size() < found->least_inputs || current.inputs.size() > found->most_inputs ||
      current.outputs.empty())
    throw input_error{fmt::format("this operator cannot have {} inputs", current.inputs.size())};
  return *found;
}

}  // namespace rlverif::detail::onnx
