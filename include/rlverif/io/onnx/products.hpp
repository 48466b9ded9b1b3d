#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// Matrix products.
namespace rlverif::detail::onnx::op {

/// Sums of `inner` products of constants, in any order. Element k of `left` and of `right` gives the k-th product.
[[nodiscard]] inline tensor folded_sums(const tensor& left, const tensor& right, shape dims, std::size_t inner) {
  tensor result{.dims = std::move(dims), .type = left.type};
  for (std::size_t first = 0; first < left.numbers.size(); first += inner) {
    double sum = 0;
    double terms = 0;
    bool underflow = false;
    for (std::size_t k = first; k < first + inner; ++k) {
      const double term = left.numbers[k] * right.numbers[k];
      underflow = underflow || (std::abs(term) < 0x1p-125 && left.numbers[k] != 0 && right.numbers[k] != 0);
      sum += term;
      terms += std::abs(term);
    }
    const double each = left.roundings + right.roundings + static_cast<double>(inner);
    const double roundings =
        terms == 0 || (!is_real(left.type) && terms < 0x1p53) ? 0 : fold::margin * each * terms / std::abs(sum);
    const bool bounded = !underflow && terms < 0x1p127 && std::isfinite(each);
    result.roundings = std::max(result.roundings, stored_roundings({sum, bounded ? roundings : infinity}, left.type));
    result.numbers.push_back(sum);
  }
  return result;
}

/// The shape of a product of matrices, less the axis that each operand of rank 1 was given.
[[nodiscard]] inline shape product_shape(shape batch, const tensor& a, const tensor& b) {
  if (a.rank() > 1) batch.push_back(a.dims[a.rank() - 2]);
  if (b.rank() > 1) batch.push_back(b.dims.back());
  if (size_of(batch) == 0) throw input_error{"its result is empty"};
  return batch;
}

/// Products of matrices of `rows` x `inner` and `inner` x `columns`. The lists say which matrix of each operand goes
/// into each.
struct matrix_products {
  std::size_t rows, inner, columns;
  positions left, right;

  [[nodiscard]] std::size_t size() const noexcept { return left.size() * rows * columns; }

  /// The places in the two operands of the k-th product of element i.
  [[nodiscard]] std::pair<std::size_t, std::size_t> factors(std::size_t i, std::size_t k) const noexcept {
    const std::size_t row = i / columns;
    return {(left[row / rows] * rows + row % rows) * inner + k,
            (right[row / rows] * inner + k) * columns + i % columns};
  }

  /// One constant matrix is stored once, however many rows or columns of the variable it is applied to.
  [[nodiscard]] operation with_constant(step& s, const std::vector<double>& weights, bool weights_first) const {
    const auto term = [&](std::size_t i, std::size_t k) {
      const auto [a, b] = factors(i, k);
      return weights_first ? std::pair{b, weights[a]} : std::pair{a, weights[b]};
    };
    const std::size_t maps = weights_first ? rows : columns;
    if (weights.size() != maps * inner || inner == 0) {
      s.make_room(size(), inner);
      sparse_sums sums;
      for (std::size_t i = 0; i < size(); ++i) {
        for (std::size_t k = 0; k < inner; ++k) sums.add(term(i, k).first, term(i, k).second);
        sums.end_row();
      }
      return sums;
    }
    s.make_room(std::max(maps, size() / maps), inner);
    shared_sums sums{Eigen::MatrixXd{maps, inner}, {}, 1, weights_first ? columns : 1};
    for (std::size_t at = 0; at < maps * inner; ++at)
      sums.kernels.data()[at] = term(at % maps * sums.plane, at / maps).second;
    for (std::size_t position = 0; position < size() / maps; ++position) {
      for (std::size_t k = 0; k < inner; ++k)
        sums.sources.push_back(id_of(term(position / sums.plane * maps * sums.plane + position % sums.plane, k).first));
    }
    return sums;
  }
};

/// NumPy's matmul.
[[nodiscard]] inline tensor product(step& s, tensor a, tensor b) {
  shape left = a.dims;
  shape right = b.dims;
  if (a.rank() == 1) left.insert(left.begin(), 1);
  if (b.rank() == 1) right.push_back(1);
  if (left.empty() || right.empty() || left.back() != right[right.size() - 2])
    throw input_error{fmt::format("the shapes {} and {} cannot be multiplied", to_text(a.dims), to_text(b.dims))};
  const std::size_t rows = left[left.size() - 2];
  const std::size_t inner = left.back();
  const std::size_t columns = right.back();
  left.resize(left.size() - 2);
  right.resize(right.size() - 2);
  const shape batch = broadcast(left, right);
  const shape dims = product_shape(batch, a, b);
  const matrix_products all{rows, inner, columns, stretched(left, batch), stretched(right, batch)};
  if (a.variable == b.variable && inner > 0) {
    s.graph->spend(2 * all.size() * inner);
    positions in_a(all.size() * inner);
    positions in_b(in_a.size());
    for (std::size_t i = 0; i < in_a.size(); ++i) std::tie(in_a[i], in_b[i]) = all.factors(i / inner, i % inner);
    tensor first = s.pick(a, in_a, {in_a.size()});
    tensor second = s.pick(b, in_b, {in_b.size()});
    if (a.variable) return summed_products(s, std::move(first), std::move(second), dims, inner);
    // With much cancellation, a layer keeps better track of the error.
    if (tensor sums = folded_sums(first, second, dims, inner); sums.roundings <= limits::constant_roundings)
      return sums;
  }

  const bool weights_first = b.variable;
  tensor& x = weights_first ? b : a;
  const tensor& weights = weights_first ? a : b;
  open_layer sum = step::begin(all.with_constant(s, weights.numbers, weights_first), s.values(x));
  s.admit(sum, weights);
  return result_of(std::move(sum), dims, x.type);
}

inline tensor matmul(step& s) { return product(s, s.take(0), s.take(1)); }

/// A constant times Gemm's alpha or beta. An execution may apply the factor last, which rounds even if this does not.
[[nodiscard]] inline tensor with_factor(step& s, tensor constant, double factor) {
  if (factor == 1) return constant;
  tensor result = folded(s, fold::multiply, constant, scalar(factor, constant.type));
  if (int exponent = 0; std::abs(std::frexp(factor, &exponent)) != 0.5) result.roundings += 1;
  return result;
}

/// Gemm's input `i`, with its last two axes swapped if the attribute `transposed` says so.
[[nodiscard]] inline tensor factor_of_gemm(step& s, std::size_t i, std::string_view transposed) {
  tensor given = s.take(i);
  const bool flip = s.flag(transposed);
  if (i == 1 || s.graph->opset < 29) {
    // Some exporters pass [1, 1, 1, n] or [n] for a row.
    if (i == 0 && !flip && given.rank() > 0 && given.size() == given.dims.back()) given.dims = {1, given.size()};
    if (given.rank() != 2) throw input_error{fmt::format("it needs matrices, but was given {}", to_text(given.dims))};
  }
  if (!flip || given.rank() < 2) return given;
  step::integers order(given.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order[order.size() - 2]);
  return permuted(s, std::move(given), order);
}

/// The addend may join the sum at any point, so it is one more product in each.
[[nodiscard]] inline tensor gemm_of_variables(step& s, tensor a, tensor b, double alpha, double beta) {
  if (a.rank() != 2 || b.rank() != 2 || a.dims[1] != b.dims[0])
    throw input_error{fmt::format("the shapes {} and {} cannot be multiplied", to_text(a.dims), to_text(b.dims))};
  const shape dims = product_shape({}, a, b);
  const std::size_t inner = a.dims[1];
  const tensor one = scalar(1, a.type);
  a = scaled(s, std::move(a), with_factor(s, one, alpha));
  if (!s.has(2)) return product(s, std::move(a), std::move(b));
  tensor addend = s.stretch(s.take(2), dims);
  tensor factor = with_factor(s, one, beta);
  const matrix_products all{dims[0], inner, dims[1], {0}, {0}};
  s.make_room(all.size(), 2 * inner + 2);
  positions in_a(all.size() * (inner + 1));
  positions in_b(in_a.size());
  for (std::size_t at = 0; at < in_a.size(); ++at) {
    const std::size_t i = at / (inner + 1);
    const std::size_t k = at % (inner + 1);
    std::tie(in_a[at], in_b[at]) = k < inner ? all.factors(i, k) : std::pair{a.size() + i, b.size()};
  }
  tensor left = pooled(s, {&a, &addend});
  tensor right = pooled(s, {&b, &factor});
  return summed_products(s, s.pick(left, in_a, {in_a.size()}), s.pick(right, in_b, {in_b.size()}), dims, inner + 1);
}

inline tensor gemm(step& s) {
  allow_old_broadcast(s);
  tensor a = factor_of_gemm(s, 0, "transA");
  tensor b = factor_of_gemm(s, 1, "transB");
  const double alpha = s.real("alpha", 1);
  const double beta = s.real("beta", 1);
  if (a.variable && b.variable) return gemm_of_variables(s, std::move(a), std::move(b), alpha, beta);
  if (tensor& weights = b.variable ? a : b; !weights.variable) weights = with_factor(s, std::move(weights), alpha);
  if (!s.has(2)) return product(s, std::move(a), std::move(b));

  tensor& c = s.in(2);
  if (!b.variable) s.values(a);  // Two constants go through the layer too, where the addend joins them.
  tensor y = product(s, std::move(a), std::move(b));
  const positions addends = stretched(c.dims, y.dims);
  if (!c.variable) return shifted(s, std::move(y), with_factor(s, std::move(c), beta));
  if (!s.live) return y;
  // An execution may add the variable at any point of the sum, so it is one more term.
  s.admit(*y.open, with_factor(s, scalar(1, c.type), beta));
  s.make_room(y.size(), work_of(y.open->sum) / y.size() + 1);
  sparse_sums longer;
  for (const std::size_t addend : addends) {
    each_term(y.open->sum, longer.size(), [&](std::size_t at, double weight) { longer.add(at, weight); });
    longer.add(y.open->sources.size() + addend, beta).end_row();
  }
  y.open->sum.sums = std::move(longer);
  const value_list& further = s.values(c);
  y.open->sources.insert(y.open->sources.end(), further.begin(), further.end());
  return y;
}

}  // namespace rlverif::detail::onnx::op
