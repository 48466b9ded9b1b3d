#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// The steps out of one cell of a chain. Of its successors, the last two are the ends: failing, and not failing.
struct cell_flow {
  std::vector<double> weights;  ///< How often each successor was seen. One that has none is ruled out.
  double mass = 0;              ///< The probability of being in the cell.
  double risk = 0;              ///< What the mean of the successors' risks should be.
  std::vector<double> shares{};
};

/// Moves the cells' counted steps as little as it takes for each cell's risk to be the mean of its successors', and for
/// the wanted probability to go to each end.
///
/// Cells forget, so in a frequency chain every step mixes the doomed with the safe, and after a hundred steps all risks
/// are near the average. The nearest shares in relative entropy have the form weights(j) exp(tilt risks(j) + pull(j)),
/// with a tilt for each cell and a pull for each end. Newton's method finds both in the convex dual. Where the two aims
/// conflict the risks win, since the pulls are bounded.
class balanced_flow {
 public:
  /// Sets the cells' shares. An end whose `wanted` probability is negative gets what the risks leave it.
  static void balance(std::span<cell_flow> cells, std::span<const double> risks, const Eigen::Vector2d& wanted) {
    balanced_flow problem{cells, risks, wanted};
    Eigen::Vector2d pull{0, 0};
    dual at = problem.evaluate(pull);
    for (int round = 0; round < 12 && at.gradient.cwiseAbs().maxCoeff() > 1e-6; ++round) {
      const Eigen::Matrix2d& h = at.hessian;
      const Eigen::Vector2d step = Eigen::Matrix2d{{h(1, 1), -h(0, 1)}, {-h(0, 1), h(0, 0)}} * at.gradient /
                                   (h(0, 0) * h(1, 1) - h(0, 1) * h(0, 1));
      double length = std::min(1.0, 4 / step.cwiseAbs().maxCoeff());
      dual next = problem.evaluate(pull - length * step);
      for (int trial = 0; trial < 4 && next.value > at.value; ++trial)
        next = problem.evaluate(pull - (length /= 3) * step);
      pull -= length * step;
      const bool stalled = (next.gradient - at.gradient).norm() < 1e-4 * at.gradient.norm();
      at = next;
      if (stalled && round > 3) break;
    }
  }

 private:
  struct dual {
    double value;
    Eigen::Vector2d gradient;
    Eigen::Matrix2d hessian;
  };
  struct moments {
    double log_sum, excess, variance;
  };

  balanced_flow(std::span<cell_flow> cells, std::span<const double> risks, Eigen::Vector2d wanted)
      : cells_{cells}, risks_{risks}, wanted_{std::move(wanted)}, tilts_(cells.size()) {}

  /// The dual with each tilt at its best. It leaves the shares there.
  dual evaluate(const Eigen::Vector2d& pull) {
    const Eigen::Vector2d held = (wanted_.array() >= 0).cast<double>();
    dual sum{-pull.dot(wanted_), -wanted_, Eigen::Matrix2d::Zero()};
    const std::size_t first_end = risks_.size() - 2;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cell_flow& cell = cells_[i];
      weights_ = cell.weights;
      weights_[first_end] *= std::exp(pull[0]);
      weights_[first_end + 1] *= std::exp(pull[1]);
      const moments found = solve_tilt(cell, tilts_[i]);
      const Eigen::Vector2d ends{cell.shares[first_end], cell.shares[first_end + 1]};
      const Eigen::Vector2d covariance = ends.cwiseProduct(Eigen::Vector2d{1 - cell.risk, -cell.risk});
      sum.value += cell.mass * found.log_sum;
      sum.gradient += cell.mass * ends;
      sum.hessian += cell.mass * (Eigen::Matrix2d{ends.asDiagonal()} - ends * ends.transpose() -
                                  covariance * covariance.transpose() / (found.variance + 1e-15));
    }
    sum.gradient = sum.gradient.cwiseProduct(held);
    sum.hessian = sum.hessian.cwiseProduct(held * held.transpose());
    sum.hessian.diagonal() = sum.hessian.diagonal().cwiseMax(0) * 1.0001 + Eigen::Vector2d::Constant(1e-9);
    return sum;
  }

  /// Newton's method within a bracket. A risk that no mixture of the successors has is approached as far as it goes.
  moments solve_tilt(cell_flow& cell, double& tilt) const {
    double low = -1e7;
    double high = 1e7;
    moments found = tilted(cell, tilt);
    for (int round = 0; round < 60 && std::abs(found.excess) > 1e-7 && high - low > 1e-9 * std::abs(tilt); ++round) {
      (found.excess < 0 ? low : high) = tilt;
      const double reach = 2 * std::abs(tilt) + 16;  // The mean is flat far out, where a whole step would be wild.
      const double newton = tilt - std::clamp(found.excess / (found.variance + 1e-300), -reach, reach);
      tilt = low < newton && newton < high ? newton : (low + high) / 2;
      found = tilted(cell, tilt);
    }
    return found;
  }

  moments tilted(cell_flow& cell, double tilt) const {
    cell.shares.assign(weights_.size(), 0);
    double top = -1e300;
    for (std::size_t j = 0; j < weights_.size(); ++j) top = weights_[j] > 0 ? std::max(top, tilt * risks_[j]) : top;
    double sum = 0;
    for (std::size_t j = 0; j < weights_.size(); ++j) {
      if (const double power = tilt * risks_[j] - top; weights_[j] > 0 && power > -200)
        sum += cell.shares[j] = weights_[j] * std::exp(power);
    }
    double excess = 0;
    double squares = 0;
    for (std::size_t j = 0; j < weights_.size(); ++j) {
      cell.shares[j] /= sum;
      excess += cell.shares[j] * (risks_[j] - cell.risk);
      squares += cell.shares[j] * (risks_[j] - cell.risk) * (risks_[j] - cell.risk);
    }
    return {top - tilt * cell.risk + std::log(sum), excess, std::max(0.0, squares - excess * excess)};
  }

  std::span<cell_flow> cells_;
  std::span<const double> risks_;
  Eigen::Vector2d wanted_;
  std::vector<double> tilts_, weights_;
};

}  // namespace rlverif::detail
