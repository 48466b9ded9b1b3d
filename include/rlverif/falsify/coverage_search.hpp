#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/falsify/hill_climbing.hpp>
#include <set>
#include <utility>
#include <vector>

namespace rlverif {

/// Coverage-guided search (Adimoolam et al., 2017), which balances unvisited cells against low robustness.
///
/// The box is divided where a plane best parts low robustness from high. Each round samples the parts by their empty
/// cells and their promise, samples again beside outliers, and climbs from the best point that no climb has come from.
template <minimiser Method = cma_es>
struct coverage_search {
  std::size_t first_points = 100;
  std::size_t batch = 50;
  std::size_t most_in_part = 30;
  std::size_t cells = 4;         ///< Of each range, for the grid by which coverage is counted.
  double coverage_weight = 0.5;  ///< From 0, for promise alone, to 1.
  std::size_t climb = 100;       ///< Simulations of each local search.
  Method method{};

  template <class Search>
  void run(Search& search, random_stream& random) const {
    if (first_points == 0 || batch == 0 || most_in_part < 4 || cells == 0 || !(coverage_weight >= 0) ||
        coverage_weight > 1)
      throw input_error{"a coverage search needs points, cells, parts of at least 4, and a weight from 0 to 1"};
    partition<Search> parts{*this, search, random};
    for (std::size_t k = 0; k < first_points; ++k) parts.sample(0);
    while (!search.done()) {
      parts.divide();
      parts.sample_batch();
      parts.sample_outliers();
      parts.climb_from_best();
    }
  }

 private:
  template <class Search>
  class partition {
   public:
    partition(const coverage_search& settings, Search& search, random_stream& random)
        : settings_{&settings}, search_{&search}, random_{&random} {
      const auto size = static_cast<Eigen::Index>(search.space().size());
      parts_.push_back({vec<dynamic>::Zero(size), vec<dynamic>::Ones(size), {}});
    }

    /// A uniform point of a part, in an empty cell if a few draws find one.
    void sample(std::size_t index) {
      if (search_->done()) return;
      part& box = parts_[index];
      vec<dynamic> shares;
      for (int draw = 0; draw < 32; ++draw) {
        shares =
            box.lower + detail::uniform_shares(search_->space().size(), *random_).cwiseProduct(box.upper - box.lower);
        if (occupied_.insert(cell_of(shares)).second) break;
      }
      box.points.push_back({shares, std::clamp(search_->evaluate(shares).guide, -1e100, 1e100)});
    }

    void divide() {
      for (std::size_t index = 0; index < parts_.size(); ++index) {
        while (parts_[index].points.size() > settings_->most_in_part && split(index)) {
        }
      }
    }

    void sample_batch() {
      std::vector<double> empty;
      std::vector<double> promise;
      const double cell = std::pow(settings_->cells, -static_cast<double>(search_->space().size()));
      for (const part& box : parts_) {
        std::set<std::uint64_t> seen;
        for (const point& tried : box.points) seen.insert(cell_of(tried.shares));
        empty.push_back(std::max(0.0, (box.upper - box.lower).prod() - cell * static_cast<double>(seen.size())));
        promise.push_back(box.shortfall() / std::max(std::abs(box.mean()), 1e-12));
      }
      for (std::size_t k = 0; k < settings_->batch; ++k)
        sample(pick(random_->uniform() < settings_->coverage_weight ? empty : promise));
    }

    /// A point far below its part's mean may be the edge of a narrow valley.
    void sample_outliers() {
      std::size_t left = settings_->batch;
      for (std::size_t index = 0; index < parts_.size(); ++index) {
        const double limit = parts_[index].mean() - 3 * parts_[index].shortfall();
        auto count =
            std::ranges::count_if(parts_[index].points, [&](const point& tried) { return tried.value < limit; });
        for (; count > 0 && left > 0; --count, --left) sample(index);
      }
    }

    void climb_from_best() {
      point* best = nullptr;
      for (part& box : parts_) {
        for (point& tried : box.points) {
          if (!tried.climbed && (best == nullptr || tried.value < best->value)) best = &tried;
        }
      }
      if (best == nullptr) return;
      best->climbed = true;
      detail::climb_from(settings_->method, *search_, detail::whole_space(best->shares), settings_->climb, *random_,
                         [&](const vec<dynamic>& shares, double) { occupied_.insert(cell_of(shares)); });
    }

   private:
    struct point {
      vec<dynamic> shares;
      double value = 0;
      bool climbed = false;
    };

    struct part {
      vec<dynamic> lower, upper;
      std::vector<point> points;

      [[nodiscard]] double mean() const noexcept {
        double sum = 0;
        for (const point& tried : points) sum += tried.value / static_cast<double>(points.size());
        return sum;
      }
      /// The mean distance below the mean.
      [[nodiscard]] double shortfall() const noexcept {
        const double level = mean();
        double sum = 0;
        for (const point& tried : points)
          sum += std::max(0.0, level - tried.value) / static_cast<double>(points.size());
        return sum;
      }
    };

    [[nodiscard]] std::uint64_t cell_of(const vec<dynamic>& shares) const noexcept {
      const auto count = static_cast<double>(settings_->cells);
      random_stream hash{0};
      for (const double share : shares)
        hash = hash.split(static_cast<std::uint64_t>(std::min(share * count, count - 1)));
      return hash();
    }

    [[nodiscard]] std::size_t pick(const std::vector<double>& weights) const noexcept {
      const std::size_t chosen = detail::pick_weighted(weights, *random_);
      return chosen < weights.size() ? chosen : random_->below(weights.size());
    }

    /// Takes the plane on whose wrong side the least lies, weighted by distance and by robustness, of those that leave
    /// a quarter of the points on either side.
    bool split(std::size_t index) {
      part& box = parts_[index];
      const double level = box.mean();
      const std::size_t count = box.points.size();
      double least = std::numeric_limits<double>::infinity();
      std::pair<Eigen::Index, double> plane{-1, 0};
      for (Eigen::Index axis = 0; axis < box.lower.size(); ++axis) {
        std::ranges::sort(box.points, {}, [&](const point& tried) { return tried.shares[axis]; });
        for (std::size_t k = count / 4; k <= count - count / 4; k += 1 + count / 32) {
          const double at = (box.points[k - 1].shares[axis] + box.points[k].shares[axis]) / 2;
          if (at <= box.points[k - 1].shares[axis]) continue;
          double rising = 0;
          double falling = 0;
          for (const point& tried : box.points) {
            const double lean = (tried.value - level) * (tried.shares[axis] - at);
            (lean > 0 ? rising : falling) += std::abs(lean);
          }
          if (std::min(rising, falling) >= least) continue;
          least = std::min(rising, falling);
          plane = {axis, at};
        }
      }
      if (plane.first < 0) return false;
      part above = box;
      above.lower[plane.first] = box.upper[plane.first] = plane.second;
      std::erase_if(box.points, [&](const point& tried) { return tried.shares[plane.first] >= plane.second; });
      std::erase_if(above.points, [&](const point& tried) { return tried.shares[plane.first] < plane.second; });
      parts_.push_back(std::move(above));
      return true;
    }

    const coverage_search* settings_;
    Search* search_;
    random_stream* random_;
    std::vector<part> parts_;
    std::set<std::uint64_t> occupied_;  // Hashes of cells.
  };
};

}  // namespace rlverif
