#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/bounds/detail/reducer.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/regions/region_set.hpp>
#include <vector>

namespace rlverif::detail {

/// How large regions are and where they lie, estimated for a picture. Points are drawn from the regions' own boxes, in
/// proportion to volume, so a tiny preimage shows as well as a large one.
class region_survey {
 public:
  static constexpr std::size_t bins = 32;

  /// Keeps a reference to the regions, which must lie in `whole`.
  region_survey(const region_set& found, box<> whole, std::uint64_t seed)
      : regions_{found.regions},
        whole_{std::move(whole)},
        seed_{seed},
        volumes_(regions_.size(), 1),
        order_(regions_.size()),
        shares_(regions_.size()) {
    for (std::size_t k = 0; k < whole_.size(); ++k) {
      if (is_point(whole_[k])) continue;
      free_.push_back(k);
      for (std::size_t i = 0; i < regions_.size(); ++i)
        volumes_[i] *= regions_[i].bounds[k].width() / whole_[k].width();
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return -volumes_[i]; });
    choose_weight();
    measure();
  }

  /// The inputs that are not fixed, first those along which the regions are spread least evenly.
  [[nodiscard]] const std::vector<std::size_t>& informative() const noexcept { return free_; }

  /// The share of the box in each region, and in their union.
  [[nodiscard]] const std::vector<double>& shares() const noexcept { return shares_; }
  [[nodiscard]] double share() const noexcept { return std::min(share_, 1.0); }

  /// A point of the largest region near its centre, or an empty vector if no point was found in any.
  [[nodiscard]] const vec<dynamic>& typical_point() const noexcept { return typical_; }

  /// For each cell over two inputs, row by row, the share of the box behind it that is in the union. Two equal inputs
  /// give the one row of that input.
  [[nodiscard]] std::vector<double> projection(std::size_t across, std::size_t up) const {
    std::vector<double> cells(across == up ? bins : bins * bins);
    visit([&](std::size_t /*region*/, const vec<dynamic>& x, bool first) {
      if (first) cells[(across == up ? 0 : bin(x, up) * bins) + bin(x, across)] += weight_;
    });
    for (double& cell : cells) cell = std::min(cell * static_cast<double>(cells.size()), 1.0);
    return cells;
  }

 private:
  /// The share of the box that one point stands for, such that the work is bounded.
  void choose_weight() {
    double total = 0;
    double work = 0;
    double earlier = 0;
    for (const std::size_t i : order_) {
      const auto own = static_cast<double>(whole_.size()) * static_cast<double>(2 + regions_[i].b.size());
      total += volumes_[i];
      work += volumes_[i] * (own + 2 * earlier++);
    }
    if (work > 0) weight_ = total / std::clamp(2e8 * total / work, 500.0, 1e6);
  }

  [[nodiscard]] std::size_t bin(const vec<dynamic>& x, std::size_t k) const noexcept {
    const double place = (x[static_cast<Eigen::Index>(k)] - whole_[k].lower) / whole_[k].width() * bins;
    return place > 0 ? static_cast<std::size_t>(std::min(place, bins - 1.0)) : 0;
  }

  /// Calls `see(region, point, first)` for the same points each time. `first`: no earlier region holds the point too.
  template <class See>
  void visit(const See& see) const {
    if (!(weight_ > 0)) return;
    random_stream random{seed_};
    vec<dynamic> x{whole_.lower.size()};
    double owed = 0.5;
    for (auto place = order_.begin(); place != order_.end(); ++place) {
      const polytope& region = regions_[*place];
      for (owed += volumes_[*place] / weight_; owed >= 1; --owed) {
        for (Eigen::Index k = 0; k < x.size(); ++k)
          x[k] = random.uniform(region.bounds.lower[k], region.bounds.upper[k]);
        if (!region.contains(x)) continue;
        see(*place, x, std::none_of(order_.begin(), place, [&](std::size_t i) { return regions_[i].contains(x); }));
      }
    }
  }

  void measure() {
    std::vector<std::array<double, bins>> counts(whole_.size());
    vec<dynamic> sum;
    double hits = 0;
    double most = 0;
    visit([&](std::size_t region, const vec<dynamic>& x, bool first) {
      if (shares_[region] == 0) {
        sum.setZero(x.size());
        hits = 0;
      }
      shares_[region] += weight_;
      sum += x;
      if (++hits > most) {  // A region is convex, so it holds the mean of its points.
        most = hits;
        typical_ = sum / hits;
      }
      if (!first) return;
      share_ += weight_;
      for (const std::size_t k : free_) ++counts[k][bin(x, k)];
    });
    std::ranges::stable_sort(free_, {}, [&](std::size_t k) {
      return -std::inner_product(counts[k].begin(), counts[k].end(), counts[k].begin(), 0.0);
    });
  }

  const std::vector<polytope>& regions_;
  box<> whole_;
  std::uint64_t seed_;
  std::vector<double> volumes_;     ///< Of the regions' boxes, as shares of the whole.
  std::vector<std::size_t> order_;  ///< The largest box first.
  std::vector<double> shares_;
  std::vector<std::size_t> free_;
  vec<dynamic> typical_;
  double weight_ = 0, share_ = 0;
};

}  // namespace rlverif::detail
