#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/reach/detail/judge.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// The runs from one cell that took the same branches.
struct branch {
  std::vector<affine> rows;  ///< The state and then, within a period, the held control.
  std::size_t symbols = 0;
  record seen;
  int halvings = 0;  ///< Of the period, in the last step of integration.
};

/// Boxes in the order of time, side after side. For a flow, those at steps alternate with those between them.
class box_sequence {
 public:
  [[nodiscard]] std::span<const interval> sides() const noexcept { return sides_; }

  /// Widens the box that begins at `first`, which is at most `sides().size()`.
  void include(std::size_t first, std::span<const interval> more) {
    if (first == sides_.size()) sides_.insert(sides_.end(), more.begin(), more.end());
    for (const interval side : more) {
      sides_[first] = hull(sides_[first], side);
      ++first;
    }
  }

  void cut(std::size_t size) { sides_.resize(std::min(size, sides_.size())); }

  /// For runs that either holds.
  void unite(const box_sequence& other) {
    cut(other.sides_.size());
    include(0, other.sides().first(sides_.size()));
  }

  /// For runs that both hold.
  void intersect(const box_sequence& other) {
    sides_.resize(std::max(sides_.size(), other.sides_.size()), interval::whole());
    for (std::size_t i = 0; i < other.sides_.size(); ++i) sides_[i] = intersection(sides_[i], other.sides_[i]);
  }

 private:
  std::vector<interval> sides_;
};

/// The variable along which the branches lie furthest apart, in units of `scales`.
[[nodiscard]] inline std::size_t widest_variable(std::span<const branch> all, std::span<const double> scales) {
  std::pair<double, std::size_t> best{0, 0};
  for (std::size_t i = 0; i < scales.size(); ++i) {
    interval middles = all[0].rows[i].range().middle();
    for (const branch& each : all) middles = hull(middles, each.rows[i].range().middle());
    best = std::max(best, {middles.width() / scales[i], i});
  }
  return best.second;
}

/// Cuts the branches at medians into `count` groups, and joins each into one.
inline void merge_into(std::vector<branch>& merged, std::span<branch> all, std::size_t count,
                       std::span<const double> scales, symbol_space& space) {
  if (count > 1 && all.size() > 1) {
    const std::size_t i = widest_variable(all, scales);
    std::ranges::sort(all, {}, [&](const branch& each) { return each.rows[i].range().middle(); });
    merge_into(merged, all.first(all.size() / 2), count / 2, scales, space);
    merge_into(merged, all.subspan(all.size() / 2), count - count / 2, scales, space);
    return;
  }
  branch& whole = merged.emplace_back(std::move(all[0]));
  for (const branch& other : all.subspan(1)) {
    for (std::size_t i = 0; i < whole.rows.size(); ++i) whole.rows[i] = joined(whole.rows[i], other.rows[i], space);
    whole.symbols = std::max(whole.symbols, other.symbols);
    whole.seen.merge(other.seen);
  }
  space.count = whole.symbols;
  reduce(whole.rows, space, whole.rows.size());
  whole.symbols = space.count;
}

[[nodiscard]] inline std::vector<branch> at_most(std::size_t count, std::vector<branch> all, symbol_space& space) {
  if (all.size() <= count) return all;
  std::vector<double> scales(all[0].rows.size());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    interval range = all[0].rows[i].range();
    for (const branch& each : all) range = hull(range, each.rows[i].range());
    scales[i] = range.width() + affine::negligible;
  }
  std::vector<branch> merged;
  merge_into(merged, all, count, scales, space);
  return merged;
}

}  // namespace rlverif::reach::detail
