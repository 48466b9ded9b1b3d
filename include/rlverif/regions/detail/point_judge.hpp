#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/budget.hpp>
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

/// Says how far each point is from meeting a query. It runs the network in float32 if that is what is asked about, and
/// otherwise in doubles. Threads may share it.
class point_judge {
 public:
  point_judge(const network& net, arithmetic covered, const budget& time = {}) : in_doubles_{net}, time_{time} {
    if (covered == arithmetic::float32) in_floats_.emplace(net);
    for (const layer& next : net.layers()) weights_ += work_of(next);
    portion_ = static_cast<Eigen::Index>(16 + (std::size_t{1} << 26U) / weights_ / 16 * 16);
  }

  /// About as many points as take a hundredth of a second.
  [[nodiscard]] std::size_t portion() const noexcept { return static_cast<std::size_t>(portion_); }

  /// About the microseconds that so many points take.
  [[nodiscard]] std::size_t work(std::size_t points) const noexcept { return points * (weights_ + 1000) / 10'000; }

  /// For each point, the least over the clauses of the greatest term. It is at most zero where the query holds, and
  /// also where an output is NaN. Once the time is spent, the points that are left seem far from holding.
  [[nodiscard]] vec<dynamic> margins(const query& asked, const Eigen::Ref<const Eigen::MatrixXd>& points) const {
    vec<dynamic> least = vec<dynamic>::Constant(points.cols(), largest);
    for (Eigen::Index first = 0; first < points.cols() && (first == 0 || !time_.spent()); first += portion_) {
      const Eigen::Index count = std::min(portion_, points.cols() - first);
      lower(least.segment(first, count), asked, points.middleCols(first, count));
    }
    return least;
  }

 private:
  static constexpr double largest = 1e100;

  void lower(Eigen::Ref<vec<dynamic>> least, const query& asked,
             const Eigen::Ref<const Eigen::MatrixXd>& points) const {
    const Eigen::MatrixXd outputs =
        in_floats_ ? Eigen::MatrixXd{(*in_floats_)(points.cast<float>()).cast<double>()} : in_doubles_(points);
    std::vector<double> terms(asked.comparisons.size());
    for (Eigen::Index i = 0; i < points.cols(); ++i) {
      for (std::size_t t = 0; const auto& [term, strict, of_actions] : asked.comparisons) {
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
  }

  evaluator<double> in_doubles_;
  std::optional<evaluator<float>> in_floats_;
  budget time_;
  std::size_t weights_ = 1;
  Eigen::Index portion_ = 0;
};

}  // namespace rlverif::detail
