#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/monitor/detail/piecewise.hpp>
#include <vector>

namespace rlverif::stl::detail {

/// The mean of `a until b` over the ends of any window, in dense time, without visiting the window.
///
/// As its end moves on, an until only rises. What came before a stretch of time does no more than clamp that rise: from
/// below to the best value so far, and from above to the least of `a`. A segment tree keeps the area under each
/// stretch's own rise, and a query descends only where a clamp takes effect. For an eventually, where `a` is infinite,
/// that is one path from each of the window's O(log n) stretches.
class until_means {
 public:
  until_means(const piecewise& a, const piecewise& b, double tolerance) : tolerance_{tolerance} {
    align(a, b, tolerance, [&](const knot& p, const knot& q) {
      a_.push_back(p);
      b_.push_back(q);
    });
    nodes_.resize(2 * leaves());
    if (leaves() > 0) build(root());
  }

  /// At the time `now`, for a window from `first` to `last`.
  [[nodiscard]] double mean(double now, double first, double last) const {
    const double kept = first > now ? walk(now, first, {.met = forever}).kept : forever;
    const summary all = last > first ? walk(first, last, {.kept = kept}) : summary{};
    if (all.length == 0) return std::min(kept, cut_at(b_, first, tolerance_).there.at);
    return all.met == forever ? forever : all.area / all.length;
  }

 private:
  /// Of a stretch of time.
  struct summary {
    double kept = forever;  ///< The least of `a`.
    double met = -forever;  ///< The until at its end.
    double area = 0;        ///< Under the until.
    double length = 0;
  };

  struct node {
    summary whole;
    double later_area = 0;  ///< The part of the area that lies over its second half.
  };

  /// The node `id` covers the stretches between the knots `first` and `last`.
  struct place {
    std::size_t id, first, last;

    [[nodiscard]] std::size_t middle() const noexcept { return (first + last) / 2; }
    [[nodiscard]] place earlier() const noexcept { return {id + 1, first, middle()}; }
    [[nodiscard]] place later() const noexcept { return {id + 2 * (middle() - first), middle(), last}; }
  };

  [[nodiscard]] std::size_t leaves() const noexcept { return a_.size() - 1; }
  [[nodiscard]] place root() const noexcept { return {0, 0, leaves()}; }

  /// Adds the time from one pair of knots to just before the next, in which `a` and `b` are lines that do not cross.
  [[nodiscard]] static summary with_line(summary past, const knot& a, const knot& b, const knot& a_end,
                                         const knot& b_end) {
    const double cap = std::min({past.kept, a.at, a.after});
    const double low = std::max({past.met, std::min(past.kept, b.at), std::min(cap, b.after)});
    const double high = std::max(low, std::min(cap, b_end.before));
    const double length = b_end.time - b.time;
    double mean = low;
    if (high > low) {
      const double rise = b_end.before - b.after;
      mean += (high - low) * ((high - low) / 2 + (b_end.before - high)) / rise;
    }
    return {std::min(cap, a_end.before), high, past.area + (length > 0 ? mean * length : 0), past.length + length};
  }

  [[nodiscard]] summary with_leaf(const summary& past, std::size_t i) const {
    return with_line(past, a_[i], b_[i], a_[i + 1], b_[i + 1]);
  }

  [[nodiscard]] summary with_node(const summary& past, place at) const {
    const summary& own = nodes_[at.id].whole;
    return {std::min(past.kept, own.kept), std::max(past.met, std::min(past.kept, own.met)),
            past.area + clamped_area(at, past.met, past.kept), past.length + own.length};
  }

  /// The area under a node's rise, lowered to `high` and then raised to `low`.
  [[nodiscard]] double clamped_area(place at, double low, double high) const {
    const summary& own = nodes_[at.id].whole;
    if (own.length == 0) return 0;
    if (low >= std::min(high, own.met)) return low * own.length;
    if (at.last - at.first == 1) return with_leaf({.kept = high, .met = low}, at.first).area;
    if (low == -forever && high >= own.met) return own.area;
    const summary& first = nodes_[at.earlier().id].whole;
    const double early = clamped_area(at.earlier(), low, high);
    if (low <= first.met && high >= own.met) return early + nodes_[at.id].later_area;
    return early + clamped_area(at.later(), std::max(low, std::min(high, first.met)), std::min(high, first.kept));
  }

  void build(place at) {
    if (at.last - at.first == 1) {
      nodes_[at.id].whole = with_leaf({}, at.first);
      return;
    }
    build(at.earlier());
    build(at.later());
    const summary& first = nodes_[at.earlier().id].whole;
    summary both = with_node({.kept = first.kept, .met = first.met, .length = first.length}, at.later());
    nodes_[at.id].later_area = both.area;
    both.area += first.area;
    nodes_[at.id].whole = both;
  }

  [[nodiscard]] summary with_range(const summary& past, place at, std::size_t first, std::size_t last) const {
    if (last <= at.first || at.last <= first) return past;
    if (first <= at.first && at.last <= last) return with_node(past, at);
    return with_range(with_range(past, at.earlier(), first, last), at.later(), first, last);
  }

  [[nodiscard]] summary walk(double from, double to, summary past) const {
    const cut start = cut_at(b_, from, tolerance_);
    const cut end = cut_at(b_, to, tolerance_);
    if (start.later > end.earlier) return past;
    const knot a_start = cut_at(a_, from, tolerance_).there;
    const knot a_end = cut_at(a_, to, tolerance_).there;
    if (start.later == end.earlier) return with_line(past, a_start, start.there, a_end, end.there);
    const std::size_t last = end.earlier - 1;
    past = with_line(past, a_start, start.there, a_[start.later], b_[start.later]);
    if (start.later < last) past = with_range(past, root(), start.later, last);
    return with_line(past, a_[last], b_[last], a_end, end.there);
  }

  piecewise a_, b_;  // With knots at the same times.
  std::vector<node> nodes_;
  double tolerance_;
};

}  // namespace rlverif::stl::detail
