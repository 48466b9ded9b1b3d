#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <rlverif/nn/ops/operator.hpp>
#include <span>
#include <utility>

namespace rlverif::detail {

/// A matrix with a row for each neuron, on values that follow one another.
struct dense_sums {
  Eigen::MatrixXd weights;
  std::size_t first_source = 0;

  dense_sums() = default;
  dense_sums(Eigen::MatrixXd matrix, std::size_t first) : weights{std::move(matrix)}, first_source{first} {}

  // NOLINTBEGIN(*-explicit-*): a layer is written with its matrix
  dense_sums(Eigen::MatrixXd&& matrix) noexcept : weights{std::move(matrix)} {}
  template <class Matrix>
  dense_sums(const Eigen::EigenBase<Matrix>& matrix) : weights(matrix.derived()) {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(weights.rows()); }
  [[nodiscard]] std::size_t columns() const noexcept { return static_cast<std::size_t>(weights.cols()); }
  [[nodiscard]] std::size_t work() const noexcept { return size() * columns(); }
  [[nodiscard]] static bool whole() noexcept { return true; }
  [[nodiscard]] std::span<const double> numbers() const noexcept { return {weights.data(), work()}; }
  void negate() { weights = -weights; }

  template <class Visit>
  void each_term(std::size_t row, const Visit& visit) const {
    for (std::size_t k = first_source; const double weight : weights.row(static_cast<Eigen::Index>(row))) {
      if (weight != 0) visit(k, weight);
      ++k;
    }
  }

  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    dense_points<Scalar>({pass.numbers, pass.bias, size(), columns(), size()}, pass.of(first_source), pass.sums,
                         pass.lanes);
  }
};

template <class Function>
void add_weighted(const dense_sums& op, const Function& f, const Eigen::ArrayXd& values, Eigen::ArrayXd& sums) {
  const double* from = values.data() + op.first_source;
  for (Eigen::Index k = 0; k < op.weights.cols(); ++k) sums += f(op.weights.col(k).array()) * from[k];
}

template <class Function>
void add_backwards(const dense_sums& op, const Function& f, const Eigen::ArrayXd& sums,
                   Eigen::Ref<Eigen::ArrayXd> values) {
  double* to = values.data() + op.first_source;
  for (Eigen::Index k = 0; k < op.weights.cols(); ++k) to[k] += (f(op.weights.col(k).array()) * sums).sum();
}

[[nodiscard]] inline Eigen::ArrayXi term_counts(const dense_sums& op) {
  Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(op.weights.rows());
  for (Eigen::Index k = 0; k < op.weights.cols(); ++k) counts += (op.weights.col(k).array() != 0).cast<int>();
  return counts;
}

/// The first value that an operator reads, and how many there are from that to its last.
template <linear_operator Op>
[[nodiscard]] std::pair<std::size_t, std::size_t> reach_of(const Op& op) noexcept {
  std::size_t first = no_value;
  std::size_t end = 0;
  for (const std::size_t value : op.sources) {
    if (value == no_value) continue;
    first = std::min(first, value);
    end = std::max(end, value + 1);
  }
  return first < end ? std::pair{first, end - first} : std::pair<std::size_t, std::size_t>{0, 0};
}

[[nodiscard]] inline std::pair<std::size_t, std::size_t> reach_of(const dense_sums& op) noexcept {
  return {op.first_source, op.columns()};
}

/// The same sums as a matrix, which may be far larger.
template <linear_operator Op>
[[nodiscard]] dense_sums as_dense(const Op& op) {
  const auto [first, count] = reach_of(op);
  dense_sums all{Eigen::MatrixXd::Zero(static_cast<Eigen::Index>(op.size()), static_cast<Eigen::Index>(count)), first};
  for (Eigen::Index row = 0; row < all.weights.rows(); ++row) {
    op.each_term(static_cast<std::size_t>(row), [&](std::size_t value, double weight) {
      all.weights(row, static_cast<Eigen::Index>(value - all.first_source)) = weight;
    });
  }
  return all;
}

}  // namespace rlverif::detail
