#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <rlverif/cluster/clusterer.hpp>
#include <rlverif/cluster/detail/tree_seeding.hpp>
#include <span>
#include <vector>

// Seeding and assignment for a metric of which only `distance` is known: every point meets every centre.
// They have the interfaces of `tree_seeding` and `tree_assignment`.
namespace rlverif::detail {

template <int Dim, class Metric>
struct plain_points {
  template <class Executor>
  plain_points(const point_view<Dim>& given, const Metric& given_measure, Executor& /*workers*/)
      : points{given}, measure{given_measure} {}

  point_view<Dim> points;
  Metric measure;
};

template <int Dim, class Metric>
class plain_seeding {
 public:
  explicit plain_seeding(const plain_points<Dim, Metric>& data)
      : data_{&data}, nearest_(data.points.size(), std::numeric_limits<double>::infinity()) {}

  [[nodiscard]] double total() const noexcept { return total_; }

  [[nodiscard]] std::size_t draw(double fraction) const noexcept {
    double target = fraction * total_;
    return pick_by_weight(std::span{nearest_}, target);
  }

  template <class Executor>
  void try_seeds(std::span<const std::size_t> points, std::span<double> gains, Executor& workers) const {
    workers.for_each(points.size(), [&](std::size_t trial) {
      double gain = 0;
      for (std::size_t i = 0; i < nearest_.size(); ++i) gain += std::max(0.0, nearest_[i] - distance(i, points[trial]));
      gains[trial] = gain;
    });
  }

  void add_seed(std::size_t point) {
    total_ = 0;
    for (std::size_t i = 0; i < nearest_.size(); ++i) {
      nearest_[i] = std::min(nearest_[i], distance(i, point));
      total_ += nearest_[i];
    }
  }

 private:
  [[nodiscard]] double distance(std::size_t a, std::size_t b) const {
    return data_->measure.distance(data_->points[a], data_->points[b]);
  }

  const plain_points<Dim, Metric>* data_;
  std::vector<double> nearest_;
  double total_ = 0;
};

template <int Dim, class Metric>
class plain_assignment {
 public:
  static constexpr bool tracks_means = false;

  explicit plain_assignment(const plain_points<Dim, Metric>& data) : data_{&data}, cell_(data.points.size()) {}

  template <class Executor>
  double assign(const point_view<Dim>& centres, Executor& workers) {
    constexpr std::size_t chunk = 1024;
    std::vector<double> costs((cell_.size() + chunk - 1) / chunk);
    workers.for_each(costs.size(), [&](std::size_t task) {
      double cost = 0;
      for (std::size_t i = task * chunk; i < std::min((task + 1) * chunk, cell_.size()); ++i) {
        const auto [cell, distance] = nearest_centre(centres, data_->measure, data_->points[i]);
        cell_[i] = static_cast<std::uint32_t>(cell);
        cost += distance;
      }
      costs[task] = cost;
    });
    return std::accumulate(costs.begin(), costs.end(), 0.0);
  }

  [[nodiscard]] std::vector<std::uint32_t> cells() const { return cell_; }

 private:
  const plain_points<Dim, Metric>* data_;
  std::vector<std::uint32_t> cell_;
};

}  // namespace rlverif::detail
