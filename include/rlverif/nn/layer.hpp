#pragma once

#include <cstddef>
#include <rlverif/nn/activation.hpp>
#include <rlverif/nn/ops/choice.hpp>
#include <rlverif/nn/ops/dense.hpp>
#include <rlverif/nn/ops/extreme.hpp>
#include <rlverif/nn/ops/product.hpp>
#include <rlverif/nn/ops/quotient.hpp>
#include <rlverif/nn/ops/shared.hpp>
#include <rlverif/nn/ops/softmax_scores.hpp>
#include <rlverif/nn/ops/sparse.hpp>
#include <type_traits>
#include <utility>
#include <variant>

namespace rlverif {
namespace detail {

template <class... Ops>
  requires((linear_operator<Ops> || nonlinear_operator<Ops>) && ...)
using one_operator_of = std::variant<Ops...>;

/// Passes dispatch on it once a layer. To add one, write its file in `nn/ops` and list it last.
using operation =
    one_operator_of<dense_sums, sparse_sums, shared_sums, quotients, product_sums, extremes, selections, softmaxes>;

}  // namespace detail

/// function(weights * sources + bias), with a row of weights for each neuron: `layer{weights, bias, relu{}}`.
///
/// A reader may put another operator in the matrix's place, such as a convolution. It also sets the members after the
/// first three, which are claims that bounds trust, so after changing weights build a new layer from the three.
struct layer {
  detail::operation sums;
  Eigen::VectorXd bias;
  activation function = identity{};

  /// Zero if the weights and biases are exactly the model's. If they were computed, as 1 / c is for a division, the
  /// number of roundings that bounds their relative error: both ours in double, and an execution's in float32.
  std::size_t roundings = 0;

  /// What the weighted sum is known to lie in, whatever the input; a log-probability is never positive, for instance.
  interval known = interval::whole();

  detail::execution runs = detail::execution::rounded;

  [[nodiscard]] std::size_t size() const {
    return std::visit([](const auto& op) { return op.size(); }, sums);
  }
};

namespace detail {

/// A layer with no bias.
[[nodiscard]] inline layer layer_of(operation sums, const activation& function = identity{}) {
  layer made{std::move(sums), {}, function};
  made.bias.setZero(static_cast<Eigen::Index>(made.size()));
  return made;
}

/// Calls `visit(operator)` if the layer's is linear, and says whether it is.
template <class Layer, class Visit>
bool if_linear(Layer& of, const Visit& visit) {
  return std::visit(
      [&]<class Op>(Op& op) {
        if constexpr (linear_operator<std::remove_const_t<Op>>) visit(op);
        return linear_operator<std::remove_const_t<Op>>;
      },
      of.sums);
}

[[nodiscard]] inline bool is_linear(const layer& of) {
  return if_linear(of, [](const auto& /*op*/) {});
}

/// Calls `visit(value, weight)` for each term of a neuron of a linear layer.
template <class Visit>
void each_term(const layer& of, std::size_t row, const Visit& visit) {
  if_linear(of, [&](const auto& op) { op.each_term(row, visit); });
}

/// About the multiply-adds for one point.
[[nodiscard]] inline std::size_t work_of(const layer& of) {
  return std::visit([](const auto& op) { return op.work(); }, of.sums);
}

/// A linear layer's weights. It is empty for any other.
[[nodiscard]] inline dense_sums matrix_of(const layer& of) {
  if (const auto* own = std::get_if<dense_sums>(&of.sums)) return *own;
  dense_sums all;
  if_linear(of, [&](const auto& op) { all = as_dense(op); });
  return all;
}

}  // namespace detail
}  // namespace rlverif
