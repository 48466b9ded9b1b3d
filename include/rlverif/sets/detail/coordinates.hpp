#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/sets/detail/affine.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

using matrix_by_rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The factors that forms have for the symbols from `first` to `end`, with room for `columns`.
[[nodiscard]] inline matrix_by_rows generators_of(std::span<const affine> forms, std::size_t first, std::size_t end,
                                                  std::size_t columns) {
  matrix_by_rows all = matrix_by_rows::Zero(std::ssize(forms), static_cast<Eigen::Index>(columns));
  for (Eigen::Index i = 0; const affine& form : forms) {
    const std::span known = form.factors().first(std::min(end, form.factors().size()));
    std::ranges::copy(known.subspan(std::min(first, known.size())), all.row(i++).data());
  }
  return all;
}

/// A zonotope in as few coordinates as it needs, however many generators it has. Each coordinate is a sum of symbols
/// that lies in [-1, 1], and row i of the zonotope is within `error[i]` of row i of `axes` times them.
///
/// Gauss-Jordan elimination takes the longest generators as the axes (Scott et al., 2016), so the box of the
/// coordinates is not much larger than the zonotope, and the first of them matter most.
struct zonotope_coordinates {
  matrix_by_rows sums;  ///< A row for each coordinate.
  matrix_by_rows axes;
  Eigen::VectorXd error;
  std::vector<Eigen::Index> pivots;  ///< Axis k is `lengths[k]` times generator `pivots[k]`.
  Eigen::VectorXd lengths;

  /// `weights` say how much a unit of each row matters.
  zonotope_coordinates(matrix_by_rows given, const Eigen::VectorXd& weights) {
    matrix_by_rows left = weights.asDiagonal() * given;
    const Eigen::Index most = std::min(given.rows(), given.cols());
    axes.resize(given.rows(), most);
    Eigen::Index rank = 0;
    for (double least = affine::negligible; rank < most; ++rank) {
      Eigen::Index row = 0;
      Eigen::Index column = 0;
      double pivot = 0;
      for (Eigen::Index i = rank; i < left.rows(); ++i) {
        const double longest = left.row(i).cwiseAbs().maxCoeff();
        row = longest > pivot ? i : row;
        pivot = std::max(pivot, longest);
      }
      if (pivot <= least) break;
      least = std::max(least, pivot * 0x1p-36);  // Anything shorter is only rounding.
      left.row(rank).swap(left.row(row));
      left.row(rank).cwiseAbs().maxCoeff(&column);
      left.row(rank) /= double{left(rank, column)};
      for (Eigen::Index i = 0; i < left.rows(); ++i) {
        if (const double share = left(i, column); i != rank && share != 0) left.row(i) -= share * left.row(rank);
      }
      axes.col(rank) = given.col(column);
      pivots.push_back(column);
    }
    const double rounding = accumulated_error(4 * static_cast<std::size_t>(given.cols() + rank + 8));
    lengths = left.topRows(rank).cwiseAbs().rowwise().sum() * (1 + rounding);
    sums = lengths.cwiseInverse().asDiagonal() * left.topRows(rank);
    axes = (axes.leftCols(rank) * lengths.asDiagonal()).eval();
    error = (given.cwiseAbs().rowwise().sum() + axes.cwiseAbs().rowwise().sum()) * rounding;
    for (Eigen::Index i = 0; i < given.rows(); ++i) {
      for (Eigen::Index k = 0; k < rank; ++k) given.row(i) -= axes(i, k) * sums.row(k);
      error[i] += given.row(i).cwiseAbs().sum() * (1 + rounding);
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(sums.rows()); }
};

}  // namespace rlverif::detail
