#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Moves counted steps between cells as little as it takes for each cell's risk to be the mean of its successors'.
///
/// Cells forget, so in a frequency chain every step mixes the doomed with the safe, and after a hundred steps all risks
/// are near the average. This finds the table nearest to the counts, in relative entropy, that has the same row sums
/// and column sums and gives row i the mean `targets[i]` of the columns' `values`. Keeping the sums keeps the number of
/// episodes in each cell and the time of each failure.
///
/// The table has the form counts(i, j) exp(u_i + w_j + tilt_i values_j). Newton's method minimises the convex dual in w
/// and tilt. A small penalty on their squares keeps it bounded where the targets cannot be met.
class balanced_flow {
 public:
  /// Every row needs a positive count. The result's rows sum to 1.
  [[nodiscard]] static Eigen::MatrixXd of(const Eigen::MatrixXd& counts, const std::vector<double>& values,
                                          const std::vector<double>& targets) {
    balanced_flow problem{counts, values, targets};
    for (int round = 0; round < 50 && problem.improve(); ++round) {
    }
    Eigen::MatrixXd table = Eigen::MatrixXd::Zero(counts.rows(), counts.cols());
    for (const entry& cell : problem.entries_)
      table(static_cast<Eigen::Index>(cell.row), static_cast<Eigen::Index>(cell.column)) = cell.share;
    return table;
  }

 private:
  static constexpr double tilt_penalty = 1e-4;
  static constexpr double column_penalty = 1e-9;

  struct entry {
    std::size_t row, column;
    double log_count;
    double excess;  // The column's value less the row's target.
    double share;
  };

  balanced_flow(const Eigen::MatrixXd& counts, const std::vector<double>& values, const std::vector<double>& targets)
      : columns_{values.size()}, row_sums_(targets.size()), column_sums_(columns_), at_(columns_ + targets.size()) {
    for (std::size_t row = 0; row < targets.size(); ++row) {
      for (std::size_t column = 0; column < columns_; ++column) {
        const double count = counts(static_cast<Eigen::Index>(row), static_cast<Eigen::Index>(column));
        if (count <= 0) continue;
        entries_.push_back({row, column, std::log(count), values[column] - targets[row], 0});
        row_sums_[row] += count;
        column_sums_[column] += count;
      }
      first_.push_back(entries_.size());
    }
    value_ = evaluate(at_);
  }

  /// The dual at w and then tilt. It leaves the shares there.
  double evaluate(const std::vector<double>& point) {
    double value = 0;
    for (std::size_t j = 0; j < columns_; ++j)
      value += column_sums_[j] * point[j] * (column_penalty * point[j] / 2 - 1);
    for (std::size_t row = 0; row < row_sums_.size(); ++row) {
      const double tilt = point[columns_ + row];
      double top = -1e300;
      double sum = 0;
      for (entry& cell : entries_of(row))
        top = std::max(top, cell.share = cell.log_count + point[cell.column] + tilt * cell.excess);
      for (entry& cell : entries_of(row)) sum += cell.share = std::exp(cell.share - top);
      for (entry& cell : entries_of(row)) cell.share /= sum;
      value += row_sums_[row] * (top + std::log(sum) + tilt_penalty * tilt * tilt / 2);
    }
    return value;
  }

  /// One damped step. False once it gains nothing.
  bool improve() {
    const std::vector<double> step = newton_step();
    std::vector<double> next(at_.size());
    double length = 1;
    for (int trial = 0; trial < 40; ++trial, length /= 2) {
      for (std::size_t k = 0; k < next.size(); ++k) next[k] = at_[k] - length * step[k];
      const double gain = value_ - evaluate(next);
      if (!(gain > 0)) continue;
      at_ = next;
      value_ -= gain;
      return gain > 1e-5;
    }
    evaluate(at_);
    return false;
  }

  /// Each tilt meets only its own row, so the tilts are eliminated and a system in w is left.
  [[nodiscard]] std::vector<double> newton_step() {
    std::vector<double> hessian(columns_ * columns_);
    std::vector<double> step(at_.size());
    std::vector<double> means(row_sums_.size());
    std::vector<double> spreads(row_sums_.size(), tilt_penalty);
    for (std::size_t j = 0; j < columns_; ++j) {
      step[j] = column_sums_[j] * (column_penalty * at_[j] - 1);
      hessian[j * columns_ + j] = column_sums_[j] > 0 ? column_penalty * column_sums_[j] : 1;
    }
    for (std::size_t row = 0; row < row_sums_.size(); ++row) {
      const auto cells = entries_of(row);
      for (const entry& cell : cells) means[row] += cell.share * cell.excess;
      const auto deviation = [&](const entry& cell) { return cell.excess - means[row]; };
      for (const entry& cell : cells) spreads[row] += cell.share * deviation(cell) * deviation(cell);
      const double own = step[columns_ + row] = (means[row] + tilt_penalty * at_[columns_ + row]) / spreads[row];
      for (const entry& a : cells) {
        const double flow = row_sums_[row] * a.share;
        const double lean = deviation(a) / spreads[row];
        step[a.column] += flow * (1 - deviation(a) * own);
        hessian[a.column * columns_ + a.column] += flow;
        for (const entry& b : cells)
          hessian[a.column * columns_ + b.column] -= flow * b.share * (1 + lean * deviation(b));
      }
    }
    solve(hessian, step);
    for (const entry& cell : entries_)
      step[columns_ + cell.row] -= cell.share * (cell.excess - means[cell.row]) * step[cell.column] / spreads[cell.row];
    return step;
  }

  /// Elimination without pivoting, which is stable for a positive definite matrix.
  void solve(std::vector<double>& matrix, std::vector<double>& right) const noexcept {
    const std::size_t n = columns_;
    for (std::size_t k = 0; k < n; ++k) {
      for (std::size_t i = k + 1; i < n; ++i) {
        const double factor = matrix[k * n + i] / matrix[k * n + k];
        for (std::size_t j = i; j < n; ++j) matrix[i * n + j] -= factor * matrix[k * n + j];
        right[i] -= factor * right[k];
      }
    }
    for (std::size_t k = n; k-- > 0;) {
      for (std::size_t j = k + 1; j < n; ++j) right[k] -= matrix[k * n + j] * right[j];
      right[k] /= matrix[k * n + k];
    }
  }

  [[nodiscard]] std::span<entry> entries_of(std::size_t row) noexcept {
    return std::span{entries_}.subspan(first_[row], first_[row + 1] - first_[row]);
  }

  std::size_t columns_;
  std::vector<entry> entries_;
  std::vector<std::size_t> first_{0};
  std::vector<double> row_sums_, column_sums_;
  std::vector<double> at_;
  double value_ = 0;
};

}  // namespace rlverif::detail
