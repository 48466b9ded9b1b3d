#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/core/types.hpp>
#include <rlverif/nn/arithmetic.hpp>
#include <span>
#include <vector>

// An operator gives each neuron of a layer its sum, from earlier values of the network. Its file has all its rules.
namespace rlverif::detail {

/// The number of an input or a neuron.
using value_id = std::uint32_t;
inline constexpr value_id no_value = std::numeric_limits<value_id>::max();

[[nodiscard]] constexpr value_id id_of(std::size_t value) noexcept { return static_cast<value_id>(value); }

/// One layer's part in a forward pass. Each value has `lanes` numbers in a row, one for each point.
template <class Scalar>
struct layer_pass {
  const Scalar* numbers;  ///< The operator's own, in this type.
  const Scalar* bias;
  const Scalar* values;
  Scalar* sums;
  std::size_t lanes;

  [[nodiscard]] const Scalar* of(std::size_t value) const noexcept { return values + value * lanes; }
};

/// `size()` is its neurons, and `work()` about the multiply-adds for one point. `whole()` says whether its lists fit
/// together, and `run` is its forward pass. An exported header calls a static `run` with the lists as constants.
template <class Op>
concept layer_operator = requires(const Op& op, const layer_pass<float>& pass) {
  { op.size() } -> std::same_as<std::size_t>;
  { op.work() } -> std::same_as<std::size_t>;
  { op.whole() } -> std::same_as<bool>;
  op.run(pass);
};

/// A weighted sum for each neuron. `each_term(row, visit)` calls `visit(value, weight)` for each weight but zeros, and
/// all bounds follow from those. An execution may add the terms in any order, and round each.
template <class Op>
concept linear_operator = layer_operator<Op> && requires(Op& op, void (&visit)(std::size_t, double)) {
  { op.numbers() } -> std::same_as<std::span<const double>>;
  op.each_term(std::size_t{}, visit);
  op.negate();
};

/// Any other, whose layer has neither a bias nor an activation.
///
/// `ranges(values, covered)` are its interval bounds, rounding included. `expand(to)` gives its linear bounds: it
/// writes the same function with weighted sums and activations, whose rounding is at least its own, and returns the
/// values that stand for its neurons. See `expansion` for what `to` offers.
template <class Op>
concept nonlinear_operator = layer_operator<Op> && requires(const Op& op, std::span<const interval> values) {
  { op.ranges(values, arithmetic::reals) } -> std::same_as<std::vector<interval>>;
};

/// Whether a layer of an expansion rounds, or only helps to bound what an execution does exactly or elsewhere.
enum class execution : std::uint8_t { rounded, exact };

/// `sums` += f(weights) `values`. The function works on numbers and on Eigen's arrays.
template <linear_operator Op, class Function>
void add_weighted(const Op& op, const Function& f, const Eigen::ArrayXd& values, Eigen::ArrayXd& sums) {
  for (Eigen::Index i = 0; i < sums.size(); ++i) {
    op.each_term(static_cast<std::size_t>(i),
                 [&](std::size_t k, double weight) { sums[i] += f(weight) * values[static_cast<Eigen::Index>(k)]; });
  }
}

/// `values` += the transpose of f(weights), times `sums`.
template <linear_operator Op, class Function>
void add_backwards(const Op& op, const Function& f, const Eigen::ArrayXd& sums, Eigen::Ref<Eigen::ArrayXd> values) {
  for (Eigen::Index i = 0; i < sums.size(); ++i) {
    op.each_term(static_cast<std::size_t>(i),
                 [&](std::size_t k, double weight) { values[static_cast<Eigen::Index>(k)] += f(weight) * sums[i]; });
  }
}

/// For each neuron, its terms.
template <linear_operator Op>
[[nodiscard]] Eigen::ArrayXi term_counts(const Op& op) {
  Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(static_cast<Eigen::Index>(op.size()));
  for (Eigen::Index i = 0; i < counts.size(); ++i)
    op.each_term(static_cast<std::size_t>(i), [&](std::size_t, double) { ++counts[i]; });
  return counts;
}

}  // namespace rlverif::detail
