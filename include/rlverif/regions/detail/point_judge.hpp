#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/verify/detail/normal_form.hpp>
#include <vector>

namespace rlverif::detail {

/// Uniform points of a box, one a column.
[[nodiscard]] inline Eigen::MatrixXd draw_points(const box<>& inside, std::size_t count, random_stream& random) {
  Eigen::MatrixXd points{inside.size(), count};
  for (auto point : points.colwise()) {
    for (Eigen::Index k = 0; k < point.size(); ++k)
      point[k] = std::min(random.uniform(inside.lower[k], inside.upper[k]), inside.upper[k]);
  }
  return points;
}

/// Says how far each point is from meeting a query. It runs the network in doubles, so that samples measure what the
/// proofs do, and floats do not coarsen a box far from zero. Threads may share it.
class point_judge {
 public:
  explicit point_judge(const network& net) : run_{net} {}

  /// For each point, the least over the clauses of the greatest term. It is at most zero where the query holds, and
  /// also where an output is NaN.
  [[nodiscard]] vec<dynamic> margins(const query& asked, const Eigen::Ref<const Eigen::MatrixXd>& points) const {
    const Eigen::MatrixXd outputs = run_(points);
    vec<dynamic> least = vec<dynamic>::Constant(points.cols(), largest);
    std::vector<double> terms(asked.comparisons.size());
    for (Eigen::Index i = 0; i < points.cols(); ++i) {
      for (std::size_t t = 0; const auto& [term, strict] : asked.comparisons) {
        double sum = term.constant().middle();
        for (const auto& [of, factor] : term.multiples()) {
          const auto index = static_cast<Eigen::Index>(of.index);
          sum += factor.lower * (of.is_output ? outputs(index, i) : points(index, i));
        }
        terms[t++] = strict && sum == 0 ? 1 / largest : sum;
      }
      for (const conjunction& clause : asked.clauses) {
        double greatest = -largest;
        for (const std::uint32_t id : clause) greatest = std::max(greatest, terms[id]);
        least[i] = std::min(least[i], greatest);
      }
    }
    return least;
  }

 private:
  static constexpr double largest = 1e100;
  evaluator<double> run_;
};

}  // namespace rlverif::detail
