#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/reach/detail/joining.hpp>
#include <rlverif/reach/detail/judge.hpp>
#include <rlverif/reach/detail/zonotope.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// The runs from one cell that took the same branches.
struct branch {
  std::vector<affine> rows;  ///< The state and then, within a step, the control and the noise.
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

/// For each variable, the width of all branches together. It is above 0.
[[nodiscard]] inline std::vector<double> widths_of(std::span<const branch> all) {
  std::vector<double> widths(all[0].rows.size());
  for (std::size_t i = 0; i < widths.size(); ++i) {
    interval range = all[0].rows[i].range();
    for (const branch& each : all) range = hull(range, each.rows[i].range());
    widths[i] = range.width() + affine::negligible;
  }
  return widths;
}

/// Reorders the branches into `count` groups of near ones. The group whose middles lie furthest apart is halved first,
/// so a branch that is far from all others stays alone.
[[nodiscard]] inline std::vector<std::span<branch>> grouped(std::span<branch> all, std::size_t count) {
  struct group {
    std::span<branch> members;
    double extent = 0;  ///< In the variable along which it is longest.
    std::size_t variable = 0;
    double middle = 0;
  };
  const std::vector<double> widths = widths_of(all);
  const auto measured = [&](std::span<branch> members) {
    group found{members};
    for (std::size_t i = 0; i < widths.size(); ++i) {
      interval middles = members[0].rows[i].range().middle();
      for (const branch& each : members) middles = hull(middles, each.rows[i].range().middle());
      if (middles.width() / widths[i] > found.extent)
        found = {members, middles.width() / widths[i], i, middles.middle()};
    }
    return found;
  };
  std::vector groups{measured(all)};
  while (groups.size() < count && groups.front().extent > 0) {
    std::ranges::pop_heap(groups, {}, &group::extent);
    const group widest = groups.back();
    groups.pop_back();
    const auto is_low = [&](const branch& each) {
      return each.rows[widest.variable].range().middle() <= widest.middle;
    };
    const std::size_t high = std::max<std::size_t>(std::ranges::partition(widest.members, is_low).size(), 1);
    for (const std::span part : {widest.members.first(widest.members.size() - high), widest.members.last(high)}) {
      groups.push_back(measured(part));
      std::ranges::push_heap(groups, {}, &group::extent);
    }
  }
  std::vector<std::span<branch>> spans(groups.size());
  std::ranges::transform(groups, spans.begin(), &group::members);
  return spans;
}

/// One branch with the runs of all.
[[nodiscard]] inline branch joined(std::span<const branch> all, symbol_space& space) {
  branch whole = all[0];
  std::vector<std::span<const affine>> parts;
  parts.reserve(all.size());
  for (const branch& each : all) {
    parts.emplace_back(each.rows);
    whole.symbols = std::max(whole.symbols, each.symbols);
    whole.seen.merge(each.seen);
  }
  space.count = whole.symbols;
  if (all.size() > 1) whole.rows = zonotope_joiner{parts, space.count}(space);
  whole.symbols = space.count;
  return whole;
}

}  // namespace rlverif::reach::detail
