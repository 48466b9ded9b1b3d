#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <rlverif/regions/detail/domain.hpp>
#include <rlverif/regions/detail/point_judge.hpp>
#include <rlverif/regions/detail/subarea_tree.hpp>
#include <utility>

namespace rlverif::detail {

/// The input that goes along most with the numbers, for the width that it has.
[[nodiscard]] inline std::size_t most_correlated(const box<>& inputs, const Eigen::MatrixXd& points,
                                                 const vec<dynamic>& numbers) {
  const vec<dynamic> centred = numbers.array() - numbers.mean();
  std::size_t best = 0;
  double most = 0;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const double score = std::abs(points.row(static_cast<Eigen::Index>(k)).dot(centred)) / inputs[k].width();
    if (inputs[k].upper > next_up(inputs[k].lower) && score > most) {
      most = score;
      best = k;
    }
  }
  return best;
}

/// Judges the leaves of a `subarea_tree` by the least and the greatest margin at a few points, as semi-formal
/// verification does. A half keeps its parent's points, so a violation that was once seen is not forgotten.
class sampled_judge {
 public:
  struct leaf : subarea {
    Eigen::MatrixXd points{};
    vec<dynamic> margins{};
  };

  /// No leaf larger than `largest_trusted` counts as decided: 20 points miss a share of 5% one time in three.
  /// Such leaves are counted in `upper`.
  sampled_judge(const network& net, const domain& inputs, std::size_t samples, double largest_trusted)
      : run_{net}, domain_{&inputs}, samples_{static_cast<Eigen::Index>(samples)}, largest_trusted_{largest_trusted} {}

  [[nodiscard]] const box<>& whole(std::size_t part) const noexcept { return domain_->parts()[part].asked.outer; }
  [[nodiscard]] std::size_t samples() const noexcept { return drawn_; }
  static void admit(leaf& /*next*/) noexcept {}
  static void release(const leaf& /*next*/) noexcept {}

  [[nodiscard]] leaf root(subarea area) { return (*this)({}, std::move(area), 0); }

  [[nodiscard]] leaf operator()(const leaf& parent, subarea area, std::size_t input) {
    const auto inputs = static_cast<Eigen::Index>(area.inputs.size());
    leaf made{std::move(area), Eigen::MatrixXd{inputs, samples_}, vec<dynamic>{samples_}};
    Eigen::Index kept = 0;
    for (Eigen::Index i = 0; i < parent.margins.size(); ++i) {
      if (!made.inputs[input].contains(parent.points(static_cast<Eigen::Index>(input), i))) continue;
      made.points.col(kept) = parent.points.col(i);
      made.margins[kept++] = parent.margins[i];
    }
    const Eigen::Index fresh = samples_ - kept;
    made.points.rightCols(fresh) = draw_points(made.inputs, static_cast<std::size_t>(fresh), made.random);
    made.margins.tail(fresh) = run_.margins(domain_->parts()[made.part].asked, made.points.rightCols(fresh));
    drawn_ += static_cast<std::size_t>(fresh);
    const double share = (made.margins.array() <= 0).cast<double>().mean();
    const double variance = made.volume * made.volume * share * (1 - share) / static_cast<double>(samples_);
    const bool trusted = made.volume <= largest_trusted_;
    made.priority = trusted ? variance : made.volume;
    made.found = {.upper = trusted ? 0.0 : 1.0, .estimate = made.volume * share, .variance = variance};
    made.sensitive = most_correlated(made.inputs, made.points, made.margins);
    return made;
  }

 private:
  point_judge run_;
  const domain* domain_;
  Eigen::Index samples_;
  double largest_trusted_;
  std::atomic<std::size_t> drawn_ = 0;
};

}  // namespace rlverif::detail
