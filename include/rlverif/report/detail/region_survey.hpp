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
#include <utility>
#include <vector>

namespace rlverif::detail {

/// How large regions are and where they lie, estimated for a picture. Points are drawn from the regions' own boxes, in
/// proportion to volume, so a tiny preimage shows as well as a large one.
class region_survey {
 public:
  static constexpr std::size_t bins = 32;

  struct sized_region {
    std::size_t index;
    double share;  ///< Of the box. Zero if no point fell in it.
    vec<dynamic> centre;
  };

  /// Keeps a reference to the regions, which must lie in `whole`.
  region_survey(const region_set& found, box<> whole, std::uint64_t seed)
      : regions_{found.regions},
        whole_{std::move(whole)},
        seed_{seed},
        volumes_(regions_.size(), 1),
        order_(regions_.size()) {
    for (std::size_t k = 0; k < whole_.size(); ++k) {
      if (is_point(whole_[k])) continue;
      free_.push_back(k);
      for (std::size_t i = 0; i < regions_.size(); ++i)
        volumes_[i] *= regions_[i].bounds[k].width() / whole_[k].width();
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](std::size_t i) { return std::pair{-volumes_[i], i}; });
    choose_weight();
    measure();
    find_largest();
  }

  /// The inputs that are not fixed, first those along which the regions are spread least evenly.
  [[nodiscard]] const std::vector<std::size_t>& informative() const noexcept { return free_; }

  /// The share of the box in their union.
  [[nodiscard]] double share() const noexcept { return std::min(share_, 1.0); }

  /// Up to ten, the largest first.
  [[nodiscard]] const std::vector<sized_region>& largest() const noexcept { return largest_; }

  /// The range of an input to draw: all of it, unless the regions keep to a small part.
  [[nodiscard]] interval view(std::size_t k) const noexcept {
    interval used{whole_[k].upper, whole_[k].lower};
    for (const polytope& region : regions_)
      used = {std::min(used.lower, region.bounds[k].lower), std::max(used.upper, region.bounds[k].upper)};
    if (used.width() > whole_[k].width() / 3 || is_point(used)) return whole_[k];
    return intersection(whole_[k], interval{used.lower - used.width() / 6, used.upper + used.width() / 6});
  }

  /// For each cell of the views of two inputs, row by row, the share of the box behind it that is in the union. Two
  /// equal inputs give the one row of that input.
  [[nodiscard]] std::vector<double> projection(std::size_t across, std::size_t up) const {
    const interval wide = view(across);
    const interval high = view(up);
    std::vector<double> cells(across == up ? bins : bins * bins);
    visit([&](const vec<dynamic>& x) {
      cells[(across == up ? 0 : bin(x, up, high) * bins) + bin(x, across, wide)] += weight_;
    });
    const double shown = wide.width() / whole_[across].width() * (across == up ? 1 : high.width() / whole_[up].width());
    for (double& cell : cells) cell = std::min(cell * static_cast<double>(cells.size()) / shown, 1.0);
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

  [[nodiscard]] static std::size_t bin(const vec<dynamic>& x, std::size_t k, interval side) noexcept {
    const double place = (x[static_cast<Eigen::Index>(k)] - side.lower) / side.width() * bins;
    return place > 0 ? static_cast<std::size_t>(std::min(place, bins - 1.0)) : 0;
  }

  /// Draws a point of the region's box, and tells whether it is in the region.
  static bool draw(const polytope& region, random_stream& random, vec<dynamic>& x) noexcept {
    for (Eigen::Index k = 0; k < x.size(); ++k) x[k] = random.uniform(region.bounds.lower[k], region.bounds.upper[k]);
    return region.contains(x);
  }

  /// Calls `see` with the same points of the union each time. Where regions overlap, only the first one's count.
  template <class See>
  void visit(const See& see) const {
    if (!(weight_ > 0)) return;
    random_stream random{seed_};
    vec<dynamic> x{whole_.lower.size()};
    double owed = 0.5;
    for (auto place = order_.begin(); place != order_.end(); ++place) {
      for (owed += volumes_[*place] / weight_; owed >= 1; --owed) {
        if (draw(regions_[*place], random, x) &&
            std::none_of(order_.begin(), place, [&](std::size_t i) { return regions_[i].contains(x); }))
          see(x);
      }
    }
  }

  /// No region is larger than its box, so the search ends at the first box that is too small to matter.
  void find_largest() {
    constexpr std::size_t wanted = 10;
    double work = 0;
    for (const std::size_t i : order_)
      work += static_cast<double>(whole_.size()) * static_cast<double>(2 + regions_[i].b.size());
    const auto draws = static_cast<int>(std::clamp(1e9 / work, 200.0, 20'000.0));
    random_stream random{seed_};
    vec<dynamic> x{whole_.lower.size()};
    for (const std::size_t i : order_) {
      if (largest_.size() == wanted && volumes_[i] <= largest_.back().share) break;
      sized_region next{i, 0, vec<dynamic>::Zero(x.size())};
      double hits = 0;
      for (int n = 0; n < draws; ++n) {  // A region is convex, so it holds the mean of its points.
        if (draw(regions_[i], random, x)) next.centre += (x - next.centre) / ++hits;
      }
      next.share = volumes_[i] * hits / draws;
      const auto place =
          std::ranges::find_if(largest_, [&](const sized_region& kept) { return kept.share < next.share; });
      largest_.insert(place, std::move(next));
      if (largest_.size() > wanted) largest_.pop_back();
    }
  }

  void measure() {
    std::vector<std::array<double, bins>> counts(whole_.size());
    visit([&](const vec<dynamic>& x) {
      share_ += weight_;
      for (const std::size_t k : free_) ++counts[k][bin(x, k, whole_[k])];
    });
    std::ranges::sort(free_, {}, [&](std::size_t k) {
      return std::pair{-std::inner_product(counts[k].begin(), counts[k].end(), counts[k].begin(), 0.0), k};
    });
  }

  const std::vector<polytope>& regions_;
  box<> whole_;
  std::uint64_t seed_;
  std::vector<double> volumes_;     ///< Of the regions' boxes, as shares of the whole.
  std::vector<std::size_t> order_;  ///< The largest box first.
  std::vector<sized_region> largest_;
  std::vector<std::size_t> free_;

  double weight_ = 0, share_ = 0;
};

}  // namespace rlverif::detail
