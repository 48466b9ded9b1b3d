#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/falsify/detail/signal_shapes.hpp>
#include <rlverif/falsify/hill_climbing.hpp>
#include <rlverif/optim/nelder_mead.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Whether a robustness is lower by enough to count. Smaller gains would keep a descent going for ever.
[[nodiscard]] inline bool is_gain(double now, double then) noexcept {
  constexpr double least_gain = 0.005;  // Relative.
  return now < then && !(then - now < least_gain * std::abs(then));
}

/// After how many segments the last run's robustness was settled, as it is where a formula's windows end.
template <class Search>
[[nodiscard]] std::size_t settled_segments(const Search& search) {
  std::size_t too_few = 0;
  std::size_t enough = search.space().segments;
  while (enough - too_few > 1) {
    const std::size_t middle = (too_few + enough) / 2;
    const interval range = search.prefix_robustness(middle);
    (range.upper <= range.lower ? enough : too_few) = middle;
  }
  return enough;
}

/// Keeps the best input that it is offered, and improves it. The guide or the plain robustness leads, and the other
/// breaks ties.
template <class Search>
class local_search {
 public:
  local_search(Search& search, bool guided) : search_{&search}, guided_{guided} {
    inert_.setZero(static_cast<Eigen::Index>(search.space().size()));
    late_ = inert_;
  }

  /// Says that the robustness has plateaus and jumps, so that a descent takes longer and tries more small moves.
  void expect_jumps() noexcept { rugged_ = true; }

  /// From now on, it seldom alters only what follows so many segments.
  void heed_first(std::size_t segments) {
    const auto end = static_cast<Eigen::Index>(search_->space().first_parameter());
    const Eigen::Index first = std::min(static_cast<Eigen::Index>(segments * search_->space().channels.size()), end);
    late_.segment(first, end - first) = true;
  }

  /// Moves there unless it is worse. Returns 1 if it was better, 0 if as good, and -1 if worse.
  int offer(const vec<dynamic>& shares) {
    last_ = search_->evaluate(shares);
    if (best_.size() > 0 && key_of(score_) < key_of(last_)) return -1;
    best_ = shares;
    return key_of(std::exchange(score_, last_)) == key_of(last_) ? 0 : 1;
  }

  [[nodiscard]] const vec<dynamic>& best() const noexcept { return best_; }
  [[nodiscard]] search_score score() const noexcept { return score_; }  ///< Of the best.
  [[nodiscard]] search_score last() const noexcept { return last_; }    ///< Of the last that was offered.

  /// Alters the input at random, more often in the ways that have helped, until that stops gaining.
  void descend(signal_shapes& shapes, random_stream& random) {
    const std::array<double, signal_shapes::moves> usual{rugged_ ? 0.35 : 0.5, 0.1, 0.15, 0.05, 0.1, 0.15, 0.05};
    // In simulations. A smooth descent that stalls has found its optimum, and a new round serves better.
    const std::size_t patience = rugged_ ? 50 : 30;
    std::array weights = usual;
    search_score mark = score_;
    std::size_t marked = search_->simulations();
    for (std::size_t tries = 0; tries < 20 * patience && search_->simulations() < marked + patience && !search_->done();
         ++tries) {
      std::array chances = weights;
      if (rugged_) chances[static_cast<std::size_t>(signal_shapes::move::jitter)] += jitter_weight();
      const std::size_t move = pick_weighted(chances, random);
      const bool helped = step(shapes, static_cast<signal_shapes::move>(move), random);
      weights[move] = std::lerp(weights[move], usual[move], 0.2) + (helped ? 0.3 : 0);
      if (!gained_on(mark)) continue;
      mark = score_;
      marked = search_->simulations();
      tries = 0;
    }
  }

  /// Tunes the levels that lie inside their ranges together, if they are few and there are no jumps. Returns whether
  /// that gained.
  bool polish(random_stream& random) {
    constexpr std::size_t most_levels = 16;  // The simplex method is slow in more dimensions.
    std::vector<std::vector<Eigen::Index>> levels = inner_levels(search_->space(), best_);
    std::erase_if(levels, [&](const std::vector<Eigen::Index>& level) { return late_[level[0]]; });
    if (rugged_ || levels.empty() || levels.size() > most_levels) return false;
    vec<dynamic> shares = best_;
    vec<dynamic> start(std::ssize(levels));
    for (Eigen::Index k = 0; const auto& level : levels) start[k++] = shares[level[0]];
    const search_score first = score_;
    search_score mark = score_;
    std::size_t idle = 0;
    const auto cost = [&](const vec<dynamic>& values) -> std::optional<double> {
      if (search_->done() || ++idle > 10 + 3 * levels.size()) return std::nullopt;
      for (std::size_t k = 0; k < levels.size(); ++k) {
        for (const Eigen::Index i : levels[k]) shares[i] = values[static_cast<Eigen::Index>(k)];
      }
      offer(shares);
      if (gained_on(mark)) {
        mark = score_;
        idle = 0;
      }
      return key_of(last_).first;
    };
    nelder_mead{}.minimise(cost, whole_space(start, 0.1), random);
    return gained_on(first);
  }

 private:
  [[nodiscard]] std::pair<double, double> key_of(const search_score& score) const noexcept {
    return guided_ ? std::pair{score.guide, score.robustness} : std::pair{score.robustness, score.guide};
  }

  /// Moving all numbers a little spoils an input that is at its limits, and helps one that lies in a narrow valley.
  [[nodiscard]] double jitter_weight() const {
    const auto inner = static_cast<double>((best_.array() > 0 && best_.array() < 1 && !late_).count());
    constexpr double most = 0.25;  // Reached once that share of the numbers is inside its range.
    return std::min(most, inner / static_cast<double>((!late_).count()));
  }

  /// Follows a direction for as long as it helps, and then bisects towards the point at which it stopped doing so,
  /// since the robustness of a system with modes often falls right up to a jump.
  void follow(const vec<dynamic>& from) {
    constexpr int most_misses = 2;
    constexpr int most_halvings = 6;
    vec<dynamic> beyond = away_from(from);
    int outcome = offer(beyond);
    for (; outcome > 0; outcome = offer(beyond)) beyond = away_from(from);
    for (int done = 0, misses = 0; rugged_ && outcome < 0 && done < most_halvings && misses < most_misses; ++done) {
      const vec<dynamic> middle = (best_ + beyond) / 2;
      const search_score before = score_;
      if (offer(middle) <= 0) {
        beyond = middle;
        ++misses;
      } else if (!gained_on(before)) {
        return;
      }
    }
  }

  [[nodiscard]] vec<dynamic> away_from(const vec<dynamic>& other) const {
    return (2 * best_ - other).cwiseMax(0).cwiseMin(1);
  }

  /// A small step is also tried the other way, and followed for as long as it helps.
  bool step(signal_shapes& shapes, signal_shapes::move how, random_stream& random) {
    const vec<dynamic> from = best_;
    const vec<dynamic> to = shapes.altered(from, how);
    const Eigen::Array<bool, dynamic, 1> changed = to.array() != from.array();
    constexpr double skipped_if_late = 0.95;
    if ((late_ || !changed).all() && random.uniform() < skipped_if_late) return false;
    constexpr double skipped_if_inert = 0.8;  // Not always: what had no effect there may have one here.
    if ((inert_ || !changed).all() && random.uniform() < skipped_if_inert) return false;
    const double before = score_.robustness;
    int outcome = offer(to);
    if (last_.robustness == before) inert_ = inert_ || changed;
    if (how < signal_shapes::move::nudge) return outcome > 0;
    if (outcome < 0) outcome = offer(away_from(to));
    if (outcome > 0) follow(from);
    return outcome > 0;
  }

  /// In the leading robustness or else in the other.
  [[nodiscard]] bool gained_on(const search_score& mark) const noexcept {
    const auto now = key_of(score_);
    const auto then = key_of(mark);
    return now.first == then.first ? is_gain(now.second, then.second) : is_gain(now.first, then.first);
  }

  Search* search_;
  bool guided_;
  bool rugged_ = false;
  vec<dynamic> best_;
  search_score score_, last_;
  Eigen::Array<bool, dynamic, 1> inert_;  // Numbers that have been changed to no effect, and are mostly left alone.
  Eigen::Array<bool, dynamic, 1> late_;   // Those that come after the formula's windows.
};

}  // namespace rlverif::detail
