#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/sets/detail/affine.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

using rlverif::detail::accumulated_error;
using rlverif::detail::affine;
using rlverif::detail::plus_or_minus;
using rlverif::detail::symbol_space;

/// Finds one zonotope around several: generators that they share, and a turned box around what is left of each.
///
/// Whatever the symbols mean in each, the box covers the difference. It tries the mean of their generators and none,
/// with the axes and with the principal directions, and takes the least mean width.
class zonotope_joiner {
 public:
  zonotope_joiner(std::span<const std::span<const affine>> parts, std::size_t symbols)
      : size_{std::ssize(parts[0])}, symbols_{static_cast<Eigen::Index>(symbols)}, units_{size_} {
    for (std::size_t i = 0; i < parts[0].size(); ++i) {
      interval& range = ranges_.emplace_back(parts[0][i].range());
      for (const std::span<const affine> rows : parts) range = hull(range, rows[i].range());
      // A power of two, so that scaling is exact.
      units_[static_cast<Eigen::Index>(i)] = std::ldexp(1.0, std::ilogb(range.width() + 0x1p-200));
    }
    for (const std::span<const affine> rows : parts) {
      // The generators, then the offsets' radii on a diagonal, and last the centre.
      Eigen::MatrixXd& own = parts_.emplace_back(Eigen::MatrixXd::Zero(size_, symbols_ + size_ + 1));
      for (Eigen::Index i = 0; const affine& row : rows) {
        const interval offset = row.offset() - ranges_[static_cast<std::size_t>(i)].middle();
        for (Eigen::Index j = 0; j < symbols_; ++j) own(i, j) = row.factor(static_cast<std::size_t>(j));
        own(i, symbols_ + i) = offset.radius();
        own(i, symbols_ + size_) = offset.middle();
        own.row(i) /= units_[i];
        ++i;
      }
    }
  }

  /// The box takes the symbols from `space.count` on, which must be `symbols`. If none is shared, its longest sides
  /// take the paired ones.
  [[nodiscard]] std::vector<affine> operator()(symbol_space& space) const {
    Eigen::MatrixXd mean = Eigen::MatrixXd::Zero(size_, symbols_ + size_ + 1);
    for (const Eigen::MatrixXd& part : parts_) mean.leftCols(symbols_) += part.leftCols(symbols_);
    mean /= static_cast<double>(parts_.size());
    candidate best = better(around(mean, false), around(mean, true));
    mean.setZero();
    best = better(better(std::move(best), around(mean, false)), around(mean, true));

    const bool shares = !best.shared.isZero(0);
    const auto symbol_of = [&](std::size_t side) { return !shares && side < space.paired ? side : space.count + side; };
    std::vector<affine> rows;
    rows.reserve(ranges_.size());
    for (Eigen::Index i = 0; const interval range : ranges_) {
      std::vector<double> factors(space.count + ranges_.size());
      for (Eigen::Index j = 0; j < symbols_; ++j) factors[static_cast<std::size_t>(j)] = best.shared(i, j) * units_[i];
      for (Eigen::Index j = 0; j < size_; ++j)
        factors[symbol_of(static_cast<std::size_t>(j))] = best.sides(i, j) * units_[i];
      const interval offset = (best.centre[i] + plus_or_minus(best.rounding)) * units_[i] + range.middle();
      rows.push_back(range.width() == 0
                         ? affine{range, &space}
                         : affine{&space, std::move(factors), offset + plus_or_minus(affine::negligible), range});
      ++i;
    }
    space.count += ranges_.size();
    return rows;
  }

 private:
  struct candidate {
    Eigen::MatrixXd shared, sides;
    Eigen::VectorXd centre;
    double rounding = 0;

    [[nodiscard]] double mean_width() const { return shared.colwise().norm().sum() + sides.colwise().norm().sum(); }
  };

  static candidate better(candidate a, candidate b) { return std::move(b.mean_width() < a.mean_width() ? b : a); }

  /// By orthogonal iteration, from the axes in the order of their variance.
  [[nodiscard]] Eigen::MatrixXd principal_directions(const Eigen::MatrixXd& shared) const {
    constexpr int rounds = 24;
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(size_, size_);
    for (const Eigen::MatrixXd& part : parts_) covariance += (part - shared).lazyProduct((part - shared).transpose());
    covariance.diagonal().array() += 1e-9 * covariance.trace() + 0x1p-100;
    Eigen::MatrixXd basis = Eigen::MatrixXd::Identity(size_, size_);
    for (int round = 0; round < rounds; ++round) {
      basis = covariance.lazyProduct(basis).eval();
      for (Eigen::Index j = 0; j < size_; ++j) {
        for (Eigen::Index k = 0; k < 2 * j; ++k) basis.col(j) -= basis.col(k % j).dot(basis.col(j)) * basis.col(k % j);
        basis.col(j).normalize();
      }
    }
    return basis;
  }

  /// With Q the basis, each difference d is Q (Q' d) + (I - Q Q') d, whose last term is only rounding.
  [[nodiscard]] candidate around(const Eigen::MatrixXd& shared, bool turned) const {
    const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(size_, size_);
    const Eigen::MatrixXd basis = turned ? principal_directions(shared) : identity;
    Eigen::VectorXd lower = Eigen::VectorXd::Constant(size_, rlverif::detail::infinity);
    Eigen::VectorXd upper = -lower;
    double largest = 0;
    for (const Eigen::MatrixXd& part : parts_) {
      const Eigen::MatrixXd difference = part - shared;
      const Eigen::MatrixXd along = basis.transpose().lazyProduct(difference);
      const Eigen::VectorXd radius = along.leftCols(symbols_ + size_).cwiseAbs().rowwise().sum();
      lower = lower.cwiseMin(along.rightCols<1>() - radius);
      upper = upper.cwiseMax(along.rightCols<1>() + radius);
      largest = std::max(largest, difference.cwiseAbs().sum());
    }
    const double defect = (identity - basis.lazyProduct(basis.transpose())).cwiseAbs().sum();
    const double share = accumulated_error(static_cast<std::size_t>(8 * size_ * (symbols_ + 2 * size_ + 8)));
    return {shared, basis * ((upper - lower) / 2).asDiagonal(), basis.lazyProduct((upper + lower) / 2),
            (2 * defect + share) * largest};
  }

  Eigen::Index size_, symbols_;
  Eigen::VectorXd units_;
  std::vector<interval> ranges_;
  std::vector<Eigen::MatrixXd> parts_;
};

}  // namespace rlverif::reach::detail
