#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <rlverif/reach/detail/stepper.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// Takes a step again in halves, wherever it has linearised too coarsely. The halves are across any symbol: one of the
/// initial state, of an earlier noise or error, or of this step's noise. So it helps where no smaller start would.
class step_splitter {
 public:
  /// At an effort of 1, an error of a fiftieth of the width of all the sets is accepted.
  step_splitter(stepper& steps, std::size_t step, int effort)
      : steps_{&steps}, step_{step}, tolerance_{std::ldexp(0.02, 2 - 2 * effort)} {}

  /// Makes at most `most` moves of these. It stops at one that fails however it is split.
  [[nodiscard]] std::vector<move> operator()(std::vector<move> moves, std::size_t most) {
    for (const move& each : moves) {
      widen(starts_, each.from.rows, &affine::range);
      widen(ends_, each.reached, std::identity{});
    }
    for (move& each : moves) offer(std::move(each), 0);
    moves.clear();
    while (!open_.empty()) {
      std::ranges::pop_heap(open_, {}, &candidate::rank);
      candidate worst = std::move(open_.back());
      open_.pop_back();
      const bool has_room = open_.size() + moves.size() + 2 <= most && worst.depth < deepest;
      if (has_room && worst.coarseness > tolerance_ && split(worst)) continue;
      moves.push_back(std::move(worst.taken));
      if (moves.back().obstacle) break;
    }
    return moves;
  }

 private:
  static constexpr int deepest = 12;
  static constexpr std::size_t symbols_tried = 4;
  static constexpr double least_gain = 0.9;  ///< Halves that keep more of the error are not worth having.

  struct candidate {
    move taken;
    double coarseness = 0;
    int depth = 0;

    [[nodiscard]] std::pair<double, int> rank() const noexcept { return {coarseness, depth}; }
  };

  template <class Items, class Range>
  static void widen(std::vector<interval>& all, const Items& items, const Range& range_of) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i == all.size()) all.push_back(std::invoke(range_of, items[i]));
      all[i] = hull(all[i], std::invoke(range_of, items[i]));
    }
  }

  [[nodiscard]] double coarseness(const move& taken) const {
    if (taken.obstacle) return rlverif::detail::infinity;
    double worst = 0;
    for (std::size_t i = 0; i < std::min(taken.error.size(), taken.reached.size()); ++i) {
      const interval all = i < ends_.size() ? hull(ends_[i], taken.reached[i]) : taken.reached[i];
      worst = std::max(worst, taken.error[i] / (all.width() + 1e-6 * all.magnitude() + affine::negligible));
    }
    return worst;
  }

  void offer(move taken, int depth) {
    const double found = coarseness(taken);
    open_.push_back({std::move(taken), found, depth});
    std::ranges::push_heap(open_, {}, &candidate::rank);
  }

  /// The symbols that move the branch most, as shares of all the sets.
  [[nodiscard]] std::vector<std::size_t> widest_symbols(const branch& from) const {
    const std::size_t paired = steps_->space.paired;
    std::vector<std::pair<double, std::size_t>> weights;
    for (std::size_t j = 0; j < from.symbols; j = j + 1 == paired ? symbol_space::with_pairs(paired) : j + 1) {
      double weight = 0;
      for (std::size_t i = 0; i < from.rows.size(); ++i)
        weight += std::abs(from.rows[i].factor(j)) /
                  (starts_[i].width() + 1e-6 * starts_[i].magnitude() + affine::negligible);
      if (weight > tolerance_ / 16) weights.emplace_back(-weight, j);
    }
    std::ranges::sort(weights);
    std::vector<std::size_t> symbols(std::min(weights.size(), symbols_tried));
    for (std::size_t k = 0; k < symbols.size(); ++k) symbols[k] = weights[k].second;
    return symbols;
  }

  [[nodiscard]] move half(branch from, std::size_t symbol, interval side) const {
    for (affine& row : from.rows) {
      const interval before = row.range();
      row = stretched(row, steps_->space, [&](std::size_t j) { return j == symbol ? side : interval{-1, 1}; });
      if (!intersection(before, row.range()).empty()) row.confine(before);
    }
    return steps_->take(std::move(from), step_);
  }

  [[nodiscard]] bool split(const candidate& whole) {
    // Generators that are nearly parallel are halved as one.
    branch from = whole.taken.from;
    steps_->space.count = from.symbols;
    steps_->simplify(from, std::min(whole.coarseness, 0.1) / 8);
    for (const std::size_t symbol : widest_symbols(from)) {
      std::array parts{half(from, symbol, {-1, 0}), half(from, symbol, {0, 1})};
      if (!whole.taken.obstacle && coarseness(parts[0]) + coarseness(parts[1]) > 2 * least_gain * whole.coarseness)
        continue;
      for (move& each : parts) offer(std::move(each), whole.depth + 1);
      return true;
    }
    return false;
  }

  stepper* steps_;
  std::size_t step_;
  double tolerance_;
  std::vector<interval> starts_, ends_;  ///< Around all moves.
  std::vector<candidate> open_;          ///< A heap.
};

}  // namespace rlverif::reach::detail
