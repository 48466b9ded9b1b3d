#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <rlverif/core/draw_normal.hpp>
#include <rlverif/sets/functions.hpp>
#include <utility>
#include <vector>

namespace rlverif::ssmt::detail {

/// A part of one variable's domain: values, standard scores of a normal variable, or the first and last of a list's
/// indices.
struct cell {
  double first = 0;
  double last = 0;
  int depth = 0;  ///< The halvings that led to it.
};

/// The domain of one variable, its distribution if it is random, and a binary tree of cells that depends on these
/// alone.
class axis {
 public:
  [[nodiscard]] static axis flat(interval range) { return axis{shape::flat, {range.lower, range.upper}}; }

  [[nodiscard]] static axis bell(double mean, double deviation) {
    axis made{shape::bell, {-rlverif::detail::infinity, rlverif::detail::infinity}};
    made.mean_ = mean;
    made.deviation_ = deviation;
    return made;
  }

  /// Needs values with positive weights, at least one.
  [[nodiscard]] static axis listed(std::vector<std::pair<double, double>> weighted) {
    std::ranges::sort(weighted);
    axis made{shape::listed, {0, static_cast<double>(weighted.size() - 1)}};
    for (const auto& [value, weight] : weighted) {
      made.values_.push_back(value);
      made.weights_.push_back(weight);
      made.running_.push_back(weight + (made.running_.empty() ? 0 : made.running_.back()));
    }
    return made;
  }

  [[nodiscard]] cell whole() const noexcept { return whole_; }

  /// How many values there are, or 0 for a continuum.
  [[nodiscard]] std::size_t count() const noexcept { return whole_.first == whole_.last ? 1 : values_.size(); }

  [[nodiscard]] interval range(const cell& part) const noexcept {
    if (shape_ == shape::listed) return {values_[index(part.first)], values_[index(part.last)]};
    const interval ends{part.first, part.last};
    return shape_ == shape::flat ? ends : mean_ + deviation_ * ends;
  }

  /// A value of the domain in the middle of a cell.
  [[nodiscard]] double point(const cell& part) const noexcept {
    if (shape_ == shape::bell) return mean_ + deviation_ * cut(part);
    return shape_ == shape::listed ? values_[index(cut(part))] : std::clamp(cut(part), part.first, part.last);
  }

  /// Any value in a cell, not by the variable's distribution. It serves to steer the search.
  [[nodiscard]] double probe(const cell& part, random_stream& stream) const noexcept {
    if (shape_ == shape::listed) return values_[index(part.first) + stream.below(index(part.last - part.first) + 1)];
    const double low = std::isinf(part.first) ? cut(part) - 1 : part.first;
    const double at = stream.uniform(low, std::isinf(part.last) ? cut(part) + 1 : part.last);
    return shape_ == shape::flat ? std::min(at, part.last) : mean_ + deviation_ * at;
  }

  [[nodiscard]] cell half(const cell& part, bool upper) const noexcept {
    const double at = cut(part);
    if (!upper) return {part.first, at, part.depth + 1};
    return {shape_ == shape::listed ? at + 1 : at, part.last, part.depth + 1};
  }

  /// The cell's width beside the domain's, or 0 if it cannot be halved. Lists count double, since halving them ends.
  [[nodiscard]] double coarseness(const cell& part) const noexcept {
    if (shape_ == shape::listed) return part.first < part.last ? std::ldexp(2, -part.depth) : 0;
    const double at = cut(part);
    if (part.depth >= deepest || at <= part.first || at >= part.last) return 0;
    if (shape_ == shape::flat) return std::ldexp(1, -part.depth);
    return std::abs(at) > furthest_score ? 0 : std::min(1.0, (part.last - part.first) / 4);
  }

  /// The probability of the lower half, given the cell.
  [[nodiscard]] interval lower_share(const cell& part) const noexcept {
    return intersection(mass(half(part, false)) / mass(part), {0, 1});
  }

  /// -ln of a weight for each cell, such that those of all cells of the tree sum to at most 1.
  [[nodiscard]] double description_length(const cell& part) const noexcept {
    if (count() > 0) return std::log(2 * static_cast<double>(count()) - 1);
    return part.depth * std::numbers::ln2 + std::log((part.depth + 1.0) * (part.depth + 2.0));
  }

  [[nodiscard]] double draw(random_stream& stream) const noexcept {
    if (shape_ == shape::bell) return mean_ + deviation_ * draw_normal(stream);
    if (shape_ == shape::flat) return std::min(stream.uniform(whole_.first, whole_.last), whole_.last);
    const auto found = std::upper_bound(running_.begin(), running_.end() - 1, stream.uniform() * running_.back());
    return values_[static_cast<std::size_t>(found - running_.begin())];
  }

 private:
  enum class shape : std::uint8_t { flat, bell, listed };
  static constexpr int deepest = 48;
  static constexpr double furthest_score = 30;

  axis(shape kind, cell all) : shape_{kind}, whole_{all} {}

  static std::size_t index(double position) noexcept { return static_cast<std::size_t>(position); }

  /// A tail gives up one standard deviation at a time.
  [[nodiscard]] double cut(const cell& part) const noexcept {
    if (std::isinf(part.first)) return std::isinf(part.last) ? 0 : part.last - 1;
    if (std::isinf(part.last)) return part.first + 1;
    const double middle = part.first / 2 + part.last / 2;
    return shape_ == shape::listed ? std::floor(middle) : middle;
  }

  /// Twice the probability that a standard normal variable exceeds z.
  static interval tail(double z) noexcept {
    if (std::isinf(z)) return z > 0 ? 0 : 2;
    return rlverif::detail::between_ends(z / rlverif::sqrt(interval{2}), [](double at) { return std::erfc(at); });
  }

  /// In proportion to the cell's probability.
  [[nodiscard]] interval mass(const cell& part) const noexcept {
    if (shape_ == shape::flat) return interval{part.last} - part.first;
    if (shape_ == shape::bell)
      return part.last <= 0 ? tail(-part.last) - tail(-part.first) : tail(part.first) - tail(part.last);
    return std::accumulate(weights_.data() + index(part.first), weights_.data() + index(part.last) + 1, interval{});
  }

  shape shape_;
  cell whole_;
  double mean_ = 0;
  double deviation_ = 1;
  std::vector<double> values_, weights_, running_;
};

}  // namespace rlverif::ssmt::detail
