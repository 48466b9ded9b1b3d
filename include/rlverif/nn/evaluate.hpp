#pragma once

#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <vector>

namespace rlverif {

/// Runs a network on many points in `Scalar` arithmetic, which need not be the network's own.
/// The network must outlive it. Threads may share one.
template <class Scalar>
class evaluator {
 public:
  using matrix = Eigen::Matrix<Scalar, dynamic, dynamic>;

  explicit evaluator(const network& net);
  explicit evaluator(network&&) = delete;

  /// The outputs for each column of `points`. A point's outputs do not depend on the other columns.
  [[nodiscard]] matrix operator()(const Eigen::Ref<const matrix>& points) const;

 private:
  struct rounded_layer {
    vec<dynamic, Scalar> numbers;
    vec<dynamic, Scalar> bias;
  };

  void run(Scalar* values, std::size_t lanes) const;

  const network* net_;
  std::vector<rounded_layer> rounded_;
};

/// The outputs for each column of `points`, as the model computes them: in its own precision.
[[nodiscard]] Eigen::MatrixXd evaluate(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& points);

/// The index of the best score. Of equal ones it is the first, unless the rule is `last`.
template <class Scores>
[[nodiscard]] std::size_t best_action(const Eigen::DenseBase<Scores>& scores,
                                      tie_rule ties = tie_rule::first) noexcept {
  Eigen::Index best = 0;
  for (Eigen::Index i = 1; i < scores.size(); ++i) {
    if (ties == tie_rule::last ? scores(i) >= scores(best) : scores(i) > scores(best)) best = i;
  }
  return static_cast<std::size_t>(best);
}

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/nn/evaluate.ipp>
#endif
