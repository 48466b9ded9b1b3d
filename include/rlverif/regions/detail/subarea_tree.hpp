#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/bounds/detail/reducer.hpp>
#include <rlverif/core/executor.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/regions/rate_result.hpp>
#include <rlverif/sets/box.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// What some leaves add to the answer.
struct measure {
  double lower = 0;
  double upper = 0;
  double estimate = 0;
  double variance = 0;
  double tied = 0;     ///< The part of `upper` - `lower` that no halving can remove.
  double covered = 0;  ///< Test points in their regions.

  void add(const measure& other, double sign = 1) noexcept {
    lower += sign * other.lower;
    upper += sign * other.upper;
    estimate += sign * other.estimate;
    variance += sign * other.variance;
    tied += sign * other.tied;
    covered += sign * other.covered;
  }
};

/// A box of the tree. Each kind of judge adds what it knows.
struct subarea {
  box<> inputs;
  std::size_t part = 0;  ///< Of the domain.
  double volume = 0;     ///< As a share of the domain.
  std::size_t depth = 0;
  random_stream random{0};
  measure found{};
  double priority = 0;                     ///< The greatest is halved first, and zero never.
  std::optional<std::size_t> sensitive{};  ///< The input that its judge would halve.
};

/// The input to halve; none if the box cannot be divided.
[[nodiscard]] inline std::optional<std::size_t> input_by(split_rule rule, subarea& leaf, const box<>& whole) noexcept {
  std::optional<std::size_t> best;
  double most = 0;
  for (std::size_t k = 0; k < whole.size(); ++k) {
    const interval side = leaf.inputs[k];
    const double share = side.width() / whole[k].width();
    if (!(share > 1e-9) || is_point(side) || side.middle() <= side.lower || side.middle() >= side.upper) continue;
    if (rule == split_rule::sensitivity && leaf.sensitive == k) return k;
    const double score = rule == split_rule::random ? 1 + leaf.random.uniform() : share;
    if (score > most) {
      most = score;
      best = k;
    }
  }
  return best;
}

/// The lower and the upper half, not yet judged.
[[nodiscard]] inline std::array<subarea, 2> halves_of(const subarea& leaf, std::size_t input) {
  const interval side = leaf.inputs[input];
  const auto half = [&](interval kept, std::uint64_t which) {
    subarea made{leaf.inputs, leaf.part, leaf.volume * (kept.width() / side.width()), leaf.depth + 1,
                 leaf.random.split(which)};
    made.inputs.set(input, kept);
    return made;
  };
  return {half({side.lower, side.middle()}, 0), half({side.middle(), side.upper}, 1)};
}

/// Those of a parent's columns of `points` that go to one half.
[[nodiscard]] inline std::vector<std::uint32_t> points_in_half(const Eigen::MatrixXd& points,
                                                               const std::vector<std::uint32_t>& columns,
                                                               const subarea& parent, const subarea& half,
                                                               std::size_t input) {
  const double middle = parent.inputs[input].middle();
  std::vector<std::uint32_t> kept;
  for (const std::uint32_t column : columns) {
    if ((points(static_cast<Eigen::Index>(input), column) < middle) == (half.inputs[input].upper == middle))
      kept.push_back(column);
  }
  return kept;
}

/// Halves the leaves that matter most, in rounds, until told to stop. The leaves depend on the seed alone.
///
/// A `Judge` has a `leaf` type derived from `subarea`, and `whole(part)`, that part's box. `judge(parent, area, input)`
/// gives the leaf of half its parent, from any thread. `admit(leaf)` and `release(leaf)` are called on one thread as a
/// leaf joins and leaves the queue.
template <class Judge>
class subarea_tree {
 public:
  using leaf = typename Judge::leaf;

  /// Leaves that will not be halved again are kept only if `keep_closed`.
  subarea_tree(Judge& judge, split_rule rule, bool keep_closed)
      : judge_{&judge}, rule_{rule}, keep_closed_{keep_closed} {}

  void add(leaf next) {
    ++leaves_;
    running_.add(next.found);
    if (next.priority > 0) {
      judge_->admit(next);
      open_.push_back(std::move(next));
      std::ranges::push_heap(open_, {}, &subarea::priority);
      return;
    }
    closed_total_.add(next.found);
    if (keep_closed_ && next.found.upper > 0) closed_.push_back(std::move(next));
  }

  /// Returns whether `reached(total)` became true. Otherwise the leaves, the time or the limit ran out.
  template <executor Executor, class Reached>
  bool grow(Executor& workers, const Reached& reached, std::size_t max_leaves, const budget& time) {
    while (!(reached(running_) && reached(total()))) {
      if (open_.empty() || leaves_ >= max_leaves || time.spent()) return reached(total());
      // A round adds at most about a tenth, so little is done past the goal.
      const std::size_t count = std::clamp<std::size_t>(open_.size() / 32, 1, 512);
      const double floor = open_.front().priority / 4;
      std::vector<std::vector<leaf>> families(count);
      for (std::vector<leaf>& family : families) family.push_back(pop());
      const auto body = [&](std::size_t i) { refine(families[i], count > 1 ? floor : infinity, time); };
      if (count < 4) {
        serial_executor{}.for_each(count, body);
      } else {
        workers.for_each(count, body);
      }
      for (std::vector<leaf>& family : families) {
        for (leaf& next : family) add(std::move(next));
      }
    }
    return true;
  }

  /// Added up afresh, so that nothing has cancelled.
  [[nodiscard]] measure total() const noexcept {
    measure sum = closed_total_;
    for (const leaf& next : open_) sum.add(next.found);
    return sum;
  }

  [[nodiscard]] std::size_t leaves() const noexcept { return leaves_; }

  template <class Visit>
  void each_leaf(const Visit& visit) {
    std::ranges::for_each(closed_, visit);
    std::ranges::for_each(open_, visit);
  }

 private:
  leaf pop() {
    std::ranges::pop_heap(open_, {}, &subarea::priority);
    leaf next = std::move(open_.back());
    open_.pop_back();
    judge_->release(next);
    running_.add(next.found, -1);
    --leaves_;
    return next;
  }

  /// Halves the one leaf given, and then a few of its descendants while they still matter more than `floor`.
  void refine(std::vector<leaf>& family, double floor, const budget& time) const {
    for (int splits = 0; splits < 4 && !time.spent(); ++splits) {
      leaf& parent = *std::ranges::max_element(family, {}, &subarea::priority);
      if (splits > 0 && !(parent.priority > floor)) return;
      const std::optional<std::size_t> input = input_by(rule_, parent, judge_->whole(parent.part));
      if (!input) {
        parent.priority = 0;
        continue;
      }
      auto [low, high] = halves_of(parent, *input);
      leaf second = (*judge_)(parent, std::move(high), *input);
      parent = (*judge_)(parent, std::move(low), *input);
      family.push_back(std::move(second));
    }
  }

  Judge* judge_;
  split_rule rule_;
  bool keep_closed_;
  std::vector<leaf> open_, closed_;
  measure running_, closed_total_;
  std::size_t leaves_ = 0;
};

}  // namespace rlverif::detail
